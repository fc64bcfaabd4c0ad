from dataclasses import replace
from random import Random

import pytest

from benchmarks.gate_worlds import make_case, make_plan, make_suite
from evalkit.gate.decide import decide
from evalkit.gate.simulation import Behaviour, Spend, play
from tests.gate.scenes import IDS, SUITE, Team, baseline_of, scripted, statuses, steady, suite_with

SMOKE = make_plan(SUITE, 2, baseline_of())


def test_an_unchanged_steady_agent_passes_with_no_extra_trial():
    played = scripted(SMOKE)
    assert (played.decision.verdict, len(played.trials), played.decision.findings) == ("pass", 30, [])


def test_a_broken_case_is_confirmed_in_one_wave_and_explained():
    played = scripted(SMOKE, {"case-3": "0"})
    assert played.decision.verdict == "regression"
    assert played.decision.headline == "`case-3` got worse: it passed 0 of 6 trials, against 5 of 5 in the baseline."
    assert (len(played.trials), played.waves) == (34, 1)


@pytest.mark.parametrize("before", ["11110", "10101", "11", "1" * 12 + "0" * 8])
def test_a_case_with_a_flaky_or_thin_record_is_still_caught_when_it_breaks(before):
    decision = scripted(make_plan(SUITE, 2, baseline_of({"case-3": before})), {"case-3": "0"}).decision
    assert statuses(decision) == {"case:case-3": "regression"}


def test_a_flaky_case_that_breaks_is_caught_among_a_thousand():
    ids = [str(number) for number in range(1000)]
    plan = make_plan(make_suite(map(make_case, ids)), 2, baseline_of({"7": "11110"}, ids=ids))
    assert statuses(scripted(plan, {"7": "0"}).decision) == {"case:7": "regression"}


def test_a_case_that_could_never_be_convicted_is_not_rerun():
    played = scripted(make_plan(SUITE, 2, baseline_of({"case-3": "10000"})), {"case-3": "0"})
    assert (played.decision.verdict, len(played.trials)) == ("pass", 30)


def test_a_drop_that_reruns_do_not_confirm_is_listed_and_does_not_block():
    decision = scripted(SMOKE, {"case-3": "001"}).decision
    assert (decision.verdict, statuses(decision)) == ("pass", {"case:case-3": "unconfirmed"})


def test_two_failures_side_by_side_never_convict_without_a_rerun():
    plan = make_plan(SUITE, 2, baseline_of(others="1" * 20))
    first = [trial for trial in scripted(plan, {"case-0": "0", "case-1": "0"}).trials if trial.purpose == "planned"]
    assert "regression" not in [each.status for each in decide(plan, first).findings if each.kind == "case"]


def test_a_few_broken_cases_are_confirmed_without_another_round():
    played = scripted(SMOKE, dict.fromkeys(IDS[:2], "0"))
    assert statuses(played.decision) == {"case:case-0": "regression", "case:case-1": "regression"}
    assert "round" not in {trial.purpose for trial in played.trials}


def test_when_everything_breaks_every_case_is_named_for_one_more_round_of_trials():
    played = scripted(SMOKE, others="0")
    assert statuses(played.decision) == {f"case:{case_id}": "regression" for case_id in IDS}
    assert len(played.trials) <= 60
    assert played.decision.headline.startswith("15 cases got worse")


def test_a_suite_that_is_weaker_everywhere_is_one_finding():
    decision = scripted(SMOKE, others="10").decision
    assert (decision.verdict, decision.findings[0].key) == ("regression", "suite")
    assert "50% of trials passed over 15 cases, against 100%" in decision.headline


def test_reruns_of_a_suspect_do_not_count_against_the_suite():
    assert "suite" not in statuses(scripted(SMOKE, {"case-0": "00" + "01" * 20}).decision)


def test_a_huge_suite_does_not_turn_red_over_one_point():
    ids = [str(number) for number in range(3000)]
    plan = make_plan(make_suite(map(make_case, ids)), 5, baseline_of(ids=ids))
    assert scripted(plan, dict.fromkeys(ids[:150], "01")).decision.verdict == "pass"


@pytest.mark.parametrize("fields", [{"baseline": baseline_of()}, {}, {"carries": True}, {"accept": "all"}])
def test_must_pass_blocks_on_one_failure_whatever_else_holds(fields):
    played = scripted(make_plan(suite_with(must_pass=True), 2, **fields), {"case-0": "01"})
    assert (statuses(played.decision), len(played.trials)) == ({"must_pass:case-0": "regression"}, 30)


