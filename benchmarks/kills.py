"""Kills runs at random moments, resumes them, and lists what was lost, repeated, damaged or left behind.

python -m benchmarks.kills [RUNS]
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.processes import alive
from tests.project import EVALKIT, Project

CASES, K, CONCURRENCY = 8, 5, 4
AGENT = 'request=$(cat); sleep 600 & echo "$! $request" >> "$CALLS"; echo x >> notes.txt; sleep 0.03; echo ok'
LATEST_KILL = 1.0  # seconds: about one whole run, from its imports to its reports


def kill_and_resume(folder: Path, seed: int) -> list[str]:
    draw, project, scratch = random.Random(seed), Project(folder / "project"), folder / "tmp"
    scratch.mkdir()
    calls = project.write("calls", "")
    project.write("fixture/notes.txt", "start\n")
    case = {"input": "hi", "fixture": "fixture", "checks": [{"type": "contains", "value": "ok"}]}
    project.suite({"command": ["sh", "-c", AGENT]}, [{"id": f"c{n}", **case} for n in range(CASES)])
    arguments = ["run", "--save-baseline", "baseline.json", "--concurrency", str(CONCURRENCY)]
    env = {**os.environ, "CALLS": str(calls), "TMPDIR": str(scratch)}

    number = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)[seed % 3]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = subprocess.Popen([*EVALKIT, *arguments], cwd=project.path, env=env, **quiet)
    time.sleep(draw.uniform(0, LATEST_KILL))
    running.send_signal(number)
    code = running.wait()

    faults = []
    log = project.path / "evalkit-out/trials.jsonl"
    kept = log.read_text().splitlines() if log.exists() else []
    for file in project.path.rglob("*.json"):
        json.loads(file.read_text())
    if code == 0 and len(kept) < CASES * K:
        faults.append("exit 0 with trials missing")
    if number != signal.SIGKILL:
        faults += [f"left {path.name}" for path in scratch.iterdir()]
        faults += ["left a process" for line in calls.read_text().splitlines() if alive(line.split()[0])]

    project.evalkit(*arguments, "--resume", env=env, expect=0)
    requests = [line.split(" ", 1) for line in calls.read_text().splitlines()]
    made = Counter((asked["case_id"], asked["trial"]) for _, text in requests if text for asked in [json.loads(text)])
    faults += [f"lost {line}" for line in set(kept) - set(log.read_text().splitlines())]
    faults += [f"paid twice for {key}" for line in kept if made[key := _key(line)] > 1]
    if sorted(map(_key, log.read_text().splitlines())) != [(f"c{n}", k) for n in range(CASES) for k in range(K)]:
        faults.append("a trial is missing or doubled")
    if made.total() > CASES * K + CONCURRENCY:
        faults.append("more than the trials in flight were repeated")
    faults += [f"left {path.name} after resuming" for path in scratch.iterdir()]
    return faults + ["left a process after resuming" for pid, _ in requests if alive(pid)]


def _key(line: str) -> tuple[str, int]:
    trial = json.loads(line)
    return trial["case_id"], trial["index"]


if __name__ == "__main__":
    runs, failed = int(sys.argv[1]) if sys.argv[1:] else 200, 0
    for seed in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            if faults := kill_and_resume(Path(folder), seed):
                failed += 1
                print(f"seed {seed}: {faults}")
    print(f"{runs - failed} of {runs} killed runs resumed without a fault")
    sys.exit(bool(failed))
