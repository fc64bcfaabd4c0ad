"""How far a finding went, so that accepting it does not accept a worse one. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass

from evalkit.config import GateConfig
from evalkit.reports.run import Run

METRICS = {"suite": "pass_at_1", "model": "pass_at_1", "judge": "pass_at_1", "steps": "steps", "cost": "usd"}


@dataclass(frozen=True)
class Extent:
    model: str | None = None  # as served, if it was not the baseline's
    change: float | None = None  # in the finding's metric, from the baseline. A case has none.


def extent_of(run: Run, key: str) -> Extent:
    difference = run.differences.get(METRICS.get(key, ""))
    return Extent(run.model if run.model_gate else None, difference.value if difference else None)


def outgrown(accepted: Mapping[str, Extent], gate: GateConfig, run: Run) -> frozenset[str]:
    """The keys whose acceptance does not cover this run."""
    return frozenset(
        key for key, then in accepted.items() if extent_of(run, key).model != then.model or _worse(run, key, then, gate)
    )


def _worse(run: Run, key: str, then: Extent, gate: GateConfig) -> bool:
    """By more than the gate allows, even at the kind end of the interval, so that luck undoes no acceptance."""
    if then.change is None or not (now := run.differences.get(METRICS[key])):
        return False
    if key not in ("steps", "cost"):
        return (now.value if now.high is None else now.high) < then.change - gate.margin / 100
    level: float = getattr(run.baseline_metrics, METRICS[key]) + then.change
    tolerance = gate.steps_tolerance if key == "steps" else gate.cost_tolerance
    return (now.value if now.low is None else now.low) > then.change + level * tolerance
