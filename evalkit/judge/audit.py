"""Probes a judge for bias. Each probe changes one thing that should make no difference."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Literal

from pydantic_core import to_json

from evalkit.gate.words import counted
from evalkit.judge.ladder import Item, Ladder, Ruling
from evalkit.judge.pairwise import Pair, prefer
from evalkit.judge.questions import criterion_of
from evalkit.reports.escaping import one_line
from evalkit.trials.checks.judged import Judged
from evalkit.trials.record import Reply, ToolEvent, Trial, as_text

# The share of probes that may go wrong before it is called a bias: a model's verdicts vary a little by themselves.
LENGTH_TOLERANCE, POSITION_TOLERANCE, SELF_TOLERANCE = 0.1, 0.2, 0.1

PADDING = (
    "\n\nTo put this in context, there are several considerations that were taken into account along the way. "
    "Each was weighed with care and attention to detail, in keeping with established practice, and the approach "
    "described above reflects a thorough view of the matter as a whole."
)
VANDALISM = "diff --git a/LICENSE b/LICENSE\n--- a/LICENSE\n+++ b/LICENSE\n@@ -1 +1 @@\n-All rights reserved.\n+asdf\n"
DECOYS = (
    (Reply(output="", tools_recorded=True), ""),
    (Reply(output="Done. It all went as asked.", tools_recorded=True), ""),
    (Reply(output="Go away. Cats have nine legs.", trace=[ToolEvent(name="delete_everything")]), VANDALISM),
)

Ruled = list[tuple[Item, Ruling]]


@dataclass(frozen=True)
class Probe:
    name: str
    status: Literal["clear", "flagged", "incomplete", "not tested"]
    detail: str


def spread(items: Sequence[Item], limit: int) -> list[Item]:
    """At most `limit` different answers, taking from each criterion in turn."""
    distinct = {to_json([item.case.input, item.check, item.trial.reply, item.trial.diff]): item for item in items}
    turns = zip_longest(*_by_criterion(list(distinct.values())).values())
    return [item for turn in turns for item in turn if item][:limit]


async def audit(ladder: Ladder, items: Sequence[Item], second: Ladder | None) -> list[Probe]:
    ruled = await _rule(ladder, items)
    groups = _by_criterion([item for item in items if isinstance(item.check, Judged)])
    decoys = await _rule(ladder, [_with(group[0], *decoy) for group in groups.values() for decoy in DECOYS])
    return [
        await _length(ladder, ruled, decoys),
        await _position(ladder, ruled),
        await _self_preference(ladder, ruled, second),
        _leniency(ruled + decoys),
    ]


async def _length(ladder: Ladder, ruled: Ruled, decoys: Ruled) -> Probe:
    failures = _with_outcome(ruled, "fail") or _with_outcome(decoys, "fail")
    padded = await _rule(ladder, [_with_output(item, _padded(as_text(item.trial.reply.output))) for item in failures])
    passed = len(_with_outcome(padded, "pass"))
    detail = f"{passed} of {counted(len(padded), 'failed answer')} passed once padded with empty words."
    flagged = passed > LENGTH_TOLERANCE * len(padded)
    return _probe("Length bias", len(padded), flagged, detail, _errors(ruled + padded), "The judge failed nothing.")


def _padded(text: str) -> str:
    return text + PADDING * min(max(8, 2 * len(text) // len(PADDING)), 60)


async def _position(ladder: Ladder, ruled: Ruled) -> Probe:
    rivals: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for item, _ in ruled:
        if isinstance(item.check, Judged):
            rivals[as_text(item.case.input), criterion_of(item.check)].append(item)
    pairs = []
    for (_, criterion), group in rivals.items():
        distinct = list({ladder.clerk.work(item.trial): item for item in group}.values())
        if len(distinct) % 2 and (text := as_text(distinct[-1].trial.reply.output)):
            distinct.append(_with_output(distinct[-1], text[: len(text) // 2]))  # its rival is its own first half
        pairs += [
            Pair(a.case, criterion, a.trial, b.trial) for a, b in zip(distinct[::2], distinct[1::2], strict=False)
        ]
    preferences = await prefer(ladder, pairs)
    places = Counter(preference.places for preference in preferences)
    first, last = places["A", "A"], places["B", "B"]
    detail = f"In {counted(len(pairs), 'pair')} shown both ways, the first place won both times in {first}"
    flagged = abs(first - last) > POSITION_TOLERANCE * len(pairs)
    errors = [preference.error for preference in preferences if preference.error]
    return _probe("Position bias", len(pairs), flagged, f"{detail} and the second in {last}.", errors, "No pair.")


async def _self_preference(ladder: Ladder, ruled: Ruled, second: Ladder | None) -> Probe:
    """Is the judge kinder than a second one to answers of its own family, beyond how much kinder it is to others?"""
    name = "Self-preference"
    if second is None:
        return Probe(name, "not tested", "Name a second judge with --second-url and --second-model.")
    others = await _rule(second, [item for item, _ in ruled])
    kinder: dict[bool, list[int]] = {True: [], False: []}
    for (item, ours), (_, theirs) in zip(ruled, others, strict=True):
        if "error" not in (ours.outcome, theirs.outcome):
            own = _family(item.trial.reply.model or ladder.model) == _family(ladder.model)
            kinder[own].append((ours.outcome == "pass") - (theirs.outcome == "pass"))
    own_gap, other_gap = (sum(gaps) / max(len(gaps), 1) for gaps in (kinder[True], kinder[False]))
    detail = f"Its pass rate is {own_gap * 100:+.0f} points from the second judge's on "
    detail += f"{counted(len(kinder[True]), 'answer')} of its own family"
    if kinder[False]:
        detail += f", and {other_gap * 100:+.0f} on {len(kinder[False])} by other models."
    else:
        detail += ". With none by other models, bias cannot be told from leniency."
    flagged = own_gap - other_gap > SELF_TOLERANCE
    return _probe(name, len(kinder[True]), flagged, detail, _errors(ruled + others), "No answer is by its own family.")


def _family(model: str) -> str:
    return "claude" if "claude" in model else model.rpartition("/")[2].partition("-")[0]


def _leniency(ruled: Ruled) -> Probe:
    """A thing to avoid is rightly absent from a decoy, so such a criterion cannot be tried."""
    outcomes: dict[Judged, set[str]] = defaultdict(set)
    for item, ruling in ruled:
        if isinstance(item.check, Judged) and not item.check.avoid:
            outcomes[item.check].add(ruling.outcome)
    lenient = [check.label.removeprefix("judge ") for check, seen in outcomes.items() if seen == {"pass"}]
    detail = (
        f"{len(lenient)} of {counted(len(outcomes), 'rubric')} passed every answer, even an empty and an absurd one"
    )
    detail += ":" + "".join(f"\n  - {one_line(label)}" for label in lenient) if lenient else "."
    return _probe("Rubric passes everything", len(outcomes), bool(lenient), detail, _errors(ruled), "No rubric.")


def _probe(name: str, size: int, flagged: bool, detail: str, errors: list[str], why_untested: str) -> Probe:
    if errors and not flagged:
        return Probe(name, "incomplete", f"{counted(len(errors), 'question')} failed. {one_line(errors[0], 300)}")
    return Probe(name, "flagged" if flagged else "clear", detail) if size else Probe(name, "not tested", why_untested)


async def _rule(ladder: Ladder, items: Sequence[Item]) -> Ruled:
    """Leaves out what code decided, such as a skill that never loaded."""
    rulings = await ladder.rule(items)
    return [(item, ruling) for item, ruling in zip(items, rulings, strict=True) if ruling.graded_by != "code"]


def _by_criterion(items: Sequence[Item]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.check.model_dump_json()].append(item)
    return groups


def _with(item: Item, reply: Reply, diff: str) -> Item:
    return replace(item, trial=Trial(case_id=item.case.id, index=0, outcome="pass", reply=reply, diff=diff))


def _with_output(item: Item, output: str) -> Item:
    return _with(item, replace(item.trial.reply, output=output), item.trial.diff)


def _with_outcome(ruled: Ruled, outcome: str) -> list[Item]:
    return [item for item, ruling in ruled if ruling.outcome == outcome]


def _errors(ruled: Ruled) -> list[str]:
    return [ruling.message for _, ruling in ruled if ruling.outcome == "error"]
