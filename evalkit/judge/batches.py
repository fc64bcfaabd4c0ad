"""Sends questions through the Batch API at half price, with a journal so that none is paid for twice."""

import asyncio
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic_core import to_json

from evalkit import prices
from evalkit.judge.calls import Books, Call
from evalkit.judge.clients import Endpoint, trouble
from evalkit.judge.live import Live
from evalkit.judge.verdicts import NoVerdict
from evalkit.storage import parse_record, write_whole

if TYPE_CHECKING:
    from anthropic.resources.messages import AsyncBatches

JOURNAL = "judge-batches.json"
MOST_REQUESTS, MOST_BYTES = 100_000, 200_000_000
LONGEST_WAIT = 25 * 3600  # a batch expires after 24 hours
CLOCK_SKEW = 300
FAILED_POLLS = 8
GUESSED_OUTPUT = 400  # tokens
NO_BATCH_API = "The judge's server has no Batch API, so it is asked directly, at full price."


@dataclass(kw_only=True)
class Sent:
    id: str | None = None  # None: the request may have gone out, and no answer was seen
    at: float
    size: int
    keys: set[str]


@dataclass(kw_only=True)
class Journal:
    format: Literal[1] = 1
    batches: list[Sent] = field(default_factory=list)


class Batches:
    def __init__(self, endpoint: Endpoint, books: Books, out: Path, *, send_new: bool) -> None:
        self.endpoint, self.books, self.path = endpoint, books, out / JOURNAL
        self.journal = Journal()
        if self.path.exists():
            fix = "Remove it to send its questions again."
            self.journal = parse_record(Journal, self.path.read_bytes(), self.path, fix)
        self._unread = [(sent, set(sent.keys)) for sent in self.journal.batches]
        self._read: list[tuple[Sent, set[str]]] = []
        self._live = None if send_new else Live(endpoint, books)

    def holds(self, key: str) -> bool:
        """Whether a run that was cut short sent this question already."""
        return any(key in keys for _, keys in self._unread)

    async def send(self, calls: Sequence[Call]) -> None:
        waiting = {call.key: call for call in calls}
        try:
            api = (await self.endpoint.client()).messages.batches
            await self._pick_up(api, waiting)
            while waiting and not self._live:
                self.books.check_budget()
                if sent := await self._create(api, self._affordable(list(waiting.values()))):
                    await self._collect(api, sent, sent.keys, waiting)
        except Exception as error:
            for call in waiting.values():
                call.result = trouble(error)
        else:
            if self._live:
                await self._live.send(list(waiting.values()))

    def forget_read(self) -> None:
        """For when every result has reached its trial. Until then a resumed run reads them again, cost included."""
        for sent, keys in self._read:
            sent.keys -= keys
        self._read.clear()
        self._save()

    async def _pick_up(self, api: "AsyncBatches", waiting: dict[str, Call]) -> None:
        for sent, unread in self._unread:
            if keys := unread & waiting.keys():
                unread -= keys
                if sent.id or await self._find(api, sent):
                    await self._collect(api, sent, keys, waiting, earlier=True)
                else:
                    self._read.append((sent, keys))

    def _affordable(self, calls: list[Call]) -> list[Call]:
        """A batch cannot be stopped halfway, so it ends with the call that is expected to pass the budget."""
        ledger, size = self.books.ledger, 0
        expected = replace(ledger.spent)
        for count, call in enumerate(calls, 1):
            length = len(json.dumps(call.question.request(call.model)))
            size += length
            if ledger.budget:
                usage = {"input_tokens": length // 3, "output_tokens": GUESSED_OUTPUT}
                usd = prices.cost(call.model, usage, self.books.prices, batch=True)
                expected.add(tokens=prices.tokens(usage), usd=usd)
            if count == MOST_REQUESTS or size > MOST_BYTES or expected.past(ledger.budget):
                return calls[:count]
        return calls

    async def _create(self, api: "AsyncBatches", calls: list[Call]) -> Sent | None:
        from anthropic import APIError

        requests: Any = [{"custom_id": call.key, "params": call.question.request(call.model)} for call in calls]
        sent = Sent(at=time.time(), size=len(calls), keys={call.key for call in calls})
        self.journal.batches.append(sent)
        self._save()
        # The SDK's own retries would send a second batch when only the answer to the first was lost.
        once = (await self.endpoint.client()).with_options(max_retries=0).messages.batches
        tries = 0
        while not sent.id:
            try:
                sent.id = (await once.create(requests=requests)).id
            except APIError as error:
                status = getattr(error, "status_code", 500)
                if status in (404, 405, 501):
                    sent.keys.clear()
                    self._live = Live(self.endpoint, self.books)
                    self.books.say(NO_BATCH_API)
                    return None
                if status < 500 and status != 429:
                    sent.keys.clear()
                    raise
                await asyncio.sleep(min(2**tries / 2, 8))
                tries += 1
                if (status == 429 or not await self._find(api, sent)) and tries > self.endpoint.config.retries:
                    raise
        self._save()
        return sent

    async def _find(self, api: "AsyncBatches", sent: Sent) -> bool:
        """Looks for a batch whose id never arrived. A wrong match is harmless: results are named by their question."""
        known = {other.id for other in self.journal.batches}
        async with asyncio.timeout(self.endpoint.config.timeout):
            async for batch in api.list(limit=100):
                if batch.created_at.timestamp() < sent.at - CLOCK_SKEW:
                    break
                if batch.id not in known and sum(batch.request_counts.model_dump().values()) == sent.size:
                    sent.id = batch.id
                    return True
        return False

    async def _collect(
        self, api: "AsyncBatches", sent: Sent, keys: set[str], waiting: dict[str, Call], *, earlier: bool = False
    ) -> None:
        """Takes from `waiting` the calls that it settles. What an earlier run's batch did not answer is sent anew."""
        print(f"Waiting for the judge's batch {sent.id} of {sent.size:,}. A resumed run picks it up.", file=sys.stderr)
        results = await _results(api, sent, self.endpoint.config.timeout)
        for key in sorted(keys):
            result = results.get(key, {"type": "missing"})
            if result["type"] == "succeeded":
                self.books.enter(waiting.pop(key), result["message"], batch=True)
            elif not earlier:
                waiting.pop(key).result = _no_verdict(result)
        self._read.append((sent, set(keys)))

    def _save(self) -> None:
        self.journal.batches = [sent for sent in self.journal.batches if sent.keys]
        if self.journal.batches:
            write_whole(self.path, to_json(self.journal))
        else:
            self.path.unlink(missing_ok=True)


async def _results(api: "AsyncBatches", sent: Sent, timeout: float) -> dict[str, Any]:
    from anthropic import APIError, NotFoundError

    assert sent.id
    pause, failures = 0.1, 0
    while True:
        try:
            batch = await asyncio.wait_for(api.retrieve(sent.id), timeout)  # the SDK obeys any retry-after
            if batch.processing_status == "ended":
                return {row.custom_id: row.result.to_dict(warnings=False) async for row in await api.results(sent.id)}
            failures = 0
        except NotFoundError:  # results are kept for 29 days
            return {}
        except (APIError, TimeoutError):
            if (failures := failures + 1) == FAILED_POLLS:
                raise
        if time.time() > sent.at + LONGEST_WAIT:
            raise NoVerdict(f"the batch {sent.id} did not end within a day", ask_again=False)
        await asyncio.sleep(pause := min(pause * 1.5, 60))


def _no_verdict(result: dict[str, Any]) -> NoVerdict:
    if result["type"] == "errored":
        error = result["error"].get("error", {})
        why = f"its request in the batch failed ({error.get('type')}: {error.get('message')})"
        return NoVerdict(why, ask_again=error.get("type") != "invalid_request_error")
    if result["type"] == "missing":
        return NoVerdict("the batch's results do not hold its reply")
    ending = "expired" if result["type"] == "expired" else "was canceled"
    return NoVerdict(f"the batch {ending} before its turn", ask_again=False)
