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


def read_traces(files: Sequence[Path], sample: int) -> list[Trace]:
    """Every failed trace and a sample of the others. Raises InvalidInput."""
    traces: dict[str, Trace] = {}
    problems: list[Problem] = []
    for document in _conversations(files):
        try:
            trace = _trace(document)
            traces.setdefault(trace.id, trace)
        except ValueError as error:
            fix = 'Write each as `{"messages": [{"role": "user", "content": "..."}, ...]}`.'
            problems.append(document.problem(f"This is not a conversation: {error}.", fix))
            if len(problems) == MAX_PROBLEMS:
                break
    if problems or not traces:
        raise InvalidInput(*problems or [Problem("This holds no conversation.", file=files[0])])
    failed = [id for id, trace in traces.items() if trace.failure]
    return [traces[id] for id in choose(failed, (id for id, trace in traces.items() if trace.input), sample)]


def is_messages(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) and "role" in item for item in value)


def _conversations(files: Sequence[Path]) -> Iterator[Document]:
    for file in files:
        for document in read_documents(file, MAX_BYTES):
            yield from [document] if is_messages(document.value) else document.entries()


def _trace(document: Document) -> Trace:
    record = document.value if isinstance(document.value, dict) else {"messages": document.value}
    messages = record.get("messages") or record.get("traj")
    if not messages or not is_messages(messages):
        raise ValueError("it has no `messages` that each have a `role`")
    events = events_from_messages(messages)
    said = [event.text for event in events if isinstance(event, UserEvent) and _END not in event.text]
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
    return next((f"{key}: {as_text(value)}" for key, value in record.items() if _says_failed(key, value)), None)


def _says_failed(key: str, value: Any) -> bool:
    if key in ("reward", "score", "passed", "pass", "success", "ok"):
        return value < 1 if isinstance(value, int | float) else str(value).lower() in ("false", "0", "0.0")
    if key in ("status", "outcome"):
        return str(value).lower().startswith(("fail", "error"))
    return key in ("failed", "error") and bool(value)


def _needed_tools(record: dict[str, Any]) -> list[str]:
    match record:
        case {"info": {"task": {"actions": list(actions)}}}:
            return [str(action["name"]) for action in actions if isinstance(action, dict) and "name" in action]
    return []
