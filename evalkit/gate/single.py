"""The test of one case: rerun it while a collapse is plausible, and convict only on overwhelming odds."""

from dataclasses import replace
from functools import lru_cache

from evalkit.gate.decision import Finding, Kind, More, Status
from evalkit.gate.evidence import Evidence
from evalkit.gate.plan import Plan
from evalkit.gate.statistics import Counts, collapse_odds, discovery_bar
from evalkit.gate.words import counted

# Odds for a collapse, against the case's usual rate.
CONVICT = 50  # times the number of cases, so that a large suite raises no more false alarms than a small one
SUSPECT = 2.3  # reruns start above this
CLEARED = 1  # and stop below this
LIKELY = 10  # too doubtful to join a reference, and worth a line in the report
RECOVERED = 1 / 200  # an open case has the burden of proof
STILL_OPEN = 100
# The same odds with passes and failures swapped.
IMPROVED = 20  # times the number of cases
PROMISING = 20  # on the base branch, reruns start above this
RESTART = 5000  # a reference that started again on luck would turn every later night red

LEAST_FAILURES = 3  # two trials side by side may share one bad minute
LEAST_FAILURES_IN_WEAKER_SUITE = 10
MAX_TRIALS = 30
MAX_TRIALS_ONCE_RED = 20
MAX_TRIALS_WITH_NO_PASS = 60  # in a suite of that many cases or more, whose bar is higher
MAX_ERRORS = 3
TRIALS_WITHOUT_BASELINE = 5


class CaseTests:
    def __init__(self, plan: Plan, evidence: list[Evidence]) -> None:
        self.plan = plan
        self.strict = plan.suite.config.gate.policy == "strict"
        self.compared = [each for each in evidence if each.before and each.graded]
        # In a suite accepted as weaker, luck names other cases in each run. Only one that never passes is news.
        self.weaker = plan.accept != "all" and "suite" in plan.accept
        self.least_failures = LEAST_FAILURES_IN_WEAKER_SUITE if self.weaker else LEAST_FAILURES
        self.alone = CONVICT * max(len(self.compared), 10)
        self.bar = discovery_bar((each.drop for each in self.compared), self.alone)
        gain_bar = discovery_bar((each.gain for each in self.compared), IMPROVED * max(len(self.compared), 5))
        self.improved = {each.case.id for each in self.compared if each.gain >= gain_bar}
        self.convicted = {each.case.id for each in self.compared if each.failed and self._is_worse(each, each.counts)}

    def _must_recover(self, each: Evidence) -> bool:
        return self.plan.carries and each.open

    def _is_worse(self, each: Evidence, counts: Counts) -> bool:
        if self.strict:
            return counts.rate < counts.rate_before
        odds = collapse_odds(counts)
        if self._must_recover(each):
            return odds >= (LIKELY if each.tried >= MAX_TRIALS else STILL_OPEN)
        if self.plan.accept != "all" and f"case:{each.case.id}" in self.plan.accept:
            return odds > SUSPECT  # proved once already, so not paid for again
        return odds >= self.bar and counts.failed >= self.least_failures and not (self.weaker and counts.passed)

    def reruns(self, red: bool) -> list[More]:
        """The next wave. Once the run is red, only enough to name what is broken."""
        suspects = [each for each in self.compared if not self.strict and self._is_suspect(each, red)]
        # Cases that fall together are convicted on less, so aim at that bar first.
        falling = len(self.convicted) + sum(not each.passed and each.drop >= LIKELY for each in suspects)
        aim = min(self.bar, self.alone / max(falling, 1))
        more = []
        for each in suspects:
            if self._must_recover(each):
                count = min(MAX_TRIALS - each.tried, max(2, each.rerun))
            else:
                count = _wave(each.counts, aim, self._most_trials(each, red) - each.tried, self.least_failures)
            if count > 0:
                more.append(More(each.case.id, count, "rerun"))
        return more + self._reruns_of_gains()

    def _most_trials(self, each: Evidence, red: bool) -> int:
        if red:
            return MAX_TRIALS_ONCE_RED
        return MAX_TRIALS if each.passed else max(MAX_TRIALS, min(len(self.compared), MAX_TRIALS_WITH_NO_PASS))

    def _reruns_of_gains(self) -> list[More]:
        """Only on the base branch, where a proved gain raises the reference."""
        if self.strict or self.plan.model_gate or not self.plan.carries:
            return []
        flawless = (each for each in self.compared if each.passed == each.tried and not each.open)
        return [
            More(each.case.id, count, "rerun")
            for each in flawless
            if PROMISING <= each.gain < RESTART
            and (count := _wave(each.counts.mirrored, RESTART, MAX_TRIALS - each.tried, 0))
        ]

    def _is_suspect(self, each: Evidence, red: bool) -> bool:
        if each.errors >= MAX_ERRORS or each.case.id in self.convicted:
            return False
        if self._must_recover(each):
            return each.drop > RECOVERED
        if each.case.must_pass or (each.passed and (red or self.weaker)):
            return False
        return each.drop > (CLEARED if each.rerun else SUSPECT)

    def findings(self) -> list[Finding]:
        blocked = {each.case.id for each in self.compared if each.case.must_pass and each.failed}
        return [found for each in self.compared if each.case.id not in blocked and (found := self._finding(each))]

    def _finding(self, each: Evidence) -> Finding | None:
        if each.case.id in self.convicted:
            return self._conviction(each)
        if self._must_recover(each):
            if self.strict or each.drop <= RECOVERED or each.graded >= MAX_TRIALS:
                return _compared(each, "improvement", "has recovered")
            return _compared(each, "open", "is not yet shown to have recovered")
        if each.case.id in self.improved:
            return _compared(each, "improvement", "got better")
        if each.open:
            better = ", and looks better here" if each.gain >= LIKELY or not each.failed else ""
            return _compared(each, "open", f"is already failing on the base branch{better}")
        if each.drop >= LIKELY or (each.drop > SUSPECT and not each.passed) or _stayed_doubtful(each):
            return _compared(each, "unconfirmed", "did worse, but that may be luck")
        if each.gain >= LIKELY and not each.failed:
            return _compared(each, "note", "looks better, on too few trials to be sure")
        return None

    def _conviction(self, each: Evidence) -> Finding:
        if each.judged_failures and not self._is_worse(each, each.counts.forgiving(each.judged_failures)):
            said = "does worse only on checks whose judge or rubric changed, so the agent may not be the cause"
            return replace(_compared(each, "undecided", said), key=f"judge:{each.case.id}", kind="judge")
        if self._must_recover(each):
            return _compared(each, "regression", "is still failing")
        if each.stored and each.stored.hash != each.case.hash:
            return _compared(each, "regression", "was edited and does worse")
        return _compared(each, "regression", "got worse")


