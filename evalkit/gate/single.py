"""The test of one case: rerun it while a collapse is plausible, and convict only on overwhelming odds."""

from functools import lru_cache

from evalkit.gate.decision import Finding, More, Status
from evalkit.gate.evidence import Evidence, forgiven
from evalkit.gate.plan import Plan
from evalkit.gate.statistics import Counts, collapse_odds, discovery_bar

# Odds for a collapse, against the case's usual rate.
CONVICT = 60  # for each case compared, so that a large suite raises no more false alarms than a small one
SUSPECT = 2.0  # reruns start above this
CLEARED = 1.0  # and stop below this
LIKELY = 10  # too doubtful to join a reference, and worth a line in the report
RECOVERED = 1 / 200  # an open case has the burden of proof
IMPROVED = 20  # for each case compared, with passes and failures swapped

MAX_TRIALS = 30
MAX_TRIALS_ONCE_RED = 12
MAX_ERRORS = 3
TRIALS_WITHOUT_BASELINE = 5


class CaseTests:
    def __init__(self, plan: Plan, evidence: list[Evidence]) -> None:
        self.plan = plan
        self.strict = plan.suite.config.gate.policy == "strict"
        self.compared = [each for each in evidence if each.before and each.passed + each.failed]
        self.odds = {each.case.id: collapse_odds(each.counts) for each in self.compared}
        self.alone = CONVICT * max(len(self.compared), 10)
        self.bar = discovery_bar(self.odds.values(), self.alone)
        gains = {each.case.id: collapse_odds(each.counts.mirrored) for each in self.compared}
        gain_bar = discovery_bar(gains.values(), IMPROVED * max(len(self.compared), 5))
        self.gains = {case_id: odds for case_id, odds in gains.items() if odds >= LIKELY}
        self.improved = {case_id for case_id, odds in self.gains.items() if odds >= gain_bar}
        self.convicted = {each.case.id for each in self.compared if self._is_worse(each, each.counts)}

    def _is_open_here(self, each: Evidence) -> bool:
        return self.plan.carries and each.stored is not None and each.stored.open

    def _is_worse(self, each: Evidence, counts: Counts) -> bool:
        if self.strict:
            return counts.failed > 0 and counts.rate < counts.rate_before
        odds = collapse_odds(counts)
        if self._is_open_here(each):
            return odds >= (1 if each.tried >= MAX_TRIALS else LIKELY)
        return odds >= self.bar

    def reruns(self, red: bool) -> list[More]:
        """The next wave, the most suspect case first. Once the run is red, only enough to name what is broken."""
        if self.strict:
            return []
        undecided = [each for each in self.compared if each.case.id not in self.convicted]
        suspects = [each for each in undecided if self._is_suspect(each, red)]
        suspects.sort(key=lambda each: -self.odds[each.case.id])
        # Cases that fall together are convicted on less, so aim at that bar first.
        falling = len(self.convicted) + sum(not each.passed and self.odds[each.case.id] >= LIKELY for each in suspects)
        aim = min(self.bar, self.alone / max(falling, 1))
        more = []
        for each in suspects:
            room = (MAX_TRIALS_ONCE_RED if red else MAX_TRIALS) - each.tried
            if self._is_open_here(each):
                count = min(MAX_TRIALS - each.tried, max(2, each.rerun))
            else:
                count = _wave(each.counts, aim, room)
            if count > 0:
                more.append(More(each.case.id, count, "rerun"))
        return more

    def _is_suspect(self, each: Evidence, red: bool) -> bool:
        odds = self.odds[each.case.id]
        if self._is_open_here(each):
            return odds > RECOVERED and each.errors < MAX_ERRORS
        if odds <= (CLEARED if each.rerun else SUSPECT) or each.errors >= MAX_ERRORS:
            return False
        return not (red and (each.passed or each.case.must_pass))

    def findings(self) -> list[Finding]:
        return [finding for each in self.compared if (finding := self._finding(each))]

    def _finding(self, each: Evidence) -> Finding | None:
        case_id, is_open = each.case.id, each.stored is not None and each.stored.open
        if case_id in self.convicted:
            return self._conviction(each)
        if is_open and not self.plan.carries:
            said = "is already failing on the base branch" + (", and does better here" * (case_id in self.gains))
            return _about(each, "open", said)
        if is_open and self.odds[case_id] > RECOVERED and each.tried < MAX_TRIALS and not self.strict:
            return _about(each, "open", "is not yet shown to have recovered")
        if is_open:
            return _about(each, "improvement", "has recovered")
        if case_id in self.improved:
            return _about(each, "improvement", "got better")
        if self.odds[case_id] >= LIKELY or (
            each.rerun and (self.odds[case_id] > SUSPECT or not each.shared_counts.passed)
        ):
            return _about(each, "unconfirmed", "did worse, but that may be luck")
        if case_id in self.gains and not each.failed:
            return _about(each, "note", "looks better, on too few trials to be sure")
        return None

    def _conviction(self, each: Evidence) -> Finding:
        if each.judged_failures and not self._is_worse(each, forgiven(each.counts, each.judged_failures)):
            said = "does worse only on judged checks, whose judge or rubric changed, so the agent may not be the cause"
            sentence = _about(each, "undecided", said).sentence
            key = f"judge:{each.case.id}"
            return Finding(key=key, kind="judge", status="undecided", sentence=sentence, case_id=each.case.id)
        if self._is_open_here(each):
            return _about(each, "regression", "is still failing")
        if each.stored and each.stored.hash != each.case.hash:
            return _about(each, "regression", "was edited and does worse")
        return _about(each, "regression", "got worse" if self.strict else "got worse, by more than luck explains")


