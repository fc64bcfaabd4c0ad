"""Applies a case's checks to a trial. Judged ones are left pending for the judge."""

from evalkit.cases.case import Case
from evalkit.trials.checks.base import Check, Evidence, MissingEvidence
from evalkit.trials.record import CheckResult, Trial
from evalkit.trials.redaction import Redactor

LONGEST_MESSAGE = 1500
NO_TOOL_RECORD = "the agent reports no tool calls: reply with `tool_calls`, `trace` or `messages`, or set `agent.meter`"


async def grade(trial: Trial, evidence: Evidence) -> None:
    trial.checks = [await result_of(check, evidence) for check in evidence.case.checks]
    trial.settle()


async def result_of(check: Check, evidence: Evidence) -> CheckResult:
    result = CheckResult(type=check.type, label=check.label, outcome="pending", critical=check.critical)
    if check.needs == "judge":
        return result
    try:
        fault = await check.fault(evidence)
    except AssertionError as error:
        fault = str(error)
    except MissingEvidence as missing:
        result.outcome, result.message = "error", str(missing)
        return result
    if fault is None:
        result.outcome = "pass"
    else:
        result.outcome, result.message = "fail", f"{check.message} ({fault})" if check.message else fault
    return result


def lacks_tool_record(case: Case, trial: Trial) -> bool:
    """Its trajectory checks took silence for "no calls", which holds only for an agent known to report them."""
    return not trial.reply.tools_recorded and bool(trial.checks) and any(c.needs == "tools" for c in case.checks)


def void_tool_checks(case: Case, trial: Trial) -> None:
    for check, result in zip(case.checks, trial.checks, strict=True):
        if check.needs == "tools":
            result.outcome, result.message = "error", NO_TOOL_RECORD
    trial.settle()


def awaits_judge(trial: Trial) -> bool:
    """Whether a judge's verdict could still make it pass. If not, the judged checks are marked skipped."""
    pending = [result for result in trial.checks if result.outcome == "pending"]
    if pending and any(result.critical and result.outcome in ("fail", "error") for result in trial.checks):
        for result in pending:
            result.outcome, result.message = "skipped", "not judged, since another check did not pass"
        trial.settle()
        return False
    return bool(pending)


def make_storable(trial: Trial, redactor: Redactor) -> None:
    """Redacts before it shortens: half a secret would not be recognised."""
    redactor.trial(trial)
    trial.reason = _shorten(trial.reason)
    for result in trial.checks:
        result.message = _shorten(result.message)


def _shorten(text: str) -> str:
    half = LONGEST_MESSAGE // 2
    return text if len(text) <= LONGEST_MESSAGE else f"{text[: half - 2]} … {text[2 - half :]}"
