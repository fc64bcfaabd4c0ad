"""The next baseline, from a run on the base branch: references fill, freeze, and start again only for a reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalkit.cases.case import Case
from evalkit.gate.baseline import LATEST_SIZE, REFERENCE_SIZE, SUITE_KEYS, Baseline, CaseBaseline, Sample
from evalkit.gate.decide import is_model_gate
from evalkit.gate.decision import Decision
from evalkit.gate.evidence import Evidence, gather, judge_name, never_replied, rubric_hash
from evalkit.gate.models import usual_models
from evalkit.gate.plan import Plan
from evalkit.gate.single import LIKELY
from evalkit.gate.statistics import Counts, collapse_odds
from evalkit.trials.record import Trial

RESTART = 100  # odds of a gain at which a case is protected at its new level
MAX_TOOLS = 30
MAX_NAME = 100
BAD = ("regression", "undecided", "open")


@dataclass(frozen=True)
class _Ruling:
    """What a decision means for the baseline, as the keys of findings."""

    bad: set[str]  # open from now on
    opened: set[str]  # and were not before
    adopted: set[str]  # their references start again
    doubted: set[str]  # these trials must not join their references


def carry_forward(
    plan: Plan, trials: Sequence[Trial], decision: Decision, *, commit: str | None, recorded_at: str
) -> Baseline | None:
    """None: a first baseline with no pass, which would protect nothing."""
    old = plan.baseline
    if never_replied(trials):
        return old and replace(old)
    ruling = _rule(plan, decision)
    cases = _kept(plan)
    # A run that could not finish the model gate says nothing about either model, and the next one tries again.
    stalled = plan.model_gate and bool(decision.gaps) and not ruling.bad
    for each in gather(plan, trials):
        planned = sorted((trial for trial in each.shared if trial.purpose == "planned"), key=lambda trial: trial.index)
        if not each.case.draft and len(planned) >= each.runs and not (stalled and each.stored):
            cases[each.case.id] = _carry_case(plan, each, planned, ruling, commit)
    if not cases or not (old or any("1" in stored.reference.outcomes for stored in cases.values())):
        return old and replace(old)

    model, served = plan.model, usual_models(trials)
    if old and stalled:
        model, served = old.model, old.served
    elif old and not plan.model_gate:
        served = sorted({*old.served, *served})
    return Baseline(
        commit=commit,
        recorded_at=recorded_at,
        model=model,
        served=served,
        tools_recorded=bool(old and old.tools_recorded) or any(trial.reply.tools_recorded for trial in trials),
        gate=plan.suite.config.gate,
        watch=plan.suite.config.watch,
        open=[key for key in SUITE_KEYS if key in ruling.bad],
        cases=cases,
        trend=list(old.trend) if old else [],
    )


def _rule(plan: Plan, decision: Decision) -> _Ruling:
    status = {finding.key: finding.status for finding in decision.findings}
    was_open = set(plan.baseline.open) if plan.baseline else set()
    bad = {key for key in status if status[key] in BAD}
    doubted = {key for key in SUITE_KEYS if status.get(key) == "unconfirmed"}
    # An acceptance holds even if this run, by luck, did not show the drop again.
    adopted = (bad | doubted if plan.accept == "all" else set(plan.accept)) | {
        key for key in status if status[key] == "accepted" or (plan.accept == "all" and status[key] == "unconfirmed")
    }
    if decision.gaps:  # too little was seen to close anything, or to hold a doubt against a model
        bad = (bad - {"model"}) | was_open
    else:
        adopted |= {key for key in SUITE_KEYS if status.get(key) == "improvement" and plan.full}
    if is_model_gate(plan) and not plan.full:
        bad |= was_open & {"model"}
    if is_model_gate(plan) and "suite" in bad - adopted:
        bad.add("model")
    if is_model_gate(plan) and "model" not in bad and not decision.gaps:
        adopted.add("model")
    if adopted & {"suite", "model"}:
        adopted |= {"suite", "model"} | ({"steps", "cost"} - bad)
    bad -= adopted
    return _Ruling(bad, bad - was_open, adopted, doubted | bad | ({"suite"} if plan.model_gate else set()))


def _kept(plan: Plan) -> dict[str, CaseBaseline]:
    """The stored cases that are still in the suite, whether or not they ran."""
    stored = plan.baseline.cases if plan.baseline else {}
    kept = dict(stored) if plan.suite.partial else {}
    for case in plan.suite.cases:
        if case.draft:
            kept.pop(case.id, None)
        elif case.id in stored:
            kept[case.id] = _flagged(stored[case.id], case)
    return kept


def _flagged(stored: CaseBaseline, case: Case) -> CaseBaseline:
    smoke = "smoke" in case.tags
    if (stored.smoke, stored.must_pass, stored.holdout) == (smoke, case.must_pass, case.holdout):
        return stored
    return replace(stored, smoke=smoke, must_pass=case.must_pass, holdout=case.holdout)


def _carry_case(plan: Plan, each: Evidence, planned: list[Trial], ruling: _Ruling, commit: str | None) -> CaseBaseline:
    case, stored, now = each.case, each.stored, _sample(planned, commit, plan.model)
    is_open = stored is not None and bool({f"case:{case.id}", f"must_pass:{case.id}"} & ruling.bad)
    if stored is None:
        reference, latest, restarted = _joined(Sample(), now), _last(now), True
    else:
        fresh = is_open != stored.open or bool(ruling.opened or ruling.adopted) or each.regraded
        latest = _next_latest(stored.latest, now, fresh)
        reference, restarted = _next_reference(each, stored.reference, now, latest, is_open, ruling)
    rubric = rubric_hash(case)
    judge = judge_name(plan.suite.config.judge) if rubric else None
    return CaseBaseline(
        hash=case.hash,
        task_hash=case.task_hash,
        reference=reference,
        latest=latest,
        tools=stored.tools if stored and stored.tools and not restarted else _usual_tools(planned),
        smoke="smoke" in case.tags,
        must_pass=case.must_pass,
        holdout=case.holdout,
        open=is_open,
        judge=stored.judge if stored and not restarted else judge,
        rubric=rubric,
    )


def _next_latest(old: Sample, now: Sample, fresh: bool) -> Sample:
    """The recent trials of the agent as it is now: older ones stay only while nothing says that it changed."""
    counts = _counts(old, now)
    if fresh or max(collapse_odds(counts), collapse_odds(counts.mirrored)) >= LIKELY:
        return _last(now)
    return _last(replace(now, outcomes=old.outcomes + now.outcomes, steps=old.steps + now.steps, usd=old.usd + now.usd))


def _next_reference(
    each: Evidence, old: Sample, now: Sample, latest: Sample, is_open: bool, ruling: _Ruling
) -> tuple[Sample, bool]:
    """The reference, and whether it started again."""
    if is_open:
        return old, False
    drop, gain = collapse_odds(each.counts), collapse_odds(_counts(old, latest).mirrored)
    restart = f"case:{each.case.id}" in ruling.adopted or "suite" in ruling.adopted or gain >= RESTART
    restart = restart or (each.regraded and not ruling.bad & {"suite", "model"})
    # Only strong doubt holds trials back: leaving out every unlucky run would flatter the reference.
    held = max(drop, gain) >= LIKELY or bool(ruling.doubted & {"suite", "model"})
    if restart:
        rate = _joined(Sample(), latest if len(latest.outcomes) > len(now.outcomes) else now)
    else:
        rate = old if held else _joined(old, now)
    spend = {}
    for key, name in (("steps", "steps"), ("cost", "usd")):
        if key in ruling.adopted or (restart and key not in ruling.doubted):
            spend[name] = getattr(now, name)[:REFERENCE_SIZE]
        else:
            joining = [] if held or key in ruling.doubted else getattr(now, name)
            spend[name] = (getattr(old, name) + joining)[:REFERENCE_SIZE]
    return Sample(outcomes=rate.outcomes, commit=rate.commit, model=rate.model, **spend), restart


def _joined(old: Sample, now: Sample) -> Sample:
    if len(old.outcomes) >= REFERENCE_SIZE:
        return old
    return Sample(
        outcomes=(old.outcomes + now.outcomes)[:REFERENCE_SIZE],
        steps=(old.steps + now.steps)[:REFERENCE_SIZE],
        usd=(old.usd + now.usd)[:REFERENCE_SIZE],
        commit=now.commit,
        model=now.model,
    )


def _last(sample: Sample) -> Sample:
    outcomes, steps, usd = sample.outcomes[-LATEST_SIZE:], sample.steps[-LATEST_SIZE:], sample.usd[-LATEST_SIZE:]
    return Sample(outcomes=outcomes, steps=steps, usd=usd, commit=sample.commit, model=sample.model)


def _counts(before: Sample, now: Sample) -> Counts:
    return Counts(
        before.outcomes.count("1"), before.outcomes.count("0"), now.outcomes.count("1"), now.outcomes.count("0")
    )


def _sample(trials: list[Trial], commit: str | None, configured: str | None) -> Sample:
    return Sample(
        outcomes="".join(["1" if trial.outcome == "pass" else "0" for trial in trials]),
        steps=[trial.reply.steps for trial in trials if trial.reply.steps is not None],
        usd=[float(f"{trial.reply.usd:.6g}") for trial in trials if trial.reply.usd is not None],
        commit=commit,
        model=next((trial.reply.model for trial in trials if trial.reply.model), configured),
    )


def _usual_tools(trials: list[Trial]) -> list[str]:
    passing = [trial for trial in trials if trial.outcome == "pass" and trial.reply.trace]
    if not passing:
        return []
    calls = Counter(name for trial in passing for name in {call.name for call in trial.reply.tool_calls})
    return sorted(name for name, count in calls.items() if count * 2 > len(passing) and len(name) <= MAX_NAME)[
        :MAX_TOOLS
    ]
