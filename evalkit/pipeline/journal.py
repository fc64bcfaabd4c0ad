"""plan.json: what a run's folder was started for, so that only its own trials are resumed or merged."""

import fcntl
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic_core import to_json

from evalkit.cases.case import Suite
from evalkit.gate.baseline import Baseline
from evalkit.problems import InvalidInput, Problem
from evalkit.storage import parse_record, write_whole
from evalkit.trials.log import PENDING, TRIALS, read_trials
from evalkit.trials.record import Trial

JOURNAL = "plan.json"


@dataclass(kw_only=True, slots=True)
class Journal:
    format: Literal[1] = 1
    run_id: str
    ran_at: str
    config: str  # from the folder that evalkit was called in
    set: str
    k: int | None  # as asked for
    case_ids: list[str]
    model: str | None
    commit: str | None
    settings: str
    files: str
    shard: tuple[int, int] | None
    case_files: list[str]  # when paths were named in place of the config's
    planned_set: str
    planned_k: int
    runs: dict[str, int]  # the plan of all shards
    hashes: dict[str, str]
    carries: bool
    carried_from: Baseline | None  # kept here, since the run may overwrite its file before it is resumed

    def differs_from(self, other: "Journal", *fields: str) -> str | None:
        names = {"settings": "agent or judge in the config", "files": "agent's files", "case_ids": "choice of cases"}
        for field in ("set", "k", "case_ids", "model", "commit", "settings", *fields):
            if getattr(self, field) != getattr(other, field):
                return names.get(field, field)
        return None


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Two runs that name one folder take turns."""
    if out.exists() and not out.is_dir():
        raise InvalidInput(Problem("This is a file.", "Name a folder with `--out`.", out))
    out.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run to finish with {out}.", file=sys.stderr)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_journal(out: Path, journal: Journal) -> None:
    write_whole(out / JOURNAL, to_json(journal))


def read_journal(folder: Path) -> Journal | None:
    file = folder / JOURNAL
    return parse_record(Journal, file.read_bytes(), file, "Run again from the start.") if file.is_file() else None


def stored_trials(folder: Path, journal: Journal, suite: Suite) -> tuple[list[Trial], list[Trial]]:
    """The finished and the still ungraded trials of cases that have not changed since."""
    same = {case.id for case in suite.cases if journal.hashes.get(case.id, case.hash) == case.hash}
    finished = {(trial.case_id, trial.index): trial for trial in read_trials(folder / TRIALS) if trial.case_id in same}
    pending = {(trial.case_id, trial.index): trial for trial in read_trials(folder / PENDING) if trial.case_id in same}
    return list(finished.values()), [trial for key, trial in pending.items() if key not in finished]


def resumed(out: Path, earlier: Journal, journal: Journal, suite: Suite) -> tuple[list[Trial], list[Trial]]:
    """An error is no result, so it is tried again: from the judge on, if that is where it arose."""
    if change := journal.differs_from(earlier, "files", "shard"):
        fix = "Undo that, or run without `--resume`."
        raise InvalidInput(Problem(f"The run cannot be resumed: the {change} changed since it began.", fix, out))
    finished, pending = stored_trials(out, earlier, suite)
    checks = {case.id: case.checks for case in suite.cases}
    for trial in finished:
        pairs = zip(checks[trial.case_id], trial.checks, strict=False)
        errors = [(check, result) for check, result in pairs if result.outcome == "error"]
        if trial.outcome == "error" and errors and all(c.needs == "judge" or not c.critical for c, _ in errors):
            for check, result in errors:
                result.outcome = "pending" if check.needs == "judge" else "error"
            pending.append(trial)
    return [trial for trial in finished if trial.outcome != "error"], pending


def shard_journals(folders: Sequence[Path]) -> dict[Path, Journal]:
    """Each folder is a shard's, or holds the shards' folders. One that is absent is a missing shard."""
    found = [inner for folder in folders for inner in [folder, *sorted(folder.glob("*/"))]]
    journals = {folder: journal for folder in found if (journal := read_journal(folder)) and journal.shard}
    seen: dict[tuple[int, int] | None, Path] = {}
    for folder, journal in journals.items():
        first = next(iter(journals.values()))
        fix = "Merge the shards of one run, each once."
        if change := journal.differs_from(first, "runs", "hashes"):
            raise InvalidInput(Problem(f"This shard differs from the others in its {change}.", fix, folder))
        if (journal.shard or (0, 0))[1] != (first.shard or (0, 0))[1]:
            raise InvalidInput(Problem("This shard differs from the others in the number of shards.", fix, folder))
        if seen.setdefault(journal.shard, folder) != folder:
            raise InvalidInput(Problem(f"This is the same shard as {seen[journal.shard]}.", fix, folder))
    return journals
