"""A run as one point of the trend."""

from collections.abc import Iterable, Sequence

from evalkit.gate.baseline import TrendPoint
from evalkit.reports.run import Run
from evalkit.trials.record import Trial


def median(values: Iterable[float | None]) -> float | None:
    """Of the values that were reported. The `statistics` module is too slow to import in every run."""
    known = sorted(value for value in values if value is not None)
    return (known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2 if known else None


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def trend_point(run: Run, trials: Sequence[Trial]) -> TrendPoint:
    return TrendPoint(
        ran_at=run.context.ran_at,
        commit=run.context.commit,
        model=run.model,
        verdict=run.verdict or "shard",
        pass_at_1=_rounded(run.metrics.pass_at_1),
        steps=median(trial.reply.steps for trial in trials if trial.purpose == "planned" and trial.outcome != "error"),
        usd_per_success=_rounded(run.metrics.usd_per_success),
        holdout_pass_at_1=_rounded(run.holdout.pass_at_1) if run.holdout else None,
        tuned_pass_at_1=_rounded(run.tuned.pass_at_1) if run.tuned else None,
        cases=run.metrics.cases,
    )


def holdout_gap(point: TrendPoint) -> float | None:
    """Below zero when the cases held out do worse than the tuned ones."""
    if point.tuned_pass_at_1 is None or point.holdout_pass_at_1 is None:
        return None
    return point.holdout_pass_at_1 - point.tuned_pass_at_1


def _rounded(value: float | None) -> float | None:
    """Keeps baseline.json, which carries the points, short and diffable."""
    return None if value is None else float(f"{value:.5g}")
