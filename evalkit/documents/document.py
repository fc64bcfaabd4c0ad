"""One value read from a user's file, and the limits on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.problems import Problem

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 100
MAX_PROBLEMS = 200  # listed for one file
TOO_DEEP = f"This is nested more than {MAX_DEPTH} levels deep.", "Flatten it."

Keys = Sequence[str | int]


@dataclass(slots=True)
class Document:
    value: Any
    file: Path
    find_line: Callable[[Keys], int]
    keys: tuple[str | int, ...] = ()  # from the top of the file's value to this one

    @property
    def line(self) -> int:
        return self.find_line(self.keys)

    def __getitem__(self, key: str | int) -> "Document":
        return Document(self.value[key], self.file, self.find_line, (*self.keys, key))

    def holding(self, value: Any) -> "Document":
        """Another value in the same place."""
        return Document(value, self.file, self.find_line, self.keys)

    def given(self) -> "Document":
        """The mapping, less its blank keys and the `$schema` that editors read."""
        return self.holding({key: item for key, item in self.value.items() if item is not None and key != "$schema"})

    def entries(self) -> Iterator["Document"]:
        """The items of a list. Anything else is a list of one."""
        return map(self.__getitem__, range(len(self.value))) if isinstance(self.value, list) else iter([self])

    def problem(self, message: str, fix: str = "", at: Keys = ()) -> Problem:
        """Placed on the line of the last key of `at` that exists."""
        return Problem(message, fix, self.file, self.find_line((*self.keys, *at)))


def twice(key: str) -> tuple[str, str]:
    return f"The key `{key}` appears twice.", "Remove or rename one."
