"""A run's trials, counted case by case beside what each case is held against."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from evalkit.cases.case import Case
from evalkit.config import JudgeConfig
from evalkit.gate.baseline import CaseBaseline, Sample, held_against
from evalkit.gate.plan import Plan
from evalkit.gate.statistics import Counts, collapse_odds
from evalkit.trials.record import Trial


@dataclass(slots=True)
class Evidence:
    case: Case
    runs: int  # planned trials
    stored: CaseBaseline | None
    before: Sample | None  # None: there is nothing to hold it against
    regraded: bool  # the judge or a rubric is not the baseline's
    # Graded trials of the rounds that every case runs. Reruns are picked for failing, so they would bias the suite.
    shared: list[Trial] = field(default_factory=list)
    passed: int = 0  # reruns included
    failed: int = 0
    errors: int = 0
    planned: int = 0  # these three count errors too, so that asking for more always ends
    round: int = 0
    rerun: int = 0
    counts: Counts = Counts(0, 0, 0, 0)  # noqa: RUF009
    shared_counts: Counts = Counts(0, 0, 0, 0)  # noqa: RUF009
    drop: float = 0  # the odds of a collapse
    gain: float = 0  # and of the opposite
    judged_failures: int = 0  # of a regraded case: trials that only the judge failed
    shared_judged_failures: int = 0

    @property
    def open(self) -> bool:
        return self.stored is not None and self.stored.open

    @property
    def graded(self) -> int:
        return self.passed + self.failed

    @property
    def tried(self) -> int:
        return self.planned + self.round + self.rerun


def gather(plan: Plan, trials: Iterable[Trial]) -> list[Evidence]:
    by_case: dict[str, list[Trial]] = {case.id: [] for case in plan.cases}
    for trial in trials:
        if trial.case_id in by_case:
            by_case[trial.case_id].append(trial)
    return [_count(_held(plan, case), by_case[case.id]) for case in plan.cases]


def _held(plan: Plan, case: Case) -> Evidence:
    stored = plan.baseline.cases.get(case.id) if plan.baseline and not case.draft else None
    if stored is None or (plan.carries and stored.hash != case.hash):  # a merged edit starts again
        return Evidence(case, plan.runs[case.id], None, None, False)
    regraded = stored.judge is not None and stored.judge != judge_name(plan.suite.config.judge)
    if stored.hash != case.hash and stored.task_hash == case.task_hash:
        regraded = regraded or stored.rubric != rubric_hash(case)
    before = stored.reference if plan.carries else held_against(plan.baseline, case.id)
    return Evidence(case, plan.runs[case.id], stored, before, regraded)


def _count(evidence: Evidence, trials: list[Trial]) -> Evidence:
    shared_passed = 0
    for trial in trials:
        shared = trial.purpose != "rerun"
        if trial.purpose == "planned":
            evidence.planned += 1
        elif shared:
            evidence.round += 1
        else:
            evidence.rerun += 1
        if trial.outcome == "error":
            evidence.errors += 1
            continue
        if shared:
            evidence.shared.append(trial)
        if trial.outcome == "pass":
            evidence.passed += 1
            shared_passed += shared
            continue
        evidence.failed += 1
        if evidence.regraded and _only_the_judge_failed(trial):
            evidence.judged_failures += 1
            evidence.shared_judged_failures += shared
    if evidence.before:
        outcomes = evidence.before.outcomes
        passed, failed = outcomes.count("1"), outcomes.count("0")
        evidence.counts = Counts(passed, failed, evidence.passed, evidence.failed)
        evidence.shared_counts = Counts(passed, failed, shared_passed, len(evidence.shared) - shared_passed)
        evidence.drop, evidence.gain = collapse_odds(evidence.counts), collapse_odds(evidence.counts.mirrored)
    return evidence


def _only_the_judge_failed(trial: Trial) -> bool:
    graders = {check.graded_by for check in trial.checks if check.critical and check.outcome == "fail"}
    return bool(graders) and "code" not in graders


def never_replied(trials: Iterable[Trial]) -> bool:
    """Every trial crashed before the agent did anything, as happens without a key: that measures nothing."""
    return not any(trial.answered or trial.reply.steps for trial in trials)


def judge_name(judge: JudgeConfig) -> str:
    return " then ".join(filter(None, [judge.model, judge.escalate_to]))


def rubric_hash(case: Case) -> str | None:
    """Of all that the judge is asked about this case. None if it is asked nothing that counts."""
    judged = [check for check in case.checks if check.needs == "judge" and check.critical]
    if not judged:
        return None
    asked = [check.model_dump_json(exclude_defaults=True) for check in judged]
    return sha256(repr((asked, case.expected)).encode()).hexdigest()[:12]
