"""One question to one model: its verdict or the reason for none, and its cost."""

import asyncio
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from evalkit import prices
from evalkit.config import Price
from evalkit.judge.cache import Cached, VerdictCache
from evalkit.judge.questions import Question
from evalkit.judge.verdicts import NoVerdict, Verdict, read_verdict
from evalkit.trials.tally import Ledger

UNCOUNTED = "Some of the judge's verdicts came with no count of tokens, so the run's cost leaves them out."


@dataclass(slots=True)
class Call:
    key: str  # a hash of all that the judge sees
    model: str
    question: Question
    result: Verdict | NoVerdict = field(default_factory=lambda: NoVerdict("the call was cancelled", ask_again=False))
    usd: float | None = 0
    done: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(frozen=True)
class Books:
    """Takes in each reply as it comes, so that a kill loses no verdict that was paid for."""

    ledger: Ledger
    prices: Mapping[str, Price]
    cache: VerdictCache

    def say(self, note: str) -> None:
        """At once, while the run can still be stopped, and again in the report."""
        print(note, file=sys.stderr, flush=True)
        self.ledger.notes.add(note)

    def check_budget(self) -> None:
        if past := self.ledger.exhausted:
            raise NoVerdict(f"the run's budget is spent ({past})", ask_again=False)
        if (budget := self.ledger.budget) and (budget.usd or budget.tokens) and UNCOUNTED in self.ledger.notes:
            raise NoVerdict("the run's budget cannot be kept, since its server counts no tokens", ask_again=False)

    def enter(self, call: Call, message: dict[str, Any], *, batch: bool = False) -> None:
        usd = None
        if isinstance(usage := message.get("usage"), dict):
            usd = prices.cost(call.model, usage, self.prices, batch=batch)
            self.ledger.spent.add(tokens=prices.tokens(usage), usd=usd)
        call.usd = total([call.usd, usd])
        try:
            call.result = read_verdict(message, call.question.scale)
        except NoVerdict as none:
            call.result = none
        else:
            self.cache.put(call.key, Cached(verdict=call.result, usd=usd))
            if not usage:
                self.ledger.notes.add(UNCOUNTED)


def total(costs: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    amount = 0.0
    for usd in costs:
        if usd is None:
            return None
        amount += usd
    return amount
