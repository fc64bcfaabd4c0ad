"""Bad input, described so that its author can fix it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    message: str
    fix: str = ""
    file: Path | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        return " ".join(part for part in (place, self.message, self.fix) if part)


class InvalidInput(Exception):
    """Exit 2. Raised with every problem found, before any agent call."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def near(problem: Problem) -> Problem:
    """Names the file from the working folder, if it is in there."""
    if problem.file and problem.file.is_relative_to(Path.cwd()):
        return replace(problem, file=problem.file.relative_to(Path.cwd()))
    return problem


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known word, or nothing."""
    nearest = get_close_matches(word, list(known), n=1)
    return f"Did you mean `{nearest[0]}`?" if nearest else ""
