"""junit.xml: a test for each case. Only what blocks is a failure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from evalkit.gate.words import counted
from evalkit.reports.escaping import one_line, xml_text
from evalkit.reports.outline import without_holdout
from evalkit.reports.run import CaseResult, Run
from evalkit.reports.summary import trials_by_case
from evalkit.trials.record import Trial

LONGEST = 2000  # characters of one message


@dataclass(slots=True)
class _Test:
    group: str
    name: str
    seconds: float = 0
    status: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    detail: str = ""
    place: str = ""


def render_junit(run: Run, trials: Sequence[Trial]) -> str:
    tests = list(_tests(run, trials))
    totals = Counter(test.status for test in tests)
    counts = f'tests="{len(tests)}" failures="{totals["failure"]}" errors="{totals["error"]}"'
    time = f'time="{run.context.seconds:.3f}"'
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<testsuites name="evalkit" {counts} {time}>\n'
        f'<testsuite name="evalkit {xml_text(run.set)}" {counts} skipped="{totals["skipped"]}" {time} '
        f'timestamp="{xml_text(run.context.ran_at[:19])}">\n'
        f"{''.join(map(_element, tests))}</testsuite>\n</testsuites>\n"
    )


def _tests(run: Run, trials: Sequence[Trial]) -> Iterator[_Test]:
    by_case = trials_by_case(trials)
    held_out = {case.id for case in run.cases if "holdout" in case.tags}
    blocking = {finding.case_id: finding.sentence for finding in run.findings if finding.status == "regression"}
    for case in run.cases:
        if case.id not in held_out and (run.verdict or case.planned):
            yield _case(case, by_case[case.id], blocking.get(case.id))
    if run.holdout:
        total = f"{run.holdout.passed} of {counted(run.holdout.trials, 'trial')} passed."
        yield _Test("evalkit", "holdout", status="failure" if held_out & blocking.keys() else None, message=total)
    # The verdict has a test of its own only where no case's result shows it already.
    verdict = _Test("evalkit", "verdict", message=without_holdout(run.headline, held_out))
    if run.verdict == "regression" and (None in blocking or not blocking):
        verdict.status = "failure"
    elif run.verdict == "incomplete":
        verdict.status = "error"
    if verdict.status:
        general = [f.sentence for f in run.findings if f.case_id is None and f.status in ("regression", "undecided")]
        verdict.detail = "\n".join(without_holdout(sentence, held_out) for sentence in general + run.gaps)
        yield verdict


def _case(case: CaseResult, trials: list[Trial], regression: str | None) -> _Test:
    test = _Test(case.category or "cases", case.id, sum([trial.seconds for trial in trials]))
    test.place = f' file="{xml_text(case.file)}" line="{case.line}"'
    not_passed = [trial for trial in trials if trial.outcome != "pass"]
    test.detail = "\n".join(f"Trial {t.index + 1}, {t.outcome}: {one_line(t.reason, LONGEST)}" for t in not_passed)
    errors = [trial for trial in not_passed if trial.outcome == "error"]
    if regression:
        test.status, test.message = "failure", f"{regression} {case.reason}"
    elif errors and not case.draft:
        test.status, test.message = "error", errors[0].reason
    elif not trials:
        test.status, test.message = "skipped", "Not run."
    elif not_passed:
        why = "a draft never gates" if case.draft else "this case is no confirmed regression"
        test.message = f"{len(not_passed)} of {counted(len(trials), 'trial')} did not pass. It does not block: {why}."
        test.status = "skipped" if len(not_passed) == len(trials) else None  # never a green tick with no pass
    return test


def _element(test: _Test) -> str:
    start = f'<testcase classname="{xml_text(test.group)}" name="{xml_text(test.name)}"{test.place}'
    start += f' time="{test.seconds:.3f}"'
    if not test.status and not test.message:
        return f"{start}/>\n"
    message, detail = xml_text(one_line(test.message, LONGEST)), xml_text(test.detail)
    if test.status:
        return f'{start}><{test.status} message="{message}">{detail}</{test.status}></testcase>\n'
    return f"{start}><system-out>{message}&#10;{detail}</system-out></testcase>\n"
