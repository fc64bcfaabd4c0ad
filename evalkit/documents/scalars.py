"""Unquoted values, read so that a key which wants text gets it as it was written."""

import math
import re
from typing import Any, Self

# JSON's numbers. YAML 1.1 would also make numbers of 007, 16:00, 1_000 and 0x1F.
_NUMBER = re.compile(
    r"(0|-?[1-9][0-9]{0,99})|-?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
)


class WrittenNumber(float):
    """A number that prints as it was written: 1.10, not 1.1."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        if not math.isfinite(number):
            raise ValueError(f"{text[:20]} is not a number that JSON can hold")
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text


class WrittenBool(str):
    """`True` or `FALSE`: text, until `as_data` says that any JSON value is wanted."""

    def __repr__(self) -> str:
        return f"WrittenBool({self})"


_WORDS: dict[str, Any] = {"true": True, "false": False, "null": None, "~": None, "": None}
_WORDS |= {word: WrittenBool(word) for word in ("True", "TRUE", "False", "FALSE")}


def unquoted(text: str) -> Any:
    """What a plain YAML scalar means. `no`, `on` and dates are text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] <= "9" and (number := _NUMBER.fullmatch(text)):
        return int(text) if number[1] else WrittenNumber(text)
    return text


def as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def as_data(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_data(item) for item in value]
    return value.lower() == "true" if isinstance(value, WrittenBool) else value
