"""Runs the planned trials, then as many more as the gate asks for."""

import asyncio
import signal
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from evalkit.gate.decide import decide
from evalkit.gate.decision import Decision
from evalkit.pipeline.planning import budget_of, make_plan, shard_of
from evalkit.pipeline.progress import Progress
from evalkit.pipeline.start import Start
from evalkit.reports.run import Context
from evalkit.reports.summary import summarise
from evalkit.trials.agents.base import Trouble
from evalkit.trials.agents.kinds import open_agent
from evalkit.trials.attempt import Attempts
from evalkit.trials.environment import agent_environment, missing_variables
from evalkit.trials.log import TrialLog
from evalkit.trials.process import Family
from evalkit.trials.record import Trial
from evalkit.trials.redaction import Redactor
from evalkit.trials.retries import Backoff
from evalkit.trials.runner import Job, Judge, Runner
from evalkit.trials.tally import Ledger
from evalkit.trials.workspace.pool import Workspaces

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Rounds:
    def __init__(self, start: Start, log: TrialLog, progress: Progress) -> None:
        self._start, self._options, self._log, self._progress = start, start.options, log, progress
        self.plan, self.trials = start.plan, list(start.finished)
        self.gaps = [*start.options.gaps, *start.gaps]
        self.ledger = Ledger(budget_of(self.plan, start.options.shard))
        for trial in (*start.finished, *start.pending):
            self.ledger.spent.add(
                trial.reply.steps, trial.reply.tokens, (trial.reply.usd or 0) + (trial.judge_usd or 0)
            )
        self._redactor = Redactor.for_suite(self.plan.suite)
        self._stack = AsyncExitStack()
        self._runner: Runner | None = None
        self.began = False  # to pay for trials
        self._decided: tuple[int, Decision] | None = None

    @property
    def decision(self) -> Decision:
        if not self._decided or self._decided[0] != len(self.trials):
            self._decided = len(self.trials), decide(self.plan, self.trials)
        return self._decided[1]

    async def play(self) -> None:
        """Whatever cuts the rounds short ends up in `gaps`."""
        if self.gaps:
            return
        async with self._stack:
            # A task of its own, so that a signal cancels the trials and never the clean-up.
            rounds = asyncio.create_task(self._play())
            for number in STOP_SIGNALS:
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    signal.signal(number, partial(_cancel, rounds))
            try:
                await rounds
            except asyncio.CancelledError:
                self.gaps.append("The run was cancelled. `--resume` runs the rest.")
            except Trouble as trouble:
                self.gaps.append(self._redactor.text(str(trouble))[-2000:])

    async def _play(self) -> None:
        await self._run(self._planned_jobs(), "as planned")
        if self._options.shard:
            return
        grown = make_plan(self.plan.suite, self._options, self.trials)
        if grown.model_gate and not self.plan.model_gate:
            grows = grown.set_name != self.plan.set_name
            self.plan = grown if grows else replace(self.plan, model_gate=True)
            self.ledger.budget = budget_of(self.plan, None)
            await self._run(self._planned_jobs(), "since the model has changed")
        if self._options.outgrown and self.plan.accept != "all":
            context = Context(run_id="", ran_at=self._start.journal.ran_at, config="")
            outgrown = self._options.outgrown(summarise(self.plan, self.trials, None, context))
            self.plan = replace(self.plan, accept=self.plan.accept - outgrown)
        while self.decision.more:
            await self._run(self._confirming_jobs(), "to confirm")

    def _planned_jobs(self) -> list[Job]:
        done = {(trial.case_id, trial.index) for trial in (*self.trials, *self._start.pending)}
        cases = shard_of(self.plan, self._options.shard)
        jobs = (Job(case, number, "planned") for case in cases for number in range(self.plan.runs[case.id]))
        return [job for job in jobs if (job.case.id, job.number) not in done]

    def _confirming_jobs(self) -> list[Job]:
        cases, last = {case.id: case for case in self.plan.cases}, Counter[str]()
        for trial in self.trials:
            last[trial.case_id] = max(last[trial.case_id], trial.index)
        jobs = []
        for more in self.decision.more:
            jobs += [Job(cases[more.case_id], last[more.case_id] + n, more.purpose) for n in range(1, more.count + 1)]
            last[more.case_id] += more.count
        return jobs

    async def _run(self, jobs: Sequence[Job], why: str) -> None:
        cases = {case.id: case for case in self.plan.suite.cases}
        ungraded = [(cases[trial.case_id], trial) for trial in self._start.pending]
        self._start.pending = []
        if not jobs and not ungraded:
            return
        runner = self._runner = self._runner or await self._open_runner()
        if not runner.judge and any(check.needs == "judge" for case in self.plan.cases for check in case.checks):
            runner.judge = await self._open_judge()
        self._progress.expect(len(jobs) + len(ungraded), why)
        expected = len(self.trials) + len(jobs) + len(ungraded)
        self.began = True
        await runner.run(jobs, ungraded)
        if len(self.trials) < expected:
            whose = "This shard's share of the" if self._options.shard else "The run's"
            raise Trouble(f"{whose} budget ended it early: {self.ledger.exhausted}. Raise `budget` and `--resume`.")

    async def _open_runner(self) -> Runner:
        suite, baseline, config = self.plan.suite, self.plan.baseline, self.plan.suite.config
        if missing := missing_variables(config.agent):
            names = ", ".join(f"`{name}`" for name in missing)
            raise Trouble(f"The agent needs {names}, which {'is' if len(missing) == 1 else 'are'} not set.")
        environ = agent_environment(config.agent, self.plan.model) | Family(self._start.journal.run_id).mark
        workspaces = await self._stack.enter_async_context(Workspaces(suite, environ, self._start.journal.run_id))
        await workspaces.load_checks()
        agent = await self._stack.enter_async_context(open_agent(suite, environ, self.ledger))
        return Runner(
            attempts=Attempts(agent, workspaces, self.ledger, self.plan.model, config),
            judge=None,
            batch=self._options.batch,
            backoff=Backoff(config.agent.retries),
            redactor=self._redactor,
            log=self._log,
            concurrency=self._options.concurrency or config.concurrency,
            tools_recorded=bool(baseline and baseline.tools_recorded)
            or any(t.reply.tools_recorded for t in self.trials),
            on_trial=self._ended,
            on_retry=self._progress.retrying,
        )

    async def _open_judge(self) -> Judge:
        from evalkit.judge.grader import judge_gaps, open_judge

        if gaps := judge_gaps(self.plan.suite):
            raise Trouble(" ".join(gaps))
        opening = open_judge(self.plan.suite, self.ledger, self._options.out, self._options.batch)
        return await self._stack.enter_async_context(opening)

    def _ended(self, trial: Trial) -> None:
        self.trials.append(trial)
        self._progress.ended(trial)


def _cancel(task: asyncio.Task[None], *_: object) -> None:
    if not task.done():
        task.get_loop().call_soon_threadsafe(lambda: task.cancelling() or task.cancel())
