"""Reads the trend, and each case's recent record, from the history."""

from dataclasses import dataclass, field
from sqlite3 import Connection

from evalkit.gate.baseline import TrendPoint
from evalkit.history.store import Answer

RECENT_RUNS = 200
RECENT_TRIALS = 50  # of each case


@dataclass(kw_only=True)
class CaseRecord:
    """The recent trials of a case as it is now written."""

    id: str
    category: str | None
    usd: float | None  # per trial, in its newest run
    runs: list[str] = field(default_factory=list)  # newest first: a 1 for each pass, a 0 for each failure

    @property
    def outcomes(self) -> str:
        return "".join(reversed(self.runs))


def run_counts(db: Connection) -> dict[str, int]:
    """By series, starting with the one that ran last."""
    query = "SELECT series, count(*) FROM runs WHERE series NOTNULL GROUP BY 1 ORDER BY max(ran_at) DESC, max(id) DESC"
    return dict(db.execute(query))


def suite_trend(db: Connection, series: str) -> list[TrendPoint]:
    rows = db.execute(
        """SELECT ran_at, git_sha AS "commit", agent_model AS model, verdict, pass_at_1, steps, usd_per_success,
                  holdout_pass_at_1, tuned_pass_at_1, cases
           FROM runs WHERE series = ? ORDER BY ran_at, id""",
        (series,),
    )
    names = [column[0] for column in rows.description]
    return [TrendPoint(**dict(zip(names, row, strict=True))) for row in rows]


def case_trend(db: Connection, case_id: str, series: str | None) -> list[tuple[TrendPoint, str]]:
    """Each run of the case, with its trials. A case's figures are comparable whichever set it ran in."""
    rows = db.execute(
        """SELECT ran_at, git_sha, agent_model, verdict, outcomes, cases.steps, cases.usd_per_success
           FROM runs CROSS JOIN cases ON cases.run = runs.id AND case_id = ?
           WHERE outcomes != '' AND series = coalesce(?, series) ORDER BY ran_at, id""",
        (case_id, series),
    )
    return [
        (
            TrendPoint(
                ran_at=ran_at,
                commit=commit,
                model=model,
                verdict=verdict,
                pass_at_1=outcomes.count("1") / len(outcomes),
                steps=steps,
                usd_per_success=usd_per_success,
            ),
            outcomes,
        )
        for ran_at, commit, model, verdict, outcomes, steps, usd_per_success in rows
    ]


def held_out(db: Connection) -> dict[str, bool]:
    """Every case that has ever run, and whether it was held out when it last did."""
    rows = db.execute("SELECT case_id, holdout, max(run) FROM cases GROUP BY case_id")
    return {case_id: bool(holdout) for case_id, holdout, _ in rows}


def case_records(db: Connection) -> list[CaseRecord]:
    """Of the cases in the newest full run, or of all if there is none. Holdout cases are left out."""
    runs = db.execute("SELECT id, series FROM runs WHERE series NOTNULL ORDER BY ran_at DESC, id DESC").fetchall()
    full = next((run for run, series in runs if series == "full"), None)
    current = {case_id for (case_id,) in db.execute("SELECT case_id FROM cases WHERE run = ?", (full,))}
    records: dict[str, CaseRecord] = {}
    newest: dict[str, tuple[str, bool]] = {}
    trials: dict[str, int] = {}
    for run, _ in runs[:RECENT_RUNS]:
        rows = db.execute("SELECT case_id, hash, category, holdout, outcomes, usd FROM cases WHERE run = ?", (run,))
        for case_id, digest, category, holdout, outcomes, usd in rows:
            if newest.setdefault(case_id, (digest, holdout)) != (digest, False) or (current and case_id not in current):
                continue
            if trials.get(case_id, 0) < RECENT_TRIALS and (graded := outcomes.replace("E", "")):
                records.setdefault(case_id, CaseRecord(id=case_id, category=category, usd=usd)).runs.append(graded)
                trials[case_id] = trials.get(case_id, 0) + len(graded)
    return sorted(records.values(), key=lambda record: record.id)


def past_answers(db: Connection) -> dict[str, Answer]:
    return {question: Answer(bool(passed), note) for question, passed, note in db.execute("SELECT * FROM answers")}
