"""Checks on what a trial spent. Unlike a case's budget, they let it finish."""

from typing import ClassVar, Literal

from pydantic import Field

from evalkit.trials.checks.base import Check, Evidence, MissingEvidence, Needs


class _Limit(Check):
    spellings = {"max": "value", "limit": "value", "count": "value"}
    wording: ClassVar[str]

    value: float = Field(ge=0)

    @property
    def label(self) -> str:
        return f"{self.type} {self.value:g}"

    def spent(self, evidence: Evidence) -> float | None:
        raise NotImplementedError

    async def fault(self, evidence: Evidence) -> str | None:
        if (spent := self.spent(evidence)) is None:
            figure = self.type.removeprefix("max_")
            if figure == "usd" and evidence.reply.tokens is not None:
                raise MissingEvidence("its cost is unknown; add its model to `prices` in the config")
            raise MissingEvidence(f"the agent reported no `{figure}`; add it to the reply, or set `agent.meter: true`")
        # Rounded, since a sum of costs such as 0.1 + 0.2 lands a hair above 0.3.
        return None if round(spent, 10) <= self.value else self.wording.format(spent, self.value)


class MaxSteps(_Limit):
    """At most this many model calls."""

    wording = "took {:g} steps; the limit is {:g}"
    type: Literal["max_steps"] = "max_steps"

    def spent(self, evidence: Evidence) -> float | None:
        return evidence.reply.steps


class MaxToolCalls(_Limit):
    """At most this many tool calls."""

    needs: ClassVar[Needs] = "tools"
    wording = "made {:g} tool calls; the limit is {:g}"
    type: Literal["max_tool_calls"] = "max_tool_calls"

    def spent(self, evidence: Evidence) -> float | None:
        return len(evidence.reply.tool_calls)


class MaxUsd(_Limit):
    """The agent cost at most this many dollars."""

    wording = "cost ${:g}; the limit is ${:g}"
    type: Literal["max_usd"] = "max_usd"

    def spent(self, evidence: Evidence) -> float | None:
        return evidence.reply.usd


class MaxSeconds(_Limit):
    """The agent took at most this long."""

    wording = "took {:.3f} s; the limit is {:g} s"
    type: Literal["max_seconds"] = "max_seconds"

    def spent(self, evidence: Evidence) -> float | None:
        return evidence.seconds