def test_strict_fails_on_any_lower_rate_and_reruns_nothing():
    plan = make_plan(make_suite(SUITE.cases, gate={"policy": "strict"}), 2, baseline_of({"case-1": "10000"}))
    played = scripted(plan, {"case-0": "01", "case-1": "01"})
    assert (statuses(played.decision), len(played.trials)) == ({"case:case-0": "regression"}, 30)


def test_with_no_baseline_a_case_counts_once_it_fails_five_times():
    played = scripted(make_plan(SUITE, 2), {"case-0": "0", "case-1": "00001", "case-2": "01"})
    assert (statuses(played.decision), len(played.trials)) == ({"case:case-0": "regression"}, 36)


@pytest.mark.parametrize("first", ["carries", "first_measurement"])
def test_a_first_measurement_passes_with_a_failing_case(first):
    played = scripted(make_plan(SUITE, 2, **{first: True}), {"case-0": "0"})
    assert (played.decision.verdict, len(played.trials)) == ("pass", 30)


@pytest.mark.parametrize("baseline", [None, baseline_of()])
def test_an_agent_that_never_replies_is_incomplete_and_costs_no_rerun(baseline):
    played = scripted(make_plan(SUITE, 2, baseline), others="C")
    assert (played.decision.verdict, len(played.trials)) == ("incomplete", 30)


def test_a_crash_on_one_case_is_the_agents_doing():
    assert scripted(SMOKE, {"case-0": "C"}).decision.verdict == "regression"


def test_errors_are_no_evidence_but_do_not_hide_a_proved_regression():
    assert scripted(SMOKE, {"case-0": "00E"}).decision.verdict == "incomplete"
    assert scripted(SMOKE, {"case-0": "E"}).decision.findings == []
    assert scripted(SMOKE, {"case-0": "E", "case-1": "0E0"}).decision.verdict == "regression"


def test_new_and_draft_cases_do_not_gate_and_an_edited_one_does():
    new = make_plan(SUITE, 2, baseline_of(ids=IDS[1:]))
    draft = make_plan(suite_with(draft=True, must_pass=True), 2, baseline_of())
    edited = make_plan(suite_with(hash="edited"), 2, baseline_of())
    verdicts = [scripted(plan, {"case-0": "0"}).decision.verdict for plan in (new, draft, edited)]
    assert verdicts == ["pass", "pass", "regression"]


@pytest.mark.parametrize("broken", [IDS[:1], IDS[:3]])
def test_a_holdout_case_is_gated_but_never_named(broken):
    plan = make_plan(suite_with(tags=("holdout",)), 5, baseline_of())
    decision = scripted(plan, dict.fromkeys(broken, "0")).decision
    assert statuses(decision)["case:case-0"] == "regression"
    assert "case-0" not in " ".join([decision.headline, *(finding.sentence for finding in decision.findings)])


def test_an_acceptance_covers_what_it_names_and_nothing_else():
    plan = replace(SMOKE, accept=frozenset({"case:case-0"}))
    accepted = scripted(plan, {"case-0": "0"})
    assert (accepted.decision.verdict, len(accepted.trials)) == ("pass", 30)
    assert statuses(accepted.decision) == {"case:case-0": "accepted"}
    assert scripted(plan, {"case-0": "0", "case-1": "0"}).decision.verdict == "regression"


def test_an_accepted_weaker_suite_stays_green_by_luck_or_not_until_a_case_breaks():
    team, accept = Team(steady(), nights=4), frozenset({"suite"})
    assert {team.pull_request(steady(0.7), accept=accept).verdict for _ in range(50)} == {"pass"}
    assert team.pull_request(steady(0.7, but={"case-0": 0}), accept=accept).verdict == "regression"


def test_improvements_are_claimed_only_when_proved():
    fixed = baseline_of({"case-0": "00000"})
    assert statuses(scripted(make_plan(SUITE, 2, fixed)).decision) == {"case:case-0": "note"}
    assert "`case-0` got better: it passed 5 of 5" in scripted(make_plan(SUITE, 5, fixed)).decision.headline
    assert statuses(scripted(make_plan(SUITE, 5, baseline_of(others="10101"))).decision)["suite"] == "improvement"


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"steps": 15}, {"steps": "regression"}),
        ({"usd": 0.02}, {"cost": "regression"}),
        ({"steps": 12, "usd": 0.0125}, {}),
        ({"steps": 5, "usd": 0}, {"steps": "improvement", "cost": "improvement"}),
    ],
)
def test_steps_and_cost_are_gated_past_their_tolerance(change, found):
    assert statuses(Team(steady()).pull_request(steady(**change))) == found


