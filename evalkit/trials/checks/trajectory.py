"""Checks on the tools that the agent called."""

import json
from collections import Counter
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from evalkit.strict import Data, Mistake, Names
from evalkit.trials.checks.base import Check, Evidence, MissingEvidence, Needs
from evalkit.trials.checks.matching import Word, as_json, parsed, same
from evalkit.trials.record import ToolEvent

_ARGUMENTS = {"args": "arguments", "input": "arguments", "with": "arguments"}


def _holds(expected: Any, seen: Any) -> bool:
    """Mappings may have more keys than those expected."""
    if isinstance(expected, dict):
        return isinstance(seen, dict) and all(key in seen and _holds(item, seen[key]) for key, item in expected.items())
    if isinstance(expected, list):
        return isinstance(seen, list) and len(expected) == len(seen) and all(map(_holds, expected, seen))
    # `order: 7731` does not say whether the tool takes a number or text.
    number, text = (seen, expected) if isinstance(expected, str) else (expected, seen)
    return same(expected, seen) or (isinstance(number, int | float) and str(number) == text)


def _matching(calls: list[ToolEvent], arguments: dict[str, Any] | None) -> list[ToolEvent]:
    # OpenAI's SDK hands arguments over as JSON text, and agents pass that on.
    return [call for call in calls if not arguments or _holds(arguments, parsed(call.input))]


def _names(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "no tool"


def _distinct(calls: list[ToolEvent]) -> str:
    return _names(list(dict.fromkeys(call.name for call in calls)))


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


class ToolCheck(Check):
    needs: ClassVar[Needs] = "tools"


class ToolCalled(ToolCheck):
    """The tool was called: at least once, unless a count is given."""

    spellings = {"tool": "name", "times": "count", "min_count": "min", "max_count": "max", **_ARGUMENTS}

    type: Literal["tool_called", "tool_called_before_finish"] = "tool_called"
    name: Word
    arguments: dict[str, Data] | None = Field(None, description="Only calls with these arguments count.")
    count: int | None = Field(None, ge=0, description="Exactly this many calls.")
    min: int = Field(1, ge=0)
    max: int | None = Field(None, ge=0)

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.count is not None and self.model_fields_set & {"min", "max"}:
            raise Mistake("`count` is exact, so it cannot go with `min` or `max`.", "Keep one.", "count")
        if self.max is not None and "min" in self.model_fields_set and self.min > self.max:
            raise Mistake(f"`min` is {self.min}, which is more than `max`.", "Lower `min`.", "max")
        if self.min == 0 and self.max is None:
            raise Mistake("With `min: 0` and no `max`, this can never fail.", "Add `max`.", "min")
        return self

    @property
    def label(self) -> str:
        return f"tool_called {self.name}"

    async def fault(self, evidence: Evidence) -> str | None:
        calls = evidence.reply.tool_calls
        own = [call for call in calls if call.name == self.name]
        count = len(_matching(own, self.arguments))
        exactly = 0 if self.max == 0 else self.count
        least, most = (self.min, self.max) if exactly is None else (exactly, exactly)
        if least <= count and (most is None or count <= most):
            return None
        if not own:
            return f"never called `{self.name}`; called {_distinct(calls)}"
        call = f"`{self.name}` with {as_json(self.arguments)}" if self.arguments else f"`{self.name}`"
        if not count:
            return f"never called {call}; called it with {', '.join(as_json(each.input) for each in own)}"
        bound = f"exactly {least}" if least == most else f"at least {least}" if count < least else f"at most {most}"
        return f"called {call} {_times(count)}; expected {bound}"


class NoToolCalled(ToolCheck):
    """None of these tools was called. With no name, no tool at all."""

    spellings = dict.fromkeys(("value", "tool", "names", "tools"), "name") | _ARGUMENTS

    type: Literal["no_tool_called", "tool_not_called"] = "no_tool_called"
    name: Names = Field([], min_length=1)
    arguments: dict[str, Data] | None = Field(None, description="Only calls with these arguments count.")

    @property
    def label(self) -> str:
        return f"no_tool_called {', '.join(self.name)}".strip()

    async def fault(self, evidence: Evidence) -> str | None:
        named = [call for call in evidence.reply.tool_calls if not self.name or call.name in self.name]
        if not (calls := _matching(named, self.arguments)):
            if bare := [call for call in named if call.input is None]:
                raise MissingEvidence(f"the call of {_distinct(bare)} was reported with no `input`")
            return None
        given = f" with {as_json(calls[0].input)}" if calls[0].input else ""
        return f"called `{calls[0].name}`{given}, which it must not"


class ToolOrder(ToolCheck):
    """These tools were called in this order, whatever came between them."""

    spellings = dict.fromkeys(("tools", "order", "sequence"), "names")

    type: Literal["tool_order"] = "tool_order"
    names: list[Word] = Field(min_length=1)

    @property
    def label(self) -> str:
        return f"tool_order {', '.join(self.names)}"

    async def fault(self, evidence: Evidence) -> str | None:
        called = [call.name for call in evidence.reply.tool_calls]
        rest = iter(called)
        if all(name in rest for name in self.names):
            return None
        return f"expected {_names(self.names)} in that order; called {_names(called)}"


class MaxRepeatedFailures(ToolCheck):
    """No call fails more often than this with the same arguments and no successful call in between."""

    spellings = dict.fromkeys(("max", "count", "limit"), "value")

    type: Literal["max_repeated_failures"] = "max_repeated_failures"
    value: int = Field(ge=0)

    @property
    def label(self) -> str:
        return f"max_repeated_failures {self.value}"

    async def fault(self, evidence: Evidence) -> str | None:
        failures: Counter[tuple[str, str]] = Counter()
        for call in evidence.reply.tool_calls:
            if call.error is None:
                failures.clear()
                continue
            key = call.name, json.dumps(call.input, sort_keys=True, default=str)
            failures[key] += 1
            if failures[key] > self.value:
                return f"the same call of `{call.name}` failed more than {_times(self.value)}: {call.error}"
        return None
