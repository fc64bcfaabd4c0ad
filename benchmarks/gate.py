"""The gate's error rates on simulated pull requests, beside its targets and the simple rules.

    python -m benchmarks.gate [--outcomes terminal-bench-outcomes.csv] [--pull-requests 4000] [--seed 1]

Exits with 1 if a target is missed.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from statistics import fmean

import click
from tabulate import tabulate

from benchmarks.gate_rules import RULES
from benchmarks.gate_worlds import (
    MOST_SHAPE,
    Profile,
    flat_profile,
    make_agent,
    make_plan,
    on_base_branch,
    plain_suite,
    real_profile,
    synthetic_profile,
)
from evalkit.gate.baseline import Baseline
from evalkit.gate.simulation import Agent, play, points_worse, scaled

DEPTHS = (5, 20)
RELIABLE = 0.9
Change = Callable[[Agent], Agent]


@dataclass
class Cell:
    stopped: list[bool] = field(default_factory=list)
    trials: list[int] = field(default_factory=list)
    waves: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    title: str
    cell: str
    figure: str = "stopped"
    at_most: tuple[float, float] | None = None
    at_least: tuple[float | None, float] | None = None


def one_case_at(rate: float) -> Change:
    """Changes the first reliable case, or the best one in the rare suite that has none."""

    def change(agent: Agent) -> Agent:
        case_id = max(agent, key=lambda case_id: min(agent[case_id].rate, RELIABLE))
        return {**agent, case_id: agent[case_id].scaled(rate=rate / agent[case_id].rate)}

    return change


def three_broken(agent: Agent) -> Agent:
    for _ in range(3):
        agent = one_case_at(0)(agent)
    return agent


CHANGES: dict[str, Change] = {
    "same": scaled,
    "broken": one_case_at(0),
    "three broken": three_broken,
    "halved": one_case_at(0.5),
    "weaker": lambda agent: scaled(agent, rate=0.7),
    "steps": lambda agent: scaled(agent, steps=1.5),
    "cost": lambda agent: scaled(agent, usd=2),
    "equal model": scaled,
    "worse model": points_worse,
}
ROWS = (
    Row("False alarms, all tests together", "smoke: same", at_most=(0.01, 0.01)),
    *(Row(f"False alarms, every case at {rate}", f"{rate}: same", at_most=(0.02, 0.02)) for rate in (0.5, 0.7, 0.9)),
    Row("Trials when nothing changed", "smoke: same", "trials", at_most=(36, 36)),
    Row("Waves of confirmation when nothing changed", "smoke: same", "waves"),
    Row("One case broken", "smoke: broken", at_least=(0.98, 0.995)),
    Row("Trials when one case is broken", "smoke: broken", "trials"),
    Row("Trials when three are", "smoke: three broken", "trials"),
    Row("All weaker (x0.7)", "smoke: weaker", at_least=(0.9, 0.96)),
    Row("Steps up 50%", "smoke: steps", at_least=(0.95, 0.98)),
    Row("Cost doubled", "smoke: cost", at_least=(0.95, 0.98)),
    Row("60 mixed cases at k=5: false alarms", "mixed: same", at_most=(0.015, 0.015)),
    Row("60 mixed cases at k=5: trials", "mixed: same", "trials", at_most=(330, 330)),
    Row("Model gate: equal model not passed", "smoke: equal model", at_most=(0.03, 0.02)),
    Row("Model gate: 15 points worse stopped", "smoke: worse model", at_least=(0.93, 0.95)),
    Row("One reliable case now passes half the time", "smoke: halved", at_least=(None, 0.5)),
    Row("60 cases, ten nights that each lose 3%: some night is red", "sixty: decline", at_least=(0.99, 0.99)),
    Row("The same with 60 mixed cases", "mixed: decline"),
    Row("60 cases, no change: nights that are red", "sixty: quiet"),
    Row("A flaky agent: false alarms", "flaky: same"),
    Row("A flaky agent: one case broken", "flaky: broken"),
    Row("A flaky agent: all weaker (x0.7)", "flaky: weaker"),
    Row("5 cases: one broken", "five: broken"),
    Row("5 cases: all weaker (x0.7)", "five: weaker"),
)


def worlds(profile: Profile, size: int, depth: int, count: int, random: Random) -> Iterator[tuple[Agent, Baseline]]:
    """Agents, each with a baseline that the product recorded from it."""
    while count:
        agent = make_agent(profile(random, size))
        if baseline := on_base_branch(plain_suite(size), agent, random, k=depth)[1]:
            count -= 1
            yield agent, baseline


def measure(smoke: Profile, mixed: Profile, depth: int, count: int, seed: int) -> dict[str, Cell]:
    groups = [
        ("smoke", smoke, 15, 2, list(CHANGES)),
        *((str(rate), flat_profile(rate), 15, 2, ["same"]) for rate in (0.5, 0.7, 0.9)),
        ("flaky", synthetic_profile(4, least_shape=MOST_SHAPE), 15, 2, ["same", "broken", "weaker"]),
        ("five", smoke, 5, 2, ["broken", "weaker"]),
        ("sixty", smoke, 60, 5, []),
        ("mixed", mixed, 60, 5, ["same"]),
    ]
    cells: dict[str, Cell] = defaultdict(Cell)
    for group, profile, size, k, changes in groups:
        random = Random(f"{seed} {group} {depth}")
        for agent, baseline in worlds(profile, size, depth, count, random):
            for change in changes:
                new_model = change.endswith("model")
                plan = make_plan(plain_suite(size), 5 if new_model else k, baseline, model_gate=new_model)
                played, cell = play(plan, CHANGES[change](agent), random), cells[f"{group}: {change}"]
                cell.stopped.append(played.decision.verdict != "pass")
                cell.trials.append(len(played.trials))
                cell.waves.append(played.waves)
            if group == "smoke":
                apply_rules(cells, agent, baseline, random)
            if group == "sixty" and len(cells["sixty: quiet"].stopped) < count:
                cells["sixty: quiet"].stopped += red_nights(agent, baseline, 1, random)
            if size == 60:
                cells[f"{group}: decline"].stopped.append(any(red_nights(agent, baseline, 0.97, random)))
    return cells


def apply_rules(cells: dict[str, Cell], agent: Agent, baseline: Baseline, random: Random) -> None:
    before = [baseline.cases[case_id].reference.outcomes for case_id in agent]
    for change in ("same", "broken", "weaker"):
        rates = [case.rate for case in CHANGES[change](agent).values()]
        for name, rule in RULES.items():
            red, trials = rule(before, rates, 2, random)
            cell = cells[f"{name}: {change}"]
            cell.stopped.append(red)
            cell.trials.append(trials)


def red_nights(agent: Agent, baseline: Baseline | None, left: float, random: Random) -> Iterator[bool]:
    """Ten nights, each of which keeps that share of every pass rate and hands the baseline on."""
    for night in range(1, 11):
        tonight = scaled(agent, rate=left**night)
        decision, baseline = on_base_branch(plain_suite(len(agent)), tonight, random, baseline)
        yield decision.verdict == "regression"


def shown(value: float, figure: str = "stopped") -> str:
    return f"{value:.2%}" if figure == "stopped" else f"{value:.1f}"


def targets_table(by_depth: list[dict[str, Cell]]) -> str:
    lines = []
    for row in ROWS:
        line = [row.title]
        for column, cells in enumerate(by_depth):
            value, target = fmean(getattr(cells[row.cell], row.figure)), ""
            if row.at_most:
                target = f"≤ {shown(row.at_most[column], row.figure)}" + " MISSED" * (value > row.at_most[column])
            elif row.at_least and (least := row.at_least[column]):
                target = f"≥ {shown(least, row.figure)}" + " MISSED" * (value < least)
            line += [shown(value, row.figure), target]
        lines.append(line)
    headers = ["15 cases at k=2 unless said", "Baseline of 5", "Target", "Baseline of 20", "Target"]
    return tabulate(lines, headers, "github", disable_numparse=True)


def rules_table(cells: dict[str, Cell]) -> str:
    lines = [
        [
            "evalkit" if name == "smoke" else name,
            *(shown(fmean(cells[f"{name}: {change}"].stopped)) for change in ("same", "broken", "weaker")),
            shown(fmean(cells[f"{name}: same"].trials), "trials"),
        ]
        for name in (*RULES, "smoke")
    ]
    headers = ["Rule, baseline of 5", "False alarms", "One case broken", "All weaker", "Trials, no change"]
    return tabulate(lines, headers, "github", disable_numparse=True)


@click.command()
@click.option(
    "--outcomes",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Terminal-Bench's outcomes: agent, task, trial_1 ... trial_5. Without it the agents are synthetic.",
)
@click.option("--pull-requests", type=click.IntRange(1), default=4000, show_default=True, help="For each cell.")
@click.option("--seed", default=1, show_default=True)
def main(outcomes: Path | None, pull_requests: int, seed: int) -> None:
    smoke, mixed = (real_profile(outcomes, least) if outcomes else synthetic_profile(least) for least in (4, 0))
    by_depth = [measure(smoke, mixed, depth, pull_requests, seed) for depth in DEPTHS]
    targets = targets_table(by_depth)
    click.echo(f"{pull_requests:,} pull requests a cell, {'real' if outcomes else 'synthetic'} agents, seed {seed}\n")
    click.echo(f"{rules_table(by_depth[0])}\n\n{targets}")
    sys.exit("MISSED" in targets)


if __name__ == "__main__":
    main()
