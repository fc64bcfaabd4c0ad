"""The verdict, from the plan and the trials so far. Stateless: run what it asks for, then ask again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.gate.decision import Answer, Decision, Finding, More, Verdict
from evalkit.gate.evidence import Evidence, gather, judge_name, never_replied
from evalkit.gate.overall import SUSPECT, model_test, suite_test
from evalkit.gate.plan import Plan
from evalkit.gate.single import MAX_ERRORS, CaseTests, must_pass_findings, without_baseline
from evalkit.gate.spend import spend_test
from evalkit.gate.statistics import chance_of_drop
from evalkit.gate.words import counted, listed
from evalkit.trials.record import Trial

ORDER = ("regression", "undecided", "accepted", "open", "unconfirmed", "improvement", "note")
# A small suite gets further rounds until they come to this many trials: it has little evidence, and they are cheap.
ROUND_TRIALS = 60
MAX_ROUNDS = 6


def decide(plan: Plan, trials: Sequence[Trial]) -> Decision:
    evidence = gather(plan, trials)
    gaps = list(_gaps(plan, evidence))
    if any(each.failed for each in evidence) and never_replied(trials):
        gap = "The agent gave no valid reply in any trial, so nothing was measured: check that it starts and has its keys."
        return Decision(verdict="incomplete", headline=gap, gaps=[gap, *gaps])

    gated = [each for each in evidence if not each.case.draft]
    findings = must_pass_findings(gated)
    more: list[More] = []
    if plan.baseline:
        findings, more = _compare(plan, gated, findings)
    elif not plan.carries and not plan.first_measurement:
        broken, more = without_baseline(gated)
        findings += [_accepted(plan, finding) for finding in broken]
    findings.sort(key=lambda finding: ORDER.index(finding.status))

    if more:
        gaps.append(f"Confirmation was cut short with {counted(sum(each.count for each in more), 'trial')} to run.")
    if any(each.planned < each.runs for each in evidence):
        more = []  # whatever stopped the planned trials would stop these
    statuses = {finding.status for finding in findings}
    verdict: Verdict = "incomplete" if gaps or "undecided" in statuses else "pass"
    if "regression" in statuses:
        verdict = "regression"
    headline = (
        _passing_headline(plan, gated, findings) if verdict == "pass" else _failing_headline(gated, findings, gaps)
    )
    return Decision(verdict=verdict, headline=headline, findings=findings, gaps=gaps, more=more)


def _gaps(plan: Plan, evidence: list[Evidence]) -> Iterator[str]:
    planned = sum(each.runs for each in evidence)
    if not planned:
        yield "No trial was planned."
    if missing := sum(max(0, each.runs - each.planned) for each in evidence):
        yield f"{missing:,} of {counted(planned, 'planned trial')} did not run."
    if errors := sum(each.errors for each in evidence):
        tried = counted(sum(each.tried for each in evidence), "trial")
        yield f"{errors:,} of {tried} ended in an error, which says nothing about the agent."
    if plan.carries and not plan.baseline and not any(each.passed for each in evidence if not each.case.draft):
        yield "No trial passed, so there is no baseline worth recording."


def _compare(plan: Plan, gated: list[Evidence], must_pass: list[Finding]) -> tuple[list[Finding], list[More]]:
    tests = CaseTests(plan, gated)
    # A case convicted singly stays out of the suite's tests: it is one finding, and accepting it must settle it.
    measured = [each for each in tests.compared if each.shared and each.planned >= each.runs]
    rest = [each for each in measured if each.case.id not in tests.convicted]
    rounds = max((-(-each.round // each.runs) for each in measured), default=0)
    last = tests.strict or rounds >= _max_rounds(plan, measured)

    answers: list[Answer] = []
    if rest and not tests.strict:
        answers.append(suite_test(plan, rest, tests.improved, rounds, last))
        if is_model_gate(plan):
            answers.append(model_test(plan, rest, rounds, last))
    answers += [spend_test(plan, rest or measured, measure, rounds, last) for measure in ("steps", "cost")]

    blocked = {finding.case_id for finding in must_pass}
    singly = [each for each in tests.findings() if each.case_id not in blocked or each.status == "regression"]
    found = [*must_pass, *singly, *(answer.finding for answer in answers if answer.finding), *_judge_note(plan, gated)]
    findings = [_accepted(plan, finding) for finding in found]
    findings = [finding for finding in findings if finding.kind != "case" or finding.case_id not in blocked]

    # On the base branch a known regression must not cut short the search for a new one.
    red = any(each.status == "regression" and not (plan.carries and _is_open(plan, each)) for each in findings)
    reruns = tests.reruns(red)
    if red or tests.strict:
        return findings, reruns
    healthy = [each for each in rest if each.errors < MAX_ERRORS]
    owed = [More(each.case.id, short, "round") for each in healthy if (short := rounds * each.runs - each.round) > 0]
    if owed:
        return findings, owed
    wanted = [each.finding for each in answers if each.wants_round and each.finding]
    wanted = [each for each in wanted if plan.accept != "all" and each.key not in plan.accept]
    if last or not wanted or not healthy or (reruns and _one_case_explains(wanted, rest, reruns[0].case_id)):
        return findings, reruns
    return findings, [More(each.case.id, each.runs, "round") for each in healthy]


def is_model_gate(plan: Plan) -> bool:
    return plan.model_gate or (plan.carries and plan.baseline is not None and "model" in plan.baseline.open)


def _max_rounds(plan: Plan, cases: list[Evidence]) -> int:
    usual = 2 if plan.k < 5 or is_model_gate(plan) else 1
    return max(usual, min(MAX_ROUNDS, ROUND_TRIALS // max(1, sum(each.runs for each in cases))))


def _one_case_explains(doubts: list[Finding], cases: list[Evidence], suspect: str) -> bool:
    """Then a few reruns of it are cheaper than a round of all."""
    if any(doubt.kind != "suite" for doubt in doubts):
        return False
    return chance_of_drop(each.shared_counts for each in cases if each.case.id != suspect) >= SUSPECT


def _is_open(plan: Plan, finding: Finding) -> bool:
    assert plan.baseline
    stored = plan.baseline.cases.get(finding.case_id or "")
    return finding.key in plan.baseline.open or (stored is not None and stored.open)


def _accepted(plan: Plan, finding: Finding) -> Finding:
    if finding.status not in ("regression", "undecided") or finding.kind == "must_pass":
        return finding
    if finding.kind == "judge" and plan.carries:  # merged, so these references start again
        return replace(finding, status="note")
    return replace(finding, status="accepted") if plan.accept == "all" or finding.key in plan.accept else finding


def _judge_note(plan: Plan, gated: list[Evidence]) -> Iterator[Finding]:
    regraded = [each for each in gated if each.regraded and each.stored]
    if not regraded:
        return
    now = judge_name(plan.suite.config.judge)
    if before := next(
        (each.stored.judge for each in regraded if each.stored and each.stored.judge not in (None, now)), ""
    ):
        change = f"The judge changed from `{before}` to `{now}`"
    else:
        named = [each.case.id for each in regraded if not each.case.holdout]
        change = f"The rubric changed for {listed(named, len(regraded) - len(named))}"
    sentence = f"{change}, so judged checks may differ from the baseline with no change in the agent."
    yield Finding(key="judge-changed", kind="judge", status="note", sentence=sentence)


def _failing_headline(gated: list[Evidence], findings: list[Finding], gaps: list[str]) -> str:
    red = [finding for finding in findings if finding.status == "regression"]
    if not red:
        return gaps[0] if gaps else findings[0].sentence
    ids = {finding.case_id for finding in red}
    cases = [each for each in gated if each.case.id in ids]
    if len(cases) < 2:
        return red[0].sentence
    named = [each.case.id for each in cases if not each.case.holdout]
    passed, tried = sum(each.passed for each in cases), sum(each.passed + each.failed for each in cases)
    said = "got worse" if all(each.before for each in cases) else "failed"
    names = listed(named, len(cases) - len(named))
    return f"{len(cases):,} cases {said}, passing {passed:,} of their {tried:,} trials: {names}."


def _passing_headline(plan: Plan, gated: list[Evidence], findings: list[Finding]) -> str:
    statuses = [finding.status for finding in findings]
    passed, tried = sum(each.passed for each in gated), sum(each.passed + each.failed for each in gated)
    compared = sum(each.before is not None for each in gated)
    if not gated:
        return "Only draft cases ran, and they never gate."
    if accepted := statuses.count("accepted"):
        return f"{counted(accepted, 'finding')} accepted, and nothing else got worse."
    if not compared:
        why = "Every case is new or edited, so nothing was compared"
        if not plan.baseline:
            why = "This is a first measurement" if plan.carries or plan.first_measurement else "No case always fails"
        return f"{why}: {passed:,} of {counted(tried, 'trial')} passed."
    for finding in findings:
        if finding.status == "improvement" or finding.kind == "model":
            return f"Nothing got worse, and {finding.sentence[0].lower()}{finding.sentence[1:]}"
    cases = counted(compared, "case")
    if "open" in statuses:
        return f"Nothing in {cases} got worse than it already is on the base branch."
    if "unconfirmed" in statuses:
        return f"No drop in {cases} was larger than luck can explain."
    return f"Nothing got worse: {cases} did as well as the baseline, within the usual variation."
