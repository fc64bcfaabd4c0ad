"""The tests of the pass rate over all cases: is the suite weaker, and is a new model good enough."""

from collections.abc import Iterable

from evalkit.gate.decision import Answer, Finding, Kind, Status
from evalkit.gate.evidence import Evidence
from evalkit.gate.plan import Plan
from evalkit.gate.statistics import Counts, chance_of_drop, collapse_odds, fall_in_rate
from evalkit.gate.words import counted

# How often an unchanged agent would do this badly.
CONVICT = 0.003
CONVICT_EARLY = 0.001  # while another round can still be run
SUSPECT = 0.06  # below this, run another round, and below half of it yet another
SUSPECT_IN_DEEP_RUN = 0.04  # at k of 5 or more, where a round costs more and adds less
ONE_CASE_EXPLAINS = 0.35  # above this without its worst case, the drop is left to the test of that case
RECOVERED = 0.3  # an open suite has the burden of proof
IMPROVED = 0.002
RESTART = 0.00005  # on the base branch an improvement starts every reference again, which luck must not do
# Real runs share good and bad hours, which a very large suite would report as a change.
SMALLEST_CHANGE = 0.02  # of the pass rate
ONE_SIDED_95 = 1.645


def suite_test(plan: Plan, cases: list[Evidence], improved: set[str], rounds: int, last: bool) -> Answer:
    counts = [each.shared_counts for each in cases]
    fall, error = fall_in_rate(counts)
    chance = chance_of_drop(counts) if fall > 0 else 1
    is_open = plan.baseline is not None and "suite" in plan.baseline.open
    smallest = SMALLEST_CHANGE * _mean(each.rate_before for each in counts)
    bar = CONVICT if last else CONVICT_EARLY
    widespread = chance < SUSPECT and fall >= smallest and _chance_without_worst(cases) < ONE_CASE_EXPLAINS
    if widespread and chance < bar:
        if _regraded(cases) and chance_of_drop(_forgiven(cases)) >= bar:
            return Answer(_judge_finding(counts))
        worse = "is still worse" if is_open and plan.carries else "got worse, by more than luck explains"
        return Answer(_about(counts, "suite", "regression", f"The suite as a whole {worse}"))
    if is_open and plan.carries:
        return _open_suite(plan, cases, chance, last)
    suspect = widespread and chance < (SUSPECT if plan.k < 5 else SUSPECT_IN_DEEP_RUN) / (2 if rounds else 1)
    if is_open:
        return Answer(_about(counts, "suite", "open", "The suite is already worse on the base branch"), suspect)
    if suspect:
        return Answer(_about(counts, "suite", "unconfirmed", "The suite did worse, but that may be luck"), True)
    if -fall >= max(smallest, 2 * error):
        others = (each.shared_counts.mirrored for each in cases if each.case.id not in improved)
        if chance_of_drop(others) < (RESTART if plan.carries else IMPROVED):
            return Answer(_about(counts, "suite", "improvement", "The suite got better, by more than luck explains"))
    return Answer()


def suspects_may_explain(cases: list[Evidence], suspects: set[str]) -> bool:
    """Whether the suite's drop may be no more than a few broken cases."""
    others = [each for each in cases if each.passed or each.case.id not in suspects]
    if len(others) < len(cases):
        return chance_of_drop(each.shared_counts for each in others) >= CONVICT
    return _chance_without_worst(cases) >= SUSPECT


def _chance_without_worst(cases: list[Evidence]) -> float:
    worst = max(cases, key=lambda each: collapse_odds(each.shared_counts))
    return chance_of_drop(each.shared_counts for each in cases if each is not worst)


def _open_suite(plan: Plan, cases: list[Evidence], chance: float, last: bool) -> Answer:
    counts = [each.shared_counts for each in cases]
    latest = [each.stored.latest.outcomes for each in cases if each.stored]
    open_rate = _mean(outcomes.count("1") / len(outcomes) for outcomes in latest)
    halfway = (open_rate + _mean(each.rate_before for each in counts)) / 2
    if chance < RECOVERED and plan.full and not last:
        return Answer(_about(counts, "suite", "open", "The suite is not yet shown to have recovered"), True)
    if chance < RECOVERED and _mean(each.rate for each in counts) < halfway:
        return Answer(_about(counts, "suite", "regression", "The suite as a whole is still worse"))
    if not plan.full:
        return Answer(_about(counts, "suite", "open", "The suite looks better again, which a full run must confirm"))
    return Answer(_about(counts, "suite", "note", "The suite has recovered"))


def model_test(plan: Plan, cases: list[Evidence], rounds: int, last: bool) -> Answer:
    """A new model has the burden of proof: it must show that it loses less than the margin."""
    counts = [each.shared_counts for each in cases]
    margin = plan.suite.config.gate.margin / 100
    line = margin * 3 / 4
    fall, error = fall_in_rate(counts)
    # The baseline's own noise never shrinks, so after a further round the fall itself decides, unless it is close.
    settled = last or (rounds > 0 and abs(fall - line) > error * 3 / 4)
    within = f"within the {margin * 100:g} points that it may lose"
    if fall + ONE_SIDED_95 * error <= margin or (settled and fall < line):
        return Answer(_about(counts, "model", "note", f"The new model is {within}"))
    if settled and _regraded(cases) and fall_in_rate(_forgiven(cases))[0] < line:
        return Answer(_judge_finding(counts))
    if fall - ONE_SIDED_95 * error > margin:
        lost = f"The new model loses more than the {margin * 100:g} points that it may"
        return Answer(_about(counts, "model", "undecided", lost), not settled)
    settle = "more cases or a fuller baseline would settle it, or accept the change"
    finding = _about(counts, "model", "undecided", f"The new model is not shown to be {within}", f"; {settle}")
    return Answer(finding, not settled)


def _regraded(cases: list[Evidence]) -> bool:
    return any(each.shared_judged_failures for each in cases)


def _forgiven(cases: list[Evidence]) -> list[Counts]:
    return [each.shared_counts.forgiving(each.shared_judged_failures) for each in cases]


def _judge_finding(counts: list[Counts]) -> Finding:
    said = "The suite does worse only on checks whose judge or rubric changed, so the agent may not be the cause"
    return _about(counts, "judge", "undecided", said)


def _about(counts: list[Counts], kind: Kind, status: Status, said: str, advice: str = "") -> Finding:
    now, before = _mean(each.rate for each in counts), _mean(each.rate_before for each in counts)
    rates = f"{now:.0%} of trials passed over {counted(len(counts), 'case')}, against {before:.0%} in the baseline"
    return Finding(key=kind, kind=kind, status=status, sentence=f"{said}: {rates}{advice}.")


def _mean(values: Iterable[float]) -> float:
    values = list(values)
    return sum(values) / len(values)
