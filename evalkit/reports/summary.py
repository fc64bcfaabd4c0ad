"""Builds the Run, from which every report is rendered."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from os.path import relpath
from pathlib import Path

from evalkit.cases.case import Case
from evalkit.gate.baseline import held_against
from evalkit.gate.decision import Decision
from evalkit.gate.evidence import judge_name, rubric_hash
from evalkit.gate.plan import Plan
from evalkit.gate.weakenings import weakenings
from evalkit.gate.words import counted
from evalkit.metrics.differences import compare
from evalkit.metrics.measure import Observed, by_k, measure, observe, observe_trials, outcomes_of
from evalkit.metrics.record import SkillMetrics
from evalkit.reports.escaping import shell_word
from evalkit.reports.figures import days_between
from evalkit.reports.run import BaselineFacts, CaseResult, Context, Run
from evalkit.trials.record import Trial

STALE_DAYS = 30
THIN_DEPTH = 5  # the gate's error rates are measured from this many reference trials up


def summarise(
    plan: Plan,
    trials: Sequence[Trial],
    decision: Decision | None,
    context: Context,
    *,
    baseline_source: str | None = None,
    notes: Iterable[str] = (),
) -> Run:
    """`decision` is None for a shard, which decides nothing."""
    by_case = trials_by_case(trials)
    now: dict[str, Observed] = {}
    before: dict[str, Observed] = {}
    for case in plan.cases:
        k = min(plan.k, plan.runs[case.id])
        now[case.id] = observe_trials([trial for trial in by_case[case.id] if trial.purpose == "planned"], k)
        if sample := held_against(plan.baseline, case.id):
            before[case.id] = observe(sample.outcomes, sample.steps, sample.usd, k)
    comparison = compare((before[id], now[id]) for id in before)
    held_out = [now[case.id] for case in plan.cases if case.holdout]
    findings = decision.findings if decision else []
    baseline = _baseline_facts(plan, baseline_source)
    costs = [trial.reply.usd for trial in trials]
    return Run(
        verdict=decision.verdict if decision else None,
        headline=decision.headline if decision else "A shard decides nothing: `evalkit merge` gives the verdict.",
        set=plan.set_name,
        k=plan.k,
        trials_run=len(trials),
        regressed=list(dict.fromkeys(f.case_id for f in findings if f.case_id and f.status == "regression")),
        metrics=measure(now.values()),
        by_k=by_k(now.values()),
        baseline_metrics=comparison.before if comparison else None,
        compared_metrics=comparison.after if comparison else None,
        differences=comparison.differences if comparison else {},
        findings=findings,
        gaps=decision.gaps if decision else [],
        weakenings=weakenings(plan),
        notes=[*notes, *_notes(plan, baseline, context), *_holdout_errors(plan, by_case)],
        context=context,
        model=_commonest(trial.reply.model for trial in trials) or plan.model,
        model_gate=plan.model_gate,
        baseline=baseline,
        suite_size=len(plan.suite.cases),
        whole=plan.whole,
        retries=sum(trial.retries for trial in trials),
        agent_usd=_total([*costs, context.unattributed_usd]),
        unpriced_trials=costs.count(None),
        judge_usd=_total(trial.judge_usd for trial in trials),
        judge=judge_name(plan.suite.config.judge) if any(map(rubric_hash, plan.cases)) else None,
        categories={name: measure(cases) for name, cases in _by_category(plan, now)},
        holdout=measure(held_out) if held_out else None,
        tuned=measure(now[case.id] for case in plan.cases if not case.holdout) if held_out else None,
        skills=_skills(plan, trials),
        cases=[_result(plan, context, c, by_case[c.id], now[c.id], before.get(c.id)) for c in plan.cases],
    )


def trials_by_case(trials: Iterable[Trial]) -> defaultdict[str, list[Trial]]:
    """In the order of their indexes, whatever order they ended in."""
    by_case = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.index):
        by_case[trial.case_id].append(trial)
    return by_case


def _result(
    plan: Plan, context: Context, case: Case, trials: list[Trial], now: Observed, before: Observed | None
) -> CaseResult:
    result = CaseResult(
        id=case.id,
        file=_relative(case.file, plan.suite.config_file),
        line=case.line,
        input=case.input,
        hash=case.hash,
        task_hash=case.task_hash,
        rubric=rubric_hash(case),
        category=case.category,
        tags=list(case.tags),
        draft=case.draft,
        optional_misses=_optional_misses(trials),
        planned=now.outcomes,
        extra=outcomes_of(trial for trial in trials if trial.purpose != "planned"),
        before=before.outcomes if before else "",
        metrics=measure([now]),
        baseline=measure([before]) if before else None,
    )
    known = plan.baseline.cases.get(case.id) if plan.baseline else None
    if plan.baseline and not case.draft:
        result.change = "new" if known is None else "edited" if known.hash != case.hash else None
    if not_passed := [trial for trial in trials if trial.outcome != "pass"]:
        failed = [trial for trial in not_passed if trial.outcome == "fail"]
        result.check, result.reason = _commonest_reason(failed or not_passed)
        result.reproduce = _reproduce(plan, context, result)
        if known and plan.baseline and plan.baseline.tools_recorded and "1" in result.before:
            result.tools_lost, result.tools_gained = _tool_changes(known.tools, failed)
    return result


@cache
def _relative(file: Path, config_file: Path) -> str:
    return Path(relpath(file, config_file.parent)).as_posix()


def _commonest_reason(trials: list[Trial]) -> tuple[str | None, str]:
    """The check that failed most often, then its commonest message: messages quote the agent, and so may all differ."""
    by_check = defaultdict(list)
    for trial in trials:
        blamed = (c.label for c in trial.checks if c.outcome != "pass" and trial.reason.startswith(f"{c.label}: "))
        by_check[next(blamed, None)].append(trial.reason)
    check = max(by_check, key=lambda label: len(by_check[label]))
    return check, _commonest(by_check[check]) or ""


def _optional_misses(trials: list[Trial]) -> list[str]:
    messages = defaultdict(list)
    for trial in trials:
        for check in trial.checks:
            if not check.critical and check.outcome in ("fail", "error"):
                messages[check.label].append(check.message)
    of = counted(len(trials), "trial")
    return [f"{label}, in {len(said)} of {of}: {said[0]}" for label, said in messages.items()]


def _tool_changes(usual: list[str], failed: list[Trial]) -> tuple[list[str], list[str]]:
    """Usual tools that no failing trial called, and others that all did. A crash says nothing about tools."""
    seen = [t.reply for t in failed if t.answered and t.reply.tools_recorded]
    if not (called := [{call.name for call in reply.tool_calls} for reply in seen]):
        return [], []
    return sorted(set(usual).difference(*called)), sorted(set.intersection(*called).difference(usual))


def _reproduce(plan: Plan, context: Context, case: CaseResult) -> str:
    words = ["evalkit", "run"]
    if plan.suite.partial:
        words.append(posixpath.join(posixpath.dirname(context.config) or ".", case.file))
    if context.config != "evalkit.yaml":
        words += ["--config", context.config]
    if plan.model and plan.model != plan.suite.config.agent.model:
        words += ["--model", plan.model]
    return " ".join(map(shell_word, [*words, "--case", case.id]))


def _by_category(plan: Plan, now: dict[str, Observed]) -> list[tuple[str, list[Observed]]]:
    groups = defaultdict(list)
    for case in plan.cases:
        if case.category and not case.holdout:
            groups[case.category].append(now[case.id])
    return sorted(groups.items())


def _skills(plan: Plan, trials: Sequence[Trial]) -> list[SkillMetrics]:
    if not any(case.trigger for case in plan.cases):
        return []
    from evalkit.metrics.skills import skill_metrics

    return skill_metrics(plan, trials)


def _baseline_facts(plan: Plan, source: str | None) -> BaselineFacts | None:
    if not (baseline := plan.baseline):
        return None
    known = [baseline.cases[case.id] for case in plan.cases if case.id in baseline.cases]
    depths = sorted(len(case.reference.outcomes) for case in known)
    return BaselineFacts(
        source=source,
        commit=baseline.commit,
        recorded_at=baseline.recorded_at,
        model=", ".join(baseline.served) or baseline.model,
        depth=depths[(len(depths) - 1) // 2] if depths else 0,
    )


def _notes(plan: Plan, baseline: BaselineFacts | None, context: Context) -> Iterator[str]:
    if baseline and not plan.carries:
        if (age := days_between(baseline.recorded_at, context.ran_at) or 0) >= STALE_DAYS:
            yield (
                f"The baseline is stale: it is {age} days old, so a difference may come from anything that has "
                "changed since. A run on the base branch renews it."
            )
        if 0 < baseline.depth < THIN_DEPTH and plan.suite.config.gate.policy == "confirm":
            yield (
                f"The baseline is thin: with {counted(baseline.depth, 'trial')} a case, a broken case can go unproved. "
                "Each run on the base branch deepens it."
            )
    runs = [plan.runs[case.id] for case in plan.cases]
    k = min(plan.k, max(runs, default=0))
    if fewer := sum(number < k for number in runs):
        yield f"For {counted(fewer, 'case')} with `runs` below {k}, pass@{k} and pass^{k} are at the case's own k."


def _holdout_errors(plan: Plan, by_case: dict[str, list[Trial]]) -> Iterator[str]:
    """No report shows their reasons, which may be all that explains an incomplete run."""
    if errors := sum(trial.outcome == "error" for case in plan.cases if case.holdout for trial in by_case[case.id]):
        yield f"{counted(errors, 'trial')} of holdout cases ended in an error. Only trials.jsonl says why."


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, values))
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 10) if known else None
