"""pass@1, pass@k, pass^k, steps and cost, from the trials of each case."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb, fsum

from evalkit.metrics.record import AtK, Metrics
from evalkit.trials.record import Trial

NAMES = ("pass_at_1", "pass_at_k", "pass_hat_k", "steps", "usd", "usd_per_success")
_OUTCOMES = {"pass": "1", "fail": "0", "error": "E"}


@dataclass(slots=True)
class Share:
    """One case's part in one figure, which is the sum of weight x amount over the sum of weight x per."""

    amount: float
    weight: float = 1  # 1 averages over cases; a number of trials averages over trials
    per: float = 1
    trials: int = 0  # that it rests on


@dataclass(slots=True)
class Observed:
    """One case's trials. It has a share only in the figures that they support."""

    outcomes: str
    k: int
    shares: dict[str, Share]


def outcomes_of(trials: Iterable[Trial]) -> str:
    return "".join([_OUTCOMES[trial.outcome] for trial in trials])


def observe_trials(trials: Sequence[Trial], k: int) -> Observed:
    replies = [trial.reply for trial in trials]
    return observe(outcomes_of(trials), [reply.steps for reply in replies], [reply.usd for reply in replies], k)


def observe(outcomes: str, steps: Iterable[float | None], usd: Iterable[float | None], k: int) -> Observed:
    n, passed = len(outcomes), outcomes.count("1")
    shares: dict[str, Share] = {}
    if n == 0:
        return Observed(outcomes, k, shares)
    shares["pass_at_1"] = Share(passed / n, trials=n)
    if n >= k:  # fewer trials say nothing about k in a row
        shares["pass_at_k"] = Share(1 - _all_of(n - passed, n, k), trials=n)
        shares["pass_hat_k"] = Share(_all_of(passed, n, k), trials=n)
    for name, values in (("steps", steps), ("usd", usd)):
        if reported := [value for value in values if value is not None]:
            shares[name] = Share(fsum(reported) / len(reported), len(reported), trials=len(reported))
    if cost := shares.get("usd"):
        # A trial that reported no cost was not free: it counts at its case's mean.
        shares["usd_per_success"] = Share(cost.amount, n, passed / n, cost.trials)
    return Observed(outcomes, k, shares)


def _all_of(some: int, n: int, k: int) -> float:
    """The chance that k trials drawn from n are all among `some`."""
    return comb(some, k) / comb(n, k)


def by_k(cases: Iterable[Observed], most: int = 10) -> list[AtK]:
    """pass@k and pass^k for each k up to the run's, over the cases that have all their trials."""
    kinds = Counter(
        (case.outcomes.count("1"), len(case.outcomes), case.k) for case in cases if "pass_at_k" in case.shares
    )

    def at(k: int) -> AtK:
        none = sum(number * _all_of(n - passed, n, min(k, own)) for (passed, n, own), number in kinds.items())
        every = sum(number * _all_of(passed, n, min(k, own)) for (passed, n, own), number in kinds.items())
        return AtK(k=k, pass_at_k=1 - none / kinds.total(), pass_hat_k=every / kinds.total())

    return [at(k + 1) for k in range(min(most, max((own for _, _, own in kinds), default=0)))]


def figure(shares: Iterable[Share]) -> float | None:
    amount = per = 0.0
    for share in shares:
        amount += share.weight * share.amount
        per += share.weight * share.per
    return amount / per if per else None


def measure(cases: Iterable[Observed]) -> Metrics:
    """The figures of the cases that have any trial."""
    cases = [case for case in cases if case.outcomes]
    shares: dict[str, list[Share]] = {name: [] for name in NAMES}
    for case in cases:
        for name, share in case.shares.items():
            shares[name].append(share)
    outcomes = "".join([case.outcomes for case in cases])
    return Metrics(
        cases=len(cases),
        trials=len(outcomes),
        passed=outcomes.count("1"),
        errors=outcomes.count("E"),
        pass_at_1=figure(shares["pass_at_1"]),
        pass_at_k=figure(shares["pass_at_k"]),
        pass_hat_k=figure(shares["pass_hat_k"]),
        steps=figure(shares["steps"]),
        usd=figure(shares["usd"]),
        usd_per_success=figure(shares["usd_per_success"]),
        k=max([case.k for case in cases], default=0),
        k_cases=len(shares["pass_hat_k"]),
        steps_trials=sum([share.trials for share in shares["steps"]]),
        usd_trials=sum([share.trials for share in shares["usd"]]),
    )
