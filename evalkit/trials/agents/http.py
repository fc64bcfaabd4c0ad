"""An agent behind an HTTP endpoint."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import aiohttp
from pydantic_core import to_json
from yarl import URL

from evalkit.cases.case import Input, Suite
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Send, Trouble
from evalkit.trials.agents.outages import OUTAGE_STATUSES, status_trouble
from evalkit.trials.agents.replies import parse_reply
from evalkit.trials.agents.wire import parse_json
from evalkit.trials.environment import endpoint_of, expand
from evalkit.trials.process import OUTPUT_LIMIT, Child
from evalkit.trials.record import Reply

if TYPE_CHECKING:
    from evalkit.trials.agents.http_shapes import Shapes


@dataclass(frozen=True)
class HttpAgent:
    client: aiohttp.ClientSession
    url: URL
    shapes: "Shapes | None"
    server: Child | None  # if evalkit started it

    @asynccontextmanager
    async def session(self, request: Request) -> AsyncIterator[Send]:
        cookies: dict[str, str] = {}  # they last for a conversation, and never reach another trial
        yield partial(self._send, request, cookies)

    async def _send(self, request: Request, cookies: dict[str, str], input: Input) -> Reply:
        asked = self.shapes.request(request, input) if self.shapes else request.as_json(input)
        payload = aiohttp.BytesPayload(to_json(asked), content_type="application/json")
        try:
            # No redirects: they would take the configured headers to another host.
            post = self.client.post(self.url, data=payload, cookies=cookies or None, allow_redirects=False)
            async with post as response:
                body = await _read_body(response)
        except aiohttp.ClientResponseError as error:
            raise AgentFailure(f"The response is not HTTP: {error.message}") from None
        except aiohttp.ClientError as error:
            if self.server and self.server.transport.get_returncode():
                raise Trouble(f"The agent's server {await self.server.finish()}", passing=False) from None
            raise Trouble(f"No connection to the agent: {error}") from None
        if not 200 <= response.status < 300:
            reason = f"The agent answered HTTP {response.status}: {body.decode(errors='replace')}"
            if response.status in OUTAGE_STATUSES:
                raise status_trouble(reason, response.status, response.headers.get("Retry-After"))
            raise AgentFailure(reason)
        if request.session:
            cookies.update({name: morsel.value for name, morsel in response.cookies.items()})
        try:
            data = parse_json(body)
        except ValueError as error:
            raise AgentFailure(f"The reply is not valid JSON ({error}): {body.decode(errors='replace')}") from None
        return parse_reply(self.shapes.reply(data) if self.shapes else data, input)


async def _read_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    try:
        while not response.content.at_eof():
            body += await response.content.readany()
            if len(body) > OUTPUT_LIMIT:
                raise AgentFailure(f"The reply is larger than {OUTPUT_LIMIT >> 20} MiB.")
    except aiohttp.ClientError:
        if response.status not in OUTAGE_STATUSES:
            raise AgentFailure("The reply was cut off.") from None
    return bytes(body)


def _address(template: str, environ: dict[str, str], suite: Suite, base: URL | None = None) -> URL:
    try:
        url = (base or URL()).join(URL(expand(template, environ)))
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        fix = "Write it as http://host:port/path."
        raise InvalidInput(Problem(f"`{template}` in `agent.http` is not a URL.", fix, suite.config_file))
    return url


def _header_problems(headers: dict[str, str], url: URL, suite: Suite) -> list[Problem]:
    faults = [
        (f"The header `{name}` holds a line break or a control character.", "Make its value one line.")
        for name, value in headers.items()
        if re.search(r"[\0-\x08\n-\x1f\x7f]", name + value)
    ]
    if "Authorization" in headers and (url.user or url.password):
        faults.append(("`agent.http` has both a login in its URL and an Authorization header.", "Keep one."))
    return [Problem(message, fix, suite.config_file) for message, fix in faults]


@asynccontextmanager
async def open_http(suite: Suite, environ: dict[str, str]) -> AsyncIterator[Agent]:
    endpoint = endpoint_of(suite.config.agent)
    assert endpoint
    shapes = None
    if endpoint.body is not None or endpoint.reply:
        from evalkit.trials.agents.http_shapes import Shapes

        shapes = Shapes(endpoint, suite.config_file)
    if endpoint.start:
        from evalkit.trials.agents import http_server

        environ = http_server.with_port(endpoint, environ)
    variables = os.environ | environ
    url = _address(endpoint.url, variables, suite)
    headers = {name.title(): expand(value, variables).strip() for name, value in endpoint.headers.items()}
    if problems := _header_problems(headers, url, suite):
        raise InvalidInput(*problems)
    async with AsyncExitStack() as stack:
        client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers=headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            proxy=_proxy(url),
        )
        await stack.enter_async_context(client)
        server = None
        if endpoint.start:
            ready = _address(endpoint.ready, variables, suite, url) if endpoint.ready else None
            starting = http_server.started(endpoint.start, suite.root, environ, client, url, ready)
            server = await stack.enter_async_context(starting)
        yield HttpAgent(client, url, shapes, server)


def _proxy(url: URL) -> str | None:
    """Looked up once: aiohttp's `trust_env` does it again, in a thread, for each request."""
    from urllib.request import getproxies, proxy_bypass

    proxy = getproxies().get(url.scheme)
    return None if url.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(url.host or "") else proxy
