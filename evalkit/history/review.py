"""Picks the judge's verdicts that a person should look at, and applies that person's answers."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from pydantic_core import to_json

from evalkit.cases.case import Case, Suite
from evalkit.history.store import Answer
from evalkit.reports.run import Run
from evalkit.trials.record import Trial

PASSES = 10


@dataclass(frozen=True)
class Item:
    """One trial to review."""

    case: Case
    trial: Trial
    questions: dict[int, str]  # by the position of the check: a key that is the same for the same answer

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(self.questions.values())


def review_queue(suite: Suite, run: Run, trials: Sequence[Trial]) -> tuple[list[Item], list[str]]:
    """Every judged failure and ten passes, and the ids of the judged cases that have changed since the run.

    The order is random, so that it does not give away the judge's verdict, and the same each time for one run.
    """
    now = {case.id: case for case in suite.cases}
    ran = {case.id: case for case in run.cases if "holdout" not in case.tags}
    failures: list[Item] = []
    passes: list[Item] = []
    changed = set()
    for trial in sorted(trials, key=lambda trial: (trial.case_id, trial.index)):
        judged = {i: check for i, check in enumerate(trial.checks) if check.graded_by not in ("code", "human")}
        failed = [i for i, check in judged.items() if check.outcome == "fail"]
        passed = [i for i, check in judged.items() if check.outcome == "pass" and trial.outcome == "pass"]
        if trial.case_id not in ran or not (failed or passed):
            continue
        case = now.get(trial.case_id)
        if case is None or case.hash != ran[case.id].hash:
            changed.add(trial.case_id)
        elif not case.holdout:
            questions = {i: _question_key(case, trial, i) for i in failed or passed}
            (failures if failed else passes).append(Item(case, trial, questions))
    chance = random.Random(run.context.run_id)
    chance.shuffle(passes)
    distinct = {item.key: item for item in passes}
    passes.sort(key=lambda item: distinct[item.key] is not item)  # repeated answers go last
    queue = failures + passes[:PASSES]
    chance.shuffle(queue)
    return queue, sorted(changed)


def _question_key(case: Case, trial: Trial, position: int) -> str:
    said = [getattr(event, "text", None) for event in trial.reply.trace]
    calls = [(call.name, call.input, call.output, call.error) for call in trial.reply.tool_calls]
    return sha256(to_json([case.id, case.hash, position, trial.reply.output, said, calls, trial.diff])).hexdigest()


def as_reviewed(item: Item, answers: dict[str, Answer]) -> Trial:
    """The trial, with the person's verdicts in place of the judge's."""
    checks = list(item.trial.checks)
    for position, key in item.questions.items():
        if answer := answers.get(key):
            message = answer.note or "A person failed it."
            checks[position] = replace(checks[position], outcome="pass" if answer.passed else "fail", message=message)
    reviewed = replace(item.trial, checks=checks)
    reviewed.settle()
    return reviewed
