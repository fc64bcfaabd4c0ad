"""Times each command that calls no model, as a whole process, on suites of ten and a hundred times the size.

python -m benchmarks.commands [CASES...]
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from tabulate import tabulate

from tests.project import Project

REPEATS = 3
AGENT = """
import time
time.sleep({import_seconds})

def answer(prompt):
    return {{"output": prompt, "steps": 2, "usd": 0.01, "tool_calls": [{{"name": "get_order", "input": {{}}}}]}}
"""
COMMANDS = {
    "--version": "--version",
    "validate": "validate",
    "run -k 2, a command agent": "run -k 2 --config command.yaml --out command",
    "run -k 2, a Python agent": "run -k 2",
    "the same, if it takes 1 s to import": "run -k 2 --config slow.yaml --out slow",
    "merge, of 2 shards": "merge shard1 shard2 --out merged",
    "report": "report",
    "regrade": "regrade",
    "compare": "compare evalkit-out merged",
    "power": "power",
    "history": "history",
    "import traces, all failed": "import traces traces.jsonl --out drafts{attempt}",
}


def prepare(project, size):
    prompts = [f"Where is order {number}?" for number in range(size)]
    checks = [{"type": "contains", "value": "order"}]
    cases = [{"id": f"case-{number}", "input": prompt, "checks": checks} for number, prompt in enumerate(prompts)]
    project.suite({"python": "quick:answer", "interpreter": sys.executable}, cases)
    project.write("slow.yaml", {"agent": {"python": "slow:answer", "interpreter": sys.executable}})
    project.write("command.yaml", {"agent": {"command": "cat"}})
    project.write("quick.py", AGENT.format(import_seconds=0))
    project.write("slow.py", AGENT.format(import_seconds=1))
    chats = [[{"role": "user", "content": prompt}, {"role": "assistant", "content": "Lost."}] for prompt in prompts]
    project.write("traces.jsonl", "\n".join(json.dumps({"messages": chat, "reward": 0}) for chat in chats))
    project.evalkit("run", "--save-baseline", "baselines/baseline.json", expect=0, timeout=None)
    for shard in (1, 2):
        project.evalkit("run", "-k", 2, "--shard", f"{shard}/2", "--out", f"shard{shard}", expect=0, timeout=None)


def seconds(project, command, attempt):
    began = perf_counter()
    project.evalkit(*command.format(attempt=attempt).split(), expect=0, timeout=None)
    return perf_counter() - began


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sizes = list(map(int, sys.argv[1:])) or [20, 200, 2000]
    rows = {name: [name] for name in COMMANDS}
    for size in sizes:
        with TemporaryDirectory() as folder:
            project = Project(Path(folder))
            prepare(project, size)
            for name, command in COMMANDS.items():
                rows[name].append(min(seconds(project, command, attempt) for attempt in range(REPEATS)))
    headers = [f"Seconds, best of {REPEATS}", *(f"{size:,} cases" for size in sizes)]
    print(tabulate(rows.values(), headers, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
