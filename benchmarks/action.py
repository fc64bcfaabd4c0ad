"""What a skipped pull request costs: the whole action as a process, against a loopback GitHub."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from tabulate import tabulate

from tests.fakes.github import FakeGitHub
from tests.fakes.loopback import serve
from tests.github.launch import on_host
from tests.github.repository import Repository

REPEATS = 5
FLOOR = [sys.executable, "-c", "import github, pathspec, yaml; from pydantic import BaseModel"]


def best(work, *arguments):
    times = []
    for _ in range(REPEATS):
        began = perf_counter()
        result = work(*arguments)
        times.append(perf_counter() - began)
    return min(times), result


def skip(scratch, cases):
    hub, seconds = FakeGitHub(scratch / "origin"), []

    def timed(*arguments):
        took, done = best(on_host, *arguments)
        seconds.append(took)
        return done

    with serve(hub.handle) as hub.url:
        repo = Repository(hub, scratch)
        repo.launch = timed
        case = {"input": "Hi", "checks": [{"type": "contains", "value": "hello"}]}
        suite = [{"id": f"case-{number}", **case} for number in range(cases)]
        config = {"agent": {"command": "true"}, "watch": ["agent/**"]}
        repo.commit({"evalkit.yaml": config, "cases/all.yaml": suite, "agent/prompt.md": "Greet."})
        step = repo.check(repo.open_pull({"README.md": "More."}))
        assert step.verdict == "skipped"
        return seconds[0], len(step.requests) // REPEATS


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "Benchmark", f"GIT_{role}_EMAIL": "benchmark@example.com"})
    floor, _ = best(subprocess.check_call, FLOOR)
    rows = [["Importing the libraries alone", floor, 1, None]]
    for cases in (20, 2000):
        with TemporaryDirectory() as scratch:
            seconds, calls = skip(Path(scratch), cases)
        rows.append([f"A skip, {cases:,} cases", seconds, seconds / floor, calls])
    print(tabulate(rows, [f"Best of {REPEATS}", "Seconds", "Ratio", "API calls"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
