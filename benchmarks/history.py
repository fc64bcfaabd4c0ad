"""What history and report.html cost a run, and how fast a year of nightlies answers `evalkit history`."""

import random
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

from evalkit.history.store import database_file, record_run
from evalkit.reports.html import render_html
from tests.history.nights import night, record
from tests.project import EVALKIT

CHANCE = random.Random(0)


def outcomes(cases, k):
    rates = {f"case-{n}": (1, 1, 1, 0.98, 0.7)[n % 5] for n in range(cases)}
    return {name: "".join("01"[CHANCE.random() < rate] for _ in range(k)) for name, rate in rates.items()}


def seconds(function, *arguments, **keywords):
    return median(repeat(lambda: function(*arguments, **keywords), number=1, repeat=7))


def main():
    with TemporaryDirectory() as folder:
        root = Path(folder)
        for number in range(365):
            record(root, number, outcomes(60, 5))
        print(f"A year of nightlies, 60 cases x 5: {database_file(root).stat().st_size / 1e6:.1f} MB")
        quietly = {"cwd": root, "check": True, "stdout": subprocess.DEVNULL}
        start_up = seconds(subprocess.run, [*EVALKIT, "history", "--help"], **quietly)
        for arguments in (["history"], ["history", "--case", "case-4"]):
            took = seconds(subprocess.run, [*EVALKIT, *arguments], **quietly)
            print(
                f"  evalkit {' '.join(arguments)}: {took:.2f} s, {took / start_up:.1f}x its --help (target: under 1 s)"
            )

        for cases, k in ((15, 2), (1000, 5)):
            runs = [night(400 + cases + number, outcomes(cases, k)) for number in range(7)]
            page = seconds(render_html, *runs[0])
            rows = seconds(lambda runs: record_run(root, *runs.pop()), runs)
            print(f"A run of {cases} cases x {k}: history {rows * 1000:.1f} ms, report.html {page * 1000:.1f} ms")


if __name__ == "__main__":
    main()
