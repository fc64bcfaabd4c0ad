"""Which cases are flaky, which never pass, and which would make a good smoke set."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from evalkit.history.queries import CaseRecord

ENOUGH_TRIALS = 5
FLAKY = 0.1  # the share of trials that end otherwise than the one before
SMOKE_SIZE = 15


def flaky(records: Sequence[CaseRecord]) -> list[CaseRecord]:
    """The worst first."""
    return sorted(filter(_is_flaky, records), key=_unsteadiness, reverse=True)


def never_passing(records: Sequence[CaseRecord]) -> list[CaseRecord]:
    return [record for record in records if len(record.outcomes) >= ENOUGH_TRIALS and "1" not in record.outcomes]


def suggested_smoke(records: Sequence[CaseRecord]) -> list[CaseRecord]:
    """Cases that pass reliably, since only those can be seen to break, taken from each category in turn.

    Within a category, those that have caught a break come first, then the steadiest, then the cheapest.
    """
    reliable = [record for record in records if _is_reliable(record)]
    reliable.sort(key=lambda record: (not _has_broken(record), _unsteadiness(record), record.usd or 0))
    taken: Counter[str | None] = Counter()
    turn = {}
    for record in reliable:
        turn[record.id] = taken[record.category]
        taken[record.category] += 1
    return sorted(reliable, key=lambda record: turn[record.id])[:SMOKE_SIZE]


def _is_flaky(record: CaseRecord) -> bool:
    """A case that broke once and was fixed changed its outcome twice, and is not flaky."""
    return _unsteadiness(record) >= FLAKY and (_flips(record) > 2 or any(len(set(run)) > 1 for run in record.runs))


def _is_reliable(record: CaseRecord) -> bool:
    """It mostly passes, and its failures come together, as they do when a change breaks it."""
    passes = record.outcomes.count("1")
    return passes >= ENOUGH_TRIALS and passes > len(record.outcomes) / 2 and not _is_flaky(record)


def _has_broken(record: CaseRecord) -> bool:
    return any(len(run) > 1 and "1" not in run for run in record.runs)


def _flips(record: CaseRecord) -> int:
    return sum(before != after for before, after in pairwise(record.outcomes))


def _unsteadiness(record: CaseRecord) -> float:
    return _flips(record) / max(len(record.outcomes) - 1, 1)
