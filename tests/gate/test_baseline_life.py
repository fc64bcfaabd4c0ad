from dataclasses import replace

import pytest

from benchmarks.gate_worlds import make_case, make_plan, make_suite
from evalkit.gate.baseline import TrendPoint
from evalkit.gate.carry import carry_forward
from evalkit.gate.decide import decide
from evalkit.gate.models import model_changed
from evalkit.gate.simulation import Behaviour, Spend
from evalkit.gate.weakenings import weakenings
from evalkit.trials.checks.judged import Judged
from tests.gate.scenes import IDS, SUITE, Team, baseline_of, scripted, statuses, steady, suite_with, trial_of

BROKEN = steady(but={"case-0": 0})


def carried(plan, scripts=None, **more):
    plan = replace(plan, carries=True)
    played = scripted(plan, scripts, **more)
    return carry_forward(plan, played.trials, played.decision, commit="new", recorded_at="2027-02-01T00:00:00Z")


def test_a_reference_fills_to_twenty_and_then_never_moves():
    team, sizes = Team(steady(0.9, spread=0.2)), []
    for _ in range(3):
        team.night(steady(0.9, spread=0.2))
        sizes.append(len(team.reference().outcomes))
    frozen = team.reference()
    team.night(steady(0.9, spread=0.2))
    assert (sizes, team.reference()) == ([10, 15, 20], frozen)


def test_confirmation_trials_are_never_stored():
    baseline = carried(make_plan(SUITE, 2, baseline_of()), {"case-0": "001"})
    assert baseline.cases["case-0"].reference.outcomes == "1111100"


@pytest.mark.parametrize("seed", range(3))
def test_thirty_nights_with_a_break_on_the_tenth(seed):
    healthy = steady(0.93, spread=0.3, but={"case-0": 1, "case-1": 1})
    broken, twice = (healthy | steady(0, steps=1, ids=IDS[:count]) for count in (1, 2))
    team = Team(healthy, seed=seed)
    assert {team.night(healthy).verdict for _ in range(2, 10)} == {"pass"}
    for _ in range(10, 31):
        assert statuses(team.night(broken))["case:case-0"] == "regression"
        unrelated = team.pull_request(broken)
        assert (unrelated.verdict, statuses(unrelated)["case:case-0"]) == ("pass", "open")
        assert statuses(team.pull_request(twice))["case:case-1"] == "regression"
    assert team.pull_request(healthy).verdict == team.night(healthy).verdict == "pass"
    assert team.pull_request(broken).verdict == "regression"


def test_a_weaker_suite_stays_open_and_only_further_damage_blocks():
    team, weaker = Team(steady(0.9), nights=4), steady(0.7, but={"case-0": 1})
    frozen = team.reference("case-5")
    assert {team.night(weaker).verdict for _ in range(10)} == {"regression"}
    assert (team.baseline.open, team.reference("case-5")) == (["suite"], frozen)
    assert {team.pull_request(weaker).verdict for _ in range(10)} == {"pass"}
    assert team.pull_request(weaker | steady(0, ids=["case-0"])).verdict == "regression"
    assert team.pull_request(steady(0.2)).verdict == "regression"
    assert (team.push(steady()).verdict, team.baseline.open) == ("pass", ["suite"])
    assert (team.night(steady()).verdict, team.baseline.open) == ("pass", [])


def test_a_higher_cost_stays_open_and_accepting_it_keeps_the_pass_rates_reference():
    team, costly = Team(steady(), nights=4), steady(usd=0.02)
    assert team.night(costly).verdict == team.night(costly).verdict == "regression"
    assert statuses(team.pull_request(costly)) == {"cost": "open"}
    assert team.pull_request(steady(usd=0.04)).verdict == "regression"
    assert team.night(costly, accept=frozenset({"cost"})).verdict == team.night(costly).verdict == "pass"
    assert (len(team.reference().outcomes), set(team.reference().usd)) == (20, {0.02})


