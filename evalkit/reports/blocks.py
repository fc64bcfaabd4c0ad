"""What a report is made of, before it becomes Markdown or terminal text. Plain strings are always escaped."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

Item = TypeVar("Item")
Tone = Literal["good", "bad", "warning", "plain"]
LONGEST = 800  # characters of any one text


class Span(NamedTuple):
    style: Literal["code", "small", "trials", "link"]  # only code may hold text from outside
    text: str
    url: str = ""


Line = Sequence[str | Span]


@dataclass
class Heading:
    line: Line
    tone: Tone = "plain"
    top: bool = False


@dataclass
class Text:
    line: Line
    small: bool = False


@dataclass
class Bullets:
    lines: Sequence[Line]
    alert: str | None = None  # the title of a list that must not be overlooked


@dataclass
class Command:
    text: str


@dataclass
class Table:
    header: Sequence[Line]
    rows: Iterable[Sequence[Line]]
    align: str  # an l or an r for each column


Block = Heading | Text | Bullets | Command | Table


@dataclass
class Outline:
    verdict: list[Block]
    body: list[Block]
    breakdown: list[Block]  # collapsed in a comment, with the cases
    cases: Table  # worst first, and made row by row: a renderer takes as many as it has room for
    case_count: int
    footer: list[Block]


def code(text: str) -> Span:
    return Span("code", text)


def small(text: str) -> Span:
    return Span("small", text)


def prose(text: str) -> list[str | Span]:
    """A sentence whose names stand in `backticks`."""
    parts = re.split("`([^`]+)`", text if len(text) <= LONGEST else text[: LONGEST - 1] + "…")
    return [code(part) if position % 2 else part for position, part in enumerate(parts) if part]


def joined(parts: Iterable[Line], separator: str = " · ") -> list[str | Span]:
    """The parts that are not empty, as one line."""
    return [span for part in parts if part for span in (separator, *part)][1:]


def some(items: Sequence[Item], write: Callable[[Item], Line], most: int) -> list[Line]:
    """A line for each of the first items, and one that counts the rest."""
    lines = [write(item) for item in items[:most]]
    return lines + [[f"and {len(items) - most:,} more"]] * (len(items) > most)