def _stayed_doubtful(each: Evidence) -> bool:
    return each.rerun > 0 and (each.drop > SUSPECT or not each.shared_counts.passed)


@lru_cache(maxsize=2**14)
def _wave(counts: Counts, bar: float, room: int, least_failures: int) -> int:
    """How many trials to run at once: none unless those that are left could convict."""
    sizes = range(max(1, least_failures - counts.failed), room + 1)
    needed = next((size for size in sizes if collapse_odds(counts.plus(0, size)) >= bar), 0)
    tried, likely = counts.passed + counts.failed, collapse_odds(counts) >= LIKELY
    if not needed or not counts.passed:
        return min(needed, 3 * tried if likely else tried)
    # Partly broken at worst, which takes many trials to prove. Start only if a rate well below this one would do.
    passes = 0 if likely else round(room * counts.rate * 0.6)
    if collapse_odds(counts.plus(passes, room - passes)) < bar:
        return 0
    return min(room, max(2, tried * 2 // 3))


def must_pass_findings(evidence: list[Evidence]) -> list[Finding]:
    return [
        _about(each, "must_pass", "regression", f"must pass every trial, and failed {each.failed} of {each.graded}")
        for each in evidence
        if each.case.must_pass and each.failed
    ]


def without_baseline(evidence: list[Evidence]) -> tuple[list[Finding], list[More]]:
    """As a test runner: a case counts as broken when it fails every trial, topped up to five."""
    findings, more = [], []
    for each in evidence:
        if each.passed or not each.failed or each.case.must_pass:
            continue
        if each.failed >= TRIALS_WITHOUT_BASELINE:
            findings.append(_about(each, "case", "regression", f"failed all {each.failed} of its trials"))
        elif each.errors < MAX_ERRORS:
            more.append(More(each.case.id, TRIALS_WITHOUT_BASELINE - each.failed, "rerun"))
    return findings, more


def _compared(each: Evidence, status: Status, said: str) -> Finding:
    before = f"{each.counts.passed_before} of {each.counts.passed_before + each.counts.failed_before}"
    trials = f"it passed {each.passed} of {counted(each.graded, 'trial')}, against {before} in the baseline"
    return _about(each, "case", status, f"{said}: {trials}")


def _about(each: Evidence, kind: Kind, status: Status, said: str) -> Finding:
    case = each.case
    name = "A holdout case" if case.holdout else f"`{case.id}`"
    return Finding(key=f"{kind}:{case.id}", kind=kind, status=status, sentence=f"{name} {said}.", case_id=case.id)
