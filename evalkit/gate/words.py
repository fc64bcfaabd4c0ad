"""Pieces of sentences, for the gate and whatever reports on it."""

from collections.abc import Iterable, Sequence

from evalkit.cases.case import Case

NAMED = 5


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def named(cases: Iterable[Case]) -> str:
    cases = list(cases)
    return listed([case.id for case in cases if not case.holdout], sum(case.holdout for case in cases))


def listed(names: Sequence[str], hidden: int = 0) -> str:
    """The first few names, then how many are left out. Hidden ones are holdout cases, which are never named."""
    parts = [f"`{name}`" for name in names[:NAMED]]
    if len(names) > NAMED:
        parts.append(f"{len(names) - NAMED:,} more")
    if hidden:
        parts.append(counted(hidden, "holdout case"))
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
