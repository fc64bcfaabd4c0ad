"""The figures, against their definitions."""

from itertools import combinations
from statistics import mean

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from evalkit.metrics.measure import by_k, measure, observe

suites = st.lists(st.text("10E", min_size=4, max_size=7), min_size=1, max_size=8)
ks = st.integers(1, 4)


def of(outcomes, k):
    return measure(observe(text, [], [], k) for text in outcomes)


@given(suites, ks)
def test_the_estimators_equal_a_count_over_every_draw_of_k_trials(outcomes, k):
    def counted(rule):
        return mean(mean(rule(mark == "1" for mark in draw) for draw in combinations(text, k)) for text in outcomes)

    metrics = of(outcomes, k)
    assert metrics.pass_hat_k == approx(counted(all))
    assert metrics.pass_at_k == approx(counted(any))
    assert metrics.pass_at_1 == approx(mean(text.count("1") / len(text) for text in outcomes))


@given(suites, ks)
def test_the_rates_are_ordered_and_within_bounds(outcomes, k):
    metrics = of(outcomes, k)
    assert 0 <= metrics.pass_hat_k <= metrics.pass_at_1 + 1e-12
    assert metrics.pass_at_1 - 1e-12 <= metrics.pass_at_k <= 1


@given(suites, ks)
def test_each_smaller_k_is_as_a_run_at_that_k_would_measure_it(outcomes, k):
    curve = by_k(observe(text, [], [], k) for text in outcomes)
    assert [at.k for at in curve] == list(range(1, k + 1))
    for at in curve:
        assert (at.pass_at_k, at.pass_hat_k) == approx((of(outcomes, at.k).pass_at_k, of(outcomes, at.k).pass_hat_k))


@given(suites, ks)
def test_an_error_counts_as_not_passed(outcomes, k):
    with_errors, with_failures = of(outcomes, k), of([text.replace("E", "0") for text in outcomes], k)
    assert with_errors.errors == "".join(outcomes).count("E")
    with_errors.errors = 0
    assert with_errors == with_failures


@given(st.lists(st.lists(st.none() | st.integers(0, 50), min_size=1, max_size=5), min_size=1, max_size=5))
def test_steps_are_the_mean_of_the_trials_that_reported_them(cases):
    metrics = measure(observe("1" * len(steps), steps, [], 1) for steps in cases)
    reported = [value for steps in cases for value in steps if value is not None]
    assert metrics.steps == (approx(mean(reported)) if reported else None)
    assert metrics.steps_trials == len(reported)
    assert metrics.usd is metrics.usd_per_success is None


@given(st.lists(st.lists(st.tuples(st.sampled_from("10"), st.floats(0, 9)), min_size=1), min_size=1, max_size=5))
def test_cost_per_success_is_all_that_was_spent_over_the_passes(cases):
    metrics = measure(observe("".join(m for m, _ in case), [], [usd for _, usd in case], 1) for case in cases)
    spent = sum(usd for case in cases for _, usd in case)
    assert metrics.usd_per_success == (approx(spent / metrics.passed) if metrics.passed else None)


def test_a_trial_that_reported_no_cost_does_not_make_a_success_look_cheaper():
    assert measure([observe("1111", [], [0.1, None, None, None], 2)]).usd_per_success == approx(0.1)
    assert measure([observe("1100", [], [0.1, 0.1, None, None], 2)]).usd_per_success == approx(0.2)
    assert measure([observe("11", [], [0.1, 0.1], 2), observe("11", [], [], 2)]).usd_per_success == approx(0.1)


def test_a_reported_zero_is_a_figure():
    metrics = measure([observe("1", [0], [0.0], 1)])
    assert (metrics.steps, metrics.usd, metrics.usd_per_success) == (0, 0, 0)


def test_a_case_that_was_cut_short_counts_for_pass_at_1_only():
    metrics = of(["11110", "11", ""], k=5)
    assert (metrics.cases, metrics.pass_at_1) == (2, approx(0.9))
    assert (metrics.k_cases, metrics.pass_hat_k) == (1, 0)
    assert of(["11"], k=5).pass_hat_k is None
    assert of([], k=5).pass_at_1 is None
