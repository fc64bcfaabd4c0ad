"""`evalkit merge`: one verdict from the shards of a run."""

from pathlib import Path
from typing import Any

import click

from evalkit.cli.run import accept_option, concurrency_option, resume_option, run_and_exit, save_baseline_option
from evalkit.cli.shared import PATH, baseline_option, out_option
from evalkit.pipeline.journal import shard_journals


@click.command()
@click.argument("merge", nargs=-1, required=True, type=PATH, metavar="DIR...")
@click.option("--config", type=PATH, help="The config file.  [default: the shards']")
@baseline_option
@save_baseline_option
@out_option
@concurrency_option
@resume_option
@accept_option
def command(config: Path | None, **options: Any) -> None:
    """Join the shards of a run and give the verdict.

    Each DIR is the --out folder of a shard, or holds such folders. It runs any confirming trials, so it needs the
    agent too. Exit codes are those of `evalkit run`.
    """
    shard = next(iter(shard_journals(options["merge"]).values()), None)
    theirs = Path(shard.config if shard and Path(shard.config).is_file() else "evalkit.yaml")
    run_and_exit(config or theirs, tuple(map(Path, shard.case_files if shard else ())), **options)
