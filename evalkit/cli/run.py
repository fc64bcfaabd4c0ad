"""`evalkit run`: from the cases to a verdict."""

import re
from pathlib import Path
from typing import Any

import click

from evalkit.cases.load import load_suite
from evalkit.cli.shared import PATH, baseline_option, config_option, find_baseline, finish, out_option
from evalkit.pipeline.execute import execute
from evalkit.pipeline.options import Options

COUNT = click.IntRange(1, 10_000)
save_baseline_option = click.option(
    "--save-baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Record a baseline in this file, or carry one forward. Later runs find baselines/baseline.json by themselves.",
)
accept_option = click.option(
    "--accept", is_flag=True, help="Accept this run's regressions. With --save-baseline they become the new level."
)
resume_option = click.option("--resume", is_flag=True, help="Keep the trials in --out, and run only the rest.")
concurrency_option = click.option(
    "--concurrency", type=COUNT, metavar="N", help="Trials at once, in place of the config's."
)


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{text} is not I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("case_paths", nargs=-1, type=PATH)
@config_option
@click.option("--set", "set_name", default="full", show_default=True, metavar="NAME", help="smoke, full or a tag.")
@click.option("--case", "case_ids", multiple=True, metavar="ID", help="Only this case. May be repeated.")
@click.option("-k", type=COUNT, metavar="N", help="Trials a case.  [default: 2 for smoke, else 5]")
@click.option("--model", metavar="ID", help="In place of the config's.")
@baseline_option
@save_baseline_option
@out_option
@concurrency_option
@resume_option
@click.option("--shard", type=parse_shard, metavar="I/N", help="Run one part of the plan, for `evalkit merge`.")
@accept_option
@click.option("--batch", is_flag=True, help="Judge through the Batch API: half the price, and slower.")
def command(case_paths: tuple[Path, ...], config: Path, **options: Any) -> None:
    """Run the cases, compare with the baseline and give a verdict.

    CASE_PATHS are files or folders to take the cases from, in place of the config's.

    Exits with 0 for a pass, 1 for a regression, 2 for bad input and 3 when evidence is missing.
    """
    run_and_exit(config, case_paths, **options)


def run_and_exit(config: Path, case_paths: tuple[Path, ...], baseline: Path | None, accept: bool, **rest: Any) -> None:
    suite = load_suite(config, case_paths)
    found, source = find_baseline(baseline, suite.root)
    recording = rest["save_baseline"] is not None
    options = Options(
        baseline=found, baseline_source=source, recording=recording, accept="all" if accept else frozenset(), **rest
    )
    finish(execute(suite, options))
