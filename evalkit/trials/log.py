"""trials.jsonl, appended as each trial ends, and pending.jsonl for those that wait to be judged."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Self

from pydantic_core import to_json

from evalkit.storage import parse_record, write_whole
from evalkit.trials.record import Trial

TRIALS = "trials.jsonl"
PENDING = "pending.jsonl"


def _line(trial: Trial) -> bytes:
    return to_json(trial, inf_nan_mode="null") + b"\n"


def write_trials(file: Path, trials: Iterable[Trial]) -> None:
    write_whole(file, b"".join(map(_line, trials)))


def read_trials(file: Path) -> list[Trial]:
    if not file.exists():
        return []
    with file.open("rb") as lines:
        return [
            parse_record(Trial, line, file, "Remove the line, or run again.", number)
            for number, line in enumerate(lines, 1)
            if line.strip() and not _cut_short(line)
        ]


def _cut_short(line: bytes) -> bool:
    """A kill in the middle of a write leaves the start of a last line."""
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


class TrialLog:
    def __init__(self, folder: Path, finished: Iterable[Trial], pending: Iterable[Trial]) -> None:
        self._folder = folder
        self._waiting = {(trial.case_id, trial.index): trial for trial in pending}
        self._save_pending()
        write_trials(folder / TRIALS, finished)

    def __enter__(self) -> Self:
        self._finished = (self._folder / TRIALS).open("ab", buffering=0)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._finished.close()
        if kind is None:
            self._save_pending()

    def _save_pending(self) -> None:
        if self._waiting:
            write_trials(self._folder / PENDING, self._waiting.values())
        else:
            (self._folder / PENDING).unlink(missing_ok=True)

    def hold(self, trial: Trial) -> None:
        self._waiting[trial.case_id, trial.index] = trial
        with (self._folder / PENDING).open("ab", buffering=0) as file:
            _append(file, trial)

    def add(self, trial: Trial) -> None:
        _append(self._finished, trial)
        self._waiting.pop((trial.case_id, trial.index), None)


def _append(file: BinaryIO, trial: Trial) -> None:
    line, written = _line(trial), 0
    try:
        while written < len(line):
            written += file.write(line[written:])
    except OSError:  # a full disk: take back the part that was written
        if written:
            file.truncate(file.tell() - written)
        raise
