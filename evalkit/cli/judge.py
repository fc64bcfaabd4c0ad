"""`evalkit judge`: measures the judge against labels, and probes it for bias."""

import asyncio
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from evalkit.cases.case import Suite
from evalkit.cases.load import load_suite
from evalkit.cli import EXIT_CODES
from evalkit.cli.shared import PATH, config_option
from evalkit.config import AgentConfig, Config, JudgeConfig
from evalkit.gate.words import counted
from evalkit.judge.asking import Asker
from evalkit.judge.audit import Probe, audit, spread
from evalkit.judge.calibration import Agreement, describe
from evalkit.judge.clients import Endpoint
from evalkit.judge.labels import labels_path
from evalkit.judge.ladder import Item, Ladder, Ruling
from evalkit.judge.samples import judged_items, read_labels
from evalkit.problems import InvalidInput, Problem
from evalkit.reports.figures import dollars
from evalkit.reports.stored import read_run


@click.group()
def command() -> None:
    """Measure the judge: calibrate it, or audit it for bias."""


@command.command()
@click.argument("labels_file", metavar="[LABELS]", type=PATH, required=False)
@config_option
@click.option("--compare", is_flag=True, help="Also measure the strong model alone.")
@click.option("--min-agreement", type=click.IntRange(1, 100), default=90, show_default=True, help="In percent.")
def calibrate(labels_file: Path | None, config: Path, compare: bool, min_agreement: int) -> None:
    """Hold the judge against your labels.

    LABELS is a file that `evalkit review` wrote (default: labels.jsonl beside the config).
    Labels with their own `input` and `rubric` need no config.
    """
    suite = _suite(config, labels_file)
    if compare and not suite.config.judge.escalate_to:
        raise InvalidInput(Problem("There is no strong model to compare with.", "Set `judge.escalate_to`.", config))
    labels = read_labels(labels_file or labels_path(config.parent), suite)
    runs = asyncio.run(_calibrate(suite, [label.item for label in labels], compare))
    click.echo(describe(labels, runs, min_agreement))
    sys.exit(EXIT_CODES[Agreement.of(labels, next(iter(runs.values()))).verdict(min_agreement)])


def _suite(config: Path, named: Path | None) -> Suite:
    """A file of labels can stand alone: outside a project it gets the default judge, and no cases."""
    by_default = click.get_current_context().get_parameter_source("config") is ParameterSource.DEFAULT
    if named and not named.is_dir() and by_default and not config.exists():
        return Suite(config=Config(agent=AgentConfig(command="unused")), config_file=config.absolute(), cases=())
    return load_suite(config)


async def _calibrate(suite: Suite, items: list[Item], compare: bool) -> dict[str, list[Ruling]]:
    async with Asker(suite) as asker:
        ladder = Ladder.of(suite, asker)
        runs = {", then ".join(filter(None, (ladder.model, ladder.escalate_to))): await ladder.rule(items)}
        if compare and ladder.escalate_to:
            strong = replace(ladder, model=ladder.escalate_to, escalate_to=None)
            runs[f"{strong.model} alone"] = await strong.rule(items)
        return runs


@command.command("audit")
@click.argument("source", type=PATH, required=False)
@config_option
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="The most answers to probe with.")
@click.option("--second-url", metavar="URL", help="A Messages API with a judge of another family, for self-preference.")
@click.option("--second-model", metavar="ID", help="The second judge's model.")
@click.option("--second-key-env", metavar="NAME", help="The variable that holds its key, if it needs one.")
def audit_command(
    source: Path | None,
    config: Path,
    limit: int,
    second_url: str | None,
    second_model: str | None,
    second_key_env: str | None,
) -> None:
    """Probe the judge for bias. SOURCE is a labels file or a run's folder (default: labels.jsonl, else evalkit-out)."""
    suite = _suite(config, source)
    second = None
    if second_url or second_model or second_key_env:
        if not (second_model and second_url and second_url.startswith(("http://", "https://"))):
            raise click.UsageError("A second judge takes both --second-url, starting with http, and --second-model.")
        second = JudgeConfig(model=second_model, escalate_to=None, base_url=second_url, key_env=second_key_env)
    items = spread(_answers(suite, source or _default_source(config)), limit)
    probes, usd = asyncio.run(_audit(suite, items, second))
    for probe in probes:
        click.echo(f"{probe.name}: {probe.status}. {probe.detail}")
    click.echo(f"Probed with {counted(len(items), 'answer')}. The judge cost {dollars(usd)}.")
    statuses = {probe.status for probe in probes}
    unproved = "incomplete" in statuses or "clear" not in statuses
    sys.exit(EXIT_CODES["regression" if "flagged" in statuses else "incomplete" if unproved else "pass"])


def _default_source(config: Path) -> Path:
    labels = labels_path(config.parent)
    return labels if labels.exists() else Path("evalkit-out")


def _answers(suite: Suite, source: Path) -> list[Item]:
    if not source.is_dir():
        return [label.item for label in read_labels(source, suite)]
    if items := judged_items(suite, read_run(source)[1]):
        return items
    raise InvalidInput(Problem("This run has no answer to a case with a judged check.", "Name another.", source))


async def _audit(suite: Suite, items: list[Item], second: JudgeConfig | None) -> tuple[list[Probe], float | None]:
    async with Asker(suite) as asker, AsyncExitStack() as stack:
        other = None
        if second:  # it never gets the first judge's key
            endpoint = Endpoint(second, elsewhere=True)
            other = Ladder.of(suite, await stack.enter_async_context(Asker(suite, endpoint=endpoint)))
        return await audit(Ladder.of(suite, asker), items, other), asker.paid
