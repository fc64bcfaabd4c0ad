"""What the gate will do for one team: simulated pull requests against their own baseline."""

import os
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import exp, log, sqrt
from multiprocessing import Pool
from random import Random
from statistics import fmean, stdev

from evalkit.cases.case import Case
from evalkit.gate.baseline import Sample, held_against
from evalkit.gate.plan import Plan
from evalkit.gate.simulation import Agent, Behaviour, Spend, likely_rates, play, points_worse, scaled

USUALLY_PASSES = 0.8
Change = Callable[[Agent, Random], Agent]


@dataclass(frozen=True)
class Forecast:
    change: str
    simulations: int
    stopped: float  # the share that is not green
    trials: float
    usd: float | None


def forecasts(plan: Plan, model_gate: Plan, simulations: Callable[[Plan], int], seed: int) -> list[Forecast]:
    samples = _samples(plan)
    reliable = [case_id for case_id, each in samples.items() if _rate(each) >= USUALLY_PASSES]

    def one_case(left: float) -> Change:
        return partial(_one_case, reliable, left)

    def every_case(**factors: float) -> Change:
        return partial(_every_case, factors)

    has_steps, has_usd = any(s.steps for s in samples.values()), any(s.usd for s in samples.values())
    changes = [
        (True, "changes nothing (a false alarm)", plan, every_case()),
        (bool(reliable), "breaks one case that usually passes", plan, one_case(0)),
        (bool(reliable), "halves such a case's pass rate", plan, one_case(0.5)),
        (True, "takes 30% off every pass rate", plan, every_case(rate=0.7)),
        (True, "takes 10% off every pass rate", plan, every_case(rate=0.9)),
        (has_steps, "takes 50% more steps", plan, every_case(steps=1.5)),
        (has_usd, "doubles the cost", plan, every_case(usd=2)),
        (True, "moves to an equal model (a false alarm)", model_gate, every_case()),
        (True, "moves to a model 15 points worse", model_gate, _worse_model),
    ]
    rows = [
        (name, its_plan, change, simulations(its_plan), Random(f"{seed} {name}"))
        for applies, name, its_plan, change in changes
        if applies
    ]
    # Ctrl-C is left to this process, which ends the others.
    with Pool(min(len(rows), os.cpu_count() or 1), signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return pool.starmap(_forecast, rows, chunksize=1)


def _one_case(among: list[str], left: float, agent: Agent, random: Random) -> Agent:
    case_id = random.choice(among)
    return {**agent, case_id: agent[case_id].scaled(rate=left)}


def _every_case(factors: dict[str, float], agent: Agent, _: Random) -> Agent:
    return scaled(agent, **factors)


def _worse_model(agent: Agent, _: Random) -> Agent:
    return points_worse(agent)


def _forecast(name: str, plan: Plan, change: Change, simulations: int, random: Random) -> Forecast:
    samples = _samples(plan)
    betas = likely_rates([sample.outcomes for sample in samples.values()])
    fits = [(_fit(sample.steps), _fit(sample.usd)) for sample in samples.values()]
    stopped = trials = priced = 0
    usd = 0.0
    for _ in range(simulations):
        # The baseline is only a sample too, so each simulation draws an agent that could have produced it.
        agent = dict.fromkeys(plan.runs, Behaviour(1))
        for case_id, beta, (steps, cost) in zip(samples, betas, fits, strict=True):
            agent[case_id] = Behaviour(random.betavariate(*beta), _likely(steps, random), _likely(cost, random))
        played = play(plan, change(agent, random), random)
        costs = [trial.reply.usd for trial in played.trials if trial.reply.usd is not None]
        stopped += played.decision.verdict != "pass"
        trials, priced, usd = trials + len(played.trials), priced + len(costs), usd + sum(costs)
    cost_per_run = usd / priced * trials / simulations if priced else None
    return Forecast(name, simulations, stopped / simulations, trials / simulations, cost_per_run)


def unprotected(plan: Plan) -> list[tuple[Case, Sample | None]]:
    """The cases that could fail every trial from now on without turning the check red."""
    samples, caught = _samples(plan), {}
    exposed = []
    for case in plan.cases:
        sample = samples.get(case.id)
        alike = (sample and "".join(sorted(sample.outcomes)), plan.runs[case.id], case.must_pass)
        if alike not in caught:
            agent = dict.fromkeys(plan.runs, Behaviour(1)) | {case.id: Behaviour(0)}
            findings = play(plan, agent, Random(0)).decision.findings
            caught[alike] = any(each.case_id == case.id and each.status == "regression" for each in findings)
        if not caught[alike]:
            exposed.append((case, sample))
    return exposed


def _samples(plan: Plan) -> dict[str, Sample]:
    return {case.id: sample for case in plan.cases if (sample := held_against(plan.baseline, case.id))}


def _rate(sample: Sample) -> float:
    return sample.outcomes.count("1") / len(sample.outcomes)


def _fit(values: Sequence[float | None]) -> tuple[Spend, int] | None:
    logs = [log(value) for value in values if value]
    return (Spend(exp(fmean(logs)), stdev(logs) if len(logs) > 1 else 0), len(logs)) if logs else None


def _likely(fit: tuple[Spend, int] | None, random: Random) -> Spend | None:
    if fit is None:
        return None
    seen, size = fit
    return Spend(seen.median * random.lognormvariate(0, seen.spread / sqrt(size)), seen.spread)
