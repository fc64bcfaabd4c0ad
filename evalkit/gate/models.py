"""Whether a run uses another model than its baseline did."""

from collections import Counter
from collections.abc import Iterable

from evalkit.gate.baseline import Baseline
from evalkit.trials.record import Trial

# A router or a fallback may hand a few trials to any model. These shares of a run tell that from a change.
CHANGED_SHARE = 0.25
USUAL_SHARE = 0.05


def model_changed(baseline: Baseline | None, configured: str | None, trials: Iterable[Trial] = ()) -> bool:
    if baseline is None:
        return False
    if configured != baseline.model and not _names_what_was_served(baseline, configured):
        return True
    served = _count(trials)
    unknown = sum(count for model, count in served.items() if model not in baseline.served)
    return bool(baseline.served) and unknown > CHANGED_SHARE * served.total()


def usual_models(trials: Iterable[Trial]) -> list[str]:
    served = _count(trials)
    return sorted(model for model, count in served.items() if count >= USUAL_SHARE * served.total())


def _names_what_was_served(baseline: Baseline, configured: str | None) -> bool:
    """Pinning the model that ran anyway is no change. Nor is dropping the setting, if the trials will tell."""
    return bool(baseline.served) if configured is None else baseline.served == [configured]


def _count(trials: Iterable[Trial]) -> Counter[str]:
    return Counter(trial.reply.model for trial in trials if trial.reply.model)
