"""Traces from files of conversations in Anthropic's or OpenAI's chat format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from evalkit.cases.importing.trace import Trace, choose, draft_id
from evalkit.documents import Document, read_documents
from evalkit.documents.document import MAX_PROBLEMS
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.chat import events_from_messages
from evalkit.trials.record import ModelEvent, ToolEvent, UserEvent, as_text

MAX_BYTES = 256 * 2**20
_END = "###STOP###"  # how τ-bench's simulated user hangs up
_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "system": "system", "tool": "tool"}


def read_traces(files: Sequence[Path], sample: int) -> list[Trace]:
    """Every failed trace and a sample of the others. Raises InvalidInput."""
    traces: dict[str, Trace] = {}
    problems: list[Problem] = []
    for document in _conversations(files):
        try:
            trace = _trace(document)
            if trace.id not in traces or (trace.failure and not traces[trace.id].failure):
                traces[trace.id] = trace
        except ValueError as error:
            fix = 'Write each as `{"messages": [{"role": "user", "content": "..."}, ...]}`.'
            problems.append(document.problem(f"This is not a conversation: {error}.", fix))
            if len(problems) == MAX_PROBLEMS:
                break
    if problems or not traces:
        raise InvalidInput(*problems or [Problem("This holds no conversation.", file=files[0])])
    failed = [id for id, trace in traces.items() if trace.failure]
    chosen = choose(failed, (id for id, trace in traces.items() if trace.input), sample)
    silent = [trace for trace in traces.values() if not trace.input and not trace.failure]  # only to be counted
    return [traces[id] for id in chosen] + silent


def chat_messages(value: Any) -> list[dict[str, Any]]:
    """Each with a `role` and `content`. Empty if `value` is not a list of messages."""
    if not isinstance(value, list) or not all(isinstance(item, dict) and _role(item) for item in value):
        return []
    return [{**item, "role": _role(item), "content": item.get("content", _parts(item))} for item in value]


def _role(message: dict[str, Any]) -> str | None:
    if "role" not in message:
        return _ROLES.get(str(message.get("type")))  # as LangChain writes it
    role = str(message["role"]).lower()
    return _ROLES.get(role, role)


def _parts(message: dict[str, Any]) -> list[Any] | None:
    """Gemini and OpenTelemetry have these in place of `content`."""
    if not isinstance(parts := message.get("parts"), list):
        return None
    return [p.get("content", p) if isinstance(p, dict) and p.get("type") == "text" else p for p in parts]


def _conversations(files: Sequence[Path]) -> Iterator[Document]:
    for file in files:
        for document in read_documents(file, MAX_BYTES):
            yield from [document] if chat_messages(document.value) else document.entries()


def _trace(document: Document) -> Trace:
    record = document.value if isinstance(document.value, dict) else {"messages": document.value}
    written = record.get("messages") or record.get("traj", record.get("messages"))
    if not (messages := chat_messages(written)) and written != []:
        raise ValueError("it has no `messages` that each have a `role`")
    events = events_from_messages(messages)
    said = [e.text for e in events if isinstance(e, UserEvent) and e.text.strip() and _END not in e.text]
    answers = [event.text for event in events if isinstance(event, ModelEvent) and event.text]
    calls = [event for event in events if isinstance(event, ToolEvent)]
    names = {key: record[key] for key in ("id", "trace_id", "task_id", "trial") if key in record}
    return Trace(
        id=draft_id([names, said, answers, [(call.name, call.input) for call in calls]]),
        source=", ".join([f"{document.file.name}:{document.line}", *(f"{key} {name}" for key, name in names.items())]),
        failure=_failure(record),
        input=said[0] if said else "",
        turns=said[1:],
        output=answers[-1] if answers else "",
        calls=calls,
        needed_tools=_needed_tools(record),
    )


def _failure(record: dict[str, Any]) -> str | None:
    metadata = record.get("metadata")
    fields = [*record.items(), *(metadata.items() if isinstance(metadata, dict) else ())]
    return next((f"{key}: {as_text(value)}" for key, value in fields if _says_failed(key, value)), None)


def _says_failed(key: str, value: Any) -> bool:
    if key in ("reward", "score", "passed", "pass", "success", "ok"):
        return value < 1 if isinstance(value, int | float) else str(value).lower() in ("false", "0", "0.0")
    if key in ("status", "outcome", "level"):
        return str(value).lower().startswith(("fail", "error"))
    return key in ("failed", "error", "is_error") and bool(value) and str(value).lower() not in ("false", "0", "none")


def _needed_tools(record: dict[str, Any]) -> list[str]:
    match record:
        case {"info": {"task": {"actions": list(actions)}}}:
            return [str(action["name"]) for action in actions if isinstance(action, dict) and "name" in action]
    return []
