"""run.json: with trials.jsonl, all that any report is rendered from."""

from dataclasses import dataclass, field
from typing import Literal

from evalkit.cases.case import Input
from evalkit.gate.baseline import TrendPoint
from evalkit.gate.decision import Finding, Verdict
from evalkit.metrics.record import AtK, Difference, Metrics, SkillMetrics


@dataclass(kw_only=True, slots=True)
class CaseResult:
    id: str
    file: str  # relative to the config's folder
    line: int
    input: Input
    hash: str
    task_hash: str
    rubric: str | None = None  # a hash of what the judge was asked
    category: str | None = None
    tags: list[str] = field(default_factory=list)  # `holdout` cases are shown only as a total
    change: Literal["new", "edited"] | None = None
    # Trials in order: 1 passed, 0 failed, E error.
    planned: str = ""
    extra: str = ""
    before: str = ""  # the baseline's
    metrics: Metrics
    baseline: Metrics | None = None
    reason: str = ""  # the commonest among its trials that did not pass
    check: str | None = None  # the label of the check that `reason` starts with
    reproduce: str | None = None  # a shell command, for a case that did not always pass
    optional_misses: list[str] = field(default_factory=list)  # of checks with `critical: false`, a sentence each
    draft: bool = False
    tools_lost: list[str] = field(default_factory=list)
    tools_gained: list[str] = field(default_factory=list)


@dataclass(kw_only=True, slots=True)
class BaselineFacts:
    source: str | None
    commit: str | None
    recorded_at: str
    model: str | None
    depth: int  # the median number of reference trials


@dataclass(kw_only=True, slots=True)
class Context:
    """The facts of a run that its trials do not hold."""

    run_id: str
    ran_at: str  # ISO 8601, UTC
    config: str  # as a command run from the repository's root would name it
    commit: str | None = None
    run_url: str | None = None
    seconds: float = 0
    shard: tuple[int, int] | None = None
    unattributed_usd: float | None = None  # metered, but of no one trial: retried tries and shared servers


@dataclass(kw_only=True, slots=True)
class Run:
    format: Literal[1] = 1
    verdict: Verdict | None  # None for a shard, which decides nothing
    headline: str
    set: str
    k: int
    trials_run: int  # confirmation included
    regressed: list[str]  # the cases convicted singly
    metrics: Metrics
    by_k: list[AtK] = field(default_factory=list)  # from 1 up, and at most 10
    baseline_metrics: Metrics | None = None  # at the same k, over the same cases
    compared_metrics: Metrics | None = None  # this run's, over those cases: `metrics` less the new ones
    differences: dict[str, Difference] = field(default_factory=dict)  # by the name of the metric
    findings: list[Finding] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    weakenings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    context: Context
    model: str | None = None  # as served, else as configured
    model_gate: bool = False
    baseline: BaselineFacts | None = None
    suite_size: int
    whole: bool = False  # every case of the suite was planned
    retries: int = 0
    agent_usd: float | None = None  # the whole run's
    unpriced_trials: int = 0  # those that `agent_usd` leaves out, as they reported no cost
    judge_usd: float | None = None
    judge: str | None = None  # its models, if any case has a judged check
    categories: dict[str, Metrics] = field(default_factory=dict)
    holdout: Metrics | None = None
    tuned: Metrics | None = None  # the other cases, when some are held out
    skills: list[SkillMetrics] = field(default_factory=list)
    trend: list[TrendPoint] = field(default_factory=list)  # of a full base-branch run, itself included
    cases: list[CaseResult] = field(default_factory=list)
