"""JSON and JSON Lines. Lines are worked out only when asked for."""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from evalkit.documents.document import MAX_DEPTH, MAX_PROBLEMS, TOO_DEEP, Document, Keys, twice
from evalkit.documents.scalars import WrittenNumber
from evalkit.problems import InvalidInput, Problem

_SPACE = re.compile(r"\s*")
_GAP = re.compile(r"[\s,:]*")
_FIX = "Look for a missing or extra comma, quote or bracket. JSON has no comments and no ``` fences."


class _Twice(Exception):
    pass


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _Twice(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_STRICT = json.JSONDecoder(object_pairs_hook=_mapping, parse_float=WrittenNumber, parse_constant=WrittenNumber)
_PLAIN = json.JSONDecoder()


def _skip(gap: re.Pattern[str], text: str, offset: int) -> int:
    found = gap.match(text, offset)
    return found.end() if found else offset


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            break
        inside = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in inside if type(item) in (dict, list)]
    return bool(level)


class _Source:
    def __init__(self, text: str, file: Path, first_line: int) -> None:
        self.text, self.file, self.first_line = text, file, first_line
        self.members: dict[int, dict[str | int, int]] = {}

    def documents(self) -> Iterator[Document]:
        text, end = self.text, 0
        while (start := _skip(_SPACE, text, end)) < len(text):
            try:
                value, end = _STRICT.raw_decode(text, start)
            except json.JSONDecodeError as error:
                raise self._refusal(f"This is not valid JSON: {error.msg}.", _FIX, offset=error.pos) from None
            except ValueError as error:
                raise self._refusal(f"This is not valid JSON: {error}.", "Quote it.", offset=start) from None
            except RecursionError:
                raise self._refusal(*TOO_DEEP, offset=start) from None
            except _Twice as error:
                raise self._refusal(*twice(error.args[0]), offset=self._repeated_key(start)) from None
            if text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH and _too_deep(value):
                raise self._refusal(*TOO_DEEP, offset=start)
            yield Document(value, self.file, partial(self._find_line, start))

    def _refusal(self, message: str, fix: str, *, offset: int) -> InvalidInput:
        return InvalidInput(Problem(message, fix, self.file, self._line_at(offset)))

    @cached_property
    def _newlines(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]

    def _line_at(self, offset: int) -> int:
        return self.first_line + bisect_left(self._newlines, offset)

    def _find_line(self, offset: int, keys: Keys) -> int:
        for key in keys:
            if offset not in self.members:
                self.members[offset] = dict(self._members(offset))
            if key not in self.members[offset]:
                break
            offset = self.members[offset][key]
        return self._line_at(offset)

    def _members(self, start: int) -> Iterator[tuple[str | int, int]]:
        """Where each value of the list or object at `start` begins."""
        text, end, index = self.text, start + 1, 0
        while text[start] in "[{" and text[offset := _skip(_GAP, text, end)] not in "]}":
            key = index
            if text[start] == "{":
                key, end = _PLAIN.raw_decode(text, offset)
                offset = _skip(_GAP, text, end)
            yield key, offset
            end, index = _PLAIN.raw_decode(text, offset)[1], index + 1

    def _repeated_key(self, start: int) -> int:
        """Where the first repeated key is, in a value that is known to have one."""
        open_objects: list[set[str]] = []
        for token in re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|[{}]').finditer(self.text, start):
            if token[0] == "{":
                open_objects.append(set())
            elif token[0] == "}":
                open_objects.pop()
            elif token[2]:
                if (key := json.loads(token[1])) in open_objects[-1]:
                    return token.start()
                open_objects[-1].add(key)
        return start


def parse_json(text: str, file: Path) -> list[Document]:
    return list(_Source(text, file, 1).documents())


def parse_json_lines(text: str, file: Path) -> list[Document]:
    """Values that span lines are read too. Only a bad file is read line by line, to list each line at fault."""
    try:
        return parse_json(text, file)
    except InvalidInput as invalid:
        raise InvalidInput(*list(islice(_bad_lines(text, file), MAX_PROBLEMS)) or invalid.problems) from None


def _bad_lines(text: str, file: Path) -> Iterator[Problem]:
    # Not splitlines: JSON may hold U+2028 and its kin unescaped.
    for number, line in enumerate(text.split("\n"), 1):
        try:
            list(_Source(line, file, number).documents() if line else ())
        except InvalidInput as invalid:
            yield from invalid.problems
