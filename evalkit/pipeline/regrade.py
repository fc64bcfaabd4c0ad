"""Grades a stored run's trials again, with today's checks and judge and no agent call."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

from evalkit.cases.case import Case, Suite
from evalkit.gate.baseline import Baseline
from evalkit.gate.decide import decide
from evalkit.gate.evidence import judge_name, rubric_hash
from evalkit.gate.plan import Plan
from evalkit.gate.words import counted
from evalkit.judge.batches import JOURNAL as BATCHES
from evalkit.judge.grader import judge_notes, open_judge
from evalkit.pipeline.execute import with_gaps
from evalkit.pipeline.folder import claimed, withdraw
from evalkit.pipeline.journal import JOURNAL, Journal, read_journal
from evalkit.pipeline.options import Options
from evalkit.pipeline.publish import publish
from evalkit.pipeline.rounds import STOP_SIGNALS
from evalkit.prices import cap_problems
from evalkit.problems import InvalidInput, Problem
from evalkit.reports.run import CaseResult, Run
from evalkit.reports.stored import read_run
from evalkit.reports.summary import summarise
from evalkit.trials.environment import agent_environment
from evalkit.trials.grading import awaits_judge, lacks_tool_record, make_storable, void_tool_checks
from evalkit.trials.log import TRIALS, write_trials
from evalkit.trials.record import Trial
from evalkit.trials.redaction import Redactor
from evalkit.trials.replay import Replay
from evalkit.trials.tally import Ledger
from evalkit.trials.workspace.pool import Workspaces

MOST_NAMED = 10


def regrade(suite: Suite, folder: Path, options: Options) -> Run:
    """Writes to `options.out`. It records neither a baseline nor history: the trials are not new."""
    began = monotonic()
    stored, trials = read_run(folder)
    before = {case.id: case for case in stored.cases}
    plan = _plan(suite, stored, read_journal(folder), options.baseline)
    if problems := [*_refusals(plan, stored, folder, options.out), *cap_problems(suite, None)]:
        raise InvalidInput(*problems)
    trials = [trial for trial in trials if trial.case_id in plan.runs]
    outcomes = [trial.outcome for trial in trials]
    ledger = Ledger(suite.config.budget.get(plan.set_name))
    with claimed(options.out):
        withdraw(options.out)
        if (folder / BATCHES).exists() and not (options.out / BATCHES).exists():
            shutil.copy(folder / BATCHES, options.out)
        try:
            asyncio.run(_grade(plan, before, trials, options, ledger))
        except asyncio.CancelledError:
            raise InterruptedError("it was cancelled. The judge's verdicts so far are kept.") from None
        decision, gaps = decide(plan, trials), []
        if retasked := [case for case in plan.cases if case.task_hash != before[case.id].task_hash]:
            gaps.append(f"The task changed, so only a new run can grade {_named(retasked)}.")
        elif decision.more:
            wanted = counted(sum(more.count for more in decision.more), "more trial")
            gaps.append(f"The gate wants {wanted} to confirm what it sees, and only `evalkit run` calls the agent.")
        notes = [_moved(stored, outcomes, trials), *_changes(plan, stored, before), *judge_notes(trials)]
        notes += sorted(ledger.notes)
        run_id = f"{stored.context.run_id}-{os.urandom(2).hex()}"
        context = replace(stored.context, run_id=run_id, seconds=round(monotonic() - began, 2), unattributed_usd=None)
        decision = with_gaps(decision, gaps)
        run = summarise(plan, trials, decision, context, baseline_source=options.baseline_source, notes=notes)
        write_trials(options.out / TRIALS, trials)
        publish(options.out, run, trials)
    return run


def _plan(suite: Suite, stored: Run, journal: Journal | None, baseline: Baseline | None) -> Plan:
    ran = {case.id: len(case.planned) for case in stored.cases}
    cases = tuple(case for case in suite.cases if case.id in ran)

    def runs(case: Case) -> int:
        """A run that was cut short must stay incomplete."""
        at_least = min(stored.k, case.runs or stored.k) if stored.gaps else 1
        return max(ran[case.id], at_least, journal.runs.get(case.id, 0) if journal else 0)

    return Plan(
        suite=suite,
        set_name=stored.set,
        k=stored.k,
        cases=cases,
        runs={case.id: runs(case) for case in cases},
        baseline=baseline,
        model=journal.model if journal else suite.config.agent.model,
        model_gate=stored.model_gate and baseline is not None,
    )


def _refusals(plan: Plan, stored: Run, folder: Path, out: Path) -> Iterator[Problem]:
    if out.resolve() == folder.resolve() or (out / JOURNAL).exists():
        yield Problem("This folder holds a run, which regrading never replaces.", "Name another with `--out`.", out)
    if stored.verdict is None:
        yield Problem("This is one shard of a run.", "Regrade what `evalkit merge` makes of the shards.", folder)
    if not plan.cases:
        yield Problem("None of this run's cases is in the suite.", "Check `--config`.", folder)


async def _grade(
    plan: Plan, before: dict[str, CaseResult], trials: list[Trial], options: Options, ledger: Ledger
) -> None:
    suite, config, redactor = plan.suite, plan.suite.config, Redactor.for_suite(plan.suite)
    task = asyncio.current_task()
    assert task
    for number in STOP_SIGNALS:
        task.get_loop().add_signal_handler(number, task.cancel)
    cases = {case.id: case for case in plan.cases}
    work = [(cases[trial.case_id], trial) for trial in trials]
    queue = iter(work)
    reports_tools = any(t.reply.tools_recorded for t in trials) or bool(plan.baseline and plan.baseline.tools_recorded)

    async def check_in_turn(replay: Replay) -> None:
        for case, trial in queue:
            trial.judge_usd = None
            if obstacle := _obstacle(case, before[case.id], trial):
                trial.outcome, trial.reason, trial.checks = "error", f"Cannot be regraded: {obstacle}.", []
            elif trial.checks:  # with none there was nothing to grade, and the crash or the error stands
                await replay.check(case, trial, edited=case.hash != before[case.id].hash)
                if not reports_tools and lacks_tool_record(case, trial):
                    void_tool_checks(case, trial)

    async with Workspaces(suite, agent_environment(config.agent, plan.model)) as workspaces:
        await asyncio.gather(*(check_in_turn(Replay(workspaces, redactor)) for _ in range(config.concurrency)))
    if waiting := [(case, trial) for case, trial in work if awaits_judge(trial)]:
        async with open_judge(suite, ledger, options.out, options.batch) as judge:
            await judge.grade(waiting)
    for trial in trials:
        make_storable(trial, redactor)


def _obstacle(case: Case, before: CaseResult, trial: Trial) -> str | None:
    if case.task_hash != before.task_hash:
        return "the case's input, fixture, setup or limits changed since the agent ran"
    triggered = [result.type for result in trial.checks] in (["skill_loaded"], ["skill_not_loaded"])
    if triggered and trial.reply.output == "" and case.hash != before.hash:
        return "the trial was stopped as soon as it showed whether the skill loads"
    return None


def _moved(stored: Run, outcomes: Sequence[str], trials: list[Trial]) -> str:
    moves = [(old, trial.outcome) for old, trial in zip(outcomes, trials, strict=True) if old != trial.outcome]
    detail = ", ".join(f"{moves.count(move)} from {move[0]} to {move[1]}" for move in sorted(set(moves)))
    return (
        f"These are the trials of run `{stored.context.run_id}`, regraded with no agent call. "
        f"The outcome changed in {len(moves)} of {len(trials)}{f': {detail}' if moves else ''}."
    )


def _changes(plan: Plan, stored: Run, before: dict[str, CaseResult]) -> Iterator[str]:
    judge = judge_name(plan.suite.config.judge)
    if stored.judge not in (None, judge):
        yield f"The judge changed from `{stored.judge}` to `{judge}`. The agent's work is the same."
    edited = [c for c in plan.cases if c.hash != before[c.id].hash and c.task_hash == before[c.id].task_hash]
    if reworded := [case for case in edited if rubric_hash(case) != before[case.id].rubric]:
        yield f"The rubric changed in {_named(reworded)}."
    if others := [case for case in edited if rubric_hash(case) == before[case.id].rubric]:
        yield f"The checks changed in {_named(others)}."
    if gone := len(before) - len(plan.cases):
        yield f"Left out, as no longer in the suite: {counted(gone, 'case')}."


def _named(cases: Sequence[Case]) -> str:
    names = [f"`{case.id}`" for case in cases if not case.holdout][:MOST_NAMED]
    rest = len(cases) - len(names)
    return ", ".join(names) + (f" and {rest} more" if rest else "") if names else counted(rest, "holdout case")
