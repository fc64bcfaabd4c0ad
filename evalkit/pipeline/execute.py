"""One run, from its options to its verdict and files."""

import asyncio
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic

from evalkit.cases.case import Suite
from evalkit.gate.baseline import write_baseline
from evalkit.gate.carry import carry_forward
from evalkit.gate.decision import Decision
from evalkit.history.store import record_run
from evalkit.history.trend import trend_point
from evalkit.pipeline.checkout import checkout_of
from evalkit.pipeline.folder import claimed, require_writable, restorable, withdraw
from evalkit.pipeline.journal import JOURNAL, write_journal
from evalkit.pipeline.options import Options
from evalkit.pipeline.planning import shard_of
from evalkit.pipeline.progress import Progress, say
from evalkit.pipeline.publish import publish
from evalkit.pipeline.rounds import STOP_SIGNALS, Rounds
from evalkit.pipeline.start import Start, find_start
from evalkit.prices import cap_problems, model_notes
from evalkit.problems import InvalidInput, Problem
from evalkit.reports.run import Context, Run
from evalkit.reports.summary import summarise
from evalkit.skills.validate import skill_problems
from evalkit.trials.log import TrialLog

TREND_POINTS = 90


def execute(suite: Suite, options: Options) -> Run:
    if problems := [*skill_problems(suite), *cap_problems(suite, options.model or suite.config.agent.model)]:
        raise InvalidInput(*problems)
    if options.save_baseline:
        _check_destination(suite, options.save_baseline)
    began, checkout = monotonic(), checkout_of(suite)
    options = replace(options, commit=options.commit or checkout.commit)
    with claimed(options.out), _signal_handlers_restored():
        start = find_start(suite, options)
        rounds = _play(start)
        for number in STOP_SIGNALS:  # what is left takes a moment, and is what the trials were paid for
            signal.signal(number, signal.SIG_IGN)
        context = Context(
            run_id=start.journal.run_id,
            ran_at=start.journal.ran_at,
            config=checkout.config,
            commit=options.commit,
            run_url=options.run_url,
            seconds=round(monotonic() - began, 2),
            shard=options.shard,
            unattributed_usd=_unattributed(rounds),
        )
        return _conclude(rounds, options, context)


def _check_destination(suite: Suite, baseline: Path) -> None:
    require_writable(baseline.parent, "--save-baseline")
    sources = {suite.config_file, *(case.file for case in suite.cases)}
    if baseline.exists() and any(map(baseline.samefile, sources)):
        fix = "Give `--save-baseline` a file of its own, such as baselines/baseline.json."
        raise InvalidInput(Problem("The baseline would overwrite this part of the suite.", fix, baseline))


def _play(start: Start) -> Rounds:
    out, holdout = start.options.out, {case.id for case in start.plan.suite.cases if case.holdout}
    with restorable(out) as restore:
        withdraw(out)
        if not start.options.resume:
            (out / JOURNAL).unlink(missing_ok=True)
        with TrialLog(out, start.finished, start.pending) as log, Progress(holdout) as progress:
            write_journal(out, start.journal)
            rounds = Rounds(start, log, progress)
            try:
                asyncio.run(rounds.play())
            except InvalidInput:  # some mistakes show only on starting the agent
                if not rounds.began:
                    restore()
                raise
    return rounds


def _conclude(rounds: Rounds, options: Options, context: Context) -> Run:
    plan = replace(rounds.plan, cases=shard_of(rounds.plan, options.shard))
    trials = sorted(rounds.trials, key=lambda trial: (trial.case_id, trial.index))
    decision = None if options.shard else with_gaps(rounds.decision, rounds.gaps)
    carried = None
    if decision and options.save_baseline:
        carried = carry_forward(plan, trials, decision, commit=context.commit, recorded_at=context.ran_at)
        if carried is None and decision.verdict == "pass":
            decision = with_gaps(decision, ["No trial passed, so no baseline was recorded."])
    notes = [*options.notes, *_notes(rounds)]
    run = summarise(plan, trials, decision, context, baseline_source=options.baseline_source, notes=notes)
    if options.shard:
        run.gaps = rounds.gaps
    if carried and options.save_baseline:
        if plan.whole and run.verdict != "incomplete":
            run.trend = carried.trend = [*carried.trend, trend_point(run, trials)][-TREND_POINTS:]
        write_baseline(options.save_baseline, carried)
        say(f"Saved the baseline to {options.save_baseline}.", sys.stderr)
    publish(options.out, run, trials)
    if trials and not options.shard:
        try:
            record_run(plan.suite.root, run, trials)
        except (InvalidInput, OSError) as error:
            print(f"The run was not added to the history: {error}", file=sys.stderr)
    return run


def with_gaps(decision: Decision, gaps: list[str]) -> Decision:
    if not gaps:
        return decision
    if decision.verdict == "regression":
        return replace(decision, gaps=[*gaps, *decision.gaps])
    return replace(decision, verdict="incomplete", headline=gaps[0], gaps=[*gaps, *decision.gaps])


def _notes(rounds: Rounds) -> list[str]:
    notes = [*model_notes(rounds.plan, rounds.trials), *sorted(rounds.ledger.notes)]
    if any(check.needs == "judge" for case in rounds.plan.cases for check in case.checks):
        from evalkit.judge.grader import judge_notes

        notes += judge_notes(rounds.trials)
    budgets = (rounds.ledger.budget, *(case.budget for case in rounds.plan.cases))
    capped = any(budget and budget.usd for budget in budgets) and not rounds.plan.suite.config.agent.measured
    if capped and rounds.trials and all(trial.reply.usd is None for trial in rounds.trials):
        notes.append("The agent reports no cost, so no budget in dollars could limit it. Set `agent.meter: true`.")
    return notes


def _unattributed(rounds: Rounds) -> float | None:
    attributed = sum((trial.reply.usd or 0) + (trial.judge_usd or 0) for trial in rounds.trials)
    return round(max(0, rounds.ledger.spent.usd - attributed), 9) or None


@contextmanager
def _signal_handlers_restored() -> Iterator[None]:
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
