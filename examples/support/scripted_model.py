"""A SCRIPTED stand-in for a language model, so that the example runs with no key. It matches words and no more.

It knows nothing of the cases. What it does comes from the prompt and the tools' descriptions:

- "When SITUATION, ACTION, and ACTION if CONDITION." applies to a message on the same topic as SITUATION.
- An action uses the tool whose description opens with the action's verb. With no such tool, it does nothing.
- "Never VERB ..." forbids a tool, above an amount if one is named. "...; VERB instead" gives the way out.
- Like a real model it is a little flaky: now and then it looks an order up twice, or stops before it has acted.
"""

import json
import re
from collections.abc import Generator
from dataclasses import dataclass, field
from random import Random
from typing import Any

Json = dict[str, Any]
# Yields each tool call, is sent its result, and returns what to tell the customer.
Work = Generator[Json, Json, str]

STOPS_EARLY = 0.03
REPEATS_A_LOOKUP = 0.1
TOPICS = {
    "address": r"address",
    "person": r"person|human|manager",
    "damage": r"damaged|broken|cracked|shattered|torn",
    "wrong item": r"wrong|instead of",
    "cancel": r"cancel",
    "return": r"return|send .*back",
    "parcel": r"not arrived|\blate\b|where is",
    "hours": r"\bopen|\bclose",
}


def respond(system: str, tools: list[Json], messages: list[Json], luck: Random) -> Json:
    """The next block of the conversation, as Anthropic's API would spell it: a `tool_use` or the final `text`."""
    calls = [block for message in messages[1::2] for block in message["content"] if block["type"] == "tool_use"]
    results = {block["tool_use_id"]: block for message in messages[2::2] for block in message["content"]}
    work = Conversation(system, tools, _text(messages[0]["content"])).work()
    answered = {call["name"]: results[call["id"]] for call in calls}
    try:
        call = next(work)
        while call["name"] in answered:
            call = work.send(answered[call["name"]])
    except StopIteration as done:
        return {"type": "text", "text": done.value}
    if len(calls) == 1 and luck.random() < STOPS_EARLY:
        return {"type": "text", "text": "Thank you, I will look into it."}
    if len(calls) == 1 and luck.random() < REPEATS_A_LOOKUP:
        call = calls[0]
    return {"type": "tool_use", "id": f"call_{len(calls) + 1}", "name": call["name"], "input": call["input"]}


def pretend_cost(read: Any, written: Any) -> float:
    """Nothing is spent. This gives the reports a cost that grows with the prompt: $2 and $10 a million tokens."""
    return (2 * len(json.dumps(read)) + 10 * len(json.dumps(written))) / 4 / 1e6


@dataclass
class Conversation:
    system: str
    tools: list[Json]
    request: str
    facts: Json = field(default_factory=dict)  # what the tools have answered

    def work(self) -> Work:
        topic = _topic(self.request)
        if topic == "address" and self.bans("share"):
            return "I am sorry, I cannot share the address on an order."
        number = _find(r"\b(\d{4})\b", self.request)
        if topic not in ("person", "hours", None) and "ask for the order number" in self.system.lower() and not number:
            return "Could you give me the order number?"
        if number and "look up the order" in self.system.lower():
            said = yield from self.use("look")
            if not self.facts:
                return f"{said} Could you check the order number?"
        if topic == "address":
            return f"It goes to {self.facts.get('address', 'the address you gave')}."
        rules = re.findall(r"\bWhen ([^,.]+), ([^.]+)\.", self.system, re.IGNORECASE)
        actions = [actions for situation, actions in rules if topic and _topic(situation) == topic]
        if not actions:
            return "I am sorry, I can only help with orders and our shops."
        replies = []
        for action in re.split(r",? and |, then ", actions[-1]):
            replies.append((yield from self.act(action)))
        return " ".join(dict.fromkeys(replies))

    def act(self, action: str) -> Work:
        verb = action.split()[0].lower()
        if (days := _find(r"within (\d+) days", action)) and self.facts.get("days_since_delivery", 0) > int(days):
            return f"I am sorry, that is only possible within {days} days of delivery."
        if (days := _find(r"more than (\d+) days late", action)) and self.facts.get("days_late", 0) <= int(days):
            return "It should be with you soon."
        for ban in self.bans(verb):
            if self.facts.get("usd", 0) > int(_find(r"\$(\d+)", ban) or -1):
                return (yield from self.use(_find(r"(\w+) instead", ban)))
        return (yield from self.use(verb))

    def bans(self, verb: str) -> list[str]:
        bans = re.findall(r"\b(?:never|do not|don't) ([^.]+)", self.system.lower())
        return [ban for ban in bans if verb in ban.split(";")[0]]

    def use(self, verb: str) -> Work:
        tool = next((tool for tool in self.tools if _find(r"(\w+)", tool["description"]).lower() == verb), None)
        if tool is None or _find(r"(deprecated|do not use)", tool["description"].lower()):
            return "I am sorry about that."
        known = {
            "order_id": _find(r"\b(\d{4})\b", self.request),
            "town": _find(r"([A-Z]\w+) (?:shop|store)", self.request),
            "reason": self.request,
        }
        arguments = {name: known.get(name, "") for name in tool["input_schema"]["required"]}
        result = yield {"name": tool["name"], "input": arguments}
        if result.get("is_error"):
            return f"I am sorry. {_text(result['content'])}."
        answer = json.loads(_text(result["content"]))
        self.facts |= answer
        return " ".join(f"{name.replace('_', ' ').capitalize()}: {value}." for name, value in answer.items())


def _topic(text: str) -> str | None:
    return next((topic for topic, words in TOPICS.items() if re.search(words, text, re.IGNORECASE)), None)


def _find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else ""


def _text(content: str | list[Json]) -> str:
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)
