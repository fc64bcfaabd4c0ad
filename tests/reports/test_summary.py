"""What goes into run.json."""

import random
from dataclasses import replace

from pytest import approx

from tests.reports.runs import CONTEXT, baseline_of, case, regression, run_of, trial, trials_of


def test_metrics_come_from_planned_trials_and_spending_from_all():
    run = run_of(trials_of({"a": "11", "b": "00+0000"}), regression("b"))
    assert (run.metrics.trials, run.metrics.pass_at_1, run.trials_run) == (4, 0.5, 8)
    assert (run.agent_usd, run.judge_usd, run.regressed) == (approx(0.088), None, ["b"])
    assert (run.cases[1].planned, run.cases[1].extra) == ("00", "0000")


def test_the_order_in_which_trials_ended_changes_nothing():
    trials, cases = trials_of({"a": "10+01E", "b": "01"}), [case("a"), case("b")]
    assert run_of(random.Random(1).sample(trials, len(trials)), cases=cases) == run_of(trials, cases=cases)


def test_the_baseline_is_at_the_same_k_over_the_same_cases():
    baseline = baseline_of({"old": "11110", "not-run": "00000"})
    run = run_of(trials_of({"old": "11", "added": "00"}), baseline=baseline)
    assert (run.baseline_metrics.cases, run.baseline_metrics.pass_hat_k) == (1, approx(0.6))
    assert (run.metrics.pass_at_1, run.compared_metrics.pass_at_1) == (0.5, 1)
    assert run.differences["pass_at_1"].value == approx(0.2)
    assert [case.change for case in run.cases] == [None, "new"]


def test_edited_and_draft_cases_are_marked():
    cases = [case("a", hash="other"), case("b", draft=True)]
    run = run_of(trials_of({"a": "11", "b": "11"}), cases=cases, baseline=baseline_of({"a": "11111"}))
    assert [(case.change, case.draft) for case in run.cases] == [("edited", False), (None, True)]


def test_a_case_with_fewer_runs_is_taken_at_its_own_k_and_the_run_says_so():
    run = run_of(trials_of({"a": "11111", "b": "110"}), k=5, runs={"b": 3})
    assert (run.metrics.k, run.metrics.pass_hat_k, run.metrics.pass_at_k) == (5, 0.5, 1)
    assert "1 case with `runs` below 5" in run.notes[0]
    alone = run_of(trials_of({"b": "111"}), k=5, runs={"b": 3})
    assert (alone.metrics.k, alone.metrics.pass_hat_k, alone.notes) == (3, 1, [])


def test_holdout_cases_have_a_total_and_stay_out_of_the_categories():
    cases = [case("a", category="refunds"), case("b", category="refunds", tags=("holdout",))]
    run = run_of(trials_of({"a": "11", "b": "10"}), cases=cases)
    assert (run.holdout.pass_at_1, run.tuned.pass_at_1, run.metrics.pass_at_1) == (0.5, 1, 0.75)
    assert run.categories["refunds"].cases == 1


def test_a_tool_is_lost_only_if_no_failing_trial_called_it():
    def changes(*trials):
        result = run_of(trials, baseline=baseline_of({"a": "11111"})).cases[0]
        return result.tools_lost, result.tools_gained

    escalates = trial("a", 0, "0", tools=["get_order", "escalate"])
    assert changes(escalates) == (["create_refund"], ["escalate"])
    assert changes(escalates, trial("a", 1, "0", tools=["create_refund"])) == ([], [])
    assert changes(trial("a", 0, "0", tools=[], tools_recorded=False)) == ([], [])
    assert changes(replace(trial("a", 0, "0", tools=[]), answered=False)) == ([], [])


def test_the_reason_is_the_commonest_failure_even_when_messages_differ():
    crash = replace(trial("a", 0, "0"), checks=[], reason="The agent crashed.")
    failures = [trial("a", index, "0", message=f"said {index}") for index in (1, 2)]
    result = run_of([crash, *failures, *trials_of({"a": "EEE"})]).cases[0]
    assert (result.check, result.reason) == ("tool_called create_refund", "tool_called create_refund: said 1")


def test_the_command_to_reproduce_names_the_config_and_an_overriding_model():
    context = replace(CONTEXT, config="my evals/evalkit.yaml")
    command = run_of(trials_of({"a; b": "00"}), context=context, model="opus").cases[0].reproduce
    assert command == "evalkit run --config 'my evals/evalkit.yaml' --model opus --case 'a; b'"


def test_a_stale_or_thin_baseline_gets_a_note():
    def notes(*arguments, **facts):
        return " ".join(run_of(trials_of({"a": "11"}), baseline=baseline_of(*arguments, **facts)).notes)

    assert notes({"a": "11111"}) == ""
    assert "thin: with 2 trials" in notes({"a": "11"})
    assert "stale: it is 64 days old" in notes({"a": "11111"}, recorded_at="2026-11-01T00:00:00+00:00")
    assert notes({"a": "11111"}, recorded_at="last week") == ""
