"""`evalkit import`: draft cases from production traces."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

import click

from evalkit.cases.importing import drafts
from evalkit.cases.importing.chat_files import read_traces
from evalkit.cases.importing.langfuse import Langfuse, fetch_traces
from evalkit.cases.load import load_config, load_suite
from evalkit.cli.shared import PATH, config_option
from evalkit.gate.words import counted
from evalkit.problems import InvalidInput, Problem, did_you_mean

LANGFUSE_VARIABLES = ("LANGFUSE_BASE_URL", "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")

out_option = click.option("--out", type=PATH, help="The folder for the drafts.  [default: drafts/ among the cases]")
sample_option = click.option(
    "--sample", type=click.IntRange(0), default=10, show_default=True, help="How many traces that did not fail to take."
)


@click.group()
def command() -> None:
    """Turn production traces into draft cases."""


@command.command()
@click.argument("files", nargs=-1, required=True, type=PATH)
@config_option
@out_option
@sample_option
def traces(files: tuple[Path, ...], config: Path, out: Path | None, sample: int) -> None:
    """Import conversations in chat format, from JSON Lines or JSON."""
    folder = _open_drafts(config, out)
    folder.add(read_traces(files, sample))
    _tell(folder)


@command.command()
@config_option
@out_option
@sample_option
@click.option("--since", type=click.DateTime(), metavar="DATE", help="Only traces from this date on, in UTC.")
@click.option("--environment", help="Only traces of this Langfuse environment.")
@click.option("--score", multiple=True, metavar="NAME", help="A trace has also failed if this is false, 0 or less.")
def langfuse(
    config: Path, out: Path | None, sample: int, since: datetime | None, environment: str | None, score: tuple[str, ...]
) -> None:
    """Import from Langfuse. Set LANGFUSE_BASE_URL, LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY."""
    settings = {name: os.environ.get(name, "").strip() for name in LANGFUSE_VARIABLES}
    if missing := [name for name, value in settings.items() if not value]:
        raise InvalidInput(
            *(Problem(f"{name} is not set.", "Langfuse's project settings have it.") for name in missing)
        )
    if not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[!-~]*)?", settings["LANGFUSE_BASE_URL"], re.ASCII):
        raise InvalidInput(Problem("LANGFUSE_BASE_URL is not a web address.", "Write it as https://HOST."))
    filters = {"fromStartTime": since and since.replace(tzinfo=UTC).isoformat(), "environment": environment}
    folder = _open_drafts(config, out)
    given = {name: value for name, value in filters.items() if value}
    folder.add(fetch_traces(Langfuse(*settings.values()), given, score, sample, folder.known))
    _tell(folder)


@command.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Approve every draft.")
@config_option
def approve(ids: tuple[str, ...], every: bool, config: Path) -> None:
    """Make drafts part of the suite. With no id, list them."""
    cases = {case.id: case for case in load_suite(config).cases}
    if unknown := [id for id in ids if id not in cases]:
        raise InvalidInput(*(Problem(f"No case has the id `{id}`.", did_you_mean(id, cases)) for id in unknown))
    waiting = [case for case in cases.values() if case.draft]
    if not ids and not every:
        click.echo("\n".join(f"{case.id}  {os.path.relpath(case.file)}" for case in waiting) or "There is no draft.")
        return
    chosen = [case for case in waiting if every or case.id in ids]
    drafts.approve(chosen)
    click.echo(f"Approved {len(chosen)} of {len(waiting)} drafts.")


def _open_drafts(config: Path, out: Path | None) -> drafts.Drafts:
    names = load_config(config).cases if config.exists() else "cases"
    places = [config.parent / name for name in ([names] if isinstance(names, str) else names)]
    folders = [place for place in places if place.is_dir() or not (place.suffix or "*" in str(place))]
    if not out and not folders:
        raise InvalidInput(Problem("`cases` names no folder to put drafts in.", "Add one, or give --out.", config))
    return drafts.Drafts(out or folders[0] / "drafts", places)


def _tell(folder: drafts.Drafts) -> None:
    if folder.written:
        failed = sum(bool(trace.failure) for trace in folder.written)
        click.echo(f"Wrote {counted(len(folder.written), 'draft')} to {folder.folder}, {failed} from a failed trace.")
        click.echo("Read each, try them with `evalkit run --set draft`, then `evalkit import approve ID`.")
    else:
        click.echo("No new trace to import.")
    if folder.without_input:
        click.echo(f"Left out {folder.without_input} in which the user said nothing.")
