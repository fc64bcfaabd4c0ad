"""Gets verdicts at the least cost: from the cache, else from one call however many want it, tried twice."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit.cases.case import Suite
from evalkit.judge.batches import JOURNAL, NO_BATCH_API, Batches
from evalkit.judge.cache import FOLDER, VerdictCache
from evalkit.judge.calls import Books, Call, total
from evalkit.judge.clients import Endpoint
from evalkit.judge.live import Live
from evalkit.judge.questions import Question
from evalkit.judge.verdicts import NoVerdict, Verdict, schema
from evalkit.trials.tally import Ledger


@dataclass(frozen=True, slots=True)
class Answer:
    model: str
    result: Verdict | NoVerdict
    paid: float | None  # now
    price: float | None  # when it was first asked


class Asker:
    def __init__(
        self,
        suite: Suite,
        ledger: Ledger | None = None,
        *,
        endpoint: Endpoint | None = None,
        out: Path | None = None,
        batch: bool = False,
    ) -> None:
        """`out` holds the journal of batches. Those that it names are collected even if no new one is wanted."""
        self.endpoint = endpoint or Endpoint(suite.config.judge)
        self.books = Books(ledger or Ledger(), suite.config.prices, VerdictCache(suite.root))
        if self.books.cache.committed:
            self.books.say(f"`{FOLDER}` is committed, so its verdicts were not trusted. Remove it from git.")
        self.batches = None
        if self.endpoint.config.provider != "anthropic":
            if batch:
                self.books.say(NO_BATCH_API)
        elif out and (batch or (out / JOURNAL).exists()):
            self.batches = Batches(self.endpoint, self.books, out, send_new=batch)
        self._sender = self.batches or Live(self.endpoint, self.books)
        self._in_flight: dict[str, Call] = {}
        self.paid: float | None = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.endpoint.close()

    async def ask(self, model: str, questions: Sequence[Question]) -> list[Answer]:
        calls, unpaid = [], {}
        for question in questions:
            key = self._key(model, question)
            call = self._in_flight.get(key) or self._from_cache(Call(key, model, question))
            if not call.done.is_set() and key not in self._in_flight:
                self._in_flight[key] = unpaid[key] = call
            calls.append(call)
        try:
            if unpaid:
                await self._sender.send(list(unpaid.values()))
            if again := [c for c in unpaid.values() if isinstance(c.result, NoVerdict) and c.result.ask_again]:
                await self._sender.send(again)
        finally:
            for key in unpaid:
                self._in_flight.pop(key).done.set()
        answers = []
        for call in calls:
            await call.done.wait()
            answers.append(Answer(model, call.result, call.usd if unpaid.pop(call.key, None) else 0, call.usd))
        self.paid = total([self.paid, *(answer.paid for answer in answers)])
        return answers

    def _from_cache(self, call: Call) -> Call:
        if not (self.batches and self.batches.holds(call.key)) and (cached := self.books.cache.get(call.key)):
            call.result, call.usd = cached.verdict, cached.usd
            call.done.set()
        return call

    def _key(self, model: str, question: Question) -> str:
        seen = [self.endpoint.config.provider, self.endpoint.url, model, question.parts, schema(question.scale)]
        return hashlib.sha256(json.dumps(seen).encode()).hexdigest()
