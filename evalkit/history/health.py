"""Signs that a suite is no longer doing its job, a sentence each."""

from collections.abc import Sequence

from evalkit.gate.baseline import TrendPoint
from evalkit.gate.words import counted
from evalkit.history.trend import holdout_gap, mean, median
from evalkit.reports.figures import days_between

MONTH = 30  # days
ENOUGH_CASES = 20
WINDOW = 5  # runs that are averaged, so that no one night raises a warning
CREEP = 0.2
FLAT = 0.05
WIDE_GAP = 0.1


def trend_warnings(trend: Sequence[TrendPoint]) -> list[str]:
    """What a trend of full runs, oldest first, supports by itself."""
    points = [point for point in trend if point.verdict != "incomplete" and point.pass_at_1 is not None]
    signs = (_too_few_cases, _never_fails, _steps_creep, _holdout_lags) if points else ()
    return [sentence for sign in signs if (sentence := sign(points))]


def _too_few_cases(points: list[TrendPoint]) -> str | None:
    cases = points[-1].cases
    if cases is None or cases >= ENOUGH_CASES:
        return None
    return (
        f"The suite has only {counted(cases, 'case')}. With fewer than {ENOUGH_CASES}, "
        "an agent that gets a little worse at everything can go unseen."
    )


def _never_fails(points: list[TrendPoint]) -> str | None:
    last_failure = max((i for i, point in enumerate(points) if point.pass_at_1 != 1), default=-1)
    clean = points[last_failure + 1 :]
    if not clean or (days := _days(clean[0], clean[-1])) < MONTH:
        return None
    return f"No trial has failed in {days} days. The suite can no longer show an improvement: add harder cases."


def _steps_creep(points: list[TrendPoint]) -> str | None:
    recent = [p for p in points if p.steps and _days(p, points[-1]) <= 3 * MONTH]
    size = min(WINDOW, len(recent) // 2)
    if size < 3:
        return None
    early, late = recent[:size], recent[-size:]
    before, now = (median(point.steps for point in part) or 0 for part in (early, late))
    passed_before, passed_now = (mean(point.pass_at_1 for point in part) or 0 for part in (early, late))
    lasting = min(point.steps or 0 for point in late) > max(point.steps or 0 for point in early)
    if not lasting or now < before * (1 + CREEP) or abs(passed_now - passed_before) > FLAT:
        return None
    other_cause = ", or the newer cases take longer" * (early[0].cases != late[-1].cases)
    return (
        f"Median steps have crept from {before:g} to {now:g} since {early[0].ran_at[:10]} while the pass rate "
        f"stayed flat: the agent works harder for the same result{other_cause}."
    )


def _holdout_lags(points: list[TrendPoint]) -> str | None:
    gaps = [gap for point in points if (gap := holdout_gap(point)) is not None]
    if len(gaps) < WINDOW or holdout_gap(points[-1]) is None or (now := mean(gaps[-WINDOW:]) or 0) > -WIDE_GAP:
        return None
    return (
        f"Holdout cases are {-now * 100:.0f} points behind the tuned ones over the last {WINDOW} runs: "
        "the agent may be fitted to the cases that you look at."
    )


def _days(earlier: TrendPoint, later: TrendPoint) -> int:
    return days_between(earlier.ran_at, later.ran_at) or 0
