from dataclasses import replace
from itertools import product
from math import comb, isclose, prod
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.gate_worlds import make_case, make_plan, make_suite
from evalkit.gate import statistics
from evalkit.gate.baseline import read_baseline, write_baseline
from evalkit.gate.carry import carry_forward
from evalkit.gate.decide import decide
from evalkit.gate.statistics import COLLAPSES, Counts, chance_of_drop, collapse_odds, student_tail
from tests.gate.scenes import baseline_of, scripted

counts = st.builds(Counts, st.integers(1, 20), st.integers(0, 20), st.integers(0, 15), st.integers(1, 15))


@st.composite
def scenes(draw, letters="11110CEJ"):
    """Any plan, and a script for each of its cases."""
    ids = [f"c{number}" for number in range(draw(st.integers(1, 6)))]
    rarely = st.sampled_from([False] * 5 + [True])
    cases = [make_case(i, must_pass=draw(rarely), draft=draw(rarely)) for i in ids]
    suite = make_suite(cases, gate={"policy": "strict" if draw(rarely) else "confirm"})
    before = {i: draw(st.text("1110", min_size=1, max_size=20)) for i in ids if not draw(rarely)}
    opened = draw(st.lists(st.sampled_from(["suite", "model", "steps", "cost"]), unique=True, max_size=2))
    baseline = baseline_of(before, ids=before, open=opened) if before else None
    for stored in baseline.cases.values() if baseline else ():
        stored.open, stored.reference.steps = draw(rarely), draw(st.lists(st.integers(0, 9), max_size=5))
        stored.judge, stored.rubric = ("earlier", "rubric") if draw(rarely) else (None, None)
    plan = make_plan(
        suite,
        draw(st.sampled_from([1, 2, 5])),
        baseline,
        carries=draw(st.booleans()),
        model_gate=bool(baseline) and draw(rarely),
        accept=draw(st.sampled_from([frozenset(), frozenset(), "all", frozenset({"suite", "case:c0"})])),
    )
    return plan, {i: draw(st.text(letters, min_size=1, max_size=30)) for i in ids}


@settings(max_examples=200)
@given(scenes(), st.integers(0, 9), st.randoms())
def test_the_loop_ends_whatever_happens_and_order_does_not_matter(tmp_path, scene, steps, random):
    plan, scripts = scene
    played = scripted(plan, scripts, steps=steps)
    assert len(played.trials) <= 65 * len(plan.cases)
    assert decide(plan, random.sample(played.trials, len(played.trials))) == played.decision
    if plan.carries and (
        new := carry_forward(plan, played.trials, played.decision, commit="", recorded_at="2027-01-01")
    ):
        write_baseline(tmp_path / "baseline.json", new)
        assert read_baseline(tmp_path / "baseline.json").cases.keys() == new.cases.keys()


@settings(max_examples=200)
@given(scenes("1111110"), st.data())
def test_no_mix_of_errors_missing_trials_and_cancellation_passes(scene, data):
    plan, scripts = scene
    trials = scripted(plan, scripts).trials
    planned, places = sum(plan.runs.values()), range(len(trials))
    errors, missing = data.draw(st.sets(st.sampled_from(places))), data.draw(st.sets(st.sampled_from(places[:planned])))
    harmed = [replace(trials[i], outcome="error") if i in errors else trials[i] for i in places if i not in missing]
    assert decide(plan, harmed).verdict != "pass" or not (errors or missing)
    done = planned
    while done < len(trials):  # cancelled before each wave of confirmation
        decision = decide(plan, trials[:done])
        assert decision.verdict != "pass" and decision.gaps
        done += sum(more.count for more in decision.more)


@given(counts)
def test_a_further_failure_never_makes_a_collapse_less_likely(case):
    assert collapse_odds(case.plus(0, 1)) >= collapse_odds(case) >= collapse_odds(case.plus(1, 0))


@pytest.mark.parametrize("case", [Counts(5, 1, 0, 6), Counts(18, 2, 7, 9), Counts(3, 2, 2, 0)])
def test_the_odds_equal_their_definition_integrated_numerically(case):
    def likelihood(left):
        rates = [(step + 0.5) / 20_000 for step in range(20_000)]
        prior = (p ** (case.passed_before - 0.5) * (1 - p) ** (case.failed_before - 0.5) for p in rates)
        return sum(
            w * (left * p) ** case.passed * (1 - left * p) ** case.failed for w, p in zip(prior, rates, strict=True)
        )

    expected = sum(weight * likelihood(left) for left, weight in COLLAPSES) / likelihood(1)
    assert isclose(collapse_odds(case), expected, rel_tol=1e-3)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 3), st.integers(0, 9)), min_size=1, max_size=4))
def test_the_suites_chance_is_calibrated_over_every_way_to_deal_the_passes(shapes):
    def deals(before, now, passes):
        passes = min(passes, before + now)
        for x in range(max(0, passes - before), min(now, passes) + 1):
            chance = comb(now, x) * comb(before, passes - x) / comb(before + now, passes)
            yield Counts(passes - x, before - passes + x, x, now - x), chance

    outcomes = [
        (chance_of_drop(c for c, _ in deal), prod(p for _, p in deal)) for deal in product(*(deals(*s) for s in shapes))
    ]
    for value, _ in outcomes:
        below = sum(p for other, p in outcomes if other < value - 1e-12)
        equal = sum(p for other, p in outcomes if abs(other - value) <= 1e-12)
        assert isclose(value, below + equal / 2, abs_tol=1e-9)


def test_the_shortcut_for_large_suites_agrees_with_the_exact_test(monkeypatch):
    random = Random(1)
    before, now = ([sum(random.random() < rate for _ in range(5)) for _ in range(150)] for rate in (0.8, 0.75))
    cases = [Counts(a, 5 - a, b, 5 - b) for a, b in zip(before, now, strict=True)]
    monkeypatch.setattr(statistics, "EXACT_BELOW_VARIANCE", 0)
    shortcut = chance_of_drop(cases)
    monkeypatch.setattr(statistics, "EXACT_BELOW_VARIANCE", 10**9)
    assert shortcut == pytest.approx(chance_of_drop(cases), rel=0.1)


@pytest.mark.parametrize(("t", "freedom"), [(6.869, 5), (4.587, 10), (3.646, 30), (3.373, 120)])
def test_students_tail_matches_the_printed_table(t, freedom):
    assert student_tail(t, freedom) == pytest.approx(0.0005, rel=0.1)
