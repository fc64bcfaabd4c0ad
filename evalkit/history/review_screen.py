"""What a reviewer is shown. The judge's verdict comes after the reviewer's own, so that it cannot sway it."""

import json
from textwrap import indent

import click

from evalkit.history.review import Item
from evalkit.reports.escaping import log_text, one_line
from evalkit.trials.checks.base import Check
from evalkit.trials.checks.judged import Judged
from evalkit.trials.record import CheckResult, Event, ToolEvent, UserEvent, as_text

PART_LIMIT = 3000  # characters
EVENT_LIMIT = 300


def work(item: Item, *, whole: bool = False) -> str:
    case, reply = item.case, item.trial.reply
    answer = as_text(reply.output)
    events = [line for event in reply.trace if (line := _event(event, answer))]
    parts = {
        "Input": as_text(case.input),
        "Reference answer": case.expected,
        "Trace": "\n".join(one_line(line, None if whole else EVENT_LIMIT) for line in events),
        "Workspace diff": item.trial.diff,
        "Answer": answer or "(empty)",
    }
    return "\n".join(_part(title, text, None if whole else PART_LIMIT) for title, text in parts.items() if text)


def question(check: Check) -> str:
    bar = getattr(check, "min_score", None) or getattr(check, "threshold", None)
    title = "Passes if it avoids this" if getattr(check, "avoid", False) else "Passes if it meets this"
    text = check.text if isinstance(check, Judged) else f"{check.label}: {check.__doc__}"
    return _part(title + (f", scoring {bar:g} or more" if bar else ""), text, None)


def judge_said(result: CheckResult, passed: bool) -> str:
    agrees = passed == (result.outcome == "pass")
    title = f"The judge ({one_line(result.graded_by)}) {'agreed' if agrees else 'disagreed'}: {result.outcome}"
    return _part(title, "\n".join(filter(None, [result.message, result.evidence and f"“{result.evidence}”"])), None)


def _event(event: Event, answer: str) -> str | None:
    if isinstance(event, ToolEvent):
        result = f"error: {event.error}" if event.error else as_text("" if event.output is None else event.output)
        return f"{event.name} {json.dumps(event.input, ensure_ascii=False)}" + f" → {result}" * bool(result)
    if isinstance(event, UserEvent):
        return f"user: {event.text}"
    return f"agent: {event.text}" if event.text and event.text != answer else None


def _part(title: str, text: str, limit: int | None) -> str:
    """A bar before each line, so that an agent's text cannot pose as a heading or a prompt."""
    cut = f"\n  … {len(text) - limit:,} more characters: type m" if limit and len(text) > limit else ""
    quoted = log_text(indent(log_text(text[:limit]).rstrip(), "  | ", lambda _: True))
    return f"{click.style(title, bold=True)}\n{quoted}{cut}".rstrip()
