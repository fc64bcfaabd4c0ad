"""Like-for-like comparisons and their intervals."""

import random
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from evalkit.metrics.differences import compare
from evalkit.metrics.measure import observe


def seen(outcomes, steps=4, usd=0.01, k=2):
    return observe(outcomes, [steps] * len(outcomes), [usd] * len(outcomes), k)


outcomes = st.text("10", min_size=2, max_size=6)


@given(st.lists(st.tuples(outcomes, outcomes), min_size=2, max_size=12))
def test_an_interval_holds_its_value_and_is_never_a_point(cases):
    both = compare((seen(before), seen(after)) for before, after in cases)
    for name, difference in both.differences.items():
        assert difference.value == approx(getattr(both.after, name) - getattr(both.before, name))
        if name != "usd_per_success" or difference.low is not None:
            assert difference.low <= difference.value <= difference.high
            assert difference.low < difference.high


@given(st.lists(st.tuples(outcomes, outcomes), min_size=2, max_size=12))
def test_swapping_the_sides_mirrors_a_rate(cases):
    there = compare((seen(a), seen(b)) for a, b in cases).differences["pass_at_1"]
    back = compare((seen(b), seen(a)) for a, b in cases).differences["pass_at_1"]
    assert (there.low, there.value, there.high) == approx((-back.high, -back.value, -back.low))


def test_thirty_passes_in_a_row_leave_room_for_a_fall_of_about_ten_points():
    difference = compare([(seen("11111"), seen("11"))] * 15).differences["pass_at_1"]
    assert (difference.value, difference.low) == (0, approx(-0.1, abs=0.01))  # the rule of three: 3/30


def test_one_case_gives_no_interval():
    difference = compare([(seen("11111"), seen("10"))]).differences["pass_at_1"]
    assert (difference.value, difference.low, difference.high) == (-0.5, None, None)


def test_a_deep_reference_for_one_case_does_not_shift_the_baseline():
    both = compare([(seen("1" * 20, steps=30), seen("11", steps=30)), (seen("11111", steps=2), seen("11", steps=2))])
    assert both.before.steps == both.after.steps == 16


def test_a_figure_that_one_side_lacks_for_a_case_is_dropped_from_both():
    cheap, dear = (seen("11111", usd=1, k=5),) * 2, (seen("11", usd=None, k=5), seen("00000", usd=50, k=5))
    both = compare([cheap, dear])
    assert both.before.usd == both.after.usd == 1
    assert both.before.pass_hat_k == both.after.pass_hat_k == 1
    assert both.after.pass_at_1 == 0.5


@pytest.mark.parametrize("size", [3, 15, 60])
@pytest.mark.parametrize("weaker", [1, 0.7])
def test_the_intervals_cover_the_true_difference(size, weaker):
    chance, runs, covered = random.Random(size), 300, {}

    def sample(rate, steps, trials):
        spent = [steps * chance.lognormvariate(0, 0.33) for _ in range(trials)]
        return observe("".join("01"[chance.random() < rate] for _ in spent), spent, spent, 2)

    for _ in range(runs):
        cases = [(chance.betavariate(2, 0.4), chance.uniform(2, 20)) for _ in range(size)]
        rate, steps = mean(rate for rate, _ in cases), mean(steps for _, steps in cases) * 1.056  # e^(0.33^2 / 2)
        truth = {
            "pass_at_1": (weaker - 1) * rate,
            "pass_hat_k": (weaker**2 - 1) * mean(rate**2 for rate, _ in cases),
            "steps": (1 / weaker - 1) * steps,
            "usd_per_success": (1 / weaker**2 - 1) * steps / rate,
        }
        both = compare((sample(p, cost, 5), sample(p * weaker, cost / weaker, 2)) for p, cost in cases)
        for name, value in truth.items():
            if (found := both.differences.get(name)) and found.low is not None:
                covered.setdefault(name, []).append(found.low <= value <= found.high)
    assert min(map(mean, covered.values())) >= 0.92, {name: mean(hits) for name, hits in covered.items()}
