"""`evalkit power`: how often the gate will cry wolf, what it will catch, and what a pull request will cost."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from evalkit.cases.load import load_suite
from evalkit.cli.shared import baseline_option, config_option, find_baseline
from evalkit.gate.baseline import REFERENCE_SIZE
from evalkit.gate.plan import Plan
from evalkit.gate.words import counted
from evalkit.pipeline.options import Options
from evalkit.pipeline.planning import make_plan
from evalkit.problems import InvalidInput, Problem
from evalkit.reports.escaping import log_text
from evalkit.reports.figures import dollars

PLANNED_TRIALS_A_ROW = 60_000  # keeps a large suite to seconds


@click.command()
@config_option
@baseline_option
@click.option(
    "--set", "set_name", default="smoke", show_default=True, metavar="NAME", help="The set that pull requests run."
)
@click.option("-k", type=click.IntRange(1, 100), help="Trials a case.  [default: the set's]")
@click.option("--simulations", type=click.IntRange(1), help="For each row.  [default: 1,000; fewer for large suites]")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same figures.")
def command(
    config: Path, baseline: Path | None, set_name: str, k: int | None, simulations: int | None, seed: int
) -> None:
    """Forecast the gate's false alarms, catches and cost.

    It simulates pull requests from your baseline, and calls no agent.
    """
    from tabulate import tabulate

    from evalkit.gate.power import forecasts

    suite = load_suite(config)
    stored, source = find_baseline(baseline, suite.root)
    options = Options(out=Path(), baseline=stored)
    plan = make_plan(suite, replace(options, set_name=set_name, k=k))
    if stored is None or not any(case.id in stored.cases and not case.draft for case in plan.cases):
        fix = "Record one with `evalkit run --save-baseline baselines/baseline.json`, or name one with --baseline."
        raise InvalidInput(Problem("There is no baseline of these cases to forecast from.", fix, baseline))

    def count(plan: Plan) -> int:
        return simulations or max(20, min(1000, PLANNED_TRIALS_A_ROW // sum(plan.runs.values())))

    rows = [
        (row.change, f"{row.stopped:.1%}", f"{row.trials:,.0f}", dollars(row.usd), f"{row.simulations:,}")
        for row in forecasts(plan, replace(make_plan(suite, options), model_gate=True), count, seed)
    ]
    headers = ("A pull request that", "is stopped", "Trials", "Agent cost", "Simulated")
    size = f"{len(plan.cases):,} of {counted(len(suite.cases), 'case')} x {plan.k}"
    click.echo(log_text(f"The set `{plan.set_name}`, {size}, against {source}.") + "\n")
    click.echo(tabulate(rows, headers, disable_numparse=True, colalign=("left", *["right"] * 4)) + "\n")
    for line in _weak_spots(plan):
        click.echo(line)


def _weak_spots(plan: Plan) -> Iterator[str]:
    from evalkit.gate.power import unprotected

    assert plan.baseline
    exposed = unprotected(plan)
    if exposed:
        yield f"{counted(len(exposed), 'case')} could fail every trial without turning the check red:"
    else:
        yield "Any one of these cases turns the check red if it starts to fail every trial."
    for case, sample in exposed:
        why = f"passed {sample.outcomes.count('1')} of {len(sample.outcomes)}" if sample else "is not"
        yield "  " + log_text(f"{'A holdout case' if case.holdout else case.id} {why} in the baseline")
    if left_out := sum(not case.draft for case in plan.suite.cases) - len(plan.cases):
        yield f"Only full runs protect the {counted(left_out, 'case')} outside this set."
    stored = [plan.baseline.cases[case.id] for case in plan.cases if case.id in plan.baseline.cases]
    if thin := sum(len(each.reference.outcomes) < REFERENCE_SIZE for each in stored):
        yield (
            f"The references of {counted(thin, 'case')} hold fewer than {REFERENCE_SIZE} trials. "
            "Runs on the base branch fill them, which sharpens the gate."
        )
