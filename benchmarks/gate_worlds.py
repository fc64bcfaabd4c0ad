"""Simulated teams for the gate's benchmarks and tests: suites, true pass rates and recorded baselines."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from evalkit.cases.case import Case, Suite
from evalkit.config import AgentConfig, Config
from evalkit.gate.baseline import Baseline
from evalkit.gate.carry import carry_forward
from evalkit.gate.decision import Decision
from evalkit.gate.plan import Plan
from evalkit.gate.simulation import Agent, Behaviour, Spend, likely_rates, play

Profile = Callable[[Random, int], list[float]]  # the true pass rates of that many cases
STEPS = Spend(12, 0.33)
USD = Spend(0.05, 0.5)
MOST_SHAPE = 0.9  # of a beta fitted to a real agent: the higher, the more cases pass only sometimes


def make_case(case_id: str, **fields: Any) -> Case:
    defaults = {"hash": case_id, "task_hash": case_id, "input": "", "checks": ()}
    return Case(id=case_id, file=Path("/cases.yaml"), line=1, **defaults | fields)


def make_suite(cases: Iterable[Case], **config: Any) -> Suite:
    settings = Config(agent=AgentConfig(command="agent"), **config)
    return Suite(config=settings, config_file=Path("/evalkit.yaml"), cases=tuple(cases))


@cache
def plain_suite(size: int) -> Suite:
    return make_suite(make_case(f"case-{number}") for number in range(size))


def make_plan(suite: Suite, k: int, baseline: Baseline | None = None, **fields: Any) -> Plan:
    defaults = {"set_name": "smoke" if k == 2 else "full", "cases": suite.cases, "whole": True} | fields
    return Plan(suite=suite, k=k, runs={case.id: k for case in defaults["cases"]}, baseline=baseline, **defaults)


def make_agent(rates: Iterable[float], spends: bool = True) -> dict[str, Behaviour]:
    spend = (STEPS, USD) if spends else ()
    return {f"case-{number}": Behaviour(rate, *spend) for number, rate in enumerate(rates)}


def on_base_branch(
    suite: Suite, agent: Agent, random: Random, baseline: Baseline | None = None, k: int = 5, **fields: Any
) -> tuple[Decision, Baseline | None]:
    plan = make_plan(suite, k, baseline, carries=True, **fields)
    played = play(plan, agent, random)
    carried = carry_forward(plan, played.trials, played.decision, commit=None, recorded_at="2027-01-01T00:00:00Z")
    return played.decision, carried


def read_outcomes(file: Path) -> dict[str, dict[str, str]]:
    """Terminal-Bench's trials, by agent and task."""
    agents: dict[str, dict[str, str]] = defaultdict(dict)
    with file.open(newline="", encoding="utf-8-sig") as lines:
        for agent, task, *trials in list(csv.reader(lines))[1:]:
            agents[agent][task] = "".join(trials)
    return agents


def real_profile(file: Path, least_passes: int) -> Profile:
    """One real agent's tasks that passed that often in 5, each with a true rate drawn from its posterior."""
    agents = []
    for tasks in read_outcomes(file).values():
        records = list(tasks.values())
        rates = zip(records, likely_rates(records), strict=True)
        agents.append([beta for record, beta in rates if record.count("1") >= least_passes])

    def draw(random: Random, size: int) -> list[float]:
        [betas] = random.choices(agents, weights=[len(betas) for betas in agents])
        return [random.betavariate(*beta) for beta in random.choices(betas, k=size)]

    return draw


def synthetic_profile(least_passes: int, least_shape: float = 0.08) -> Profile:
    """A made-up agent with U-shaped rates, a new one each time, whose tasks are picked in the same way."""

    def draw(random: Random, size: int) -> list[float]:
        shape = [least_shape * (MOST_SHAPE / least_shape) ** random.random() for _ in range(2)]
        rates: list[float] = []
        while len(rates) < size:
            rate = random.betavariate(*shape)
            if sum(random.random() < rate for _ in range(5)) >= least_passes:
                rates.append(rate)
        return rates

    return draw


def flat_profile(rate: float) -> Profile:
    return lambda _, size: [rate] * size
