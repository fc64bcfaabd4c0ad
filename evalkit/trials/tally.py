"""What a trial and a run have spent so far, so that a budget can stop them in flight."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from evalkit.cases.case import Budget, Trigger
from evalkit.config import RunBudget
from evalkit.trials.record import Event, ModelEvent, Reply, ToolEvent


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
    notes: set[str] = field(default_factory=set)  # what the report must say about the figures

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
    tokens_known: bool = True
    usd_known: bool = True
    blurred: bool = False  # its calls could not be told from other trials', so it has no figures of its own

    @property
    def in_ledger(self) -> bool:
        """Whether the ledger has this trial's spending already, whatever the agent reports."""
        return self.blurred or self.spent.steps > 0

    def charge(self, steps: int, tokens: int | None, usd: float | None) -> None:
        self.tokens_known &= tokens is not None
        self.usd_known &= usd is not None
        for spent in (self.spent, self.ledger.spent):
            spent.add(steps, tokens, usd)
        if past := self.spent.past(self.budget):
            self.end(Stop("budget", past))

    def blur(self) -> None:
        self.ledger.unattributed.add(self.spent.steps, self.spent.tokens, self.spent.usd)
        self.blurred, self.spent = True, Spent()

    def fill(self, reply: Reply) -> Reply:
        """The reply to the whole trial, with what was measured in place of what the agent said."""
        if not (self.spent.steps or (self.stop and not self.blurred)):
            return reply
        # The agent may know more of its tools: those that no model asked for, and the last results.
        trace = self.trace if _completeness(self.trace) >= _completeness(reply.trace) else reply.trace
        tools_usd = sum(call.usd or 0 for call in reply.tool_calls)
        served = Counter(event.model for event in self.trace if isinstance(event, ModelEvent) and event.model)
        return replace(
            reply,
            trace=list(trace),
            tools_recorded=True,
            steps=self.spent.steps,
            tokens=self.spent.tokens if self.tokens_known else None,
            usd=self.spent.usd + tools_usd if self.usd_known else None,
            model=served.most_common(1)[0][0] if served else reply.model,
        )

    def end(self, stop: Stop) -> None:
        if self.stop is None:
            self.stop = stop
            self.interrupt()


def _completeness(trace: list[Event]) -> tuple[int, int]:
    calls = [event for event in trace if isinstance(event, ToolEvent)]
    return len(calls), sum(call.output is not None or call.error is not None for call in calls)
