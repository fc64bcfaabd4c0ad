"""One trial, as stored in trials.jsonl."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

Outcome = Literal["pass", "fail", "error"]
# planned: one of the k. round: a further round of every case. rerun: a suspect case, picked for failing.
Purpose = Literal["planned", "round", "rerun"]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(kw_only=True, slots=True)
class ModelEvent:
    kind: Literal["model"] = "model"
    model: str | None = None
    usage: dict[str, Any] | None = None  # in the provider's own spelling
    usd: float | None = None
    text: str | None = None


@dataclass(kw_only=True, slots=True)
class ToolEvent:
    kind: Literal["tool"] = "tool"
    name: str
    input: Any = None
    output: Any = None
    error: str | None = None
    usd: float | None = None


@dataclass(kw_only=True, slots=True)
class UserEvent:
    """A user's message within a conversation."""

    kind: Literal["user"] = "user"
    text: str
    usd: float | None = None


Event = ModelEvent | ToolEvent | UserEvent


@dataclass(kw_only=True, slots=True)
class Reply:
    """What the agent answered and spent. None is "not reported", never zero."""

    output: Any = ""
    earlier_outputs: list[Any] = field(default_factory=list)  # of the turns before the last
    trace: list[Event] = field(default_factory=list)
    tools_recorded: bool = False  # tells "called no tool" from "did not say"
    steps: int | None = None
    tokens: int | None = None
    usd: float | None = None
    model: str | None = None  # as served

    @property
    def tool_calls(self) -> list[ToolEvent]:
        return [event for event in self.trace if isinstance(event, ToolEvent)]


@dataclass(kw_only=True, slots=True)
class CheckResult:
    type: str
    label: str
    # skipped: not judged, as the trial had failed already. pending: waits for the judge; never in trials.jsonl.
    outcome: Outcome | Literal["skipped", "pending"]
    message: str = ""
    critical: bool = True
    graded_by: str = "code"  # or the judge's model id, or "human"
    evidence: str | None = None  # the judge's quotation
    score: float | None = None


@dataclass(kw_only=True, slots=True)
class Trial:
    format: Literal[1] = 1
    case_id: str
    index: int  # from 0 within the case, confirmation trials included
    purpose: Purpose = "planned"
    outcome: Outcome
    reason: str = ""  # why it did not pass
    # Empty when there was nothing to grade (a crash, a timeout). Else one for each of the case's checks, in order.
    checks: list[CheckResult] = field(default_factory=list)
    reply: Reply = field(default_factory=Reply)
    answered: bool = True  # False: the agent gave no valid reply
    diff: str = ""  # of the workspace since setup, as `git diff --binary` prints it
    beyond_diff: str | None = None  # a path that changed and that the diff cannot hold; "." if no diff was taken
    seconds: float = 0
    retries: int = 0
    judge_usd: float | None = None

    def settle(self) -> None:
        """Sets the outcome and reason from the checks. A proved failure outranks a check that could not tell."""
        self.outcome, self.reason = "pass", ""
        for check in self.checks:
            if not check.critical or check.outcome == "pass":
                continue
            if check.outcome == "fail":
                self.outcome, self.reason = "fail", f"{check.label}: {check.message}"
                return
            if self.outcome == "pass":
                self.outcome, self.reason = "error", f"{check.label}: {check.message}"
