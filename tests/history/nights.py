"""Made-up runs, one a night, for the history's tests and benchmarks."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from evalkit.history.store import record_run
from tests.reports.runs import CONTEXT, run_of, trials_of

FIRST_NIGHT = datetime(2026, 1, 1, 3, tzinfo=UTC)


def night(number, outcomes, *, cases=None, set="full", whole=True, verdict="pass", **reply):
    """The run and the trials of that night. `outcomes` is like {"a": "110", "b": "1E+00"}."""
    trials = trials_of(outcomes, **reply)
    ran_at = f"{FIRST_NIGHT + timedelta(days=number):%Y-%m-%dT%H:%M:%SZ}"
    context = replace(CONTEXT, run_id=f"{set}-{number}", ran_at=ran_at, commit=f"{number:07x}" + "0" * 33)
    k = len(next(iter(outcomes.values())).split("+")[0])
    run = run_of(trials, cases=cases, k=k, context=context, whole=whole)
    return replace(run, set=set, verdict=verdict), trials


def record(root, number, outcomes, **fields):
    record_run(root, *night(number, outcomes, **fields))
