import json
import re
import subprocess
import sys

import pytest
from aiohttp import web

from benchmarks.gate_worlds import read_outcomes
from tests.fakes.loopback import serve
from tests.project import DATA, ROOT

OUTCOMES = DATA / "terminal-bench-outcomes.csv"
SAVE = ("run", "--save-baseline", "baselines/baseline.json")
SMOKE = ("run", "--set", "smoke")


class Agent:
    """Answers each case by its script of 1s and 0s, over and over."""

    def __init__(self):
        self.scripts, self.reply = {}, {}

    async def __call__(self, request):
        asked = await request.json()
        script = self.scripts.get(asked["case_id"], "1")
        passed = script[asked["trial"] % len(script)] == "1"
        return web.json_response({"output": "done, in my own words" if passed else "no", **self.reply})


@pytest.fixture
def agent(project):
    agent = Agent()
    with serve(agent.__call__) as url:
        check = {"type": "contains", "value": "done"}

        def on(ids, concurrency=16, **config):
            cases = [{"id": case_id, "input": "go", "checks": [check], "tags": ["smoke"]} for case_id in ids]
            project.suite({"http": url}, cases, concurrency=concurrency, **config)

        agent.on = on
        yield agent


def test_one_case_of_a_hundred_that_breaks_is_named_and_stays_open_until_accepted(project, agent):
    agent.on(f"case-{number}" for number in range(100))
    project.evalkit(*SAVE, expect=0)
    assert "own words" not in project.read("baselines/baseline.json")
    agent.scripts = {"case-42": "0"}
    project.evalkit(*SMOKE, expect=1)
    assert project.run_json()["regressed"] == ["case-42"]
    assert project.run_json()["trials_run"] <= 210

    project.evalkit(*SAVE, expect=1)
    assert "already failing" in project.evalkit(*SMOKE, expect=0).stdout
    project.evalkit(*SAVE, expect=1)
    project.evalkit(*SAVE, "--accept", expect=0)
    project.evalkit(*SAVE, expect=0)


@pytest.mark.skipif(not OUTCOMES.exists(), reason="needs the public Terminal-Bench outcomes")
@pytest.mark.parametrize(
    ("old", "new", "code"), [("claude-4-sonnet", "qwen-3-coder-480B", 1), ("qwen-3-coder-480B", "claude-4-sonnet", 0)]
)
def test_a_real_swap_to_a_worse_model_blocks_and_the_reverse_passes(project, agent, old, new, code):
    outcomes = read_outcomes(OUTCOMES)
    agent.scripts = outcomes[f"orchestrator_{old}"]
    agent.on(agent.scripts)
    project.evalkit(*SAVE, "--model", old, expect=0)
    agent.scripts = outcomes[f"orchestrator_{new}"]
    project.evalkit(*SMOKE, "--model", new, expect=code)
    assert project.run_json()["k"] == 5


def test_a_doubled_cost_blocks_though_more_passes(project, agent):
    agent.on("abcdefghij")
    agent.scripts, agent.reply = {"a": "01111"}, {"usd": 0.01}
    project.evalkit(*SAVE, expect=0)
    agent.scripts, agent.reply = {}, {"usd": 0.02}
    assert "Cost per trial rose 100%" in project.evalkit("run", expect=1).stdout


def test_a_budget_that_ends_inside_a_wave_of_reruns_is_incomplete_though_they_passed(project, agent):
    agent.on("ab", concurrency=1, budget={"smoke": {"steps": 5}})
    agent.reply = {"steps": 1}
    project.evalkit(*SAVE, expect=0)
    agent.scripts = {"a": "00111111"}
    project.evalkit(*SMOKE, expect=3)
    assert {trial["outcome"] for trial in project.trials() if trial["purpose"] == "rerun"} == {"pass"}


def test_a_first_run_in_which_every_trial_crashes_stores_no_baseline(project):
    project.suite(project.script("os.environ['MODEL_KEY']"), [{"id": "a", "input": "go", "checks": ["true"]}])
    done = subprocess.run([sys.executable, "-m", "evalkit", *SAVE], cwd=project.path, capture_output=True)
    assert (done.returncode, (project.path / "baselines/baseline.json").exists()) == (3, False)


def test_an_inconsistent_baseline_is_exit_2(project, agent):
    agent.on("a")
    project.evalkit(*SAVE, expect=0)
    baseline = json.loads(project.read("baselines/baseline.json"))
    baseline["cases"]["a"]["reference"]["outcomes"] = ""
    project.write("baselines/baseline.json", baseline)
    assert "outcomes of 'a'" in project.evalkit("run", expect=2).stderr


def test_power_forecasts_from_the_teams_own_baseline(project, agent):
    agent.on(["shaky", "hopeless", *"abcdefgh"])
    assert "--save-baseline" in project.evalkit("power", expect=2).stderr
    agent.scripts, agent.reply = {"shaky": "10000", "hopeless": "0"}, {"usd": 0.5}
    project.evalkit(*SAVE, expect=0)
    printed = project.evalkit("power", "--simulations", 100, expect=0).stdout

    def row(name):
        return [float(figure) for figure in re.search(rf"{name}\D*([\d.]+)% +(\d+) +\$([\d.]+)", printed).groups()]

    stopped, trials, usd = row("changes nothing")
    assert stopped <= 3 and 20 <= trials <= 30 and usd == pytest.approx(trials / 2, abs=0.5)
    assert min(row("breaks one case")[0], row("doubles the cost")[0]) >= 97
    assert re.findall(r"^  (\w+) passed", printed, re.M) == ["shaky", "hopeless"]


def test_the_benchmark_prints_the_gate_beside_the_simple_rules():
    command = [sys.executable, "-m", "benchmarks.gate", "--pull-requests", "20"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    alarms = dict(re.findall(r"\| (Any case dropped|evalkit) +\| ([\d.]+)%", printed))
    assert float(alarms["evalkit"]) <= 5 < 50 < float(alarms["Any case dropped"])
    assert re.search(r"One case broken +\| 100", printed)
