"""What several commands share: options, the baseline to use, and how a run ends."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from evalkit.cli import EXIT_CODES

if TYPE_CHECKING:
    from evalkit.gate.baseline import Baseline
    from evalkit.reports.run import Run

PATH = click.Path(path_type=Path)
config_option = click.option("--config", type=PATH, default="evalkit.yaml", show_default=True, help="The config file.")
out_option = click.option("--out", type=PATH, default="evalkit-out", show_default=True, help="The run's folder.")
baseline_option = click.option(
    "--baseline", type=PATH, help="The baseline to compare with.  [default: baselines/baseline.json, if it exists]"
)


def find_baseline(named: Path | None, root: Path) -> "tuple[Baseline | None, str | None]":
    """The baseline and where it came from."""
    from evalkit.gate.baseline import read_baseline

    file = named or root / "baselines" / "baseline.json"
    return (read_baseline(file), os.path.relpath(file)) if named or file.exists() else (None, None)


def finish(run: "Run") -> NoReturn:
    from evalkit.pipeline.progress import say
    from evalkit.reports.terminal import render_terminal

    say(render_terminal(run, colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")), sys.stdout)
    sys.exit(EXIT_CODES["incomplete" if run.verdict is None and run.gaps else run.verdict])
