"""Runs a batch of trials at the run's concurrency, with retries, the judge and the log."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from evalkit.cases.case import Case
from evalkit.trials.agents.base import Trouble
from evalkit.trials.attempt import Attempts, OutOfBudget
from evalkit.trials.grading import awaits_judge, lacks_tool_record, make_storable, void_tool_checks
from evalkit.trials.log import TrialLog
from evalkit.trials.record import Purpose, Trial
from evalkit.trials.redaction import Redactor
from evalkit.trials.retries import Backoff

Work = tuple[Case, Trial]


class Job(NamedTuple):
    case: Case
    number: int
    purpose: Purpose


class Judge(Protocol):
    async def grade(self, work: Sequence[Work]) -> None: ...


@dataclass(kw_only=True)
class Runner:
    attempts: Attempts
    judge: Judge | None
    batch: bool
    backoff: Backoff
    redactor: Redactor
    log: TrialLog
    concurrency: int
    tools_recorded: bool  # whether this agent has ever given a tool record
    on_trial: Callable[[Trial], None]
    on_retry: Callable[[Case, str], None]
    _held: list[Work] = field(default_factory=list)

    async def run(self, jobs: Sequence[Job], ungraded: Iterable[Work] = ()) -> None:
        """Stops early when the run's budget is spent."""
        self._held = list(ungraded)
        queue = iter(jobs)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self.concurrency, len(jobs))):
                    group.create_task(self._work(queue))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        for case, trial in self._held:
            if not self.tools_recorded and lacks_tool_record(case, trial):
                void_tool_checks(case, trial)
        await self._finish(self._held)

    async def _work(self, queue: Iterator[Job]) -> None:
        for job in queue:
            try:
                trial = await self._with_retries(job)
            except OutOfBudget:
                return
            self.tools_recorded |= trial.reply.tools_recorded
            make_storable(trial, self.redactor)
            unsure = not self.tools_recorded and lacks_tool_record(job.case, trial)
            if not unsure and not (self.judge and awaits_judge(trial)):
                self._store(trial)
                continue
            self.log.hold(trial)
            if unsure or self.batch:
                self._held.append((job.case, trial))
            else:
                await self._finish([(job.case, trial)])

    async def _with_retries(self, job: Job) -> Trial:
        ledger, retried = self.attempts.ledger, 0
        while not ledger.exhausted:
            trial = Trial(case_id=job.case.id, index=job.number, purpose=job.purpose, outcome="error", retries=retried)
            try:
                await self.attempts.make(job.case, trial)
            except Trouble as trouble:
                wait = self.backoff.wait(trouble, retried)
                if wait is None:
                    trial.outcome, trial.reason, trial.answered = "error", str(trouble), False
                    return trial
                self.on_retry(job.case, self.redactor.text(str(trouble)))
                await asyncio.sleep(wait)
                retried += 1
            else:
                self.backoff.given_up = False
                return trial
        raise OutOfBudget

    async def _finish(self, work: Sequence[Work]) -> None:
        judged = [(case, trial) for case, trial in work if awaits_judge(trial)]
        if self.judge and judged:
            await self.judge.grade(judged)
        for _, trial in work:
            make_storable(trial, self.redactor)
            self._store(trial)

    def _store(self, trial: Trial) -> None:
        self.log.add(trial)
        self.on_trial(trial)
