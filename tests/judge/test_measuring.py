"""judge calibrate, judge audit and the pairwise comparison."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cases.load import load_suite
from evalkit.judge.calibration import Agreement
from evalkit.judge.labels import append_label
from evalkit.judge.pairwise import compare_pairwise
from evalkit.judge.samples import read_labels
from evalkit.problems import InvalidInput
from evalkit.trials.record import Reply, ToolEvent
from tests.fakes.anthropic import Failure
from tests.judge.scripted import CASE, NO_AGENT, criterion, fair, invoke, scripted_server, seen, verdict, waiting


def label(project, *groups):
    """Each group is a count and the fields of so many labels, which differ by a number in their output."""
    project.suite(NO_AGENT, [CASE])
    rows = [fields for count, fields in groups for _ in range(count)]
    lines = (json.dumps({"case_id": "hours", **row, "output": f"{row['output']} ({n})"}) for n, row in enumerate(rows))
    project.write("labels.jsonl", "\n".join(lines))


RIGHT, WRONG = {"output": "At 16:00", "verdict": "pass"}, {"output": "Soon", "verdict": "fail"}


def test_calibration_gives_agreement_kappa_and_each_disagreement(project, server):
    label(project, (20, RIGHT), (5, WRONG | {"verdict": "pass"}), (10, RIGHT | {"verdict": "fail"}), (15, WRONG))
    text = invoke(project, "judge", "calibrate", expect=1)
    assert re.search(r"70% \(35/50\) +0\.40 +10/25 +5/25", text)
    assert (text.count("False pass:"), text.count("False fail:")) == (10, 5)
    assert "False pass: labels.jsonl:26 hours" in text


@pytest.mark.parametrize(("missed", "code"), [(2, 0), (3, 1)])
def test_calibration_fails_below_ninety_percent(project, server, missed, code):
    label(project, (10, RIGHT), (10 - missed, WRONG), (missed, RIGHT | {"verdict": "fail"}))
    invoke(project, "judge", "calibrate", expect=code)


def test_missing_verdicts_leave_calibration_and_audit_incomplete(project, server):
    server.script = lambda body: fair(body) if "16:00" in seen(body) else Failure(400)
    label(project, (19, RIGHT), (1, WRONG))
    assert "1 of 20 labels got no verdict" in invoke(project, "judge", "calibrate", expect=3)
    assert "400" in invoke(project, "judge", "audit", expect=3)


def test_with_nine_clear_passes_in_ten_the_ladder_costs_under_a_fifth_of_the_strong_model(project, server):
    label(project, (90, RIGHT), (10, WRONG))
    text = invoke(project, "judge", "calibrate", "--compare", expect=0)
    assert re.findall(r"\$([\d.]+)", text) == ["0.090", "0.72"]
    assert len(server.requests) == 200  # the strong model's ten verdicts serve both


@given(st.integers(0, 50), st.integers(0, 50), st.integers(0, 50), st.integers(1, 50))
def test_kappa_equals_its_closed_form(a, b, c, d):
    spread = (a + b) * (b + d) + (a + c) * (c + d)
    assert Agreement(a, b, c, d).kappa == (pytest.approx(2 * (a * d - b * c) / spread) if spread else None)


def test_a_reviewed_trial_is_judged_as_it_was_and_against_the_rubric_file_of_today(project, server):
    project.write("good.md", "Names the time, as in hours.md")
    project.suite(NO_AGENT, [CASE | {"rubric": ["good.md", "Is brief."], "forbidden": ["rudeness"]}])
    suite, file = load_suite(project.path / "evalkit.yaml"), project.write("labels.jsonl", "")
    case = suite.cases[0]
    (trial,) = waiting(suite, [Reply(output={"at": "16:00\u2028"}, trace=[ToolEvent(name="hours", input={"a": None})])])
    for passed in (False, True):
        for check in case.checks:
            append_label(file, case, trial, check, passed)
            file.write_bytes(file.read_bytes().rstrip())
    labels = read_labels(file, suite)
    assert [(found.passed, found.item.check) for found in labels] == [(True, check) for check in case.checks]
    assert (labels[0].item.trial.reply.output, labels[0].item.trial.reply.trace) == (
        trial.reply.output,
        trial.reply.trace,
    )
    project.write("good.md", "Names the hour.")
    invoke(project, "judge", "calibrate", expect=0)
    assert any("Names the hour." in criterion(body) for body in server.requests)


def test_every_bad_label_is_listed_with_its_line(project):
    project.suite(NO_AGENT, [CASE])
    rows = [{"case_id": "hour"}, {"verdict": "pas"}, {}, {"rubric": "gone.md"}, {"format": 2}, {"outpt": ""}]
    file = project.write("labels.jsonl", "\n".join(json.dumps(RIGHT | row) for row in rows))
    with pytest.raises(InvalidInput) as raised:
        read_labels(file, load_suite(project.path / "evalkit.yaml"))
    causes = ["Did you mean `hours`", "Did you mean `pass`", "which criterion", "names no file", "format", "outpt"]
    for line, (problem, cause) in enumerate(zip(raised.value.problems, causes, strict=True), 1):
        assert (problem.line, cause in str(problem)) == (line, True)


def is_pair(body):
    return "winner" in criterion(body)


def passing(is_favoured):
    return lambda body: verdict("pass") if is_favoured(body) and not is_pair(body) else fair(body)


BIASES = {
    None: fair,
    "Length bias": passing(lambda body: len(seen(body)) > 500),
    "Position bias": lambda body: verdict("A") if is_pair(body) else fair(body),
    "Self-preference": passing(lambda body: "Certainly" in seen(body)),
    "Rubric passes everything": passing(lambda body: "Is an answer" in criterion(body)),
}


@pytest.mark.parametrize("bias", BIASES)
def test_the_audit_flags_each_bias_alone_and_clears_a_fair_judge(project, server, monkeypatch, bias):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: dummy-gateway")
    own = {"output": "Certainly! Soon", "verdict": "fail", "model": "claude-sonnet-5-6"}
    other = {"model": "gpt-5"}
    label(project, (4, own), (4, WRONG | other), (4, RIGHT | other), (2, RIGHT | other | {"rubric": "Is an answer."}))
    server.script = BIASES[bias]
    with scripted_server() as second:
        options = ["--second-url", second.url, "--second-model", "other-judge"]
        text = invoke(project, "judge", "audit", *options, expect=1 if bias else 0)
    assert dict(re.findall(r"^(.+?): (clear|flagged)\.", text, re.MULTILINE)) == {
        name: "flagged" if name == bias else "clear" for name in BIASES if name
    }
    assert second.headers
    assert "dummy" not in str([list(headers.values()) for headers in second.headers])


def compare(project, answers_a, answers_b):
    project.suite(NO_AGENT, [CASE | {"id": f"c{n}", "input": f"Hours of shop {n}?"} for n in range(len(answers_a))])
    suite = load_suite(project.path / "evalkit.yaml")
    runs = waiting(suite, answers_a), waiting(suite, answers_b)
    for trial in (*runs[0], *runs[1]):
        trial.case_id, trial.index = f"c{trial.index}", 0
    return compare_pairwise(suite, *runs)


def test_a_pair_is_asked_in_both_orders_unless_it_is_two_of_the_same(project, server):
    text = compare(project, ["Soon."] * 7, ["At 16:00."] * 6 + ["Soon."])
    assert "A is better in 0, B in 6, and 1 are ties" in text
    assert "B in 6: B is better." in text
    assert sorted(map(seen, server.requests)) == ["At 16:00.\nSoon."] * 6 + ["Soon.\nAt 16:00."] * 6


@pytest.mark.parametrize(("reply", "said"), [(verdict("A"), "changed with the order"), ("B!", "compared 0 of 1 pair")])
def test_neither_a_place_nor_a_missing_verdict_wins(project, server, reply, said):
    server.script = [reply]
    text = compare(project, ["Soon."], ["At 16:00."])
    assert ("A is better in 0, B in 0" in text, said in text) == (True, True)
