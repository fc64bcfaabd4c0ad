"""Opens .evalkit/history.db, and writes runs and reviews to it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from evalkit.history.trend import trend_point
from evalkit.problems import InvalidInput, Problem
from evalkit.reports.run import Run
from evalkit.trials.record import Trial

FORMAT = 1
LOCK_SECONDS = 60
MOVE_IT = "It was left as it is. Move it away to start a new history."


class Answer(NamedTuple):
    """A person's verdict on one judged check."""

    passed: bool
    note: str


def database_file(root: Path) -> Path:
    return root / ".evalkit" / "history.db"


@contextmanager
def open_history(root: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. Any trouble with the database is InvalidInput, and changes nothing."""
    file = database_file(root)
    if write:
        file.parent.mkdir(exist_ok=True)
        if not (ignore := file.with_name(".gitignore")).exists():
            ignore.write_text("*\n")
    source = file if write or file.exists() else ":memory:"  # reading leaves no file behind
    try:
        with closing(sqlite3.connect(source, timeout=LOCK_SECONDS, isolation_level=None)) as db:
            # A writer takes the lock before it reads, so that two runs queue and neither is refused.
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _require_schema(db, file)
            yield db
            db.execute("COMMIT" if write else "ROLLBACK")
    except sqlite3.DatabaseError as error:
        damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
        message = f"The history {'is damaged' if damaged else 'cannot be used'}: {error}."
        raise InvalidInput(Problem(message, MOVE_IT if damaged else "", file)) from None


def _require_schema(db: sqlite3.Connection, file: Path) -> None:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found == FORMAT:
        return
    if found:
        raise InvalidInput(Problem(f"Format {found} is not one that this version reads.", "Upgrade evalkit.", file))
    if db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InvalidInput(Problem("This database is not evalkit's history.", MOVE_IT, file))
    # Not executescript(), which would commit and so let go of the lock.
    for statement in Path(__file__).with_name("schema.sql").read_text().split(";"):
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")


def record_run(root: Path, run: Run, trials: Sequence[Trial]) -> None:
    """A run that is there already, as a resumed one is, has its rows replaced."""
    with open_history(root, write=True) as db:
        _write_run(db, run, trials, "partial" if run.set == "full" and not run.whole else run.set)


def record_answer(root: Path, question: str, answer: Answer) -> None:
    with open_history(root, write=True) as db:
        db.execute("REPLACE INTO answers VALUES (?, ?, ?)", (question, *answer))


def record_review(root: Path, run: Run, trials: Sequence[Trial], reviewed: Trial) -> None:
    """Stores a person's verdict on one trial, and the run too if it was made elsewhere."""
    with open_history(root, write=True) as db:
        if not db.execute("SELECT 1 FROM runs WHERE run_id = ?", (run.context.run_id,)).fetchone():
            _write_run(db, run, trials, None)  # in no trend: it may be a shard, or a regrade of a run that is here
        db.execute(
            "REPLACE INTO reviews VALUES (?, ?, ?, ?, ?)",
            (run.context.run_id, reviewed.case_id, reviewed.index, reviewed.outcome, reviewed.reason),
        )


def _write_run(db: sqlite3.Connection, run: Run, trials: Sequence[Trial], series: str | None) -> None:
    for table in ("cases", "trials"):
        db.execute(f"DELETE FROM {table} WHERE run = (SELECT id FROM runs WHERE run_id = ?)", (run.context.run_id,))
    key = db.execute(
        """REPLACE INTO runs VALUES (NULL, :run_id, :set, :series, :ran_at, :commit, :model, :verdict, :pass_at_1,
           :steps, :usd_per_success, :holdout_pass_at_1, :tuned_pass_at_1, :cases)""",
        asdict(trend_point(run, trials)) | {"run_id": run.context.run_id, "set": run.set, "series": series},
    ).lastrowid
    db.executemany(
        "INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (key, c.id, c.hash, c.category, "holdout" in c.tags, c.planned, m.steps, m.usd, m.usd_per_success)
            for c in run.cases
            for m in [c.metrics]
        ),
    )
    db.executemany(
        "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (key, t.case_id, t.index, t.purpose, t.outcome, _grader(t), t.reason, t.reply.steps, t.reply.usd, t.seconds)
            for t in trials
        ),
    )


def _grader(trial: Trial) -> str:
    """Who decided the trial: the grader of the check that failed it, else its last judge, else code."""
    grader = "code"
    for check in trial.checks:
        if check.critical and check.outcome == "fail":
            return check.graded_by
        if check.critical and check.graded_by != "code":
            grader = check.graded_by
    return grader
