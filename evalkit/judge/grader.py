"""The judge as a run uses it: fills in the pending checks of trials."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from evalkit.cases.case import Case, Suite
from evalkit.judge.asking import Asker
from evalkit.judge.calls import total
from evalkit.judge.clients import Endpoint
from evalkit.judge.ladder import Item, Ladder
from evalkit.trials.checks.judged import JudgedCheck
from evalkit.trials.record import CheckResult, Trial
from evalkit.trials.tally import Ledger

SKILL_TYPES = ("skill_followed", "skill_appropriate")


@dataclass(frozen=True)
class Judge:
    ladder: Ladder

    async def grade(self, work: Sequence[tuple[Case, Trial]]) -> None:
        pending = [
            (Item(case, trial, check), result)
            for case, trial in work
            for check, result in zip(case.checks, trial.checks, strict=False)
            if result.outcome == "pending" and isinstance(check, JudgedCheck)
        ]
        rulings = await self.ladder.rule([item for item, _ in pending])
        costs: dict[int, list[float | None]] = {}
        for (item, result), ruling in zip(pending, rulings, strict=True):
            result.outcome, result.message, result.graded_by = ruling.outcome, ruling.message, ruling.graded_by
            result.evidence, result.score = ruling.evidence, ruling.score
            if ruling.outcome == "fail" and item.check.message:
                result.message = f"{item.check.message} ({ruling.message})"
            costs.setdefault(id(item.trial), []).append(ruling.paid)
        for _, trial in work:
            if id(trial) in costs:
                trial.judge_usd = total([trial.judge_usd or 0, *costs[id(trial)]])  # a resumed trial has paid before
                trial.settle()
        if batches := self.ladder.asker.batches:
            batches.forget_read()


@asynccontextmanager
async def open_judge(suite: Suite, ledger: Ledger, out: Path, batch: bool) -> AsyncIterator[Judge]:
    async with Asker(suite, ledger, out=out, batch=batch) as asker:
        yield Judge(Ladder.of(suite, asker))


def judge_gaps(suite: Suite) -> list[str]:
    return [gap] if (gap := Endpoint(suite.config.judge).gap()) else []


def judge_notes(trials: Sequence[Trial]) -> list[str]:
    """How many trials could be judged, and by whom."""
    asked = [checks for trial in trials if (checks := [c for c in trial.checks if c.type in ("judge", *SKILL_TYPES)])]
    if not asked:
        return []
    results = [check for checks in asked for check in checks]
    graders = Counter(check.graded_by for check in results if _has_verdict(check))
    notes = [_coverage("The judge graded", asked)]
    if graders:
        notes[0] += " Verdicts: " + ", ".join(f"{count} by `{model}`" for model, count in graders.most_common()) + "."
    for kind in SKILL_TYPES:
        if of_kind := [found for checks in asked if (found := [check for check in checks if check.type == kind])]:
            notes.append(_coverage(f"`{kind}` could be judged in", of_kind))
    return notes


def _has_verdict(check: CheckResult) -> bool:
    return check.outcome in ("pass", "fail") and check.graded_by != "code"


def _coverage(subject: str, asked: list[list[CheckResult]]) -> str:
    missed = Counter(why for checks in asked if (why := _why_not_judged(checks)))
    detail = f" ({', '.join(f'{count} {why}' for why, count in missed.most_common())})" if missed else ""
    return f"{subject} {len(asked) - missed.total()} of {len(asked)} trials{detail}."


def _why_not_judged(checks: list[CheckResult]) -> str | None:
    check = next((check for check in checks if not _has_verdict(check)), None)
    if check is None:
        return None
    if check.outcome == "skipped":
        return "had failed a free check"
    if check.graded_by != "code":
        return "got no verdict"
    return "did not load the skill" if check.outcome == "fail" else "lacked the evidence"
