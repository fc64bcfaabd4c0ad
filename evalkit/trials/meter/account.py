"""Books calls to a trial, or to the run, and decides whether the next may go out."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from evalkit import prices
from evalkit.config import Price
from evalkit.skills.loads import has_loaded, skill_loads
from evalkit.trials.agents.base import Trouble
from evalkit.trials.meter.call import UNREADABLE, Call
from evalkit.trials.record import ModelEvent, ToolEvent
from evalkit.trials.tally import Ledger, Stop, Tally

TRIGGER_CALLS = 3


class Account(Protocol):
    def refusal(self, call: Call) -> str | None:
        """Why the call may not go out, if so."""

    def book(self, call: Call) -> None:
        """The provider answered, or the call was cut short."""

    def void(self, call: Call, outage: Trouble | None) -> None:
        """The provider turned the call down, or could not be reached."""


@dataclass
class Pricing:
    overrides: Mapping[str, Price]
    ledger: Ledger
    agent_picks_model: bool  # so only the meter can warn of an alias
    unpriced: dict[str, str] = field(default_factory=dict)  # why, by the model that was asked for

    def of(self, call: Call) -> tuple[int | None, float | None]:
        """Its tokens and dollars."""
        if call.usage is None:
            self.ledger.notes.add("Some calls ended with no count of tokens, so the run's cost leaves them out.")
            return None, None
        if self.agent_picks_model:
            self.ledger.notes.update(prices.alias_notes(call.asked_for, {call.model}))
        renamed = call.asked_for in self.overrides and call.model not in self.overrides  # as gateways do
        usd = prices.cost(call.asked_for if renamed else call.model, call.usage, self.overrides)
        if usd is None and not prices.is_priced(call.model, self.overrides):
            self.unpriced[call.asked_for] = f"`{call.model}` has no known price. {prices.how_to_price(call.model)}"
            self.ledger.notes.add(f"Cost is unknown: {self.unpriced[call.asked_for]}")
        return prices.tokens(call.usage), usd

    def breach(self, call: Call, *, usd: bool, tokens: bool, ended: bool) -> str | None:
        """Why a cap on dollars or tokens, the trial's or the run's, cannot be kept with this call."""
        if budget := self.ledger.budget:
            usd, tokens = usd or bool(budget.usd), tokens or bool(budget.tokens)
        if usd and call.asked_for in self.unpriced:
            return f"a cap in dollars cannot be kept: {self.unpriced[call.asked_for]}"
        if ended and (usd or tokens) and (call.usage is None or (usd and self.of(call)[1] is None)):
            return f"a budget cannot be kept: a call to `{call.model}` ended with no count of tokens"
        return None


@dataclass(eq=False)
class TrialAccount:
    tally: Tally
    pricing: Pricing
    interrupt: Callable[[], None]
    fault: Trouble | None = None  # ends the trial as an error
    last_outage: Trouble | None = None
    outage_met: Call | None = None
    awaited: dict[str, ToolEvent] = field(default_factory=dict)  # tool calls with no result yet
    out: set[Call] = field(default_factory=set)
    out_at_outage: set[Call] = field(default_factory=set)
    chances: int = 0  # calls in which the model could have asked for a skill

    def refusal(self, call: Call) -> str | None:
        tally = self.tally
        self._take_results(call)
        if stop := self._stop(call):
            tally.end(stop)
        self._keep_caps(call, ended=False)
        if tally.stop or self.fault:
            return tally.stop.detail if tally.stop else str(self.fault)
        self.out.add(call)
        return None

    def book(self, call: Call) -> None:
        tally = self.tally
        self.out.discard(call)
        if tally.blurred:
            _book_to_run(call, self.pricing)
            return
        # A call that was cut short, or was out already, does not show that an outage is over.
        if (call.usage or call.text or call.tools) and call not in self.out_at_outage:
            self.note_outage(None, call)
        tokens, usd = self.pricing.of(call)
        if call.steps:
            tally.trace.append(ModelEvent(model=call.model, usage=call.usage, usd=usd, text="".join(call.text) or None))
        tally.trace += [event for _, event in call.tools]
        self.awaited.update(call.tools)
        self.chances += bool(call.tools or call.request.get("tools"))
        tally.charge(call.steps, tokens, usd)
        self._keep_caps(call, ended=True)

    def void(self, call: Call, outage: Trouble | None) -> None:
        self.out.discard(call)
        self.note_outage(outage, call)

    def note_outage(self, outage: Trouble | None, call: Call) -> None:
        self.last_outage, self.outage_met = outage, call
        self.out_at_outage = set(self.out) if outage else set()
        self.tally.outage = str(outage) if outage else None

    def fail(self, reason: str) -> None:
        if not (self.fault or self.tally.stop):
            self.fault = Trouble(reason, passing=False)
            self.interrupt()

    def _take_results(self, call: Call) -> None:
        for call_id in self.awaited.keys() & call.results.keys():
            event, result = self.awaited.pop(call_id), call.results[call_id]
            event.output, event.error = (None, result.text or "failed") if result.failed else (result.text, None)
        with suppress(*UNREADABLE):
            for load in call.skills_in_prompt():
                self._take_load(load)

    def _take_load(self, load: ToolEvent) -> None:
        """The call to a forked skill returns only when the skill's work is done, and never with its instructions."""
        name = load.input["skill"]
        tries = (key for key, event in self.awaited.items() if any(each.is_of(name) for each in skill_loads([event])))
        if asked := next(tries, None):
            self.awaited.pop(asked).output = load.output
        elif not any(isinstance(event, ToolEvent) and event.output == load.output for event in self.tally.trace):
            self.tally.trace.append(load)

    def _stop(self, call: Call) -> Stop | None:
        trigger, budget = self.tally.trigger, self.tally.budget
        if trigger and has_loaded(self.tally.trace, trigger.skill):
            return Stop("answered", "the skill has loaded")
        if trigger and self.chances >= TRIGGER_CALLS:
            return Stop("answered", f"the skill did not load in {TRIGGER_CALLS} model calls")
        step = self.tally.spent.steps + sum(other.steps for other in self.out) + call.steps
        if budget and budget.steps and step > budget.steps:
            return Stop("budget", f"wanted {step} steps against a budget of {budget.steps}")
        if past := self.tally.ledger.exhausted:
            return Stop("run_budget", past)
        return None

    def _keep_caps(self, call: Call, *, ended: bool) -> None:
        budget = self.tally.budget
        usd, tokens = bool(budget and budget.usd), bool(budget and budget.tokens)
        if breach := self.pricing.breach(call, usd=usd, tokens=tokens, ended=ended):
            self.fail(breach)


