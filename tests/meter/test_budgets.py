"""Budgets stop a trial, and a run, in flight; one that cannot be kept is never a pass."""

import pytest

from tests.fakes.anthropic import say, use
from tests.meter.plain import CALL_USD, MODEL, case, endless, looping

PASSES = case("passes")


def scripted(body):
    return "Done." if body["messages"][0]["content"] == "passes" else endless(body)


def test_a_looping_agent_is_stopped_within_one_call_of_its_budget(project, provider):
    fake = provider(scripted)
    budgets = {"steps": 3, "tokens": 3 * 1320, "usd": 3 * CALL_USD}
    cases = [case(name, budget={name: limit}) for name, limit in budgets.items()]
    project.suite(looping(project), [*cases, {**PASSES, "budget": {"steps": 1, "usd": CALL_USD}}])
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json")
    trials = {trial["case_id"]: trial for trial in project.trials()}
    assert {name: (trial["outcome"], trial["reply"]["steps"]) for name, trial in trials.items()} == {
        "steps": ("fail", 3),  # the call that would pass it never goes out
        "tokens": ("fail", 4),
        "usd": ("fail", 4),
        "passes": ("pass", 1),
    }
    assert all("budget" in trials[name]["reason"] for name in budgets)
    assert len(fake.requests) == 12


def test_the_runs_budget_stops_trials_in_flight_and_the_run_is_incomplete(project, provider):
    fake = provider(endless)
    project.suite(looping(project), [case("a"), case("b")], concurrency=2, budget={"full": {"usd": 10 * CALL_USD}})
    project.evalkit("run", expect=3)
    assert 11 <= len(fake.requests) <= 12
    assert project.trials() == []
    assert project.run_json()["agent_usd"] >= 11 * CALL_USD - 1e-9


@pytest.mark.parametrize(
    ("fields", "config"),
    [
        ({"budget": {"usd": 1}}, {}),
        ({"checks": [{"type": "max_usd", "value": 1}]}, {}),
        ({}, {"budget": {"full": {"usd": 1}}}),
    ],
)
def test_a_cap_on_a_model_with_no_price_is_refused_before_any_call(project, provider, fields, config):
    fake = provider()
    project.suite(looping(project, model="in-house-7b"), [case(**fields)], **config)
    assert "`in-house-7b` has no known price" in project.evalkit("run", expect=2).stderr
    assert fake.requests == []


def test_a_cap_on_a_served_model_with_no_price_is_an_error_after_one_call(project, provider):
    fake = provider(lambda body: use("search", {}, model="in-house-7b"))
    project.suite(looping(project), [case(budget={"usd": 1})], concurrency=1)
    project.evalkit("run", "-k", 3, expect=3)
    assert {trial["outcome"] for trial in project.trials()} == {"error"}
    assert "`in-house-7b` has no known price" in project.trials()[0]["reason"]
    assert len(fake.requests) == 1


def test_a_cap_on_an_agent_that_goes_round_the_meter_is_an_error(project):
    project.suite(looping(project, 'print("Done.")'), [case(budget={"usd": 1})])
    project.evalkit("run", "-k", 1, expect=3)
    assert "the meter saw no model call" in project.trials()[0]["reason"]
    assert any("measured and limited nothing" in note for note in project.run_json()["notes"])


def test_a_model_with_no_price_costs_null_until_the_config_gives_one(project, provider):
    provider(say("Done.", model="in-house-7b-q4"))
    agent = looping(project, model="in-house-7b")
    project.suite(agent, [case()])
    project.evalkit("run", "-k", 1, expect=0)
    run = project.run_json()
    assert (run["metrics"]["steps"], run["metrics"]["usd"], run["agent_usd"]) == (1, None, None)
    assert any("has no known price" in note for note in run["notes"])

    project.suite(agent, [case(budget={"usd": 1})], prices={"in-house-7b": {"input": 10, "output": 100}})
    project.evalkit("run", "-k", 1, expect=0)
    assert project.run_json()["metrics"]["usd"] == pytest.approx(0.024)


def test_an_alias_is_warned_of_and_a_new_model_behind_it_is_a_model_change(project, provider):
    served = [f"{MODEL}-20251001"]
    provider(lambda body: say("Done.", model=served[0]))
    project.suite(looping(project, model=MODEL), [case()])
    project.evalkit("run", "--save-baseline", "baselines/baseline.json", expect=0)
    assert any(f"Pin `{MODEL}-20251001`" in note for note in project.run_json()["notes"])

    served[0] = f"{MODEL}-20270101"
    project.evalkit("run", "--set", "smoke")
    assert project.run_json()["k"] == 5
    assert f"{MODEL}-20251001" in project.read("evalkit-out/report.md").replace("\\", "")


def test_an_alias_in_the_agents_own_code_is_warned_of(project, provider):
    provider(lambda body: say("Done.", model=f"{MODEL}-20251001"))
    project.suite(looping(project), [case()])
    project.evalkit("run", "-k", 2, expect=0)
    assert sum(f"Pin `{MODEL}-20251001`" in note for note in project.run_json()["notes"]) == 1


def test_a_limit_on_an_unknown_cost_asks_for_a_price_and_not_for_the_meter(project, provider):
    provider(lambda body: say("Done.", model="in-house"))
    project.suite(looping(project), [case(max_usd=1)])
    project.evalkit("run", "-k", 1, expect=3)
    assert "add its model to `prices`" in project.trials()[0]["reason"]


def test_a_run_that_spent_its_budget_on_no_whole_trial_says_what_it_cost(project, provider):
    provider(endless)
    project.suite(looping(project), [case()], budget={"full": {"usd": 0.005}})
    assert "Agent $0.0054" in project.evalkit("run", "-k", 1, expect=3).stdout
