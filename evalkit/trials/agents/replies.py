"""Reads what an agent answered into a Reply."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

from evalkit.cases.case import Input
from evalkit.config import Price
from evalkit.prices import cost, tokens
from evalkit.trials.agents.base import AgentFailure, Trouble
from evalkit.trials.agents.chat import events_from_messages, text_of, tool_call
from evalkit.trials.agents.conversation import as_messages
from evalkit.trials.record import Event, ModelEvent, Reply, ToolEvent, UserEvent, as_text

Field = TypeVar("Field")


def is_reply(data: Any) -> bool:
    return isinstance(data, dict) and ("output" in data or bool(data.get("error")))


def parse_reply(data: Any, sent: Input = "") -> Reply:
    """`sent` is left out of the reply's `messages`: what the agent was given is not its doing."""
    if not is_reply(data):
        raise AgentFailure(f"The reply is not a JSON object with `output`: {as_text(data)}")
    if data.get("error"):
        raise Trouble(f"The agent reported an error: {as_text(data['error'])}")
    if data["output"] is None:
        raise AgentFailure("The reply's `output` is null.")
    try:
        return _read(data, sent)
    except ValueError as error:
        raise AgentFailure(f"The reply is not valid: {error}.") from None


def _read(data: dict[str, Any], sent: Input) -> Reply:
    events, messages, calls = (_objects(data, key) for key in ("trace", "messages", "tool_calls"))
    trace = [event for event in map(_event, events or ()) if event]
    if messages and not any(isinstance(event, ToolEvent) for event in trace):
        # Beside a trace of model calls alone, the messages are still the record of the tools.
        trace += [event for event in _after(sent, messages) if not events or isinstance(event, ToolEvent)]
    tools_priced = any(isinstance(event, ToolEvent) and event.usd for event in trace)
    if calls:
        trace += _untraced(calls, trace)
    reply = Reply(output=data["output"], trace=trace, tools_recorded=(events, messages, calls) != (None, None, None))
    steps = [event for event in trace if isinstance(event, ModelEvent)]
    reply.steps, reply.tokens, reply.usd = _count(data, "steps"), _count(data, "tokens"), _amount(data, "usd")
    reply.model = _typed(data, "model", str)
    if steps:
        reply.steps = len(steps) if reply.steps is None else reply.steps
        named = Counter(step.model for step in steps if step.model)
        reply.model = reply.model or max(named, key=named.__getitem__, default=None)
    if reply.usd is None and (events or calls):
        charged = [*(events or ()), *(calls if calls and not tools_priced else ())]
        costs = [usd for event in charged if (usd := _amount(event, "usd")) is not None]
        reply.usd = sum(costs) if costs and not any(step.usage and step.usd is None for step in steps) else None
    if reply.tokens is None and steps and all(step.usage for step in steps):
        reply.tokens = sum(tokens(step.usage or {}) for step in steps) or None
    return reply


def price_usage(reply: Reply, prices: Mapping[str, Price]) -> None:
    """Gives a cost to a reply whose model events hold only their usage, if each one can be priced."""
    unpriced = [event for event in reply.trace if isinstance(event, ModelEvent) and event.usd is None]
    if reply.usd is None and unpriced:
        for event in unpriced:
            model = event.model or reply.model
            event.usd = cost(model, event.usage, prices) if model and event.usage else None
        if all(event.usd is not None for event in unpriced):
            reply.usd = sum(event.usd or 0 for event in reply.trace)


def _event(data: dict[str, Any]) -> Event | None:
    match data.get("kind"):
        case "model":
            usage, text = _typed(data, "usage", dict), text_of(data.get("text")) or None
            return ModelEvent(model=_typed(data, "model", str), usage=usage, usd=_amount(data, "usd"), text=text)
        case "tool":
            return _tool(data)
        case "user":
            return UserEvent(text=text_of(data.get("text")))
        case str(kind) if "tool" not in kind.lower():  # a misspelt tool event must not vanish
            return None
    raise ValueError(f"a trace event's kind is {data.get('kind')!r}, not 'model' or 'tool'")


def _tool(data: dict[str, Any]) -> ToolEvent:
    event = tool_call(data)
    event.usd = _amount(data, "usd")
    return event


def _untraced(calls: list[dict[str, Any]], trace: list[Event]) -> list[ToolEvent]:
    traced = Counter(event.name for event in trace if isinstance(event, ToolEvent))
    untraced = []
    for event in map(_tool, calls):
        traced[event.name] -= 1
        if traced[event.name] < 0:
            untraced.append(event)
    return untraced


def _after(sent: Input, messages: list[dict[str, Any]]) -> list[Event]:
    given, said = ([m for m in each if m.get("role") != "system"] for each in (as_messages(sent), messages))
    if said[: len(given)] == given:  # it may end in a tool's result, and so not in a user's text
        return events_from_messages(said[len(given) :])
    events = events_from_messages(messages)
    texts = [sent] if isinstance(sent, str) else [text_of(m.get("content")) for m in sent if m.get("role") == "user"]
    asked = list(filter(None, texts))
    heard = [(place, event.text) for place, event in enumerate(events) if isinstance(event, UserEvent)][: len(asked)]
    return events[heard[-1][0] + 1 :] if asked and [text for _, text in heard] == asked else events


def _objects(data: dict[str, Any], key: str) -> list[dict[str, Any]] | None:
    items = _typed(data, key, list)
    if items and key == "tool_calls":
        items = [{"name": item} if isinstance(item, str) else item for item in items]
    if items and not all(isinstance(item, dict) for item in items):
        raise ValueError(f"`{key}` is not a list of objects")
    return items


def _typed(data: dict[str, Any], key: str, kind: type[Field]) -> Field | None:
    value = data.get(key)
    if value is None or isinstance(value, kind):
        return value
    raise ValueError(f"`{key}` is {as_text(value)}, not a {kind.__name__}")


def _amount(data: dict[str, Any], key: str) -> float | None:
    value = data.get(key)
    if value is None or (type(value) in (int, float) and 0 <= value < 2**53):
        return value
    raise ValueError(f"`{key}` is {as_text(value)}, not a number of 0 or more")


def _count(data: dict[str, Any], key: str) -> int | None:
    amount = _amount(data, key)
    return None if amount is None else math.ceil(amount)
