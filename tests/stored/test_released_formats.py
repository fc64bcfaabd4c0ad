"""What a release stored opens whole in this one. Each folder here is a release's own output: never edit one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def stored(request, project):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    return project


def test_a_baseline_still_knows_its_case_and_carries_its_trials(stored):
    stored.evalkit("run", "--save-baseline", "baselines/baseline.json", expect=0)
    reference = json.loads(stored.read("baselines/baseline.json"))["cases"]["late-parcel"]["reference"]
    assert (reference["outcomes"], reference["usd"]) == ("1" * 7, [0.01] * 7)


def test_a_run_renders_and_regrades(stored):
    assert "100% (2/2)" in stored.evalkit("report", "run", expect=0).stdout
    assert "On its way." in stored.read("run/report.html")
    assert "100% (2/2)" in stored.evalkit("regrade", "run", expect=0).stdout


def test_a_history_keeps_its_rows_and_takes_more(stored):
    (stored.path / ".evalkit").mkdir()
    with closing(sqlite3.connect(stored.path / ".evalkit/history.db")) as database:
        database.executescript(stored.read("history.sql"))
        stored.evalkit("run", expect=0)
        runs = database.execute("SELECT sum(passed) FROM results GROUP BY run_id ORDER BY 1").fetchall()
    assert runs == [(2,), (5,)]
