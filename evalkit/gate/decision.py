"""What the gate answers."""

from dataclasses import dataclass, field
from typing import Literal

from evalkit.trials.record import Purpose

Verdict = Literal["pass", "regression", "incomplete"]
Kind = Literal["case", "must_pass", "suite", "steps", "cost", "model", "judge"]
# regression: red. undecided: incomplete. accepted: was one of those. open: already failing on the base branch.
# unconfirmed: a drop seen and not proved. improvement: proved better. note: worth a line.
Status = Literal["regression", "undecided", "accepted", "open", "unconfirmed", "improvement", "note"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    key: str  # stable between commits, such as "case:late-parcel" or "cost": what an acceptance names
    kind: Kind
    status: Status
    sentence: str  # plain text for a reader with no statistics; names from users stand in `backticks`
    case_id: str | None = None


@dataclass(frozen=True)
class More:
    """Further trials of one case."""

    case_id: str
    count: int
    purpose: Purpose


@dataclass(frozen=True)
class Answer:
    """What one test of the whole suite found, and whether another round of every case would help it."""

    finding: Finding | None = None
    wants_round: bool = False


@dataclass(frozen=True, kw_only=True)
class Decision:
    verdict: Verdict  # if nothing more is run: never `pass` while `more` is wanted
    headline: str  # one sentence of why
    findings: list[Finding] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # the evidence that is missing, a sentence each
    more: list[More] = field(default_factory=list)  # run these together, then ask again