def test_what_an_open_case_spends_is_not_held_against_other_changes():
    team, looping = Team(steady()), steady() | steady(0, steps=100, ids=IDS[:2])
    team.night(looping)
    assert team.pull_request(looping).verdict == "pass"
    assert statuses(team.pull_request(steady(steps=15) | steady(0, steps=1, ids=IDS[:2])))["steps"] == "regression"


def test_a_regression_proved_between_errors_is_marked_open():
    stored = carried(make_plan(SUITE, 5, baseline_of()), {"case-0": "0E0"}).cases["case-0"]
    assert (stored.open, stored.reference.outcomes, stored.latest.outcomes) == (True, "11111", "0000")


def test_a_run_of_some_cases_neither_passes_a_model_nor_closes_a_finding_for_the_rest():
    some = {"cases": SUITE.cases[:3], "whole": False}
    baseline = carried(make_plan(SUITE, 5, baseline_of(model="old"), model="new", model_gate=True, **some))
    assert model_changed(baseline, "new")
    assert carried(make_plan(SUITE, 5, baseline_of(open=["suite"]), accept="all", **some)).open == ["suite"]


def test_an_open_cost_is_not_cleared_by_reporting_none_until_that_is_accepted():
    team, silent = Team(steady()), dict.fromkeys(IDS, Behaviour(1, Spend(10, 0)))
    team.night(steady(usd=0.02))
    assert team.night(silent).verdict == "incomplete"
    team.night(silent, accept="all")
    assert team.night(silent).findings == []


def test_accepting_ends_the_note_about_a_case_that_tripled():
    team, tripled = Team(steady(), nights=4), steady() | steady(steps=30, ids=["case-0"])
    team.night(tripled, accept="all")
    assert team.pull_request(tripled).findings == []


def test_a_lucky_push_does_not_close_an_open_case():
    baseline = carried(make_plan(SUITE, 5, baseline_of()), {"case-0": "0"})
    assert carried(make_plan(SUITE, 2, baseline), {"case-0": "110"}).cases["case-0"].open


def test_a_fix_of_a_suite_that_broke_early_is_no_rise_in_steps():
    team = Team(steady())
    team.night(steady(0.3, steps=1))
    assert team.pull_request(steady()).verdict == "pass"


@pytest.mark.parametrize("accept", ["all", frozenset({"case:case-0"})])
def test_an_accepted_drop_becomes_the_reference(accept):
    team = Team(steady(), nights=4)
    team.night(BROKEN)
    assert team.night(BROKEN, accept=accept).verdict == team.night(BROKEN).verdict == "pass"
    assert (team.reference().outcomes, len(team.reference("case-1").outcomes)) == ("0" * 10, 20)


def test_an_acceptance_is_adopted_even_if_the_merge_is_lucky():
    plan = make_plan(SUITE, 5, baseline_of(others="1" * 20), accept=frozenset({"case:case-0"}))
    assert carried(plan).cases["case-0"].reference.outcomes == "11111"


@pytest.mark.parametrize("nights", [1, 4])
@pytest.mark.parametrize("k", [2, 5])
def test_a_case_that_was_fixed_is_protected_at_its_new_level(nights, k):
    team = Team(BROKEN, nights)
    team.night(steady(), k)
    assert set(team.reference().outcomes) == {"1"}
    assert statuses(team.pull_request(BROKEN))["case:case-0"] == "regression"


def test_a_lucky_night_does_not_raise_a_reference():
    plan = make_plan(SUITE, 5, baseline_of({"case-0": "0001" * 5}))
    assert carried(plan, {"case-0": "111110"}).cases["case-0"].reference.outcomes == "0001" * 5


def test_a_proved_saving_is_protected_too():
    team = Team(steady(), nights=4)
    team.night(steady(usd=0.004))
    assert statuses(team.pull_request(steady())) == {"cost": "regression"}