@lru_cache(maxsize=2**14)
def _wave(counts: Counts, bar: float, room: int) -> int:
    """How many trials to run at once: none if even failing all that are left would not convict."""
    convicting = (n for n in range(1, room + 1) if collapse_odds(counts._replace(failed=counts.failed + n)) >= bar)
    needed = next(convicting, 0)
    if not needed:
        return 0
    tried = counts.passed + counts.failed
    if counts.passed:  # partly broken at worst, which takes many trials: grow the waves to keep them few
        return min(room, max(2, tried * 2 // 3))
    return min(needed, tried * 3 if collapse_odds(counts) >= LIKELY else tried)


def _about(each: Evidence, status: Status, said: str) -> Finding:
    counts = each.counts
    now = f"{counts.passed} of {counts.passed + counts.failed}"
    before = f"{counts.passed_before} of {counts.passed_before + counts.failed_before}"
    sentence = f"{each.name} {said}: it passed {now} trials, against {before} in the baseline."
    return Finding(key=f"case:{each.case.id}", kind="case", status=status, sentence=sentence, case_id=each.case.id)


def must_pass_findings(evidence: list[Evidence]) -> list[Finding]:
    return [
        Finding(
            key=f"must_pass:{each.case.id}",
            kind="must_pass",
            status="regression",
            sentence=f"{each.name} must pass every trial, and failed {each.failed} of {each.passed + each.failed}.",
            case_id=each.case.id,
        )
        for each in evidence
        if each.case.must_pass and each.failed
    ]


def without_baseline(evidence: list[Evidence]) -> tuple[list[Finding], list[More]]:
    """As a test runner: a case counts as broken when it fails every trial, topped up to five."""
    failing = [each for each in evidence if each.failed and not each.passed and not each.case.must_pass]
    findings = [
        Finding(
            key=f"case:{each.case.id}",
            kind="case",
            status="regression",
            sentence=f"{each.name} failed all {each.failed} of its trials.",
            case_id=each.case.id,
        )
        for each in failing
        if each.failed >= TRIALS_WITHOUT_BASELINE
    ]
    short = [each for each in failing if each.failed < TRIALS_WITHOUT_BASELINE and each.errors < MAX_ERRORS]
    return findings, [More(each.case.id, TRIALS_WITHOUT_BASELINE - each.failed, "rerun") for each in short]
