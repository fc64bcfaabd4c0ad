"""A mistake on the command line or in the config costs no trial and loses no result."""

import os
import subprocess

import pytest

from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.loopback import serve
from tests.judge.scripted import fair
from tests.project import EVALKIT

CASES = [{"id": "a", "input": "hi", "checks": [{"type": "contains", "value": "ok"}]}]


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_an_agent_that_cannot_be_found_leaves_the_earlier_run(project):
    project.suite({"command": "echo ok"}, CASES)
    project.evalkit("run", expect=0)
    earlier = files(project.path / "evalkit-out")
    for agent in ({"command": "ehco ok"}, {"python": "agnet:run"}):
        project.suite(agent, CASES)
        assert project.evalkit("run", expect=2).stderr.startswith("evalkit.yaml:")
        assert files(project.path / "evalkit-out") == earlier


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "--save-baseline", "evalkit.yaml/new/baseline.json"], "Name another place with `--save-baseline`"),
        (["run", "--save-baseline", "cases/cases.json"], "would overwrite"),
        (["run", "--out", "evalkit.yaml/out"], "Name another place with `--out`"),
        (["rnu"], "Did you mean `run`?"),
    ],
)
def test_a_bad_argument_is_refused_before_any_trial(project, arguments, said):
    project.suite({"command": ["touch", str(project.path / "called")]}, CASES)
    before = files(project.path)
    assert said in project.evalkit(*arguments, expect=2).stderr
    assert files(project.path) == before


def test_labels_that_stand_alone_need_no_config(project):
    project.write("mine.json", [{"input": "When?", "rubric": "It names a time.", "output": "16:00", "verdict": "pass"}])
    with serve(FakeAnthropic(fair).app) as url:
        done = project.evalkit("judge", "calibrate", "mine.json", env={"ANTHROPIC_BASE_URL": url}, expect=0)
    assert "100% (1/1)" in done.stdout
    assert "no such config" in project.evalkit("judge", "calibrate", "mine.json", "--config", "a.yaml", expect=2).stderr


def test_a_panic_in_a_library_is_no_regression(project):
    project.suite({"command": "echo ok"}, CASES)
    project.write("broken/sqlite3.py", "raise BaseException('out of memory')")
    env = {**os.environ, "PYTHONPATH": str(project.path / "broken")}
    done = subprocess.run([*EVALKIT, "run"], cwd=project.path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (3, "BaseException: out of memory")
