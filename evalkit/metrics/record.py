"""The figures of a run. None is "not reported", never zero."""

from dataclasses import dataclass, field


@dataclass(kw_only=True, slots=True)
class Metrics:
    cases: int
    trials: int  # planned ones only; an error counts as not passed
    passed: int
    errors: int = 0
    pass_at_1: float | None = None
    pass_at_k: float | None = None
    pass_hat_k: float | None = None
    steps: float | None = None
    usd: float | None = None
    usd_per_success: float | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Difference:
    """This change less the baseline, with a 95% interval where one can be given."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(kw_only=True, slots=True)
class SkillMetrics:
    """One skill's trigger trials."""

    skill: str
    true_positives: int
    false_positives: int
    true_negatives: int
    false_negatives: int
    precision: float | None
    recall: float | None
    baseline_precision: float | None = None
    baseline_recall: float | None = None
    no_longer_load: list[str] = field(default_factory=list)  # prompts
    now_load: list[str] = field(default_factory=list)  # prompts that should not
