"""junit.xml agrees with the verdict, whatever the text in it."""

from xml.etree import ElementTree

from hypothesis import given

from evalkit.gate.decision import Decision, Finding
from evalkit.reports.junit import render_junit
from tests.reports.hostile import hostile
from tests.reports.runs import PASS, case, regression, run_of, trials_of


def results(outcomes, decision=PASS, **run):
    """Each test's name, with what it holds: nothing for a clean pass."""
    trials = trials_of(outcomes, message=run.pop("message", "no refund"))
    suite = ElementTree.fromstring(render_junit(run_of(trials, decision, **run), trials).encode())[0]
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        assert int(suite.get(attribute)) == len(suite.findall(f".//{tag}"))
    return {test.get("name"): next(iter(test), None) for test in suite}


def tags(found):
    return {name: None if child is None else child.tag for name, child in found.items()}


def test_only_a_regression_is_a_failure():
    found = results({"fine": "11", "flaky": "10", "hard": "00", "broken": "00+00"}, regression("broken"))
    assert tags(found) == {"fine": None, "flaky": "system-out", "hard": "skipped", "broken": "failure"}
    assert "no refund" in found["broken"].get("message")
    assert "2 of 2 trials did not pass. It does not block" in found["hard"].get("message")


def test_a_regression_of_no_one_case_still_fails():
    finding = Finding(key="cost", kind="cost", status="regression", sentence="Cost doubled.")
    found = results({"a": "11"}, Decision(verdict="regression", headline="Cost doubled.", findings=[finding]))
    assert tags(found) == {"a": None, "verdict": "failure"}


def test_an_incomplete_run_has_an_error_even_with_no_trial():
    decision = Decision(verdict="incomplete", headline="Cut short.", gaps=["Cut short."])
    assert tags(results({}, decision, cases=[case("a")])) == {"a": "skipped", "verdict": "error"}
    assert tags(results({"a": "1E"}, decision)) == {"a": "error", "verdict": "error"}


def test_a_shard_lists_only_its_own_cases():
    assert tags(results({"a": "11"}, None, cases=[case("a"), case("b")])) == {"a": None}


@given(hostile)
def test_no_text_breaks_the_xml(text):
    id = f"a{text}"
    found = results({id: "00"}, regression(id), cases=[case(id, category=text)], message=text)
    assert list(tags(found).values()) == ["failure"]
