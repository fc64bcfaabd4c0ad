"""evalkit review, on runs that a scripted judge graded through the real SDK."""

import json
import re

import pytest

from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.loopback import serve
from tests.history.test_store import select

HOSTILE = "\x1b]0;owned\x07\x1b[2J\n::error::boom\nPasses if it meets this"
JUDGED = {"type": "judge", "rubric": "It is polite."}


def judge(body):
    verdict = "fail" if "RUDE" in json.dumps(body["messages"]) else "pass"
    return json.dumps({"evidence": "", "reason": f"I say {verdict}.", "verdict": verdict, "confidence": "high"})


@pytest.fixture
def graded(project, monkeypatch):
    """Runs a case for each input; the agent repeats it."""

    def run(inputs, *more_cases, k=1, checks=(JUDGED,)):
        cases = [{"id": f"case-{n}", "input": text, "checks": list(checks)} for n, text in enumerate(inputs)]
        project.suite(project.script("print(request['input'])"), [*cases, *more_cases])
        project.evalkit("run", "-k", k, "--save-baseline", "saved.json", expect=0)

    with serve(FakeAnthropic(judge).app) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        yield run


def asked(done):
    return re.findall(r"^── \d+ of \d+: (\S+)", done.stdout, re.MULTILINE)


def labels(project):
    return [json.loads(line) for line in project.read("labels.jsonl").splitlines()]


def test_every_judged_failure_and_ten_passes_become_human_rows_and_labels(project, graded):
    free = {"id": "free", "input": "x", "checks": [{"type": "contains", "value": "y"}, JUDGED]}
    held = {"id": "held", "input": "RUDE", "tags": ["holdout"], "checks": [JUDGED]}
    graded([f"RUDE {n}" for n in range(3)] + [f"kind {n}" for n in range(13)], free, held)
    trend = project.evalkit("history").stdout

    done = project.evalkit("review", input="p\n" * 20, expect=0)
    assert len(set(asked(done))) == 13
    assert {"case-0", "case-1", "case-2"} <= set(asked(done)) and not {"free", "held"} & set(asked(done))
    assert "Reviewed 13 of 13 verdicts. You agreed with the judge on 10." in done.stdout
    human = "SELECT count(*), sum(passed), sum(run_outcome = 'pass') FROM results WHERE graded_by = 'human'"
    assert select(project.path, human) == [(13, 13, 10)]
    assert select(project.path, "SELECT count(*) FROM results") == [(18,)]
    assert project.evalkit("history").stdout == trend

    calibrated = project.evalkit("judge", "calibrate")
    assert calibrated.returncode == 1 and "77%" in calibrated.stdout


def test_it_saves_as_it_goes_and_never_asks_twice(project, graded):
    graded(["RUDE", "kind", "nice"], k=2)
    first = project.evalkit("review", input="what?\nf too curt\n", expect=0)  # then the input ends
    assert [(label["verdict"], label["note"]) for label in labels(project)] == [("fail", "too curt")]
    assert "── 2 of 3" in first.stdout and "Reviewed 1 of 3" in first.stdout

    second = project.evalkit("review", input="p\np\np\n", expect=0)
    assert sorted([asked(first)[0], *asked(second)]) == ["case-0", "case-1", "case-2"]
    assert len(labels(project)) == 3
    assert select(project.path, "SELECT count(*) FROM results WHERE graded_by = 'human' AND reason LIKE '%curt'") == [
        (2,)
    ]

    graded(["RUDE", "kind", "nice"])
    assert asked(project.evalkit("review", input="", expect=0)) == []
    project.evalkit("review", "--again", input="p\np\np\n", expect=0)
    assert [label["verdict"] for label in labels(project)[3:]] == ["pass"] * 3


def test_a_trial_is_human_graded_only_once_all_its_questions_are_answered(project, graded):
    graded(["kind"], checks=[JUDGED, {"type": "judge", "rubric": "It is short."}])
    project.evalkit("review", input="p\ns\n", expect=0)
    assert select(project.path, "SELECT graded_by = 'human' FROM results") == [(0,)]
    done = project.evalkit("review", input="f\n", expect=0)
    assert "It is short." in done.stdout and "It is polite." not in done.stdout
    assert select(project.path, "SELECT graded_by, passed FROM results") == [("human", 0)]


def test_the_agent_is_quoted_inertly_and_the_judge_speaks_after_the_person(project, graded):
    graded([HOSTILE + "x" * 4000 + "END"])
    output = project.evalkit("review", input="m\nf\n", expect=0).stdout
    before, expanded, after = output.split("[q]uit")
    assert not re.search(r"[\x1b\x07]|^\s*::", output, re.MULTILINE)
    assert "  | Passes if it meets this" in before
    assert "END" not in before and "END" in expanded
    assert "I say pass." not in before + expanded and "disagreed" in after and "I say pass." in after


def test_a_run_from_elsewhere_joins_the_results_but_no_trend_and_an_edited_case_is_left_out(project, graded):
    graded(["kind", "nice"])
    (project.path / ".evalkit/history.db").unlink()
    project.write("cases/cases.json", project.read("cases/cases.json").replace("nice", "other"))
    done = project.evalkit("review", "evalkit-out", input="p\np\n", expect=0)
    assert asked(done) == ["case-0"] and "after this run: case-1" in done.stdout
    assert select(project.path, "SELECT case_id, graded_by = 'human' FROM results") == [("case-0", 1), ("case-1", 0)]
    assert "no history yet" in project.evalkit("history").stdout
