"""Where a run starts from: nothing, an interrupted run, or its shards."""

import os
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from evalkit.cases.case import Suite
from evalkit.gate.plan import Plan
from evalkit.pipeline.checkout import files_fingerprint, settings_fingerprint
from evalkit.pipeline.journal import Journal, read_journal, resumed, shard_journals, stored_trials
from evalkit.pipeline.options import Options
from evalkit.pipeline.planning import is_whole, make_plan
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.record import Trial
from evalkit.trials.workspace.pool import sweep


@dataclass(kw_only=True)
class Start:
    options: Options
    plan: Plan
    journal: Journal
    finished: list[Trial] = field(default_factory=list)
    pending: list[Trial] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


def find_start(suite: Suite, options: Options) -> Start:
    shards = shard_journals(options.merge)
    if first := next(iter(shards.values()), None):
        options = replace(options, set_name=first.set, k=first.k, case_ids=tuple(first.case_ids), model=first.model)
    earlier = read_journal(options.out) if options.resume else None
    if earlier and earlier.carries and options.baseline and options.baseline.recorded_at == earlier.ran_at:
        # This very run wrote that baseline. Its trials would be held against themselves, and stored twice.
        options = replace(options, baseline=earlier.carried_from)
    plan = make_plan(suite, options)
    if first:
        plan = _as_the_shards_planned(plan, first)
    start = Start(options=options, plan=plan, journal=_journal(plan, options))
    if options.merge:
        _join(start, shards)
    if earlier:
        _resume(start, earlier)
    return start


def _join(start: Start, shards: dict[Path, Journal]) -> None:
    for folder, journal in shards.items():
        edited = any(start.journal.hashes.get(name) != journal.hashes.get(name) for name in journal.runs)
        if change := start.journal.differs_from(journal) or ("version of a case" if edited else None):
            message = f"This shard ran with another {change}."
            raise InvalidInput(Problem(message, "Merge in the checkout that the shards ran in.", folder))
        finished, pending = stored_trials(folder, journal, start.plan.suite)
        start.finished += finished
        start.pending += pending
    start.gaps = _missing_shards(start, [journal.shard for journal in shards.values() if journal.shard])


def _resume(start: Start, earlier: Journal) -> None:
    finished, pending = resumed(start.options.out, earlier, start.journal, start.plan.suite)
    kept = {(trial.case_id, trial.index) for trial in (*finished, *pending)}
    # A shard may have come in since the merge that is resumed.
    start.finished = finished + [t for t in start.finished if (t.case_id, t.index) not in kept and t.outcome != "error"]
    start.pending = pending + [t for t in start.pending if (t.case_id, t.index) not in kept]
    start.journal.run_id, start.journal.ran_at = earlier.run_id, earlier.ran_at
    sweep(earlier.run_id)


def _as_the_shards_planned(plan: Plan, shard: Journal) -> Plan:
    cases = tuple(case for case in plan.suite.cases if case.id in shard.runs)
    suite = replace(plan.suite, partial=bool(shard.case_files))
    whole = is_whole(suite, cases)
    return replace(
        plan, suite=suite, cases=cases, runs=shard.runs, set_name=shard.planned_set, k=shard.planned_k, whole=whole
    )


def _missing_shards(start: Start, shards: list[tuple[int, int]]) -> list[str]:
    if not shards:
        return ["No shard's results were found."]
    total = shards[0][1]
    if missing := [f"{number}/{total}" for number in range(1, total + 1) if (number, total) not in shards]:
        return [f"{'Shard' if len(missing) == 1 else 'Shards'} {', '.join(missing)} left no results."]
    if absent := sum(start.plan.runs.values()) - len(start.finished) - len(start.pending):
        return [f"The shards ended {absent} trials short. Run them again with `--resume`."]
    return []


def _journal(plan: Plan, options: Options) -> Journal:
    now, carries = datetime.now(UTC), plan.carries and not options.shard
    named = {case.file for case in plan.suite.cases} if plan.suite.partial else set()
    return Journal(
        run_id=f"{now:%Y%m%dT%H%M%S}_{os.urandom(4).hex()}",
        ran_at=f"{now:%Y-%m-%dT%H:%M:%SZ}",
        config=os.path.relpath(plan.suite.config_file),
        set=options.set_name,
        k=options.k,
        case_ids=list(options.case_ids),
        model=plan.model,
        commit=options.commit,
        settings=settings_fingerprint(plan.suite),
        files=files_fingerprint(plan.suite, [options.out, options.save_baseline or options.out]),
        shard=options.shard,
        case_files=[os.path.relpath(file) for file in sorted(named)],
        planned_set=plan.set_name,
        planned_k=plan.k,
        runs=plan.runs,
        hashes={case.id: case.hash for case in plan.suite.cases},
        carries=carries,
        carried_from=plan.baseline if carries else None,
    )
