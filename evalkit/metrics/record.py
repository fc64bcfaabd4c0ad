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
    k: int = 0  # of pass@k and pass^k: below the run's when every case's `runs` is
    # What each figure rests on, which is less than all when a run was cut short or an agent did not always report.
    k_cases: int = 0
    steps_trials: int = 0
    usd_trials: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class AtK:
    """What the same trials say about k tries."""

    k: int
    pass_at_k: float
    pass_hat_k: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Difference:
    """This change less the baseline, with a 95% interval where one can be given."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(kw_only=True, slots=True)
class Comparison:
    """Two sets of trials, like for like: each figure is over the cases that have it on both sides."""

    before: Metrics
    after: Metrics
    differences: dict[str, Difference]  # by the name of the metric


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
