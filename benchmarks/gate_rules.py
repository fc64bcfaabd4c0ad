"""The simple rules that the gate is measured against. Each sees pass rates only, and draws trials of its own."""

from collections.abc import Callable, Sequence
from math import sqrt
from random import Random
from statistics import fmean, stdev

from evalkit.gate.statistics import Counts, chance_of_drop, student_tail

RETRIES = 3
# From the baseline's outcomes, the true rates now and k, to whether the check is red and the trials it took.
Rule = Callable[[Sequence[str], Sequence[float], int, Random], tuple[bool, int]]


def _on_planned_trials(is_red: Callable[[list[Counts]], bool]) -> Rule:
    def rule(baseline: Sequence[str], rates: Sequence[float], k: int, random: Random) -> tuple[bool, int]:
        now = ["".join("01"[random.random() < rate] for _ in range(k)) for rate in rates]
        return is_red(list(map(Counts.of, baseline, now))), k * len(rates)

    return rule


def _falls(cases: list[Counts]) -> list[float]:
    return [case.rate_before - case.rate for case in cases]


def _paired_t_test(cases: list[Counts]) -> bool:
    falls = _falls(cases)
    return student_tail(fmean(falls) / max(stdev(falls) / sqrt(len(falls)), 1e-9), len(falls) - 1) < 0.025


def _retry(baseline: Sequence[str], rates: Sequence[float], k: int, random: Random) -> tuple[bool, int]:
    """Red when a case that passed 80% of its baseline fails its k trials and every retry."""
    red, trials = False, 0
    for before, rate in zip(baseline, rates, strict=True):
        passed = any([random.random() < rate for _ in range(k)])  # noqa: C419 (all k are run)
        protected, retries = before.count("1") >= 0.8 * len(before), 0
        while protected and not passed and retries < RETRIES:
            passed, retries = random.random() < rate, retries + 1
        red, trials = red or (protected and not passed), trials + k + retries
    return red, trials


RULES: dict[str, Rule] = {
    "Any case dropped": _on_planned_trials(lambda cases: max(_falls(cases)) > 0),
    "Average fell 5 points": _on_planned_trials(lambda cases: fmean(_falls(cases)) > 0.05),
    "Paired t-test over cases": _on_planned_trials(_paired_t_test),
    "Suite test alone, at 5%": _on_planned_trials(lambda cases: chance_of_drop(cases) < 0.05),
    "Retry a failing case 3 times": _retry,
}
