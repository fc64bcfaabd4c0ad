"""Answers to measure a judge on, from a file of labels or from a stored run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic_core import to_json

from evalkit.cases.case import Case, Suite
from evalkit.documents import Document, read_documents
from evalkit.documents.validation import validate
from evalkit.judge.labels import SPELLINGS, Label
from evalkit.judge.ladder import Item
from evalkit.problems import InvalidInput, Problem, did_you_mean
from evalkit.trials.checks.judged import Judged, JudgedCheck
from evalkit.trials.record import Reply, ToolEvent, Trial

LARGEST_FILE = 256 * 2**20


@dataclass(frozen=True, slots=True)
class Labelled:
    item: Item
    passed: bool
    name: str  # where to find it


def read_labels(path: Path, suite: Suite) -> list[Labelled]:
    """Raises InvalidInput with every problem. Of two labels of one answer, the later counts."""
    if not path.exists():
        raise InvalidInput(Problem("There is no such file.", "Label answers with `evalkit review`, or by hand.", path))
    cases = {case.id: case for case in suite.cases}
    labels: dict[bytes, Labelled] = {}
    problems: list[Problem] = []
    for entry in (entry for document in read_documents(path, LARGEST_FILE) for entry in document.entries()):
        try:
            label = validate(Label, entry, SPELLINGS)
            item = _item(label, entry, cases, suite.root)
        except InvalidInput as invalid:
            problems += invalid.problems
            continue
        same = to_json([label.id, label.case_id, item.case.input, item.case.expected, item.check, item.trial])
        name = " ".join(str(part) for part in (f"{path}:{entry.line}", label.id or label.case_id) if part)
        labels[same] = Labelled(item, label.verdict == "pass", name)
    if problems or not labels:
        raise InvalidInput(*problems or [Problem("This file holds no label.", "Add one a line.", path)])
    return list(labels.values())


def _item(label: Label, entry: Document, cases: dict[str, Case], root: Path) -> Item:
    case = cases.get(label.case_id or "")
    if case is None and label.case_id and (label.input is None or not (label.rubric or label.check)):
        fix = did_you_mean(label.case_id, cases) or "Give the label its own `input` and `rubric`."
        raise InvalidInput(entry.problem(f"No case has the id `{label.case_id}`.", fix, ["case_id"]))
    case = case or Case(id="", file=entry.file.absolute(), line=0, hash="", task_hash="", input="", checks=())
    try:
        check = _check(label, case, [*case.file.parents, entry.file.parent, root])
    except ValueError as error:
        raise InvalidInput(entry.problem(str(error))) from None
    if label.input is not None:
        case = replace(case, input=label.input)
    reply = Reply(
        output=label.output,
        earlier_outputs=label.earlier_outputs,
        trace=label.trace,
        tools_recorded=label.tools_recorded or any(isinstance(event, ToolEvent) for event in label.trace),
        model=label.model,
    )
    trial = Trial(case_id=case.id, index=0, outcome="pass", reply=reply, diff=label.diff)
    return Item(replace(case, expected=label.expected or case.expected), trial, check)


def _check(label: Label, case: Case, folders: list[Path]) -> JudgedCheck:
    own = [check for check in case.checks if isinstance(check, JudgedCheck)]
    if label.check is None and label.rubric is None:
        if len(own) != 1:
            raise ValueError("This label does not say which criterion it is about. Add `rubric`.")
        return own[0]
    for check in own:  # the case's check knows whether it is scored, or a thing to avoid
        if isinstance(check, Judged) and label.rubric and label.rubric in (check.text, check.file):
            return check
    check = label.check or Judged(rubric=label.rubric or "")
    return check.bind(lambda name: next((folder / name for folder in folders if (folder / name).is_file()), None))


def judged_items(suite: Suite, trials: Sequence[Trial]) -> list[Item]:
    """Every judged check of the trials that have an answer."""
    cases = {case.id: case for case in suite.cases}
    return [
        Item(case, trial, check)
        for trial in sorted(trials, key=lambda trial: (trial.case_id, trial.index))
        if trial.checks and (case := cases.get(trial.case_id))
        for check in case.checks
        if isinstance(check, JudgedCheck)
    ]
