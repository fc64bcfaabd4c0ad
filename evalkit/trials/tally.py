"""What a trial and a run have spent so far, so that a budget can stop them in flight."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from evalkit.cases.case import Budget, Trigger
from evalkit.config import RunBudget
from evalkit.trials.record import Event, ModelEvent


@dataclass(slots=True)
class Spent:
    steps: int = 0
    tokens: int = 0
    usd: float = 0

    def add(self, steps: int | None = None, tokens: int | None = None, usd: float | None = None) -> None:
        self.steps += steps or 0
        self.tokens += tokens or 0
        self.usd += usd or 0

    def past(self, budget: Budget | RunBudget | None) -> str | None:
        """Which limit has been passed, in words."""
        if budget is None:
            return None
        if budget.steps and self.steps > budget.steps:
            return f"{self.steps} steps against a budget of {budget.steps}"
        if budget.tokens and self.tokens > budget.tokens:
            return f"{self.tokens:,} tokens against a budget of {budget.tokens:,}"
        if budget.usd and self.usd > budget.usd + 1e-9:
            return f"${self.usd:.4g} against a budget of ${budget.usd:g}"
        return None


@dataclass(slots=True)
class Ledger:
    """The whole run's spending: every try of every trial, and the judge."""

    budget: RunBudget | None = None
    spent: Spent = field(default_factory=Spent)
    unattributed: Spent = field(default_factory=Spent)  # the part that the meter could pin on no one trial

    @property
    def exhausted(self) -> str | None:
        return self.spent.past(self.budget)


@dataclass(frozen=True, slots=True)
class Stop:
    # budget: the trial fails. run_budget: it is dropped. answered: a trigger trial is graded on what it has done.
    cause: Literal["budget", "run_budget", "answered"]
    detail: str = ""


@dataclass(kw_only=True, slots=True)
class Tally:
    """One try of one trial, as measured. Stays empty for an agent that is not metered."""

    ledger: Ledger
    budget: Budget | None
    trigger: Trigger | None
    interrupt: Callable[[], None]  # cancels the agent's session
    trace: list[Event] = field(default_factory=list)
    spent: Spent = field(default_factory=Spent)
    stop: Stop | None = None  # once set, no further model call may go out
    outage: str | None = None  # set while the provider's last answer was an outage: a failure is then an error

    def record(self, event: Event, tokens: int = 0) -> None:
        self.trace.append(event)
        for spent in (self.spent, self.ledger.spent):
            spent.add(isinstance(event, ModelEvent), tokens, event.usd)
        if past := self.spent.past(self.budget):
            self.end(Stop("budget", past))

    def end(self, stop: Stop) -> None:
        if self.stop is None:
            self.stop = stop
            self.interrupt()
