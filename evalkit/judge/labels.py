"""The team's labels: answers with the verdict that a person gave them, one a line."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from evalkit.cases.case import Case, Input
from evalkit.strict import Data, Strict
from evalkit.trials.checks.base import Check
from evalkit.trials.checks.judged import Judged, JudgedCheck
from evalkit.trials.record import Event, Trial

LABELS_FILE = "labels.jsonl"
SPELLINGS = {"label": "verdict", "passed": "verdict", "criterion": "rubric", "prompt": "input", "answer": "output"}


class Label(Strict):
    """With `case_id`, whatever is left out comes from that case."""

    format: Literal[1] = 1
    verdict: Literal["pass", "fail"]
    id: str | None = None
    case_id: str | None = None
    rubric: str | None = None
    check: Annotated[JudgedCheck, Field(discriminator="type")] | None = None
    input: Input | None = None
    expected: str | None = None
    output: Data
    earlier_outputs: list[Any] = []
    trace: list[Event] = []
    tools_recorded: bool = False
    diff: str = ""
    model: str | None = None  # the one that wrote the answer
    graded_by: str | None = None
    note: str | None = None

    @field_validator("rubric")
    @classmethod
    def _blank_is_absent(cls, rubric: str | None) -> str | None:
        return (rubric or "").strip() or None

    @field_validator("verdict", mode="before")
    @classmethod
    def _as_typed(cls, verdict: object) -> str:
        word = str(verdict).strip().lower()
        return {"true": "pass", "false": "fail", "1": "pass", "0": "fail"}.get(word, word)


def labels_path(root: Path) -> Path:
    """The default file, for a config in the folder `root`."""
    return root / LABELS_FILE


def append_label(path: Path, case: Case, trial: Trial, check: Check, passed: bool, note: str | None = None) -> None:
    """Records a person's verdict on one judged check of a trial. A later label of the same answer wins."""
    assert isinstance(check, JudgedCheck)
    if isinstance(check, Judged):  # a file goes by its name, so that calibration measures edits to it
        check = check.model_copy(update={"rubric": check.file or "", "criterion": None if check.file else check.text})
    label = Label(
        verdict="pass" if passed else "fail",
        case_id=case.id,
        check=check,
        input=case.input,
        expected=case.expected,
        output=trial.reply.output,
        earlier_outputs=trial.reply.earlier_outputs,
        trace=trial.reply.trace,
        tools_recorded=trial.reply.tools_recorded,
        diff=trial.diff,
        model=trial.reply.model,
        graded_by="human",
        note=note or None,
    )
    fields = label.model_dump(mode="json", exclude_none=True) | {"output": label.output}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        gap = b"" if file.read(1) in (b"", b"\n") else b"\n"  # an editor may have left the last line open
        file.write(gap + json.dumps(fields, ensure_ascii=False).encode() + b"\n")
