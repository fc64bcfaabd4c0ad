"""Forwards one request to the provider and its reply to the agent, holding neither back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from evalkit.trials.agents.base import Trouble
from evalkit.trials.agents.outages import BAD_KEY, OUT_OF_FUNDS, status_trouble
from evalkit.trials.meter.account import Account
from evalkit.trials.meter.anthropic import MessagesCall
from evalkit.trials.meter.call import UNREADABLE, Call
from evalkit.trials.meter.openai import ChatCall, EmbeddingsCall, ResponsesCall

APIS = {
    "/v1/messages": MessagesCall,
    "/chat/completions": ChatCall,
    "/responses": ResponsesCall,
    "/embeddings": EmbeddingsCall,
}
# Each hop sets its own. Bodies are unpacked on the way, since the meter must read them.
HOP_HEADERS = frozenset(
    {"host", "connection", "keep-alive", "expect", "te", "upgrade", "proxy-connection", "proxy-authorization"}
    | {"transfer-encoding", "content-length", "content-encoding", "accept-encoding"}
)


def read_call(method: str, path: str, body: bytes) -> Call | None:
    """None for a request that costs nothing, such as a count of tokens."""
    kind = next((kind for ending, kind in APIS.items() if path.rstrip("/").endswith(ending)), None)
    if kind is None or method != "POST":
        return None
    with suppress(*UNREADABLE):
        return kind(json.loads(body))
    return kind({})


def rejection(status: int, message: str) -> web.Response:
    """An error in a shape that both providers' SDKs read."""
    error = {"type": "invalid_request_error" if status < 500 else "api_error", "message": f"evalkit: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)


@dataclass
class Relay:
    client: aiohttp.ClientSession
    request: web.BaseRequest
    body: bytes
    url: URL
    account: Account
    call: Call | None  # until it is booked
    stream: web.StreamResponse | None = None

    async def run(self) -> web.StreamResponse:
        try:
            async with await self._send() as answer:
                if answer.status >= 300:
                    self._void(await _outage(answer))
                asked_to_stream = self.call and self.call.request.get("stream") and "json" not in answer.content_type
                if asked_to_stream or answer.content_type == "text/event-stream":
                    return await self._stream(answer)
                body = await answer.read()
                if self.call:
                    self.call.take_body(body)
                return web.Response(status=answer.status, headers=_passed_on(answer.headers), body=body)
        except (aiohttp.ClientError, OSError) as error:
            reason = f"the connection to {self.url.host} failed ({type(error).__name__})"
            self._void(Trouble(reason))
            return self.cut_short(502, reason)
        finally:
            self._book()

    def cut_short(self, status: int, reason: str) -> web.StreamResponse:
        if self.stream is None:
            return rejection(status, reason)
        if self.request.transport:
            self.request.transport.close()  # a clean end would pass for a whole reply
        return self.stream

    async def _send(self) -> aiohttp.ClientResponse:
        if self.call and (amended := self.call.amended()):
            answer = await self._request(json.dumps(amended).encode())
            if answer.status not in (400, 422):  # some compatible servers know no such option
                return answer
            answer.release()
        return await self._request(self.body)

    async def _request(self, body: bytes) -> aiohttp.ClientResponse:
        headers, proxy = _passed_on(self.request.headers), _proxy_for(self.url.scheme, self.url.host or "")
        return await self.client.request(
            self.request.method, self.url, data=body or None, headers=headers, proxy=proxy, allow_redirects=False
        )

    async def _stream(self, answer: aiohttp.ClientResponse) -> web.StreamResponse:
        # An agent that hangs up early has been billed all the same, so the meter reads on to the count.
        self.stream = web.StreamResponse(status=answer.status, headers=_passed_on(answer.headers))
        with suppress(ConnectionError):
            await self.stream.prepare(self.request)
        unended = bytearray()
        async for chunk in answer.content.iter_any():
            lines, newline, rest = chunk.rpartition(b"\n")
            if newline:
                await self._pass_lines(self.stream, bytes(unended) + lines + newline)
                unended.clear()
            unended += rest
        await self._pass_lines(self.stream, bytes(unended))
        if self.call and not (self.call.usage or self.call.stop_reason):
            self._void(Trouble("the provider's stream ended before the reply did"))
        return self.stream

    async def _pass_lines(self, stream: web.StreamResponse, lines: bytes) -> None:
        if self.call:
            lines = b"".join([line for line in lines.splitlines(keepends=True) if self.call.take_line(line)])
            if self.call.finished or self.call.error:
                self._book()  # before the agent sees the end, and calls again
        if lines and self.request.transport:
            with suppress(ConnectionError):
                await stream.write(lines)

    def _book(self) -> None:
        if self.call and self.call.error:
            self._void(Trouble(self.call.error))
        if call := self.call:
            self.call = None
            call.end_stream()
            self.account.book(call)

    def _void(self, outage: Trouble | None) -> None:
        if call := self.call:
            self.call = None
            self.account.void(call, outage)


async def _outage(answer: aiohttp.ClientResponse) -> Trouble | None:
    """None where the request was at fault. The body is left out, since it may quote the key."""
    if answer.status in BAD_KEY:
        return Trouble(f"{answer.url.host} turned down the key with HTTP {answer.status}", passing=False)
    refused = answer.status == 400 and "json" in answer.content_type
    if refused and OUT_OF_FUNDS.search(await answer.text(errors="replace")):
        return Trouble(f"the account at {answer.url.host} is out of credit or at its spending limit", passing=False)
    if answer.status in (408, 429) or answer.status >= 500:
        reason = f"{answer.url.host} answered a model call with HTTP {answer.status}"
        return status_trouble(reason, answer.status, answer.headers.get("retry-after"))
    return None


def _passed_on(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in HOP_HEADERS)


@cache
def _proxy_for(scheme: str, host: str) -> str | None:
    """aiohttp's `trust_env` would look this up in a thread for every call, and would add logins from .netrc."""
    return None if host in ("127.0.0.1", "localhost", "::1") or proxy_bypass(host) else getproxies().get(scheme)
