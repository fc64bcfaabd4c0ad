"""Writes a run's folder."""

from collections.abc import Sequence
from pathlib import Path

from pydantic_core import to_json

from evalkit.reports.html import render_html
from evalkit.reports.junit import render_junit
from evalkit.reports.markdown import render_markdown
from evalkit.reports.run import Run
from evalkit.storage import write_whole
from evalkit.trials.record import Trial


def publish(folder: Path, run: Run, trials: Sequence[Trial]) -> None:
    write_whole(folder / "report.md", render_markdown(run).encode())
    write_whole(folder / "report.html", render_html(run, trials))
    write_whole(folder / "junit.xml", render_junit(run, trials).encode())
    write_whole(folder / "run.json", to_json(run, indent=1) + b"\n")  # last: where it stands, the rest is whole
