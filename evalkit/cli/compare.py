"""evalkit compare: two stored runs side by side."""

import os
from pathlib import Path

import click

from evalkit.cli.shared import PATH, config_option
from evalkit.reports.escaping import log_text
from evalkit.reports.side_by_side import side_by_side
from evalkit.reports.stored import read_run
from evalkit.reports.terminal import render_blocks


@click.command()
@click.argument("run_a", type=PATH)
@click.argument("run_b", type=PATH)
@click.option("--judge", is_flag=True, help="Also ask the judge which answers are better. This calls a model.")
@config_option
def command(run_a: Path, run_b: Path, judge: bool, config: Path) -> None:
    """Set two stored runs side by side: quality, steps and cost.

    RUN_A and RUN_B are folders that `evalkit run --out` wrote. Differences are B less A.
    """
    a, b = read_run(run_a), read_run(run_b)
    click.echo(render_blocks(side_by_side(a, b, (str(run_a), str(run_b))), colour=not os.environ.get("NO_COLOR")))
    if judge:
        from evalkit.cases.load import load_suite
        from evalkit.judge.pairwise import compare_pairwise

        suite = load_suite(config)
        tasks = {(case.id, case.task_hash) for case in suite.cases}  # the judge is shown today's task
        same = {case.id for case in a[0].cases if (case.id, case.task_hash) in tasks}
        same &= {case.id for case in b[0].cases if (case.id, case.task_hash) in tasks}
        click.echo("\n" + log_text(compare_pairwise(suite, [t for t in a[1] if t.case_id in same], b[1])))
