"""Times `load_suite` in each format, beside the plain parser that only turns the same file into dicts."""

import json
import tempfile
import time
from pathlib import Path

import yaml

from evalkit.cases.load import load_suite

FORMATS = {
    "jsonl": (lambda cases: "\n".join(map(json.dumps, cases)), lambda text: list(map(json.loads, text.splitlines()))),
    "json": (lambda cases: json.dumps(cases, indent=2), json.loads),
    "yaml": (lambda cases: yaml.dump(cases, Dumper=yaml.CSafeDumper), lambda text: yaml.load(text, yaml.CSafeLoader)),
}


def case(number):
    checks = [{"type": "contains", "value": f"order {number}"}, {"type": "tool_called", "name": "lookup_order"}]
    return {"id": f"case-{number}", "input": f"Where is order {number}?", "tags": ["smoke"], "checks": checks}


def milliseconds(work, argument):
    """The least CPU time of five tries."""
    times = []
    for _ in range(5):
        start = time.process_time()
        work(argument)
        times.append(time.process_time() - start)
    return min(times) * 1000


def main():
    print("| Format | Cases | load_suite, ms | Plain parser, ms |\n|---|---|---|---|")
    for ending, (write, parse) in FORMATS.items():
        for count in (1_000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                config, text = Path(folder, "evalkit.yaml"), write([case(number) for number in range(count)])
                config.write_text(f"agent: {{command: cat}}\ncases: cases.{ending}\n")
                Path(folder, f"cases.{ending}").write_text(text)
                ours, plain = milliseconds(load_suite, config), milliseconds(parse, text)
                print(f"| {ending} | {count:,} | {ours:.0f} | {plain:.0f} |")


if __name__ == "__main__":
    main()
