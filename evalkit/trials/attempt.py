"""One try at one trial: a fresh workspace, the agent, the free checks."""

import asyncio
from dataclasses import dataclass
from time import monotonic
from uuid import uuid4

from evalkit.cases.case import Case
from evalkit.config import Config
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Trouble
from evalkit.trials.agents.conversation import converse, join
from evalkit.trials.agents.replies import price_usage
from evalkit.trials.checks.base import Evidence
from evalkit.trials.grading import grade
from evalkit.trials.record import Reply, Trial
from evalkit.trials.tally import Ledger, Spent, Tally
from evalkit.trials.workspace.pool import Workspaces
from evalkit.trials.workspace.workspace import Workspace


class OutOfBudget(Exception):
    """The run's budget ended this trial, so it says nothing about the agent."""


@dataclass(frozen=True)
class Attempts:
    agent: Agent
    workspaces: Workspaces
    ledger: Ledger
    model: str | None
    config: Config

    async def make(self, case: Case, trial: Trial) -> None:
        """Fills in `trial`. Raises Trouble when it could not be decided."""
        try:
            async with self.workspaces.fresh(case) as workspace:
                failure = await self._ask(case, trial, workspace)
                if failure:
                    workspace.slot.spoilt = True
                    trial.outcome, trial.reason = "fail", failure
                await self._examine(case, trial, workspace, graded=not failure)
        except OSError as error:
            raise Trouble(f"The workspace could not be used: {error}", passing=False) from None

    async def _examine(self, case: Case, trial: Trial, workspace: Workspace, graded: bool) -> None:
        changed: list[str] = []
        try:
            changed, trial.diff = await self.workspaces.changes(workspace)
            trial.beyond_diff = workspace.beyond_diff
        except (Trouble, OSError):
            trial.beyond_diff = "."
            if graded and case.checks_workspace:
                raise
        if graded:
            evidence = Evidence(
                case=case,
                reply=trial.reply,
                seconds=trial.seconds,
                diff=trial.diff,
                changed=changed,
                workspace=workspace,
            )
            await grade(trial, evidence)

    async def _ask(self, case: Case, trial: Trial, workspace: Workspace) -> str | None:
        """Sets the trial's reply. Returns the agent's failure, if it had one."""
        seconds, started = case.timeout or self.config.agent.timeout, monotonic()
        deadline, running = asyncio.timeout(seconds), True

        def interrupt() -> None:
            if running and not deadline.expired():
                deadline.reschedule(0)

        tally = Tally(ledger=self.ledger, budget=case.budget, trigger=case.trigger, interrupt=interrupt)
        request = Request(
            case_id=case.id,
            trial=trial.index,
            workdir=workspace.folder,
            scratch=self.workspaces.top,
            env=case.env,
            model=self.model,
            budget=case.budget,
            tally=tally,
            session=str(uuid4()) if case.turns else None,
        )
        replies: list[Reply] = []
        failure = None
        try:
            async with deadline, self.agent.session(request) as send:
                await converse(send, case, replies)
        except TimeoutError:
            failure = f"The agent did not finish within {seconds:g} s."
        except AgentFailure as error:
            failure = str(error)
        except Trouble:
            if not tally.stop:
                raise
        finally:
            running = False
            trial.seconds = round(monotonic() - started, 4)
            for said in replies:
                price_usage(said, self.config.prices)
            trial.reply = tally.fill(join(replies, case.turns))
            # Turn by turn, since one that gives no figure leaves the total unknown, but not the others unspent.
            spent = Spent()
            for said in [trial.reply] if tally.spent.steps else replies:
                spent.add(said.steps, said.tokens, said.usd)
            if not tally.in_ledger:
                self.ledger.spent.add(spent.steps, spent.tokens, spent.usd)
        failure = _failure(case, spent, tally, failure)
        trial.answered = bool(replies or tally.stop)
        return failure


def _failure(case: Case, spent: Spent, tally: Tally, failure: str | None) -> str | None:
    if tally.stop and tally.stop.cause == "run_budget":
        raise OutOfBudget
    if past := (tally.stop.detail if tally.stop and tally.stop.cause == "budget" else spent.past(case.budget)):
        return f"The agent passed its budget: {past}."
    if tally.stop:
        return None
    if failure and tally.outage:
        raise Trouble(tally.outage, rate_limit=True)
    return failure
