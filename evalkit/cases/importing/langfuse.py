"""Traces from Langfuse's observations API."""

import json
import time
from base64 import b64encode
from collections.abc import Container, Iterator
from contextlib import suppress
from http.client import HTTPException
from itertools import islice
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from evalkit.cases.case import Input
from evalkit.cases.importing.chat_files import is_messages
from evalkit.cases.importing.trace import Trace, choose, draft_id
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.chat import text_of
from evalkit.trials.record import ToolEvent

SAMPLED_FROM = 5_000  # the newest traces
TRIES = 6
LONGEST_WAIT = 60
_TEXT_KEYS = ("messages", "input", "prompt", "query", "question", "message", "content", "output", "answer", "text")

Observation = dict[str, Any]


class Langfuse:
    def __init__(self, base_url: str, public_key: str, secret_key: str) -> None:
        self._url = f"{base_url.rstrip('/')}/api/public/v2/observations"
        self._authorization = "Basic " + b64encode(f"{public_key}:{secret_key}".encode()).decode()

    def observations(self, **filters: str) -> Iterator[Observation]:
        cursors: set[str] = set()
        query = {"limit": "1000", **filters}
        while True:
            rows, cursor = self._page(query)
            yield from rows
            if not cursor:  # an empty page is not the end
                return
            if cursor in cursors:
                raise ConnectionError("Langfuse gave the same cursor twice.")
            cursors.add(cursor)
            query["cursor"] = cursor

    def _page(self, query: dict[str, str]) -> tuple[list[Observation], str | None]:
        match _parsed(self._get(query)):
            case {"data": list(rows), "meta": dict(meta)} if all(isinstance(row, dict) for row in rows):
                return [row for row in rows if row.get("traceId")], str(meta.get("cursor") or "")
        raise InvalidInput(Problem("The answer is not a page of Langfuse's observations.", "Check LANGFUSE_BASE_URL."))

    def _get(self, query: dict[str, str]) -> str:
        request = Request(f"{self._url}?{urlencode(query)}")
        request.add_unredirected_header("Authorization", self._authorization)
        wait = 0.0
        for tried in range(TRIES):
            time.sleep(min(wait, LONGEST_WAIT))
            wait = 0.25 * 2**tried
            try:
                with urlopen(request, timeout=60) as response:
                    return str(response.read(), "utf-8", "replace")
            except HTTPError as error:
                _refuse_unless_passing(error.code)
                trouble = f"HTTP {error.code}"
                if (asked := error.headers.get("Retry-After", "")).isdecimal():
                    wait = int(asked)
            except (OSError, HTTPException) as error:
                trouble = str(error)
        raise ConnectionError(f"Langfuse failed {TRIES} times, last with {trouble}. Import again to go on.")


def _refuse_unless_passing(status: int) -> None:
    if status in (401, 403):
        fix = "Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY, and that LANGFUSE_BASE_URL is their region's."
        raise InvalidInput(Problem(f"Langfuse refused the keys (HTTP {status}).", fix))
    if status != 429 and status < 500:
        fix = "Check LANGFUSE_BASE_URL. A self-hosted Langfuse must be version 4 or later."
        raise InvalidInput(Problem(f"Langfuse answered HTTP {status}.", fix))


def fetch_traces(client: Langfuse, filters: dict[str, str], sample: int, known: Container[str]) -> Iterator[Trace]:
    """Every failed trace and a sample of the others. Only those that are not `known` are fetched in full."""
    errors = client.observations(level="ERROR", **filters)
    failed = {draft_id(row["traceId"]): row["traceId"] for row in errors if row.get("level") == "ERROR"}
    roots = islice(client.observations(isRootObservation="true", **filters), SAMPLED_FROM if sample else 0)
    trace_ids = {draft_id(row["traceId"]): row["traceId"] for row in roots} | failed
    for id in choose(failed, trace_ids, sample):
        if id not in known:
            rows = client.observations(traceId=trace_ids[id], fields="core,basic,io")
            yield _trace(trace_ids[id], sorted(rows, key=lambda row: str(row.get("startTime"))))


def _trace(trace_id: str, rows: list[Observation]) -> Trace:
    roots = [row for row in rows if row.get("isRootObservation") or not row.get("parentObservationId")]
    # Some integrations leave the root's input and output empty.
    generations = [row for row in rows if row.get("type") == "GENERATION"]
    inputs = (_input(row.get("input")) for row in roots + generations)
    outputs = (_content(row.get("output")) for row in roots + generations[::-1])
    output = next(filter(None, outputs), "")
    return Trace(
        id=draft_id(trace_id),
        source=f"Langfuse trace {trace_id}",
        failure=next(filter(None, map(_error, rows)), None),
        input=next(filter(None, inputs), ""),
        output=text_of(output[-1].get("content")) if isinstance(output, list) else output,
        calls=[
            ToolEvent(name=str(row["name"]), error=_error(row))
            for row in rows
            if row.get("type") == "TOOL" and row.get("name")
        ],
    )


def _error(row: Observation) -> str | None:
    return f"{row.get('name')}: {row.get('statusMessage') or 'error'}" if row.get("level") == "ERROR" else None


def _input(raw: Any) -> Input:
    """The conversation up to the user's last message. The system prompt is the agent's, not the case's."""
    if isinstance(content := _content(raw), str):
        return content
    texts = ((message["role"], text_of(message.get("content"))) for message in content)
    messages = [{"role": role, "content": text} for role, text in texts if role in ("user", "assistant") and text]
    while messages and messages[-1]["role"] != "user":
        messages.pop()
    return messages[0]["content"] if len(messages) == 1 else messages


def _content(raw: Any) -> Input:
    """Input and output are raw strings: plain text, or JSON that wraps text or messages."""
    value = _parsed(raw)
    match value:  # what the @observe decorator records of a function with one argument
        case {"args": [only], "kwargs": dict(named)} if not named:
            value = only
        case {"args": [], "kwargs": dict(named)}:
            value = named
    if isinstance(value, dict):
        value = next((value[key] for key in _TEXT_KEYS if value.get(key)), value)
    if isinstance(value, str) or is_messages(value):
        return value  # type: ignore[no-any-return]
    return "" if value in (None, {}, []) else raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)


def _parsed(raw: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(raw)
    return raw