@dataclass
class RunAccount:
    """For a call that may be any of several trials', or none's."""

    pricing: Pricing
    candidates: Sequence[TrialAccount]

    def refusal(self, call: Call) -> str | None:
        if past := self.pricing.ledger.exhausted:
            for trial in self.candidates:
                trial.tally.end(Stop("run_budget", past))
            return past
        return self._keep_caps(call, ended=False)

    def book(self, call: Call) -> None:
        _book_to_run(call, self.pricing)
        for trial in self.candidates:  # another trial's success says nothing: only the same request's does
            if trial.outage_met and trial.outage_met.request == call.request:
                trial.note_outage(None, call)
        self._keep_caps(call, ended=True)

    def void(self, call: Call, outage: Trouble | None) -> None:
        for trial in self.candidates if outage else ():
            trial.note_outage(outage, call)

    def _keep_caps(self, call: Call, *, ended: bool) -> str | None:
        if breach := self.pricing.breach(call, usd=False, tokens=False, ended=ended):
            for trial in self.candidates:
                trial.fail(breach)
        return breach


def _book_to_run(call: Call, pricing: Pricing) -> None:
    tokens, usd = pricing.of(call)
    for spent in (pricing.ledger.spent, pricing.ledger.unattributed):
        spent.add(call.steps, tokens, usd)
