"""A scripted Messages API. `with serve(FakeAnthropic(script).app) as url` gives a base URL for the real SDK."""

import inspect
import itertools
import json
from dataclasses import dataclass, field

from aiohttp import web

ERROR_TYPES = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
serial = itertools.count(1)


@dataclass
class Answer:
    content: list
    stop_reason: str = "end_turn"
    usage: dict = field(default_factory=lambda: {"input_tokens": 1200, "output_tokens": 120})
    model: str | None = None  # default: the one asked for
    pause: object = None  # an async function that a stream awaits after its first piece of content


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})

    def body(self):
        kind = ERROR_TYPES.get(self.status, "api_error" if self.status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": self.message}}


def say(text, **fields):
    return Answer([{"type": "text", "text": text}], **fields)


def use(name, arguments, **fields):
    block = {"type": "tool_use", "id": f"toolu_{next(serial):06}", "name": name, "input": arguments}
    return Answer([block], "tool_use", **fields)


def tool_results(body):
    """The tool_result blocks of a request, oldest first."""
    blocks = (block for turn in body["messages"] if isinstance(turn["content"], list) for block in turn["content"])
    return [block for block in blocks if block["type"] == "tool_result"]


class FakeAnthropic:
    """`script` is a function of the request's body, sync or async, or a list whose last entry repeats.

    Each gives text, an Answer, a Failure or an aiohttp response. More routes can be added to `app`.
    """

    def __init__(self, script="Done.", compress=False):
        self.script = [script] if isinstance(script, str | Answer | Failure) else script
        self.compress = compress
        self.requests, self.headers = [], []
        self.app = web.Application(client_max_size=2**28)
        self.app.router.add_post("/v1/messages", self.handle)

    async def answer(self, body):
        """Records the request, and gives the script's Answer or Failure."""
        self.requests.append(body)
        if callable(self.script):
            answer = self.script(body)
        else:
            answer = self.script[min(len(self.requests), len(self.script)) - 1]
        answer = await answer if inspect.isawaitable(answer) else answer
        return say(answer) if isinstance(answer, str) else answer

    async def handle(self, request):
        body = await request.json()
        self.headers.append(request.headers.copy())
        answer = await self.answer(body)
        if isinstance(answer, web.StreamResponse):
            return answer
        if isinstance(answer, Failure):
            return web.json_response(answer.body(), status=answer.status, headers=answer.headers)
        whole = self.whole(request, body, answer)
        if not body.get("stream"):
            response = web.json_response(whole)
            if self.compress:
                response.enable_compression()
            return response
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        if self.compress:
            response.enable_compression()
        await response.prepare(request)
        for number, event in enumerate(self.events(request, body, whole)):
            await response.write(server_sent(event))
            if number == 2 and answer.pause:
                await answer.pause()
        return response

    def whole(self, request, body, answer):
        return message(body, answer)

    def events(self, request, body, whole):
        start = {**whole, "content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 1}}
        yield {"type": "message_start", "message": start}
        for index, block in enumerate(whole["content"]):
            empty, kind, key, text = {"text": ""}, "text_delta", "text", block.get("text", "")
            if block["type"] == "tool_use":
                empty, kind, key, text = {"input": {}}, "input_json_delta", "partial_json", json.dumps(block["input"])
            yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
            for piece in halves(text):
                yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
            yield {"type": "content_block_stop", "index": index}
        usage = {"output_tokens": whole["usage"]["output_tokens"]}
        yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}
        yield {"type": "message_stop"}


def message(body, answer):
    """The API's reply to a request."""
    return {
        "id": f"msg_{next(serial):06}",
        "type": "message",
        "role": "assistant",
        "model": answer.model or body["model"],
        "content": answer.content,
        "stop_reason": answer.stop_reason,
        "stop_sequence": None,
        "usage": answer.usage,
    }


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
