"""The stored baseline: what each case usually does on the base branch."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(kw_only=True, slots=True)
class Sample:
    """Graded, planned trials of one case, oldest first."""

    outcomes: str = ""  # a 1 for a pass, a 0 for a failure
    steps: list[int | None] = field(default_factory=list)
    usd: list[float | None] = field(default_factory=list)
    commit: str | None = None
    model: str | None = None


@dataclass(kw_only=True, slots=True)
class CaseBaseline:
    hash: str
    task_hash: str
    reference: Sample
    latest: Sample
    tools: list[str] = field(default_factory=list)  # those that its passing trials usually call
    smoke: bool = False
    must_pass: bool = False
    open: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class TrendPoint:
    """One full run on the base branch."""

    ran_at: str
    commit: str | None
    model: str | None
    verdict: str
    pass_at_1: float | None
    steps: float | None  # the median
    usd_per_success: float | None
    holdout_pass_at_1: float | None = None
    tuned_pass_at_1: float | None = None  # of the other cases, when some are held out
    cases: int | None = None


@dataclass(kw_only=True, slots=True)
class Baseline:
    format: Literal[1] = 1
    commit: str | None = None
    recorded_at: str  # ISO 8601, UTC
    model: str | None = None  # as configured
    served: list[str] = field(default_factory=list)  # the models that trials reported
    tools_recorded: bool = False
    open: list[str] = field(default_factory=list)  # the keys of open findings that are about no one case
    cases: dict[str, CaseBaseline] = field(default_factory=dict)
    trend: list[TrendPoint] = field(default_factory=list)
