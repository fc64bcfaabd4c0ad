import json
import random

import pytest
from aiohttp import web

from tests.fakes.loopback import serve


def cases(count):
    return [{"id": f"c{n}", "input": "hi", "checks": [{"type": "contains", "value": "ok"}]} for n in range(count)]


@pytest.fixture
def state():
    return {"name": "main", "rate": lambda case_id: 1 if case_id == "c7" else 0.9}


@pytest.fixture
def agent(state):
    async def answer(request):
        asked = await request.json()
        draw = random.Random(f"{state['name']} {asked['case_id']} {asked['trial']}")
        passed = draw.random() < state["rate"](asked["case_id"])
        return web.json_response({"output": "ok" if passed else "no", "steps": draw.randint(2, 6), "usd": 0.25})

    with serve(answer) as url:
        yield {"http": url}


def test_2000_cases_in_4_shards_equal_one_run(project, agent, state):
    project.suite(agent, cases(2000), concurrency=16)
    project.evalkit("run", "--save-baseline", "baselines/baseline.json", expect=0)
    changes = {"broken": lambda case_id: 0 if case_id == "c7" else 0.9, "weaker": lambda case_id: 0.8}
    for name, rate in changes.items():
        state.update(name=name, rate=rate)
        project.evalkit("run", "-k", 1, "--out", "whole", expect=1)
        for number in range(1, 5):
            project.evalkit("run", "-k", 1, "--shard", f"{number}/4", "--out", f"shards/{number}", expect=0)
            assert (project.run_json(f"shards/{number}")["verdict"], len(project.trials(f"shards/{number}"))) == (
                None,
                500,
            )
        project.evalkit("merge", "shards", expect=1)
        merged, whole = project.run_json(), project.run_json("whole")
        for key in ("verdict", "metrics", "regressed", "trials_run", "findings"):
            assert merged[key] == whole[key]
        assert merged["regressed"] == ["c7"] if name == "broken" else merged["findings"][0]["kind"] == "suite"


def test_merge_records_one_baseline_and_refuses_to_guess(project, agent):
    project.suite(agent, cases(5))
    for number in (1, 2):
        project.evalkit("run", "--shard", f"{number}/2", "--out", f"s{number}", expect=0)
    project.evalkit("run", "--shard", "2/2", "-k", 1, "--out", "other", expect=0)

    assert "2/2" in project.evalkit("merge", "s1", "gone", expect=3).stdout
    assert "No shard" in project.evalkit("merge", "gone", expect=3).stdout
    assert "differs" in project.evalkit("merge", "s1", "other", expect=2).stderr
    project.evalkit("merge", "s1", "s2", "--save-baseline", "b.json", expect=0)
    assert len(json.loads(project.read("b.json"))["cases"]) == 5

    assert "not a shard" in project.evalkit("merge", "evalkit-out", expect=2).stderr
    assert len(project.trials()) == 25

    project.write("s2/trials.jsonl", "".join(project.read("s2/trials.jsonl").splitlines(keepends=True)[1:]))
    project.evalkit("merge", "s1", "s2", expect=3)
    project.suite(agent, [{**case, "input": "edited"} for case in cases(5)])
    assert "another version of a case" in project.evalkit("merge", "s1", "s2", expect=2).stderr


def test_a_resumed_merge_takes_a_late_shard_and_does_not_run_it_again(project):
    project.suite({"command": ["sh", "-c", f"echo >> {project.path}/calls; echo ok"]}, cases(2))
    for number, code in ((1, 3), (2, 0)):
        project.evalkit("run", "--shard", f"{number}/2", "--out", f"shards/{number}", expect=0)
        project.evalkit("merge", "shards", "--resume", expect=code)
    assert len(project.read("calls")) == len(project.trials()) == 10


def test_merge_reads_the_case_files_that_the_shards_were_given(project, agent):
    project.suite(agent, cases(1))
    project.write("extra/more.json", cases(3))
    for number in (1, 2):
        project.evalkit("run", "extra", "--shard", f"{number}/2", "--out", f"shards/{number}", expect=0)
    project.evalkit("merge", "shards", expect=0)
    assert project.run_json()["trials_run"] == 15


def test_a_shard_reports_only_its_own_cases(project, agent):
    project.suite(agent, cases(3))
    for shard, own in (("2/2", ["c1"]), ("4/4", [])):
        shown = project.evalkit("run", "--shard", shard, expect=0).stdout
        assert [case["id"] for case in project.run_json()["cases"]] == own
        assert "not run" not in shown + project.read("evalkit-out/report.md")


def test_the_shards_together_keep_to_the_budget(project, agent):
    project.suite(agent, cases(4), budget={"full": {"usd": 2}}, concurrency=1)
    shown = project.evalkit("run", "--shard", "1/2", expect=3).stdout
    assert "share of the budget ended it early: $1.25 against a budget of $1" in shown
