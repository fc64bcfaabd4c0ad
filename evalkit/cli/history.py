"""evalkit history: the trend of the suite or one case, and the suite's health."""

from pathlib import Path
from sqlite3 import Connection

import click

from evalkit.cli.shared import PATH, config_option
from evalkit.gate.words import counted
from evalkit.history import queries
from evalkit.history.display import render_health, render_trend
from evalkit.history.store import database_file, open_history
from evalkit.problems import InvalidInput, Problem, did_you_mean
from evalkit.reports.escaping import log_text


@click.command()
@config_option
@click.option("--case", "case_id", metavar="ID", help="One case, in place of the suite.")
@click.option("--set", "series", metavar="NAME", help="The runs of this set. Default: full, else the last one run.")
@click.option("--baseline", type=PATH, help="The trend that this baseline carries, in place of the local history.")
@click.option("--last", type=click.IntRange(min=1), default=15, show_default=True, help="How many runs to list.")
def command(config: Path, case_id: str | None, series: str | None, baseline: Path | None, last: int) -> None:
    """Show the trend of past runs, and the health of the suite."""
    if baseline:
        if case_id or series:
            raise click.UsageError("A baseline carries only the trend of full runs: leave out --case and --set.")
        parts = _of_baseline(baseline, last)
    else:
        root = config.resolve().parent
        if not config.is_file() and (config.is_dir() or not database_file(root).exists()):
            raise InvalidInput(Problem("There is no such config file.", "Name yours with --config.", config))
        with open_history(root) as db:
            counts = queries.run_counts(db)
            if not counts:
                parts = ["There is no history yet. Every `evalkit run` adds to it."]
            elif series and series not in counts:
                raise InvalidInput(Problem(f"No run of the set `{series}` is recorded.", f"Try: {', '.join(counts)}."))
            else:
                parts = _of_case(db, case_id, series, last) if case_id else _of_suite(db, counts, series, last)
    click.echo(log_text("\n\n".join(parts)))


def _of_suite(db: Connection, counts: dict[str, int], series: str | None, last: int) -> list[str]:
    series = series or ("full" if "full" in counts else next(iter(counts)))
    title = counted(counts[series], f"{series} run")
    if others := [f"--set {name} ({runs})" for name, runs in counts.items() if name != series]:
        title += f". Runs of other cases are kept apart: {', '.join(others)}"
    return [
        f"{title}.",
        render_trend(queries.suite_trend(db, series), last),
        render_health(queries.suite_trend(db, "full"), queries.case_records(db)),
    ]


def _of_case(db: Connection, case_id: str, series: str | None, last: int) -> list[str]:
    known = queries.held_out(db)
    if known.get(case_id):
        raise InvalidInput(Problem(f"`{case_id}` is a holdout case, and those are reported only as a total."))
    runs = queries.case_trend(db, case_id, series)
    if not runs:
        hint = did_you_mean(case_id, {id for id, held in known.items() if not held} - {case_id})
        raise InvalidInput(Problem(f"No {series + ' ' if series else ''}run of `{case_id}` is recorded.", hint))
    trend, outcomes = zip(*runs, strict=True)
    return [f"{counted(len(runs), 'run')} of {case_id}.", render_trend(trend, last, outcomes)]


def _of_baseline(file: Path, last: int) -> list[str]:
    from evalkit.gate.baseline import read_baseline

    trend = read_baseline(file).trend
    if not trend:
        return [f"{file} carries no trend yet. Every full run that saves the baseline adds to it."]
    return [f"{counted(len(trend), 'full run')} in {file}.", render_trend(trend, last), render_health(trend, [])]
