"""Turns a conversation in Anthropic's or OpenAI's chat format into trace events."""

from contextlib import suppress
from typing import Any

from evalkit.trials.agents.wire import parse_json
from evalkit.trials.record import Event, ModelEvent, ToolEvent, UserEvent, as_text

TOOL_USES = ("tool_use", "server_tool_use", "mcp_tool_use")


def text_of(content: Any) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    texts = [block.get("text") if isinstance(block, dict) else block for block in content]
    return "\n".join(text for text in texts if isinstance(text, str))


def tool_call(call: dict[str, Any]) -> ToolEvent:
    """A call in evalkit's, Anthropic's or OpenAI's spelling. Raises ValueError."""
    body = next((call[key] for key in ("function", "custom") if isinstance(call.get(key), dict)), call)
    if not isinstance(body.get("name"), str):
        raise ValueError("a tool call has no name")
    arguments = body.get("input", body.get("arguments", body.get("args")))
    if isinstance(arguments, str) and "input" not in body:
        with suppress(ValueError):
            arguments = parse_json(arguments)
    error = call.get("error")
    return ToolEvent(
        name=body["name"], input=arguments, output=call.get("output"), error=as_text(error) if error else None
    )


def events_from_messages(messages: list[dict[str, Any]]) -> list[Event]:
    """Each assistant message is a step. Raises ValueError."""
    events: list[Event] = []
    waiting: list[tuple[Any, ToolEvent]] = []
    for message in messages:
        role, content = message.get("role"), message.get("content")
        blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
        if role == "assistant":
            events.append(ModelEvent(text=text_of(content) or None))
            waiting = [(call.get("id"), tool_call(call)) for call in _calls(message, blocks)]
            events += [event for _, event in waiting]
        elif role in ("tool", "function"):
            _answer(waiting, message.get("tool_call_id"), content, message.get("is_error"))
        elif role == "user":
            if text := text_of(content):
                events.append(UserEvent(text=text))
        elif role not in ("system", "developer"):
            raise ValueError(f"a message has the role {role!r}")
        for block in blocks:
            if "tool_use_id" in block:
                _answer(waiting, block["tool_use_id"], block.get("content"), block.get("is_error"))
    return events


def _calls(message: dict[str, Any], blocks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise ValueError("a message's tool_calls is not a list of objects")
    return [block for block in blocks if block.get("type") in TOOL_USES] + calls


def _answer(waiting: list[tuple[Any, ToolEvent]], call_id: Any, content: Any, is_error: Any) -> None:
    for place, (waiting_id, event) in enumerate(waiting):
        if waiting_id == call_id or call_id is None:
            event.output = text_of(content) or content
            event.error = (text_of(content) or "error") if is_error else None
            del waiting[place]
            return
