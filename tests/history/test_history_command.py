"""evalkit history: trends that compare like with like, and the suite's health."""

import re

import pytest

from evalkit.gate.baseline import write_baseline
from evalkit.history.trend import trend_point
from tests.history.nights import night, record
from tests.reports.runs import baseline_of, case

TAGS = ("smoke", "holdout")


@pytest.fixture
def project(project):
    project.write("evalkit.yaml", "")
    return project


def table(output):
    return [re.split(r"\s{2,}", line) for line in output.splitlines() if re.match(r"2026-\S+ 03:00", line)]


def words(output):
    return " ".join(output.split())


def test_the_trend_lists_and_draws_full_runs_and_keeps_the_others_apart(project):
    record(project.path, 0, {"a": "1111", "b": "1111"}, steps=4, usd=0.01)
    record(project.path, 1, {"a": "11"}, set="smoke", whole=False)
    record(project.path, 2, {"a": "0000"}, whole=False)
    record(project.path, 3, {"a": "1111", "b": "0000+00000"}, verdict="regression", steps=6, usd=0.01)
    record(project.path, 4, {"a": "1EEE", "b": "EEEE"}, verdict="incomplete")

    output = project.evalkit("history", expect=0).stdout
    assert table(output)[:2] == [
        ["2026-01-01 03:00", "0000000", "sonnet", "pass", "2", "100%", "4.0", "$0.010"],
        ["2026-01-04 03:00", "0000003", "sonnet", "regression", "2", "50%", "6.0", "$0.020"],
    ]
    assert [row[3] for row in table(output)[2:]] == ["incomplete"]
    assert "pass@1\n      100% │███\n           │███\n       50% │███▁▁▁\n" in output
    assert "--set smoke (1)" in output and "--set partial (1)" in output
    assert [row[0] for row in table(project.evalkit("history", "--set", "smoke").stdout)] == ["2026-01-02 03:00"]
    assert "smoke" in project.evalkit("history", "--set", "smok", expect=2).stderr


def test_one_case_is_followed_through_every_set(project):
    record(project.path, 0, {"late-parcel": "1110", "b": "1111"}, usd=0.03)
    record(project.path, 1, {"late-parcel": "00+000"}, set="smoke", steps=None, usd=None)
    rows = table(project.evalkit("history", "--case", "late-parcel", expect=0).stdout)
    assert [row[3:] for row in rows] == [["✓✓✓✗", "75%", "4.0", "$0.040"], ["✗✗", "0%", "–", "–"]]
    assert "Did you mean `late-parcel`?" in project.evalkit("history", "--case", "late-parcl", expect=2).stderr


def test_with_no_full_run_the_last_set_is_shown(project):
    record(project.path, 0, {"a": "11"}, set="smoke", whole=False)
    assert "1 smoke run." in project.evalkit("history", expect=0).stdout


def test_looking_at_no_history_makes_none(project):
    assert "no history yet" in project.evalkit("history", expect=0).stdout
    assert not (project.path / ".evalkit").exists()
    assert "no such config" in project.evalkit("history", "--config", "other/evalkit.yaml", expect=2).stderr


def test_holdout_cases_are_a_gap_and_never_a_name(project):
    cases = [case("tuned"), case("secret-one", tags=("holdout",))]
    for number, held in enumerate(["1111", "1110", "1010", "1010", "1000"]):
        record(project.path, number, {"tuned": "1111", "secret-one": held}, cases=cases)
    output = project.evalkit("history", expect=0).stdout
    assert [row[-1] for row in table(output)] == ["0 pts", "−25 pts", "−50 pts", "−50 pts", "−75 pts"]
    assert "Holdout cases are 40 points behind" in output
    assert "secret-one" not in output
    assert "only as a total" in project.evalkit("history", "--case", "secret-one", expect=2).stderr
    assert "secret-one" not in project.evalkit("history", "--case", "secret-on", expect=2).stderr


def test_health_names_flaky_and_never_passing_cases_as_they_are_now_written(project):
    for number in range(8):
        outcomes = {
            "coin": "10110",
            "hopeless": "00000",
            "broke-once": "00000" if number == 3 else "11111",
            "outage": "1E1E1",
            "rewritten": "11111" if number == 7 else "01010",
        }
        outcomes |= {"removed": "00000"} if number < 7 else {}
        cases = [case(name, hash=trials if name == "rewritten" else "h") for name, trials in outcomes.items()]
        record(project.path, number, outcomes, cases=cases)
    health = words(project.evalkit("history", expect=0).stdout.partition("Suite health")[2])
    assert "Flaky: coin (24/40 passed)." in health
    assert "Never passing: hopeless (0/40 passed)." in health
    assert "only 5 cases" in health


def test_the_suggested_smoke_set_is_reliable_and_covers_every_category(project):
    cases = [case(f"refund-{n:02}", category="refunds") for n in range(20)]
    cases += [case("tracking", category="orders"), case("coin", category="x"), case("hopeless", category="y")]
    for number in range(10):
        outcomes = {each.id: "11111" for each in cases} | {"coin": "11011", "hopeless": "00000"}
        record(project.path, number, outcomes | ({"refund-19": "00000"} if number == 4 else {}), cases=cases)
    output = words(project.evalkit("history", expect=0).stdout)
    suggested = output.partition("Suggested smoke set: ")[2].rstrip(".").split(", ")
    assert len(suggested) == 15
    assert {"tracking", "refund-19"} <= set(suggested)
    assert not {"coin", "hopeless"} & set(suggested)


def test_a_case_that_has_just_caught_a_break_stays_in_the_smoke_set(project):
    steady = {f"a{n:02}": "11111" for n in range(20)}
    record(project.path, 0, steady | {"zebra": "11111"})
    record(project.path, 1, {"zebra": "00+000"}, set="smoke")
    assert "zebra" in project.evalkit("history", expect=0).stdout.partition("Suggested smoke set: ")[2]


def test_nightlies_carry_the_trend_from_baseline_to_baseline_with_no_database(project):
    cases = [
        {"id": tag, "input": tag, "tags": [tag], "checks": [{"type": "contains", "value": "smoke"}]} for tag in TAGS
    ]
    project.suite(project.script("print(request['input'])"), cases)
    for name in ("full", "smoke", "full"):
        project.evalkit("run", "--set", name, "-k", 2, "--save-baseline", "baselines/baseline.json", expect=0)
        (project.path / ".evalkit/history.db").unlink()
    output = project.evalkit("history", "--baseline", "baselines/baseline.json", expect=0).stdout
    assert "2 full runs" in output and len(re.findall(r" 50% .* −100 pts", output)) == 2
    for report in ("report.html", "report.md"):
        assert "The suite has only 2 cases" in project.read(f"evalkit-out/{report}")


def test_a_baseline_shows_the_trend_that_it_carries(project):
    trend = [trend_point(*night(number, {"a": "11"})) for number in range(0, 400, 4)]
    write_baseline(project.path / "baseline.json", baseline_of({"a": "11"}, trend=trend[:90]))
    output = project.evalkit("history", "--baseline", "baseline.json", "--last", 3, expect=0).stdout
    assert len(table(output)) == 3
    assert "87 earlier runs" in output and "No trial has failed in 356 days" in output


def test_names_are_inert_in_a_terminal(project):
    name = "x\x1b]0;owned\x07\n::error::boom ##[error]y"
    record(project.path, 0, {name: "10101"}, model=name)
    for arguments in ([], ["--case", name]):
        output = project.evalkit("history", *arguments, expect=0).stdout
        assert "boom" in output
        assert not re.search(r"[\x1b\x07]|^\s*::|##\[", output, re.MULTILINE)
