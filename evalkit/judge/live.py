"""Sends questions one request each, several at a time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from evalkit.judge.calls import Books, Call
from evalkit.judge.clients import Endpoint, trouble
from evalkit.judge.verdicts import NoVerdict

SHORTEST_CACHED = 2_000  # characters: about the 512 tokens below which no model caches
OUTAGE = 16  # calls in a row that failed after all their retries


class Live:
    def __init__(self, endpoint: Endpoint, books: Books) -> None:
        self.endpoint, self.books = endpoint, books
        self._slots = asyncio.Semaphore(endpoint.config.concurrency)
        self._warm: dict[int, asyncio.Event] = {}
        self._failures = 0

    async def send(self, calls: Sequence[Call]) -> None:
        await asyncio.gather(*map(self._send, calls))

    async def _send(self, call: Call) -> None:
        async with self._after_first_of_its_kind(call), self._slots:
            try:
                self.books.check_budget()
                client = await self.endpoint.client()
                # In an outage, waiting out every call's retries would hold a large run for hours.
                client = client.with_options(max_retries=0) if self._failures >= OUTAGE else client
                async with asyncio.timeout(self.endpoint.config.timeout):  # the SDK obeys any retry-after
                    reply = await client.messages.with_raw_response.create(**call.question.request(call.model))
            except Exception as error:
                self._failures += 1
                call.result = trouble(error)
                return
        self._failures = 0
        try:
            message = dict(reply.http_response.json())
        except (ValueError, TypeError):
            call.result = NoVerdict("the server's reply is not JSON: check the base URL", ask_again=False)
        else:
            self.books.enter(call, message)

    @asynccontextmanager
    async def _after_first_of_its_kind(self, call: Call) -> AsyncIterator[None]:
        """A prompt's beginning can be read from the provider's cache only once a reply to it has started."""
        parts, mine = call.question.parts, asyncio.Event()
        try:
            for end in range(1, call.question.cached_parts + 1):
                if sum(map(len, parts[:end])) >= SHORTEST_CACHED:
                    first = self._warm.setdefault(hash((call.model, call.question.scale, *parts[:end])), mine)
                    if first is not mine:
                        await first.wait()
            yield
        finally:
            mine.set()
