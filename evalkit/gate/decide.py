"""The verdict, from the plan and the trials so far. Stateless: run what it asks for, then ask again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.gate.decision import Answer, Decision, Finding, More, Verdict
from evalkit.gate.evidence import Evidence, gather, judge_name, never_replied
from evalkit.gate.headline import headline
from evalkit.gate.overall import model_test, suite_test, suspects_may_explain
from evalkit.gate.plan import Plan
from evalkit.gate.single import MAX_ERRORS, CaseTests, must_pass_findings, without_baseline
from evalkit.gate.spend import spend_test
from evalkit.gate.words import counted, named
from evalkit.trials.record import Trial

GRAVEST_FIRST = ("regression", "undecided", "accepted", "open", "unconfirmed", "improvement", "note")
ROUNDS = 2
# A small suite may take further rounds until they come to this many trials: it needs them, and they are cheap.
ROUND_TRIALS = 60
MAX_ROUNDS = 6
NO_REPLY = "The agent gave no valid reply in any trial, so nothing was measured: check that it starts and has its keys."


def decide(plan: Plan, trials: Sequence[Trial]) -> Decision:
    evidence = gather(plan, trials)
    gaps = list(_gaps(evidence))
    if any(each.failed for each in evidence) and never_replied(trials):
        return Decision(verdict="incomplete", headline=NO_REPLY, gaps=[NO_REPLY, *gaps])

    gated = [each for each in evidence if not each.case.draft]
    findings, more = _test(plan, gated)
    # Among equals, what concerns the whole suite leads.
    findings.sort(key=lambda finding: (GRAVEST_FIRST.index(finding.status), finding.case_id is not None))
    if any(each.planned < each.runs for each in evidence):
        more = []  # whatever stopped the planned trials would stop these
    elif more:
        gaps.append(f"Confirmation was cut short with {counted(sum(each.count for each in more), 'trial')} to run.")
    elif plan.carries and not plan.baseline and not gaps and not any(each.passed for each in gated):
        gaps.append("No trial passed, so there is no baseline worth recording.")
    statuses = {finding.status for finding in findings}
    verdict: Verdict = "incomplete" if gaps or "undecided" in statuses else "pass"
    if "regression" in statuses:
        verdict = "regression"
        # The margin was met only with the broken cases left out, which is no news worth giving.
        findings = [finding for finding in findings if (finding.kind, finding.status) != ("model", "note")]
    why = headline(plan, verdict, gated, findings, gaps)
    return Decision(verdict=verdict, headline=why, findings=findings, gaps=gaps, more=more)


def _gaps(evidence: list[Evidence]) -> Iterator[str]:
    planned = sum(each.runs for each in evidence)
    if not planned:
        yield "No trial was planned."
    if missing := sum(max(0, each.runs - each.planned) for each in evidence):
        yield f"{missing:,} of {counted(planned, 'planned trial')} did not run."
    if errors := sum(each.errors for each in evidence):
        tried = counted(sum(each.tried for each in evidence), "trial")
        yield f"{errors:,} of {tried} ended in an error, which says nothing about the agent."


def _test(plan: Plan, cases: list[Evidence]) -> tuple[list[Finding], list[More]]:
    findings = must_pass_findings(cases)
    if not plan.baseline:
        broken, more = ([], []) if plan.carries or plan.first_measurement else without_baseline(cases)
        return [*findings, *(_accepted(plan, finding) for finding in broken)], more

    singly = CaseTests(plan, cases)
    measured = [each for each in singly.compared if each.shared and each.planned >= each.runs]
    # A convicted case stays out of the suite's tests: it is one finding, and accepting it must settle it.
    rest = [each for each in measured if each.case.id not in singly.convicted]
    rounds = max((-(-each.round // each.runs) for each in measured), default=0)
    last = singly.strict or rounds >= _max_rounds(measured)
    answers = [spend_test(plan, rest, measure, rounds, last) for measure in ("steps", "cost")]
    if rest and not singly.strict:
        model = [model_test(plan, rest, rounds, last)] if plan.tests_model else []
        answers = [suite_test(plan, rest, singly.improved, rounds, last), *model, *answers]
    found = [*singly.findings(), *(each.finding for each in answers if each.finding), *_judge_note(plan, cases)]
    findings += [_accepted(plan, finding) for finding in found]

    # On the base branch a known regression must not cut short the search for a new one.
    known = {*plan.baseline.open, *(each.case.id for each in cases if each.open)} if plan.carries else set()
    red = any(each.status == "regression" and (each.case_id or each.key) not in known for each in findings)
    reruns = singly.reruns(red)
    if red or singly.strict:
        return findings, reruns
    healthy = [each for each in rest if each.errors < MAX_ERRORS]
    due = rounds + (not last and _needs_round(plan, answers, rest, reruns))
    # A round that was cut short is finished before anything else is judged by it.
    return findings, _up_to(rounds, healthy) or _up_to(due, healthy) or reruns


def _max_rounds(cases: list[Evidence]) -> int:
    return max(ROUNDS, min(MAX_ROUNDS, ROUND_TRIALS // max(1, sum(each.runs for each in cases))))


def _needs_round(plan: Plan, answers: list[Answer], cases: list[Evidence], reruns: list[More]) -> bool:
    doubts = {each.finding.key for each in answers if each.wants_round and each.finding}
    doubts = {key for key in doubts if not _is_accepted(plan, key)}
    if doubts == {"suite"} and reruns:  # the suspects' reruns are cheaper than a round, so they go first
        return not suspects_may_explain(cases, {more.case_id for more in reruns})
    return bool(doubts)


def _up_to(rounds: int, cases: list[Evidence]) -> list[More]:
    return [More(each.case.id, owed, "round") for each in cases if (owed := rounds * each.runs - each.round) > 0]


def _is_accepted(plan: Plan, key: str) -> bool:
    # Once merged, an accepted model is the new level, however its drop shows this time.
    return plan.accept == "all" or key in plan.accept or (plan.carries and key == "suite" and "model" in plan.accept)


def _accepted(plan: Plan, finding: Finding) -> Finding:
    if finding.status not in ("regression", "undecided"):
        return finding
    if finding.kind == "judge" and plan.carries:  # merged, so these references start again
        return replace(finding, status="note")
    return replace(finding, status="accepted") if _is_accepted(plan, finding.key) else finding


def _judge_note(plan: Plan, cases: list[Evidence]) -> Iterator[Finding]:
    regraded = [each for each in cases if each.regraded]
    if not regraded:
        return
    now = judge_name(plan.suite.config.judge)
    change = f"The rubric changed for {named(each.case for each in regraded)}"
    if earlier := {each.stored.judge for each in regraded if each.stored and each.stored.judge} - {now}:
        change = f"The judge changed from `{min(earlier)}` to `{now}`"
    sentence = f"{change}, so judged checks may differ from the baseline with no change in the agent."
    yield Finding(key="judge-changed", kind="judge", status="note", sentence=sentence)
