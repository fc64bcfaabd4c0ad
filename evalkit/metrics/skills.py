"""Precision and recall for each skill, from its trigger trials."""

from collections import defaultdict
from collections.abc import Sequence

from evalkit.cases.case import Case
from evalkit.gate.baseline import held_against
from evalkit.gate.plan import Plan
from evalkit.metrics.record import SkillMetrics
from evalkit.skills.loads import has_loaded
from evalkit.trials.record import Trial


def skill_metrics(plan: Plan, trials: Sequence[Trial]) -> list[SkillMetrics]:
    cases: dict[str, list[tuple[Case, bool]]] = defaultdict(list)
    for case in plan.cases:
        if case.trigger:
            cases[case.trigger.skill].append((case, case.trigger.expected))
    if not cases:
        return []
    graded = defaultdict(list)
    for trial in trials:
        if trial.outcome != "error":
            graded[trial.case_id].append(trial)
    return [_measure(skill, cases[skill], graded, plan) for skill in sorted(cases)]


def _measure(skill: str, cases: list[tuple[Case, bool]], graded: dict[str, list[Trial]], plan: Plan) -> SkillMetrics:
    # Trials by (should load, did load). The baseline's rates are scaled to the same number of trials.
    now: dict[tuple[bool, bool], int] = defaultdict(int)
    before: dict[tuple[bool, bool], float] = defaultdict(float)
    turned: dict[bool, list[str]] = {True: [], False: []}
    for case, expected in cases:
        seen = [(trial, has_loaded(trial.reply.trace, skill)) for trial in graded[case.id]]
        # A trial that crashed or timed out does not show that the skill stays away.
        seen = [(trial, loaded) for trial, loaded in seen if expected or loaded or trial.outcome == "pass"]
        planned = [loaded for trial, loaded in seen if trial.purpose == "planned"]
        for loaded in planned:
            now[expected, loaded] += 1
        sample = held_against(plan.baseline, case.id) if plan.baseline else None
        if not (sample and sample.outcomes and seen):
            continue
        was_right = sample.outcomes.count("1") / len(sample.outcomes)
        before[expected, expected] += was_right * len(planned)
        before[expected, not expected] += (1 - was_right) * len(planned)
        is_right = sum(loaded == expected for _, loaded in seen) / len(seen)
        if is_right < 0.5 < was_right and not case.holdout:
            turned[expected].append(case.input if isinstance(case.input, str) else case.id)
    return SkillMetrics(
        skill=skill,
        true_positives=now[True, True],
        false_positives=now[False, True],
        true_negatives=now[False, False],
        false_negatives=now[True, False],
        precision=_share(now[True, True], now[False, True]),
        recall=_share(now[True, True], now[True, False]),
        baseline_precision=_share(before[True, True], before[False, True]),
        baseline_recall=_share(before[True, True], before[True, False]),
        no_longer_load=turned[True],
        now_load=turned[False],
    )


def _share(right: float, wrong: float) -> float | None:
    return right / (right + wrong) if right + wrong else None
