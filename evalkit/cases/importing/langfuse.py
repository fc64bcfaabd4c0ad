"""Traces from Langfuse's observations and scores."""

import json
import time
from base64 import b64encode
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from http.client import HTTPException
from itertools import islice
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from evalkit.cases.case import Input
from evalkit.cases.importing.chat_files import chat_messages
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
        self._url = f"{base_url.rstrip('/')}/api/public"
        self._authorization = "Basic " + b64encode(f"{public_key}:{secret_key}".encode()).decode()

    def observations(self, **filters: str) -> Iterator[Observation]:
        return (row for row in self._rows("v2/observations", {"limit": "1000", **filters}) if row.get("traceId"))

    def scores(self, **filters: str) -> Iterator[dict[str, Any]]:
        return self._rows("v3/scores", {"limit": "100", "fields": "details,subject", **filters})

    def _rows(self, path: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
        cursors: set[str] = set()
        while True:
            rows, cursor = _page(self._get(f"{self._url}/{path}?{urlencode(query)}"))
            yield from rows
            if not cursor:  # an empty page is not the end
                return
            if cursor in cursors:
                raise ConnectionError("Langfuse gave the same cursor twice.")
            cursors.add(cursor)
            query["cursor"] = cursor

    def _get(self, url: str) -> str:
        request = Request(url)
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


def _page(body: str) -> tuple[list[dict[str, Any]], str]:
    match _parsed(body):
        case {"data": list(rows), "meta": dict(meta)} if all(isinstance(row, dict) for row in rows):
            return rows, str(meta.get("cursor") or "")
    raise InvalidInput(Problem("The answer is not a page of Langfuse's API.", "Check LANGFUSE_BASE_URL."))


def _refuse_unless_passing(status: int) -> None:
    if status in (401, 403):
        fix = "Check LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY, and that LANGFUSE_BASE_URL is their region's."
        raise InvalidInput(Problem(f"Langfuse refused the keys (HTTP {status}).", fix))
    if status != 429 and status < 500:
        fix = "Check LANGFUSE_BASE_URL. A self-hosted Langfuse must be version 4 or later."
        raise InvalidInput(Problem(f"Langfuse answered HTTP {status}.", fix))


def fetch_traces(
    client: Langfuse, filters: dict[str, str], scores: Sequence[str], sample: int, known: Container[str]
) -> Iterator[Trace]:
    """Every failed trace and a sample of the others. Only those that are not `known` are fetched in full."""
    errors = client.observations(level="ERROR", **filters)
    failed = {draft_id(row["traceId"]): row["traceId"] for row in errors if row.get("level") == "ERROR"}
    scored = {trace_id: why for name in scores for trace_id, why in _failed_by_score(client, filters, name)}
    failed |= {draft_id(trace_id): trace_id for trace_id in scored}
    roots = islice(client.observations(isRootObservation="true", **filters), SAMPLED_FROM if sample else 0)
    trace_ids = {draft_id(row["traceId"]): row["traceId"] for row in roots} | failed
    for id in choose(failed, trace_ids, sample):
        if id not in known:
            trace_id = trace_ids[id]
            rows = client.observations(traceId=trace_id, fields="core,basic,io")
            yield _trace(trace_id, sorted(rows, key=lambda row: str(row.get("startTime"))), scored.get(trace_id))


def _failed_by_score(client: Langfuse, filters: dict[str, str], name: str) -> Iterator[tuple[str, str]]:
    """Each trace with why. The user names the score, since false is good for one such as `hallucination`."""
    query = {key.replace("fromStartTime", "fromTimestamp"): value for key, value in filters.items()}
    if not (scores := list(client.scores(name=name, **query))):
        raise InvalidInput(Problem(f"Langfuse has no score named `{name}` here.", "Check --score and the filters."))
    for score in scores:
        match score:
            case {"subject": {"kind": "trace", "id": id} | {"traceId": id}, "value": int(value) | float(value)}:
                if id and value <= 0:
                    yield id, f"{name}: {json.dumps(value)}. {score.get('comment') or ''}".strip()


def _trace(trace_id: str, rows: list[Observation], bad_score: str | None) -> Trace:
    roots = [row for row in rows if row.get("isRootObservation") or not row.get("parentObservationId")]
    # Some integrations leave the root's input and output empty.
    generations = [row for row in rows if row.get("type") == "GENERATION"]
    inputs = (_input(row.get("input")) for row in roots + generations)
    outputs = (_content(row.get("output")) for row in roots + generations[::-1])
    output = next(filter(None, outputs), "")
    return Trace(
        id=draft_id(trace_id),
        source=f"Langfuse trace {trace_id}",
        failure=next(filter(None, map(_error, rows)), bad_score),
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
    if isinstance(value, str):
        return value
    if messages := chat_messages(value if isinstance(value, list) else [value]):
        return messages
    return "" if value in (None, {}, []) else raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)


def _parsed(raw: Any) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(raw)
    return raw
