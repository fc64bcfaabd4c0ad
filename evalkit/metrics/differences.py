"""Two sets of trials of the same cases, side by side, with paired 95% intervals."""

from collections.abc import Iterable
from math import inf, sqrt

from evalkit.metrics.measure import NAMES, Observed, Share, figure, measure
from evalkit.metrics.record import Comparison, Difference

Z = 1.96
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)  # Student's, from 1 degree of freedom
FEWEST_SUCCESSES = 5  # with fewer, cost per success has no useful upper bound


def compare(pairs: Iterable[tuple[Observed, Observed]]) -> Comparison | None:
    """Takes each case's (before, after). None if no case has trials on both sides."""
    alike = [_like_for_like(before, after) for before, after in pairs if before.outcomes and after.outcomes]
    if not alike:
        return None
    before, after = zip(*alike, strict=True)
    old, new = measure(before), measure(after)
    differences = {}
    for name in NAMES:
        was, now = ([case.shares[name] for case in side if name in case.shares] for side in (before, after))
        if difference := _difference(name, was, now, new.k):
            differences[name] = difference
    return Comparison(before=old, after=new, differences=differences)


def _like_for_like(before: Observed, after: Observed) -> tuple[Observed, Observed]:
    """Keeps the figures that both sides have, with equal weights: a deep reference must not outvote a thin one."""
    was, now = {}, {}
    for name, share in after.shares.items():
        if old := before.shares.get(name):
            was[name], now[name] = Share(old.amount, share.weight, old.per, old.trials), share
    return Observed(before.outcomes, before.k, was), Observed(after.outcomes, after.k, now)


def _difference(name: str, before: list[Share], after: list[Share], k: int) -> Difference | None:
    """A paired t interval over cases, widened by what so few trials could have missed.

    Cases that happen to agree have no spread, and the t interval alone would claim certainty. So, as Agresti and
    Coull do for one rate, each side also allows for two unseen results that go wholly the other way.
    """
    was, now = figure(before), figure(after)
    if was is None or now is None:
        return None
    value, cases, is_rate = now - was, len(after), name.startswith("pass")
    scale = 1 if is_rate else max(was, now)
    successes = min(sum(share.trials * share.per for share in side) for side in (before, after))
    if cases < 2 or scale == 0 or (name == "usd_per_success" and successes < FEWEST_SUCCESSES):
        return Difference(value=value)
    pulls = zip(_pulls(before, was), _pulls(after, now), strict=True)
    spread = sum((new - old) ** 2 for old, new in pulls) * cases / (cases - 1)
    per_result = k if name in ("pass_at_k", "pass_hat_k") else 1
    results = (max(sum(share.trials for share in side) / per_result, cases) for side in (before, after))
    unseen = sum(2 * (scale / number) ** 2 for number in results)
    half = sqrt(_t(cases - 1) ** 2 * spread + Z**2 * unseen)
    lowest, highest = (-1, 1) if is_rate else (-inf, inf)
    return Difference(value=value, low=max(value - half, lowest), high=min(value + half, highest))


def _pulls(shares: list[Share], value: float) -> list[float]:
    """How far each case moves the figure, to first order."""
    total = sum(share.weight * share.per for share in shares)
    return [share.weight * (share.amount - value * share.per) / total for share in shares]


def _t(freedom: int) -> float:
    return _T[freedom - 1] if freedom <= len(_T) else Z + 2.372 / freedom + 3.1 / freedom**2
