"""`evalkit regrade`: a stored run under today's checks and judge."""

from pathlib import Path

import click

from evalkit.cases.load import load_suite
from evalkit.cli.shared import PATH, baseline_option, config_option, find_baseline, finish
from evalkit.pipeline.options import Options
from evalkit.pipeline.regrade import regrade


@click.command()
@click.argument("run", type=PATH, default="evalkit-out")
@config_option
@baseline_option
@click.option("--out", type=PATH, help="The folder for the result.  [default: RUN/regraded]")
@click.option("--batch", is_flag=True, help="Judge through the Batch API: half the price, and slower.")
def command(run: Path, config: Path, baseline: Path | None, out: Path | None, batch: bool) -> None:
    """Grade a stored run again with today's checks and judge. No agent is called.

    RUN (default: evalkit-out) is left as it is. Exit codes are those of `evalkit run`.
    """
    suite, folder = load_suite(config), run.parent if run.is_file() else run
    found, source = find_baseline(baseline, suite.root)
    options = Options(out=out or folder / "regraded", baseline=found, baseline_source=source, batch=batch)
    regraded = regrade(suite, folder, options)
    click.echo(f"Wrote {options.out}.", err=True)
    finish(regraded)
