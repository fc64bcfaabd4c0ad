"""One production trace, whatever its source, and which traces are worth a draft."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from evalkit.cases.case import Input
from evalkit.cases.identity import digest
from evalkit.trials.record import ToolEvent


@dataclass(frozen=True, kw_only=True)
class Trace:
    id: str  # of its draft
    source: str  # where to find it again
    failure: str | None  # why it counts as failed
    input: Input  # empty if the user said nothing
    turns: list[str] = field(default_factory=list)
    output: str = ""
    calls: list[ToolEvent] = field(default_factory=list)
    needed_tools: list[str] = field(default_factory=list)  # where the source knows the right answer


def draft_id(identity: object) -> str:
    return f"trace-{digest(identity)[:12]}"


def choose(failed: Collection[str], others: Iterable[str], sample: int) -> list[str]:
    """Every failed id and a sample of the others. Ids are hashes, so the lowest are a fair and repeatable sample."""
    return [*failed, *sorted(set(others).difference(failed))[:sample]]
