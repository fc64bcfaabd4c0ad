"""The one sentence that says why a run got its verdict."""

from collections.abc import Iterable

from evalkit.gate.decision import Finding, Verdict
from evalkit.gate.evidence import Evidence
from evalkit.gate.plan import Plan
from evalkit.gate.words import counted, named

VISIBLE_FALL = 0.05  # in the report's pass@1, beside which "as well as usual" would read as untrue


def headline(plan: Plan, verdict: Verdict, cases: list[Evidence], findings: list[Finding], gaps: list[str]) -> str:
    """`findings` come gravest first."""
    if verdict == "incomplete":
        return gaps[0] if gaps else findings[0].sentence
    if verdict == "pass":
        return _passing(plan, cases, findings)
    red = {finding.case_id for finding in findings if finding.status == "regression"}
    worse = [each for each in cases if each.case.id in red]
    if len(worse) < 2 or findings[0].case_id is None:
        return findings[0].sentence
    said = "got worse" if all(each.before and not each.case.must_pass for each in worse) else "failed"
    if plan.carries and all(each.open for each in worse):
        said = "are still failing"
    return f"{len(worse):,} cases {said}, with {_passes(worse)}: {named(each.case for each in worse)}."


def _passing(plan: Plan, cases: list[Evidence], findings: list[Finding]) -> str:
    if not cases:
        return "Only draft cases ran, and they never gate."
    statuses = [finding.status for finding in findings]
    if accepted := statuses.count("accepted"):
        return f"Nothing got worse beyond the {'finding' if accepted == 1 else f'{accepted:,} findings'} accepted."
    compared = sum(each.before is not None for each in cases)
    if not compared:
        if plan.baseline:
            return f"Every case is new or edited, so nothing was compared: {_passes(cases)}."
        if plan.carries or plan.first_measurement:
            return f"This is a first measurement, with {_passes(cases)}."
        return f"With no baseline to compare, every case passed at least once: {_passes(cases)}."
    if "open" in statuses:
        return "Nothing got worse than it already is on the base branch."
    was_open = plan.baseline.open if plan.baseline else []
    spend = [each for each in findings if each.kind in ("steps", "cost") and each.key not in was_open]
    if doubts := [each for each in spend if each.status != "improvement"]:
        return f"Nothing is proved worse, though {_clause(doubts[0])}"
    news = [each for each in findings if each.kind == "model"] or [e for e in findings if e.status == "improvement"]
    fell = _fall(cases) >= VISIBLE_FALL
    if "unconfirmed" in statuses or (fell and not news):
        return f"Nothing is proved worse: over {counted(compared, 'case')}, no drop was larger than luck can explain."
    if news:
        return f"Nothing {'is proved' if fell else 'got'} worse, and {_clause(news[0])}"
    return f"Nothing got worse: {counted(compared, 'case')} did as well as usual."


def _clause(finding: Finding) -> str:
    return finding.sentence[0].lower() + finding.sentence[1:]


def _fall(cases: list[Evidence]) -> float:
    """In the mean pass rate of the planned trials."""
    falls = [
        each.counts.rate_before - sum(t.outcome == "pass" for t in each.shared if t.purpose == "planned") / each.planned
        for each in cases
        if each.before and each.planned
    ]
    return sum(falls) / max(len(falls), 1)


def _passes(cases: Iterable[Evidence]) -> str:
    passed, graded = (sum(column) for column in zip(*((each.passed, each.graded) for each in cases), strict=True))
    return f"{passed:,} of {counted(graded, 'trial')} passing"
