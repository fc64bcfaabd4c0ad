"""The tests of steps and cost: the mean over cases of each case's log ratio to its baseline."""

from collections.abc import Sequence
from math import exp, fsum, log, log1p, sqrt
from typing import Literal, NamedTuple

from evalkit.cases.case import Case
from evalkit.gate.decision import Answer, Finding, Status
from evalkit.gate.evidence import Evidence
from evalkit.gate.plan import Plan
from evalkit.gate.statistics import student_tail
from evalkit.gate.words import counted, named

Measure = Literal["steps", "cost"]

# How often an unchanged agent would show such a rise.
CONVICT = 0.0005
SUSPECT = 0.01
FEW_TRIALS = 10  # degrees of freedom below which a lack of spread may itself be luck
ROUNDING = 1e-4  # of stored costs
# A free trial has no logarithm. Counted as next to nothing, one free case would outweigh all the others.
FREE = 1 / 3  # of the case's cheapest other trial


class _Pair(NamedTuple):
    evidence: Evidence
    log_ratio: float
    squares: float  # of the logs about their own side's mean
    freedom: int
    weight: float  # times a trial's variance, the variance of log_ratio
    free: bool  # on one side, so the ratio is understated


def spend_test(plan: Plan, cases: list[Evidence], measure: Measure, rounds: int, last: bool) -> Answer:
    pairs, unreported = _pairs(cases, measure)
    is_open = plan.baseline is not None and measure in plan.baseline.open
    subject = measure.capitalize()
    if not pairs:
        sentence = f"{subject} went unchecked: the baseline has figures, and this run reported none."
        status: Status = "note" if not is_open else "undecided" if plan.carries else "open"
        finding = Finding(key=measure, kind=measure, status=status, sentence=sentence)
        return Answer(finding if unreported else None)
    gate = plan.suite.config.gate
    tolerance = gate.steps_tolerance if measure == "steps" else gate.cost_tolerance
    limit = log1p(tolerance) + ROUNDING
    rise = fsum(pair.log_ratio for pair in pairs) / len(pairs)
    error, freedom = _noise(pairs, rise)
    chance = student_tail(abs(rise) / max(error, 1e-12), freedom) if freedom else 0.5
    tripled = _tripled(pairs, 3 if measure == "steps" else 5)  # costs scatter more

    def answer(status: Status, said: str, wants_round: bool = False) -> Answer:
        worst = f"at least tripled for {named(tripled)}" if tripled else ""
        joint = ", and " if rise > limit else ", but "
        sentence = f"{subject} per trial {joint.join(filter(None, [said, worst]))}."
        return Answer(Finding(key=measure, kind=measure, status=status, sentence=sentence), wants_round)

    change = f"{'at least ' if all(pair.free for pair in pairs) else ''}{abs(exp(rise) - 1):.0%}"
    allowed = f"past the {tolerance:.0%} allowed"
    doubtful = f"rose {change}, {allowed}, which may be luck"
    if is_open and plan.carries:
        if rise > limit or (rise > 0 and rise + error > limit and chance < SUSPECT):
            return answer("regression", f"stayed {change} above the baseline")
        return answer("note", "came back down") if plan.full else answer("open", "fell, which a full run must confirm")
    if rise > limit and (chance < SUSPECT or not freedom):
        clear = rise - error > limit and (freedom >= FEW_TRIALS or rounds > 0)
        if chance < CONVICT and (clear or last):
            return answer("regression", f"rose {change} over {counted(len(pairs), 'case')}, {allowed}")
        return answer("open" if is_open else "unconfirmed", doubtful, True)
    if is_open:
        return answer("open", "had already risen on the base branch")
    if -rise > max(limit, 0.1) and chance < CONVICT:
        return answer("improvement", f"fell {change}, by more than luck explains")
    return answer("note", doubtful if rise > limit else "") if tripled or rise > limit else Answer()


def _pairs(cases: list[Evidence], measure: Measure) -> tuple[list[_Pair], bool]:
    pairs, unreported = [], False
    for each in cases:
        assert each.before
        stored = each.before.steps if measure == "steps" else each.before.usd
        # Giving up is cheap, so the price of a case's first successes has nothing to be compared with.
        # What a case spends on failing belongs to its open regression, and to no later change.
        if not stored or (each.passed and not each.counts.passed_before) or (each.open and each.failed):
            continue
        before = [value for value in stored if value is not None]
        spent = [trial.reply.steps if measure == "steps" else trial.reply.usd for trial in each.shared]
        now = [value for value in spent if value is not None]
        if before and now:
            floor = FREE * min(filter(None, before + now), default=1)
            (old, old_squares), (new, new_squares) = _logs(before, floor), _logs(now, floor)
            freedom, weight = len(before) + len(now) - 2, 1 / len(before) + 1 / len(now)
            pairs.append(_Pair(each, new - old, old_squares + new_squares, freedom, weight, any(before) != any(now)))
        unreported = unreported or (bool(before) and not now)
    return pairs, unreported


def _logs(values: Sequence[float], floor: float) -> tuple[float, float]:
    """The mean of the logs, and the sum of their squares about it."""
    logs = [log(value or floor) for value in values]
    mean = fsum(logs) / len(logs)
    return mean, fsum([(value - mean) ** 2 for value in logs])


def _noise(pairs: list[_Pair], rise: float) -> tuple[float, float]:
    """The standard error of the rise, and its degrees of freedom (Satterthwaite's, as cases differ in spread)."""
    freedom = sum(pair.freedom for pair in pairs)
    if not freedom:  # one trial a side: the spread between cases is all there is
        squares = fsum((pair.log_ratio - rise) ** 2 for pair in pairs)
        return sqrt(squares / max(len(pairs) - 1, 1) / len(pairs)), len(pairs) - 1
    pooled = fsum(pair.squares for pair in pairs) / freedom
    parts = [pair.weight * (pair.squares / pair.freedom if pair.freedom else pooled) for pair in pairs]
    variance = fsum(parts)
    if variance < 1e-18:
        return 0, freedom
    unsteadiness = fsum(part * part / (pair.freedom or freedom) for part, pair in zip(parts, pairs, strict=True))
    return sqrt(variance) / len(pairs), variance * variance / unsteadiness


def _tripled(pairs: list[_Pair], standard_errors: float) -> list[Case]:
    """The cases that tripled, and by more than their own spread explains."""
    return [
        pair.evidence.case
        for pair in pairs
        if pair.log_ratio >= log(3) - ROUNDING
        and pair.log_ratio**2 * pair.freedom >= standard_errors**2 * pair.squares * pair.weight
    ]
