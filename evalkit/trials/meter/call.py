"""One model call, read as it passes. Each API's own shapes are in a subclass."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from evalkit.trials.record import ToolEvent

Json = dict[str, Any]
# Bytes that the meter cannot read are forwarded all the same, and their cost is unknown.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True, slots=True)
class Result:
    """A tool's answer, which the meter sees in the request after the one that asked for it."""

    text: str
    failed: bool = False


class Call:
    steps: ClassVar[int] = 1

    def __init__(self, request: Json) -> None:
        self.request = request
        self.asked_for = str(request.get("model") or "")
        self.results: dict[str, Result] = {}
        with suppress(*UNREADABLE):
            self.results.update(self.read_results())

        self.model = self.asked_for
        self.usage: Json | None = None
        self.text: list[str] = []
        self.tools: list[tuple[str, ToolEvent]] = []  # with the provider's ids
        self.stop_reason: str | None = None
        self.finished = False  # the stream's last event has come
        self.error: str | None = None  # reported within a reply that began well

    def take_body(self, body: bytes) -> None:
        with suppress(*UNREADABLE):
            whole = json.loads(body)
            if whole.get("error"):  # as gateways do once they have sent a 200
                self.error = "the provider's reply was an error"
            self.read_whole(whole)

    def take_line(self, line: bytes) -> bool:
        """Reads a line of a stream, and says whether the agent is to get it."""
        if line.startswith(b"data:"):
            data = line[5:].strip()
            self.finished |= data == b"[DONE]"
            with suppress(*UNREADABLE):
                event = json.loads(data)
                if event.get("error") or event.get("type") == "error":
                    self.error = "the provider's stream ended in an error"
                return self.read_event(event)
        return True

    def end_stream(self) -> None:
        with suppress(*UNREADABLE):
            self.read_gathered()

    def read_totals(self, whole: Json) -> None:
        self.model = str(whole.get("model") or self.model)
        if isinstance(usage := whole.get("usage"), dict) and usage:
            self.usage = usage | {key: whole[key] for key in ("service_tier",) if whole.get(key)}

    def add_tool(self, call_id: Any, name: Any, arguments: Any) -> None:
        if isinstance(arguments, str):
            with suppress(*UNREADABLE):
                arguments = json.loads(arguments or "{}")
        self.tools.append((str(call_id), ToolEvent(name=str(name), input=arguments)))

    def amended(self) -> Json | None:
        """The request to send in place of the agent's, if the reply to that would hold no usage."""
        return None

    def skills_in_prompt(self) -> Iterator[ToolEvent]:
        yield from ()

    def read_results(self) -> Iterator[tuple[str, Result]]:
        yield from ()

    def read_whole(self, whole: Json) -> None:
        self.read_totals(whole)

    def read_event(self, event: Json) -> bool:
        return True

    def read_gathered(self) -> None:
        pass
