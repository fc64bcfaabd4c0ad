"""Users' patterns and values, held against what an agent produced."""

import json
import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from evalkit.documents.scalars import WrittenNumber
from evalkit.strict import TRUE_IS_TEXT, Mistake
from evalkit.trials.checks.base import MissingEvidence

MATCH_SECONDS = 2
ABSENT: Any = object()


def _compiles(pattern: str) -> str:
    if "\b" in pattern:  # it would never match, and so forbid nothing
        raise Mistake("In double quotes, `\\b` is a backspace.", "For a word's edge, write `\\\\b`.")
    try:
        with warnings.catch_warnings(action="error"):  # `[[:digit:]]` only warns, and then means something else
            if "[[:" not in pattern:  # `[[\]]` means what it says
                warnings.filterwarnings("ignore", "Possible nested set")
            re.compile(pattern)
    except (re.error, Warning, RecursionError, OverflowError) as error:
        fix = "Use Python's syntax, with a backslash before a symbol that stands for itself."
        raise Mistake(f"`{pattern[:80]}` is not a valid regex: {error}.", fix) from None
    return pattern


Word = Annotated[str, Field(min_length=1), TRUE_IS_TEXT]
Pattern = Annotated[Word, AfterValidator(_compiles)]


@cache
def compile_path(path: str) -> Any:
    import jsonpath

    try:
        query = jsonpath.compile(path)
    except (jsonpath.JSONPathError, re.error, RecursionError, OverflowError, ValueError) as error:
        reason = str(error).partition("\n")[0]
    else:
        if isinstance(query, jsonpath.JSONPath):
            return query
        reason = "it joins several paths"
    raise Mistake(f"`{path[:80]}` is not a valid JSONPath: {reason}.", "Write it like `$.lines[0].amount`.")


def _give_up(*_: object) -> None:
    raise MissingEvidence(f"gave up matching after {MATCH_SECONDS} s of CPU time; simplify the pattern")


@contextmanager
def time_limit() -> Iterator[None]:
    """A signal stops regexes inside schemas and JSONPaths too. It counts CPU time, so load changes nothing."""
    before = signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MATCH_SECONDS)
    try:
        yield
    except RecursionError:
        raise MissingEvidence("the value, or a `$ref` that leads back to itself, is nested too deeply") from None
    except (MemoryError, OverflowError, ValueError) as error:
        raise MissingEvidence(f"gave up matching: {error!r}") from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def search(pattern: str, text: str, ignore_case: bool = False) -> re.Match[str] | None:
    with time_limit():
        return re.search(pattern, text, re.IGNORECASE if ignore_case else 0)


def parsed(value: Any) -> Any:
    """The value as JSON, or ABSENT if it is other text."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value, parse_float=WrittenNumber, parse_constant=WrittenNumber)
    except (ValueError, RecursionError):
        return ABSENT


def same(expected: Any, seen: Any) -> bool:
    """Equality as JSON has it: 1 is 1.0, but not true."""
    if isinstance(expected, dict) and isinstance(seen, dict):
        return expected.keys() == seen.keys() and all(same(item, seen[key]) for key, item in expected.items())
    if isinstance(expected, list) and isinstance(seen, list):
        return len(expected) == len(seen) and all(map(same, expected, seen))
    return isinstance(expected, bool) == isinstance(seen, bool) and bool(expected == seen)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def quoted(text: str) -> str:
    """In marks that the text does not hold itself."""
    marks = '""' if '"' not in text else "``" if "`" not in text else "“”"
    return marks[0] + text + marks[1] if text else "empty"
