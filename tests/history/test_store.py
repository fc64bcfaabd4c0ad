"""The history database: what is in it, and what cannot harm it."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from evalkit.history.store import database_file, record_run
from evalkit.problems import InvalidInput
from tests.history.nights import night, record
from tests.project import ROOT

CASES = [{"id": name, "input": name, "checks": [{"type": "contains", "value": "yes"}]} for name in ("yes", "no")]
CASES[1]["id"] = "no'); DROP TABLE trials; --"


def select(root, query):
    with closing(sqlite3.connect(database_file(root))) as db, db:
        return db.execute(query).fetchall()


def git(project, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=project.path, text=True).strip()


def test_every_run_adds_a_row_for_each_trial_and_git_sees_none_of_it(project):
    project.suite(project.script("print(request['input'])", model="m-1"), CASES)
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    project.evalkit("run", "-k", 1, "--case", "yes", "--out", "../first", expect=0)
    project.evalkit("run", "-k", 2, "--out", "../second", expect=1)

    run, trials = project.run_json("../second"), project.trials("../second")
    columns = "case_id, passed, reason, run_id, ran_at, git_sha, agent_model, graded_by"
    first, *rows = select(project.path, f"SELECT {columns} FROM results ORDER BY run_id = '{run['context']['run_id']}'")
    facts = (run["context"]["run_id"], run["context"]["ran_at"], git(project, "rev-parse", "HEAD"), "m-1", "code")
    assert first[:3] == ("yes", 1, "")
    assert sorted(rows) == sorted((t["case_id"], t["outcome"] == "pass", t["reason"], *facts) for t in trials)
    assert git(project, "status", "--porcelain") == ""


def test_a_resumed_run_replaces_its_rows(project):
    project.suite(project.script("print('yes')"), CASES)
    project.evalkit("run", "-k", 2, expect=0)
    project.evalkit("run", "-k", 2, "--resume", expect=0)
    assert select(project.path, "SELECT count(DISTINCT run_id), count(*) FROM results") == [(1, 4)]


def test_replacing_a_run_leaves_the_others_and_no_orphans(tmp_path):
    record(tmp_path, 1, {"a": "1E"}, verdict="incomplete")
    record(tmp_path, 2, {"a": "00"})
    record(tmp_path, 1, {"a": "11"})
    assert select(tmp_path, "SELECT run_id, sum(passed) FROM results GROUP BY 1") == [("full-1", 2), ("full-2", 0)]
    assert select(tmp_path, "SELECT (SELECT count(*) FROM trials), (SELECT count(*) FROM cases)") == [(4, 2)]


def test_runs_at_once_lose_no_rows_even_while_the_database_is_being_made(tmp_path):
    writer = """
import sys
from pathlib import Path
from tests.history.nights import night, record_run
runs = [night(int(sys.argv[1]) * 10 + n, {f"c{i}": "11010" for i in range(40)}) for n in range(10)]
print(flush=True)
sys.stdin.read()
for run in runs:
    record_run(Path(sys.argv[2]), *run)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    writers = [subprocess.Popen([sys.executable, "-c", writer, str(n), tmp_path], **pipes) for n in range(4)]
    for process in writers:
        process.stdout.readline()
    for process in writers:
        process.stdin.close()
    assert [process.wait() for process in writers] == [0] * 4
    assert select(tmp_path, "SELECT count(DISTINCT run_id), count(*) FROM results") == [(40, 8000)]


def test_a_write_that_fails_halfway_keeps_the_earlier_rows(tmp_path):
    run, trials = night(1, {"a": "11"})
    record_run(tmp_path, run, trials)
    with pytest.raises(InvalidInput):
        record_run(tmp_path, run, trials * 2)
    assert select(tmp_path, "SELECT count(*) FROM results") == [(2,)]


def overwrite(root):
    database_file(root).write_bytes(b"notes, not a database\n" * 100)


def truncate(root):
    database_file(root).write_bytes(database_file(root).read_bytes()[:5000])


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (overwrite, "damaged"),
        (truncate, "damaged"),
        (lambda root: select(root, "DROP TABLE cases"), "damaged"),
        (lambda root: select(root, "PRAGMA user_version = 2"), "Upgrade evalkit"),
        (lambda root: select(root, "PRAGMA user_version = 0"), "not evalkit's history"),
    ],
)
def test_a_database_that_cannot_be_used_is_named_and_left_alone(project, harm, said):
    project.write("evalkit.yaml", "")
    record(project.path, 1, {"a": "11"})
    harm(project.path)
    before = database_file(project.path).read_bytes()
    with pytest.raises(InvalidInput, match=said):
        record(project.path, 2, {"a": "11"})
    error = project.evalkit("history", expect=2).stderr
    assert said in error and "history.db" in error
    assert database_file(project.path).read_bytes() == before


def test_a_damaged_history_does_not_cost_a_run_its_verdict(project):
    project.suite(project.script("print('yes')"), CASES)
    project.write(".evalkit/history.db", "notes, not a database\n" * 100)
    assert "history.db" in project.evalkit("run", "-k", 1, expect=0).stderr
    assert project.run_json()["verdict"] == "pass"
