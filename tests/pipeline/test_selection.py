from collections import Counter

import pytest
from aiohttp import web

from tests.fakes.loopback import serve


def case(id, **fields):
    return {"id": id, "input": "hi", "checks": [{"type": "contains", "value": "ok"}], **fields}


@pytest.fixture
def reply():
    return {"output": "ok", "model": "old", "usd": 1}


@pytest.fixture
def agent(reply):
    async def answer(request):
        return web.json_response(reply)

    with serve(answer) as url:
        yield {"http": url}


def ran(project, *arguments, expect=0):
    project.evalkit("run", *arguments, expect=expect)
    return Counter(trial["case_id"] for trial in project.trials())


CASES = [
    case("smoke", tags=["smoke"], runs=7),
    case("tagged", tags=["slow"], runs=3),
    case("held", tags=["holdout", "smoke", "slow"]),
    case("draft", tags=["smoke"], draft=True),
]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], {"smoke": 7, "tagged": 3, "held": 5}),
        (["-k", 1], {"smoke": 1, "tagged": 1, "held": 1}),
        (["--set", "smoke"], {"smoke": 2}),
        (["--set", "smoke", "--save-baseline", "b.json"], {"smoke": 5}),
        (["--set", "slow"], {"tagged": 3}),
        (["--set", "draft"], {"draft": 5}),
        (["--set", "smoke", "--case", "tagged"], {"tagged": 2}),
    ],
)
def test_which_cases_run_and_how_often(project, agent, arguments, expected):
    project.suite(agent, CASES)
    assert ran(project, *arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "smok"], "Did you mean `smoke`?"),
        (["--case", "taged"], "Did you mean `tagged`?"),
        (["--baseline", "gone.json"], "gone.json"),
        (["--shard", "5/4"], "I/N"),
        (["-k", "0"], "-k"),
        (["--out", "evalkit.yaml"], "Name another place with `--out`"),
        (["--save-baseline", "cases"], "is a directory"),
    ],
)
def test_a_flag_that_selects_nothing_is_refused(project, arguments, words):
    project.suite({"command": "true"}, CASES)
    assert words in project.evalkit("run", *arguments, expect=2).stderr


def test_smoke_is_a_stable_sample_plus_what_changed(project, agent):
    cases = [case(f"c{number}") for number in range(40)]
    project.suite(agent, cases)
    sample = ran(project, "--set", "smoke")
    assert len(sample) == 15
    ran(project, "--save-baseline", "baselines/baseline.json")
    edited = next(item for item in cases if item["id"] not in sample)
    edited["input"] = "hello"
    project.suite(agent, cases[::-1])
    assert ran(project, "--set", "smoke") == sample + Counter({edited["id"]: 2})


def test_smoke_grows_into_the_model_gate_when_trials_name_another_model(project, agent, reply):
    project.suite(agent, [case(f"c{number}", tags=["smoke"] * (number < 3)) for number in range(20)])
    ran(project, "--save-baseline", "baselines/baseline.json")
    reply["model"] = "new"
    assert ran(project, "--set", "smoke") == {f"c{number}": 5 for number in range(20)}
    assert (project.run_json()["k"], project.run_json()["model"]) == (5, "new")


def test_a_budget_that_ends_halfway_is_incomplete_and_can_be_resumed(project, agent):
    cases = [case(f"c{number}") for number in range(4)]
    project.suite(agent, cases, budget={"full": {"usd": 9.5}}, concurrency=1)
    assert ran(project, expect=3).total() == 10
    assert "budget" in project.run_json()["headline"]
    project.suite(agent, cases, budget={"full": {"usd": 20}})
    assert ran(project, "--resume").total() == 20
