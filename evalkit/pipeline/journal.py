"""plan.json: what a run's folder was started for, so that only its own trials are resumed or merged."""

from collections.abc import Sequence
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
FIELDS_IN_WORDS = {
    "settings": "agent or judge in the config",
    "files": "agent's files",
    "case_ids": "choice of cases",
    "runs": "planned trials",
    "hashes": "version of a case",
    "shard_count": "number of shards",
}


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

    @property
    def shard_count(self) -> int:
        return self.shard[1] if self.shard else 1

    def differs_from(self, other: "Journal", *fields: str) -> str | None:
        for field in ("set", "k", "case_ids", "model", "commit", "settings", *fields):
            if getattr(self, field) != getattr(other, field):
                return FIELDS_IN_WORDS.get(field, field)
        return None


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
    for trial in (trial for trial in finished if trial.outcome == "error"):
        pairs = zip(checks[trial.case_id], trial.checks, strict=False)
        errors = [(check, result) for check, result in pairs if result.outcome == "error"]
        if errors and all(check.needs == "judge" or not check.critical for check, _ in errors):
            for check, result in errors:
                if check.needs == "judge":
                    result.outcome = "pending"
            pending.append(trial)
    return [trial for trial in finished if trial.outcome != "error"], pending


def shard_journals(folders: Sequence[Path]) -> dict[Path, Journal]:
    """Each folder is a shard's, or holds the shards' folders. One that is absent is a missing shard."""
    journals = {inner: journal for folder in folders for inner, journal in _shards_in(folder).items()}
    seen: dict[tuple[int, int] | None, Path] = {}
    for folder, journal in journals.items():
        first = next(iter(journals.values()))
        fix = "Merge the shards of one run, each once."
        if change := journal.differs_from(first, "runs", "hashes", "shard_count"):
            raise InvalidInput(Problem(f"This shard differs from the others in its {change}.", fix, folder))
        if seen.setdefault(journal.shard, folder) != folder:
            raise InvalidInput(Problem(f"This is the same shard as {seen[journal.shard]}.", fix, folder))
    return journals


def _shards_in(folder: Path) -> dict[Path, Journal]:
    journals = {each: journal for each in (folder, *sorted(folder.glob("*/"))) if (journal := read_journal(each))}
    shards = {each: journal for each, journal in journals.items() if journal.shard}
    if folder in journals and not shards:
        fix = "Name the `--out` folders of runs with `--shard`."
        raise InvalidInput(Problem("This holds a whole run, not a shard.", fix, folder))
    return shards
