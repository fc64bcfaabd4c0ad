"""The next baseline, from a run on the base branch: references fill, freeze, and start again only for a reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evalkit.gate.baseline import LATEST_SIZE, REFERENCE_SIZE, SUITE_KEYS, Baseline, CaseBaseline, Sample
from evalkit.gate.decision import Decision
from evalkit.gate.evidence import Evidence, gather, judge_name, never_replied, rubric_hash
from evalkit.gate.models import usual_models
from evalkit.gate.plan import Plan
from evalkit.gate.single import LIKELY, PROMISING, RESTART, SUSPECT
from evalkit.gate.statistics import Counts, collapse_odds
from evalkit.trials.record import Trial

LATEST_SIZE_IN_WEAKER_SUITE = 5  # one full run, as the suite may still be sinking
MAX_TOOLS = 30
MAX_TOOL_NAME = 100
RATE_KEYS = frozenset({"suite", "model"})
EMPTY = Sample()


class _Ruling(NamedTuple):
    """What a decision means for the baseline, as the keys of findings."""

    open: set[str]
    adopted: set[str]  # their references start again
    doubted: set[str]  # these trials must not join their references
    new_level: bool  # the agent as a whole is no longer what the latest trials show
    doubt: float  # the odds of a collapse at which one case's trials stay out of its reference
    proof: float  # the odds of a gain at which a case is protected at its new level


def carry_forward(
    plan: Plan, trials: Sequence[Trial], decision: Decision, *, commit: str | None, recorded_at: str
) -> Baseline | None:
    """None: a first baseline with no pass, which would protect nothing."""
    old, cases = plan.baseline, _kept(plan)
    ruling = _rule(plan, decision, covered=cases.keys() <= plan.runs.keys())
    for each in gather(plan, trials):
        planned = sorted((trial for trial in each.shared if trial.purpose == "planned"), key=lambda trial: trial.index)
        # An error among its trials must not lose a proved regression, or every later pull request is blamed.
        if not each.case.draft and (len(planned) >= each.runs or (planned and _is_open(each, ruling))):
            cases[each.case.id] = _carry_case(plan, each, planned, ruling, commit)
    if never_replied(trials) or not any(old or "1" in stored.reference.outcomes for stored in cases.values()):
        return old and replace(old)

    model, served = plan.model, usual_models(trials)
    if old and not plan.model_gate:
        served = sorted({*old.served, *served})
    elif old and "model" not in ruling.open | ruling.adopted:  # the model gate did not finish: the next run tries again
        model, served = old.model, old.served
    return Baseline(
        commit=commit,
        recorded_at=recorded_at,
        model=model,
        served=served,
        tools_recorded=bool(old and old.tools_recorded) or any(trial.reply.tools_recorded for trial in trials),
        gate=plan.suite.config.gate,
        watch=plan.suite.config.watch,
        open=[key for key in SUITE_KEYS if key in ruling.open],
        cases=cases,
        trend=list(old.trend) if old else [],
    )


def _rule(plan: Plan, decision: Decision, covered: bool) -> _Ruling:
    """`covered`: every stored case was planned. A run of fewer cannot speak for the rest."""

    def keys(*statuses: str) -> set[str]:
        return {finding.key for finding in decision.findings if finding.status in statuses}

    was_open = set(plan.baseline.open) if plan.baseline else set()
    unconfirmed, settled = keys("unconfirmed"), plan.full and not decision.gaps
    bad = (
        keys("regression", "open") | (set() if decision.gaps else keys("undecided")) | (set() if settled else was_open)
    )
    # An acceptance holds even if this run, by luck, did not prove the drop again.
    found = keys("accepted", "open", "unconfirmed") | (keys("note") & {"steps", "cost"})
    adopted = found if plan.accept == "all" else set(plan.accept)
    if settled and not unconfirmed:
        adopted |= keys("improvement") & set(SUITE_KEYS)
    if plan.tests_model and "suite" in bad - adopted:
        bad.add("model")
    if plan.tests_model and "model" not in bad and covered and not decision.gaps:
        adopted.add("model")
    if adopted & RATE_KEYS:
        adopted |= RATE_KEYS
    bad = (bad - adopted) | (set() if covered else was_open)
    doubted = bad | unconfirmed | ({"model"} if plan.model_gate else set())
    new_level = plan.model_gate or bool(((bad ^ was_open) | adopted) & set(SUITE_KEYS))
    proof = PROMISING if plan.suite.config.gate.policy == "strict" else RESTART  # `strict` knows no luck
    # In a finished run only strong doubt holds trials back: leaving out every unlucky run would flatter the reference.
    return _Ruling(bad, adopted, doubted, new_level, SUSPECT if decision.gaps else LIKELY, proof)


def _kept(plan: Plan) -> dict[str, CaseBaseline]:
    """The stored cases that are still in the suite, whether or not they ran."""
    before = plan.baseline.cases if plan.baseline else {}
    kept = dict(before) if plan.suite.partial else {}
    for case in plan.suite.cases:
        stored, smoke = before.get(case.id), "smoke" in case.tags
        if case.draft or stored is None:
            kept.pop(case.id, None)
        elif (stored.smoke, stored.must_pass, stored.holdout) == (smoke, case.must_pass, case.holdout):
            kept[case.id] = stored
        else:
            kept[case.id] = replace(stored, smoke=smoke, must_pass=case.must_pass, holdout=case.holdout)
    return kept


def _carry_case(plan: Plan, each: Evidence, planned: list[Trial], ruling: _Ruling, commit: str | None) -> CaseBaseline:
    case, stored, now = each.case, each.stored, _sample(planned, commit, plan.model)
    is_open = _is_open(each, ruling)
    if stored is None:
        reference, latest, restarted = _filled(EMPTY, now), _last(EMPTY, now, LATEST_SIZE), True
    else:
        latest = _next_latest(stored.latest, now, ruling, is_open != stored.open or each.regraded)
        reference, restarted = (stored.reference, False) if is_open else _next_reference(each, now, latest, ruling)
    rubric = rubric_hash(case) if restarted or stored is None else stored.rubric
    judge = judge_name(plan.suite.config.judge) if restarted or stored is None else stored.judge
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
        judge=rubric and judge,
        rubric=rubric,
    )


def _is_open(each: Evidence, ruling: _Ruling) -> bool:
    keys = (f"case:{each.case.id}", f"must_pass:{each.case.id}")
    return each.stored is not None and not ruling.open.isdisjoint(keys)


def _next_latest(old: Sample, now: Sample, ruling: _Ruling, changed: bool) -> Sample:
    """The recent trials of the agent as it is now: older ones stay only while nothing says that it changed."""
    counts = Counts.of(old.outcomes, now.outcomes)
    if changed or ruling.new_level or max(collapse_odds(counts), collapse_odds(counts.mirrored)) >= LIKELY:
        return _last(EMPTY, now, LATEST_SIZE)
    return _last(old, now, LATEST_SIZE if ruling.open.isdisjoint(SUITE_KEYS) else LATEST_SIZE_IN_WEAKER_SUITE)


def _next_reference(each: Evidence, now: Sample, latest: Sample, ruling: _Ruling) -> tuple[Sample, bool]:
    """The reference, and whether it started again."""
    assert each.stored
    old = each.stored.reference
    gain = collapse_odds(Counts.of(old.outcomes, latest.outcomes).mirrored)
    adopted = f"case:{each.case.id}" in ruling.adopted or "suite" in ruling.adopted
    improved = max(gain, each.gain) >= ruling.proof
    restart = adopted or improved or (each.regraded and ruling.open.isdisjoint(RATE_KEYS))
    # A likely gain waits in `latest` until it is proved. Mixed into the reference, it never would be.
    held = each.drop >= ruling.doubt or gain >= LIKELY or not ruling.doubted.isdisjoint(RATE_KEYS)
    if restart:
        rate = _filled(EMPTY, now if adopted or len(now.outcomes) > len(latest.outcomes) else latest)
    else:
        rate = old if held else _filled(old, now)

    def spend(key: str) -> Sample:
        if key in ruling.adopted or (restart and key not in ruling.doubted):
            return _filled(EMPTY, now)
        return old if held or key in ruling.doubted else _filled(old, now)

    steps, usd = spend("steps").steps, spend("cost").usd
    return Sample(outcomes=rate.outcomes, steps=steps, usd=usd, commit=rate.commit, model=rate.model), restart


def _filled(old: Sample, now: Sample) -> Sample:
    source = now if len(old.outcomes) < REFERENCE_SIZE else old
    return _joined(old, now, slice(REFERENCE_SIZE), source)


def _last(old: Sample, now: Sample, size: int) -> Sample:
    return _joined(old, now, slice(-size, None), now)


def _joined(old: Sample, now: Sample, keep: slice, source: Sample) -> Sample:
    return Sample(
        outcomes=(old.outcomes + now.outcomes)[keep],
        steps=(old.steps + now.steps)[keep],
        usd=(old.usd + now.usd)[keep],
        commit=source.commit,
        model=source.model,
    )


def _sample(trials: list[Trial], commit: str | None, configured: str | None) -> Sample:
    replies = [trial.reply for trial in trials]
    return Sample(
        outcomes="".join(["1" if trial.outcome == "pass" else "0" for trial in trials]),
        steps=[reply.steps for reply in replies if reply.steps is not None],
        usd=[float(f"{reply.usd:.6g}") for reply in replies if reply.usd is not None],
        commit=commit,
        model=next((reply.model for reply in replies if reply.model), configured),
    )


def _usual_tools(trials: list[Trial]) -> list[str]:
    passing = [trial.reply for trial in trials if trial.outcome == "pass" and trial.reply.tools_recorded]
    if not passing:
        return []
    calls = Counter(name for reply in passing for name in {call.name for call in reply.tool_calls})
    usual = [name for name, count in calls.items() if count * 2 > len(passing) and len(name) <= MAX_TOOL_NAME]
    return sorted(usual)[:MAX_TOOLS]
