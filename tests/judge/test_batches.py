"""The Batch API. Resuming after a kill is in test_runs.py."""

import shutil
import time

import pytest

from tests.fakes.anthropic import Failure
from tests.judge.scripted import SMALL, STRONG, fair, grade, models, scripted_server

ANSWERS = ["At 16:00.", "Soon.", "At 16:00.", "By 16:00."]


def test_each_rung_is_one_batch_and_the_results_are_as_live(project, server):
    trials = grade(project, ANSWERS, batch=True)
    assert [trial.outcome for trial in trials] == ["pass", "fail", "pass", "pass"]
    assert [len(rows) for rows in server.batch_api.batches.values()] == [3, 1]
    assert not list(project.path.glob("out/*"))
    assert [trial.checks for trial in grade(project, ANSWERS)] == [trial.checks for trial in trials]
    assert models(server) == [SMALL, SMALL, SMALL, STRONG]


def test_an_expired_batch_is_an_error_and_is_not_remembered(project, server):
    server.batch_api.expire = True
    (trial,) = grade(project, ANSWERS[:1], batch=True)
    assert (trial.outcome, "batch expired" in trial.reason, trial.judge_usd) == ("error", True, 0)
    server.batch_api.expire = False
    assert grade(project, ANSWERS[:1], batch=True)[0].outcome == "pass"


@pytest.mark.parametrize(("reply", "batches", "why"), [("Fine.", 2, "prose"), (Failure(529), 2, "overloaded")])
def test_a_request_with_no_verdict_is_sent_once_more(project, server, reply, batches, why):
    server.script = [reply]
    (trial,) = grade(project, ANSWERS[:1], batch=True)
    assert (trial.outcome, why in trial.reason, len(server.batch_api.batches)) == ("error", True, batches)


def test_a_batch_whose_creation_answered_502_is_found_and_not_sent_again(project, server):
    server.batch_api.lose_answers = 1
    (trial,) = grade(project, ANSWERS[:1], batch=True)
    assert (trial.outcome, len(server.batch_api.batches)) == ("pass", 1)


@pytest.mark.parametrize(("id", "batches"), [(None, 1), ("msgbatch_1", 1), ("msgbatch_99", 2)])
def test_a_journalled_batch_is_collected_even_if_a_kill_lost_its_id(project, server, id, batches):
    grade(project, ANSWERS[:1], batch=True)
    shutil.rmtree(project.path / ".evalkit")
    keys = [row["custom_id"] for row in server.batch_api.batches["msgbatch_1"]]
    project.write("out/judge-batches.json", {"batches": [{"id": id, "at": time.time(), "size": 1, "keys": keys}]})
    (trial,) = grade(project, ANSWERS[:1], batch=True)
    assert (trial.outcome, trial.judge_usd) == ("pass", pytest.approx(0.00009))
    assert (len(server.batch_api.batches), list(project.path.glob("out/*"))) == (batches, [])


def test_a_server_with_no_batch_api_is_asked_directly(project, capsys):
    with scripted_server(fair, batches=False) as fake:
        trials = grade(project, ANSWERS, batch=True, base_url=fake.url)
    assert [trial.outcome for trial in trials] == ["pass", "fail", "pass", "pass"]
    assert capsys.readouterr().err.count("no Batch API") == 1
