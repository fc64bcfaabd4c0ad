"""The warnings that a trend supports by itself."""

import random
import statistics
from dataclasses import replace
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from evalkit.gate.baseline import TrendPoint
from evalkit.history.display import render_trend
from evalkit.history.health import trend_warnings
from evalkit.history.trend import median, trend_point
from tests.history.nights import FIRST_NIGHT, night

USUAL = TrendPoint(ran_at="", commit=None, model=None, verdict="pass", pass_at_1=0.9, steps=5, usd_per_success=None)


def nightly(nights, fields):
    dates = [(FIRST_NIGHT + timedelta(days=number)).isoformat() for number in range(nights)]
    return [replace(USUAL, **{"ran_at": date, "cases": 60, **fields(number)}) for number, date in enumerate(dates)]


def test_a_noisy_healthy_suite_gets_no_warning():
    chance = random.Random(1)

    def noise(_):
        rates = {"tuned_pass_at_1": chance.gauss(0.9, 0.02), "holdout_pass_at_1": chance.gauss(0.9, 0.05)}
        return {"pass_at_1": chance.gauss(0.9, 0.02), "steps": chance.choice([5, 5, 5.5, 6]), **rates}

    trend = nightly(365, noise)
    assert [nights for nights in range(365) if trend_warnings(trend[:nights])] == []


def test_a_month_with_no_failure_is_named_and_one_failure_starts_it_again():
    assert trend_warnings(nightly(30, lambda _: {"pass_at_1": 1})) == []
    assert "No trial has failed in 30 days" in trend_warnings(nightly(31, lambda _: {"pass_at_1": 1}))[0]
    assert trend_warnings(nightly(50, lambda n: {"pass_at_1": 0.99 if n == 25 else 1})) == []


def test_an_outage_is_not_a_failure():
    trend = nightly(40, lambda n: {"pass_at_1": 0, "verdict": "incomplete"} if n == 25 else {"pass_at_1": 1})
    assert "39 days" in trend_warnings(trend)[0]


def test_creeping_steps_are_named_only_while_the_pass_rate_is_flat():
    (warning,) = trend_warnings(nightly(30, lambda n: {"steps": 4 + n // 10}))
    assert "from 4 to 6 since 2026-01-01" in warning
    assert trend_warnings(nightly(30, lambda n: {"steps": 4 + n // 10, "pass_at_1": 0.6 + n / 100})) == []
    assert trend_warnings(nightly(30, lambda n: {"steps": 40 if n == 29 else 4})) == []


def test_a_point_has_the_median_steps_of_the_planned_trials():
    run, trials = night(0, {"a": "1110+0000"})
    for trial, steps in zip(trials, [2, None, 3, 40, 90, 90, 90, 90], strict=True):
        trial.reply.steps = steps
    point = trend_point(run, trials)
    assert (point.steps, point.pass_at_1) == (3, 0.75)


@given(st.lists(st.none() | st.integers(0, 99)))
def test_the_median_is_the_standard_one(values):
    known = [value for value in values if value is not None]
    assert median(values) == (statistics.median(known) if known else None)


@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=200))
def test_any_trend_is_drawn_within_a_terminal(rates):
    trend = nightly(len(rates), lambda n: {"pass_at_1": rates[n], "holdout_pass_at_1": rates[n], "tuned_pass_at_1": 1})
    assert all(len(line) <= 80 for line in render_trend(trend, 5).splitlines() if "│" in line)