@pytest.mark.parametrize(
    ("scripts", "others"),
    [({"case-0": "0"}, "1"), ({}, "01011"), ({}, "C"), ({"case-0": "00E"}, "1"), ({"case-0": "E1"}, "1")],
    ids=["broken case", "weaker suite", "no reply", "confirmation errors", "planned error"],
)
def test_a_bad_run_never_joins_a_filling_reference(scripts, others):
    k = 5 if others == "01011" else 2
    baseline = carried(make_plan(SUITE, k, baseline_of()), scripts, others=others)
    assert baseline.cases["case-0"].reference.outcomes == "11111"


def test_a_run_that_was_cut_short_carries_the_cases_that_it_graded_fully():
    plan = make_plan(
        SUITE, 2, baseline_of(trend=[point := TrendPoint(**dict.fromkeys(TrendPoint.__slots__))]), carries=True
    )
    trials = scripted(plan).trials[:3]
    baseline = carry_forward(plan, trials, decide(plan, trials), commit="new", recorded_at="")
    assert [len(baseline.cases[case_id].reference.outcomes) for case_id in IDS[:3]] == [7, 5, 5]
    assert baseline.trend == [point]


@pytest.mark.parametrize("letter", "0CE")
def test_a_first_baseline_with_no_pass_is_refused(letter):
    plan = make_plan(SUITE, 5, carries=True)
    assert (scripted(plan, others=letter).decision.verdict, carried(plan, others=letter)) == ("incomplete", None)


def test_new_and_edited_cases_start_and_removed_ones_go_unless_only_some_files_were_read():
    suite = make_suite([make_case("case-0", hash="edited"), make_case("case-1"), make_case("added")])
    cases = carried(make_plan(suite, 2, baseline_of()), {"case-0": "0"}).cases
    assert {i: cases[i].reference.outcomes for i in cases} == {"case-0": "00", "case-1": "1" * 7, "added": "11"}
    assert len(carried(make_plan(replace(suite, partial=True), 2, baseline_of())).cases) == 16


def test_a_model_that_passes_starts_every_reference_again():
    baseline = carried(make_plan(SUITE, 5, baseline_of(others="1" * 20, model="old"), model="new", model_gate=True))
    assert (baseline.model, baseline.open, baseline.cases["case-0"].reference.outcomes) == ("new", [], "11111")


def test_a_worse_model_on_the_base_branch_keeps_nights_red_and_pull_requests_cheap():
    team, new = Team(steady(0.95), nights=4), {"model": "new"}
    assert team.night(steady(0.75), model_gate=True, **new).verdict == "regression"
    assert not model_changed(team.baseline, "new")
    assert team.pull_request(steady(0.75), **new).verdict == "pass"
    assert team.night(steady(0.75), **new).verdict == "regression"
    assert team.night(steady(0.75), accept="all", **new).verdict == team.night(steady(0.75), **new).verdict == "pass"


def test_a_model_gate_with_errors_is_run_again_next_time():
    baseline = carried(make_plan(SUITE, 5, baseline_of(model="old"), model="new", model_gate=True), {"case-0": "E"})
    assert model_changed(baseline, "new")
    assert baseline.cases["case-1"].reference.outcomes == "11111"


@pytest.mark.parametrize(
    ("was", "served_before", "configured", "served", "changed"),
    [
        ("a", "", "b", "", True),
        ("alias", "a", "alias", "aaaa", False),
        ("alias", "a", "alias", "bbbb", True),
        (None, "a", None, "bbbb", True),
        (None, "", None, "aaaa", False),  # reported for the first time
        (None, "a", "a", "aaaa", False),  # pinned
        ("router", "abc", "router", "ccaa", False),
        ("router", "ab", "router", "aacc", True),
        ("a", "a", "a", "a" * 29 + "b", False),  # a fallback
    ],
)
def test_which_runs_count_as_a_new_model(was, served_before, configured, served, changed):
    trials = [trial_of("1", "case-0", index, model=model) for index, model in enumerate(served)]
    assert model_changed(baseline_of(model=was, served=list(served_before)), configured, trials) == changed