def test_a_case_whose_steps_triple_is_named_without_blocking():
    decision = Team(steady()).pull_request(steady() | steady(steps=30, ids=["case-4"]))
    assert decision.verdict == "pass"
    assert decision.headline == "Nothing is proved worse, though steps per trial at least tripled for `case-4`."


def test_one_free_case_neither_makes_a_rise_nor_hides_one():
    free = steady(usd=0, ids=["case-0"])
    assert Team(steady() | free).pull_request(steady()).verdict == "pass"
    assert statuses(Team(steady()).pull_request(steady(usd=0.02) | free)) == {"cost": "regression"}
    assert "rose at least 200%" in Team(steady(usd=0)).pull_request(steady()).headline


def test_a_green_headline_does_not_deny_what_the_table_shows():
    assert "no drop was larger than luck" in scripted(SMOKE, dict.fromkeys(IDS[:2], "101")).decision.headline
    team = Team(steady(ids=IDS[:2]), suite=make_suite(SUITE.cases[:2]))
    noisy = team.pull_request(steady(usd=0.02, spread=1.5, ids=IDS[:2]) | steady(usd=0.02, ids=IDS[:1]))
    assert noisy.verdict == "pass"
    assert "cost per trial rose" in noisy.headline


def test_noisy_costs_in_a_small_suite_are_not_a_rise():
    ids = IDS[:3]
    agent = steady(spread=0.9, ids=ids)
    teams = (Team(agent, suite=make_suite(map(make_case, ids)), seed=seed) for seed in range(300))
    assert sum(team.pull_request(agent).verdict != "pass" for team in teams) <= 2


def test_cases_that_gave_up_early_may_spend_more_once_they_pass():
    team = Team(steady() | steady(0, steps=1, usd=0.001, ids=IDS[:6]))
    assert team.pull_request(steady()).verdict == "pass"


def test_an_agent_that_stops_reporting_cost_is_told_so():
    decision = Team(steady()).pull_request(dict.fromkeys(IDS, Behaviour(1, Spend(10, 0))))
    assert [(each.key, "unchecked" in each.sentence) for each in decision.findings] == [("cost", True)]


def test_two_points_gained_do_not_excuse_a_doubled_cost():
    team = Team(steady(0.9, spread=0.5))
    assert statuses(team.pull_request(steady(0.92, usd=0.02, spread=0.5)))["cost"] == "regression"


def test_a_better_average_does_not_excuse_a_broken_case():
    plan = make_plan(SUITE, 5, baseline_of({"case-0": "11111"}, others="10101"), model_gate=True)
    decision = scripted(plan, {"case-0": "0"}).decision
    assert (decision.verdict, decision.findings[0].key) == ("regression", "case:case-0")


def test_a_model_that_is_not_shown_to_be_as_good_is_incomplete_until_accepted():
    plan = make_plan(SUITE, 5, baseline_of(others="11110"), model_gate=True)
    scripts = {"others": "111101110011110"}
    decision = scripted(plan, dict.fromkeys(IDS[:4], "11100" * 3), **scripts).decision
    assert (decision.verdict, statuses(decision)["model"]) == ("incomplete", "undecided")
    assert "would settle it" in decision.headline
    accepted = replace(plan, accept=frozenset({"model"}))
    assert scripted(accepted, dict.fromkeys(IDS[:4], "11100" * 3), **scripts).decision.verdict == "pass"


def test_a_model_that_is_plainly_worse_is_not_said_to_need_more_cases():
    decision = scripted(make_plan(SUITE, 5, baseline_of(), model_gate=True), others="11100" * 3).decision
    assert [each.sentence.partition(":")[0] for each in decision.findings if each.kind == "model"] == [
        "The new model loses more than the 10 points that it may"
    ]


def test_an_equal_steady_model_passes_on_its_planned_trials():
    played = scripted(make_plan(SUITE, 5, baseline_of(), model_gate=True))
    assert (played.decision.verdict, len(played.trials)) == ("pass", 75)
    assert "new model is within the 10 points" in played.decision.headline


def test_a_hundred_cases_that_each_fail_5_percent_stay_green():
    ids = [str(number) for number in range(100)]
    suite, agent = make_suite(map(make_case, ids)), dict.fromkeys(ids, Behaviour(0.95))
    baselines = (Team(agent, suite=suite, seed=seed).baseline for seed in range(200))
    verdicts = [
        play(make_plan(suite, 2, each), agent, Random(i + 999)).decision.verdict for i, each in enumerate(baselines)
    ]
    assert verdicts.count("pass") >= 196
