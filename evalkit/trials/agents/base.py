"""What every kind of agent is asked, and how it may end."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from evalkit.cases.case import Budget, Input
from evalkit.trials.record import Reply
from evalkit.trials.tally import Tally


class AgentFailure(Exception):
    """The agent's own doing, such as a crash or a bad reply. The trial fails."""


class Trouble(Exception):
    """Not the agent's doing. Retried if it may pass; if it stays, the trial is an error."""

    def __init__(
        self, reason: str, *, passing: bool = True, retry_after: float | None = None, rate_limit: bool = False
    ) -> None:
        super().__init__(reason)
        self.rate_limit = rate_limit  # these last up to a minute, so the waits are longer
        self.passing = passing
        self.retry_after = retry_after


@dataclass(kw_only=True, slots=True)
class Request:
    """One trial's request. It never holds the checks."""

    case_id: str
    trial: int
    workdir: str
    scratch: str  # the run's folder for temporary files, which `--resume` clears after a kill
    env: dict[str, str]  # the case's; an agent that evalkit starts has them in its environment too
    model: str | None
    budget: Budget | None
    tally: Tally
    session: str | None = None  # a fresh id for a case with `turns`
    # The meter's: variables for this trial's process, and loopback ports to swap where a client was made at import.
    process_env: dict[str, str] = field(default_factory=dict)
    port_swaps: dict[int, int] = field(default_factory=dict)

    def as_json(self, input: Input) -> dict[str, Any]:
        return {
            "input": input,
            "case_id": self.case_id,
            "trial": self.trial,
            "workdir": self.workdir,
            "env": self.env,
            "model": self.model,
            "budget": self.budget.model_dump(exclude_none=True) if self.budget else {},
            **({"session": self.session} if self.session else {}),
        }


# Called once a turn: with the case's input, then with the whole conversation so far. Its reply covers that turn.
Send = Callable[[Input], Awaitable[Reply]]


class Agent(Protocol):
    """Each kind is an async context manager that lasts for the run and yields one of these."""

    def session(self, request: Request) -> AbstractAsyncContextManager[Send]:
        """One try at one trial. It is cancelled at the timeout or the budget, and must leave nothing running."""