def judged_suite(rubric="Is polite.", edit="", **config):
    cases = (make_case(i, checks=(Judged(rubric=rubric),), hash=i + rubric + edit) for i in IDS)
    return make_suite(cases, **config)


@pytest.mark.parametrize("suite", [judged_suite(judge={"model": "other"}), judged_suite("Is brief.")])
def test_a_changed_judge_or_rubric_is_not_mistaken_for_a_changed_agent(suite):
    plan = make_plan(suite, 2, carried(make_plan(judged_suite(), 5)))
    one, many = scripted(plan, {"case-0": "J"}).decision, scripted(plan, others="J1").decision
    assert (one.verdict, statuses(one)) == ("incomplete", {"judge:case-0": "undecided", "judge-changed": "note"})
    assert (many.verdict, statuses(many)["judge"]) == ("incomplete", "undecided")
    assert scripted(replace(plan, accept=frozenset({"judge:case-0"})), {"case-0": "J"}).decision.verdict == "pass"
    assert scripted(plan, {"case-0": "0"}).decision.verdict == "regression"

    assert scripted(replace(plan, carries=True), {"case-0": "J"}).decision.verdict == "pass"
    merged = carried(plan, {"case-0": "J"})
    assert [merged.cases[case_id].reference.outcomes for case_id in IDS[:2]] == ["00", "11"]
    assert scripted(replace(plan, baseline=merged), {"case-0": "J"}).decision.findings == []


@pytest.mark.parametrize("suite", [judged_suite(), judged_suite(edit="another free check")])
def test_with_the_same_judge_and_rubric_a_judged_drop_is_the_agents(suite):
    plan = make_plan(suite, 2, carried(make_plan(judged_suite(), 5)))
    assert scripted(plan, {"case-0": "J"}).decision.verdict == "regression"


def test_whatever_weakens_the_suite_is_named():
    cases = [make_case(i, tags=("smoke",), must_pass=i == "case-1") for i in IDS[:6]]
    before = make_suite([*cases, make_case("secret", tags=("holdout",))], watch=["a", "b"], gate={"policy": "strict"})
    baseline = carried(make_plan(before, 5), {"case-5": "0"})
    assert weakenings(make_plan(before, 2, baseline)) == []
    cases = [
        replace(cases[1], must_pass=False),
        replace(cases[2], hash="looser"),
        replace(cases[3], tags=()),
        replace(cases[4], draft=True),
    ]
    after = make_suite(cases, watch=["a", "!a/x"], gate={"cost_tolerance": 1})
    assert weakenings(make_plan(after, 2, baseline)) == [
        "Removed from the suite: `case-0` and 1 holdout case.",
        "No longer `must_pass`: `case-1`.",
        "Checks edited: `case-2`.",
        "No longer tagged `smoke`: `case-3`.",
        "Turned into a draft, which never gates: `case-4`.",
        "`gate.policy` went from `strict` to `confirm`.",
        "`gate.cost_tolerance` rose from 0.25 to 1.",
        "`watch` no longer lists `b`.",
        "`watch` now leaves out `!a/x`.",
    ]


def test_a_first_smoke_tag_that_shrinks_the_sample_is_named():
    said = "The first `smoke` tags leave pull requests with 1 case, where they ran 15."
    assert weakenings(make_plan(suite_with(tags=("smoke",)), 2, baseline_of())) == [said]
    all_tagged = make_suite(make_case(i, tags=("smoke",)) for i in IDS)
    assert weakenings(make_plan(all_tagged, 2, baseline_of())) == []


def test_reading_only_some_case_files_removes_nothing():
    suite = replace(suite_with(), cases=SUITE.cases[:1], partial=True)
    assert weakenings(make_plan(suite, 2, baseline_of())) == []
