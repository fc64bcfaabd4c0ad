"""The gate's arithmetic: pure functions of counts, cached because a suite repeats the same few."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from math import comb, erfc, exp, lgamma, log, log1p, sqrt
from typing import NamedTuple

# What "worse" means for one case: (the share of its pass rate that is left, the weight of that explanation).
COLLAPSES = ((0.01, 0.4), (0.2, 0.15), (0.5, 0.45))
EXACT_BELOW_VARIANCE = 200


class Counts(NamedTuple):
    """One case's trials in the baseline and now."""

    passed_before: int
    failed_before: int
    passed: int
    failed: int

    @classmethod
    def of(cls, before: str, now: str) -> "Counts":
        return cls(before.count("1"), before.count("0"), now.count("1"), now.count("0"))

    def plus(self, passed: int, failed: int) -> "Counts":
        return Counts(self.passed_before, self.failed_before, self.passed + passed, self.failed + failed)

    def forgiving(self, failures: int) -> "Counts":
        """Had that many of the failures passed."""
        return self.plus(failures, -failures)

    @property
    def mirrored(self) -> "Counts":
        """Passes and failures swapped: a test for a drop then tests for a gain."""
        return Counts(self.failed_before, self.passed_before, self.failed, self.passed)

    @property
    def rate_before(self) -> float:
        return self.passed_before / (self.passed_before + self.failed_before)

    @property
    def rate(self) -> float:
        return self.passed / (self.passed + self.failed)


@lru_cache(maxsize=2**16)
def collapse_odds(counts: Counts) -> float:
    """How many times better a collapse explains the trials than the usual rate (a Bayes factor, Jeffreys prior)."""
    passed, failed = counts.passed, counts.failed
    a, b = counts.passed_before + passed + 0.5, counts.failed_before + 0.5

    def log_term(left: float, own: int) -> float:
        # Of the failures, `own` would have happened anyway and the rest are the collapse's.
        ways = lgamma(failed + 1) - lgamma(own + 1) - lgamma(failed - own + 1)
        chance = (passed + own) * log(left) + (failed - own) * log1p(-left)
        return ways + chance + lgamma(b + own) - lgamma(a + b + own)

    usual = lgamma(b + failed) - lgamma(a + b + failed)
    return sum(
        weight * exp(min(log_term(left, own) - usual, 100)) for left, weight in COLLAPSES for own in range(failed + 1)
    )


def discovery_bar(odds: Iterable[float], alone: float) -> float:
    """The odds that a case must reach: `alone` for one case, half of that if two do, and so on (e-BH)."""
    ranked = sorted((value for value in odds if value > 1), reverse=True)
    return alone / max((rank for rank, value in enumerate(ranked, 1) if value * rank >= alone), default=1)


def chance_of_drop(cases: Iterable[Counts]) -> float:
    """How often an unchanged agent passes this little: the mid-p of a weighted sum of hypergeometrics, one a case."""
    strata = [(_deals(counts), times) for counts, times in sorted(Counter(cases).items())]
    variance = sum(deals.variance * times for deals, times in strata)
    if variance > EXACT_BELOW_VARIANCE:
        return normal_tail(-sum(deals.excess * times for deals, times in strata) / sqrt(variance))
    seen = sum(deals.seen * times for deals, times in strata)
    chances = [1.0] + [0.0] * seen  # of each total up to the one seen
    for deals, times in strata:
        for _ in range(times if deals.variance else 0):
            before, chances = chances, [deals.chances[0] * chance for chance in chances]
            for passes, likelihood in enumerate(deals.chances[1:], 1):
                score = passes * deals.weight
                chances[score:] = [x + likelihood * y for x, y in zip(chances[score:], before, strict=False)]
    return sum(chances) - chances[-1] / 2


class _Deals(NamedTuple):
    """The ways to deal one case's passes between then and now, counted from the fewest that now can get."""

    chances: list[float]
    weight: int  # the score of one pass
    seen: int
    excess: float  # over the mean
    variance: float


@lru_cache(maxsize=2**14)
def _deals(counts: Counts) -> _Deals:
    total, now, passes = sum(counts), counts.passed + counts.failed, counts.passed_before + counts.passed
    before, fewest = total - now, max(0, passes - total + now)
    ways = [comb(now, x) * comb(before, passes - x) for x in range(fewest, min(now, passes) + 1)]
    variance = now * before * passes * (total - passes) / (total * total * (total - 1))
    all_ways = comb(total, passes)
    chances = [way / all_ways for way in ways]
    # A weaker agent shows most clearly on cases that rarely fail. The test stays exact: no deal changes the weight.
    weight = 1 + (passes > 0.55 * total) + (passes > 0.8 * total)
    seen, excess = counts.passed - fewest, counts.passed - now * passes / total
    return _Deals(chances, weight, weight * seen, weight * excess, weight**2 * variance)


def fall_in_rate(cases: list[Counts]) -> tuple[float, float]:
    """The fall in the mean pass rate, and its standard error over repeated runs of these same cases."""
    fall = variance = 0.0
    for counts, times in Counter(sorted(cases)).items():
        total, now = sum(counts), counts.passed + counts.failed
        pooled = (counts.passed_before + counts.passed + 0.1) / (total + 0.2)  # no case is known never to fail
        fall += times * (counts.rate_before - counts.rate)
        variance += times * pooled * (1 - pooled) * total / (total - 1) * (1 / now + 1 / (total - now))
    return fall / len(cases), sqrt(variance) / len(cases)


def normal_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2


def student_tail(t: float, freedom: float) -> float:
    """The upper tail of Student's t, by Wallace's approximation."""
    z = (8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log1p(t * t / freedom))
    return normal_tail(z if t > 0 else -z)
