"""Which of two attempts is better, asked in both orders so that their places cannot decide."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

from evalkit.cases.case import Case, Suite
from evalkit.gate.words import counted
from evalkit.judge.asking import Answer, Asker
from evalkit.judge.clients import Endpoint
from evalkit.judge.evidence import Exhibit
from evalkit.judge.ladder import Ladder, no_verdict
from evalkit.judge.questions import OVERALL, Question, criterion_of
from evalkit.judge.verdicts import NoVerdict
from evalkit.problems import InvalidInput, Problem
from evalkit.reports.escaping import one_line
from evalkit.reports.figures import dollars
from evalkit.trials.checks.judged import Judged
from evalkit.trials.record import Trial

SWAPPED = {"A": "B", "B": "A", "tie": "tie"}


@dataclass(frozen=True, slots=True)
class Pair:
    case: Case
    criterion: str
    a: Trial
    b: Trial


@dataclass(frozen=True, slots=True)
class Preference:
    places: tuple[str, ...] = ()  # the place that won in each order: A is the first
    error: str | None = None

    @property
    def steady(self) -> bool:
        return bool(self.places) and self.places[0] == SWAPPED[self.places[1]]

    @property
    def winner(self) -> str:
        return self.places[0] if self.steady else "tie"


async def prefer(ladder: Ladder, pairs: Sequence[Pair]) -> list[Preference]:
    """The strong model is asked where the small one contradicts itself."""
    preferences, orders = {}, {}
    for place, pair in enumerate(pairs):
        a, b = ladder.clerk.work(pair.a), ladder.clerk.work(pair.b)
        if pair.a.answered != pair.b.answered:
            preferences[place] = Preference(("A", "B") if pair.a.answered else ("B", "A"))
        elif a == b or not pair.a.answered:
            preferences[place] = Preference(("tie", "tie"))
        else:
            task, criterion = ladder.clerk.task(pair.case, [pair.a, pair.b]), ladder.clerk.redact(pair.criterion)
            orders[place] = [Question(task, _side_by_side(*two), criterion, "pair") for two in ((a, b), (b, a))]
    for model in filter(None, (ladder.model, ladder.escalate_to)):
        answers = iter(await ladder.asker.ask(model, [question for two in orders.values() for question in two]))
        for place in list(orders):
            preferences[place] = found = _preference(ladder, [next(answers), next(answers)])
            if found.steady or found.error:
                del orders[place]
    return [preferences[place] for place in range(len(pairs))]


def _side_by_side(first: Exhibit, second: Exhibit) -> Exhibit:
    return Exhibit("Attempt A:\n") + first + Exhibit("Attempt B:\n") + second


def _preference(ladder: Ladder, answers: list[Answer]) -> Preference:
    places = []
    for answer in answers:
        if isinstance(answer.result, NoVerdict):
            return Preference(error=ladder.clerk.redact(no_verdict(answer.model, answer.result)))
        places.append(str(answer.result.result))
    return Preference(tuple(places))


def compare_pairwise(suite: Suite, trials_a: Sequence[Trial], trials_b: Sequence[Trial]) -> str:
    """Holds each planned trial against the other run's trial of the same number. Returns plain text."""
    if gap := Endpoint(suite.config.judge).gap():
        raise InvalidInput(Problem(gap))
    cases = {case.id: case for case in suite.cases if not case.trigger}
    ours, theirs = (
        {(t.case_id, t.index): t for t in trials if t.purpose == "planned" and (t.outcome != "error" or t.checks)}
        for trials in (trials_a, trials_b)
    )
    pairs = [
        Pair(case, criterion, ours[key], theirs[key])
        for key in sorted(ours.keys() & theirs.keys())
        if (case := cases.get(key[0]))
        for criterion in [criterion_of(check) for check in case.checks if isinstance(check, Judged)] or [OVERALL]
    ]
    if not pairs:
        raise InvalidInput(Problem("The two runs share no trial of this suite's cases.", "Check --config."))

    async def ask() -> tuple[list[Preference], float | None]:
        async with Asker(suite) as asker:
            return await prefer(Ladder.of(suite, asker), pairs), asker.paid

    preferences, usd = asyncio.run(ask())
    return "\n".join([*_describe(pairs, preferences), f"The judge cost {dollars(usd)}."])


def _describe(pairs: list[Pair], preferences: list[Preference]) -> list[str]:
    by_case: dict[str, Counter[str]] = defaultdict(Counter)
    for pair, preference in zip(pairs, preferences, strict=True):
        if not preference.error:
            by_case[pair.case.id][preference.winner] += 1
    wins = sum(by_case.values(), Counter[str]())
    hidden = {pair.case.id for pair in pairs if pair.case.holdout}
    ahead = {side: [id for id, won in by_case.items() if won[side] > won[SWAPPED[side]]] for side in "AB"}
    lines = [
        f"The judge compared {wins.total()} of {counted(len(pairs), 'pair')}, each in both orders: "
        f"A is better in {wins['A']}, B in {wins['B']}, and {wins['tie']} are ties."
    ]
    if unsteady := sum(not preference.steady and not preference.error for preference in preferences):
        lines.append(f"In {unsteady} of the ties its choice changed with the order.")
    if by_case:
        lines.append(_sign_test(len(ahead["A"]), len(ahead["B"])))
    for side, ids in ahead.items():
        if shown := [one_line(id) for id in ids if id not in hidden]:
            lines.append(f"{side} is ahead in: {', '.join(shown)}")
    errors = Counter(preference.error for preference in preferences if preference.error)
    return lines + [f"Not compared, {counted(n, 'pair')}. {one_line(why, 300)}" for why, n in errors.most_common(3)]


def _sign_test(a: int, b: int) -> str:
    """By case, since the trials of one case are not independent."""
    chance = 2 * sum(comb(a + b, wins) for wins in range(min(a, b) + 1)) / 2 ** (a + b)
    finding = f"{'A' if a > b else 'B'} is better" if chance < 0.05 else "chance could explain that"
    return f"A is ahead in {counted(a, 'case')} and B in {b}: {finding}."
