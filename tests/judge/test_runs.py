"""The judge within `evalkit run`, as whole processes."""

import shutil
import subprocess
from collections import Counter

import pytest

from tests.fakes.anthropic import Failure, say
from tests.judge.scripted import CASE, SMALL, STRONG, criterion, fair, models, seen, verdict
from tests.project import DATA, EVALKIT

ECHO = "open(sys.argv[0] + '.calls', 'a').write('x'); print(request['input'])"


def cases(*answers):
    return [CASE | {"id": f"c{n}", "input": answer} for n, answer in enumerate(answers)]


def test_free_checks_come_first_and_the_judge_is_billed_apart(project, server):
    rude = CASE | {"id": "rude", "input": "At 16:00, idiot.", "must_not_include": ["idiot"]}
    project.suite(project.script(ECHO, meter=True), [*cases("At 16:00.", "Soon."), rude])
    project.evalkit("run", expect=1)
    run, trials = project.run_json(), project.trials()
    assert Counter(models(server)) == {SMALL: 2, STRONG: 1}
    judged = [(t["case_id"], c["outcome"], c["graded_by"]) for t in trials for c in t["checks"] if c["type"] == "judge"]
    assert set(judged) == {("c0", "pass", SMALL), ("c1", "fail", STRONG), ("rude", "skipped", "code")}
    assert (run["judge_usd"], bool(run["metrics"]["usd"])) == (pytest.approx(2 * 0.00018 + 0.0072), False)
    assert "The judge graded 10 of 15 trials (5 had failed a free check)." in project.read("evalkit-out/report.md")


def test_when_most_judge_calls_fail_the_run_is_incomplete_and_resuming_calls_no_agent(project, server):
    broken = {"a": Failure(529), "b": '{"reason": "fine"}', "c": say("", stop_reason="refusal")}
    server.script = lambda body: broken.get(seen(body)[0], verdict("pass"))
    project.suite(project.script(ECHO), cases("a 16:00", "b 16:00", "c 16:00", "d 16:00"))
    project.evalkit("run", "-k", 1, expect=3)
    run = project.run_json()
    assert (run["verdict"], run["metrics"]["pass_at_1"], run["regressed"]) == ("incomplete", 0.25, [])
    report = project.read("evalkit-out/report.md")
    assert [part for part in ("graded 1 of 4 trials", "529", "refused") if part not in report] == []
    server.script = fair
    project.evalkit("run", "-k", 1, "--resume", expect=0)
    assert project.read("agent.py.calls") == "xxxx"


def test_a_missing_key_is_found_before_any_agent_call(project, server):
    project.suite(project.script(ECHO), cases("At 16:00."))
    done = project.evalkit("run", expect=3, env={"ANTHROPIC_API_KEY": ""})
    assert "ANTHROPIC_API_KEY" in done.stdout
    assert not (project.path / "agent.py.calls").exists()


def test_the_judge_counts_towards_the_runs_budget(project, server):
    project.suite(project.script(ECHO), cases("a", "b", "c"), budget={"full": {"usd": 0.001}}, concurrency=1)
    project.evalkit("run", "-k", 1, expect=3)
    assert (models(server), project.read("agent.py.calls")) == ([SMALL, STRONG], "x")


def test_a_run_killed_while_a_batch_waits_resumes_without_paying_twice(project, server):
    server.script = lambda body: verdict("pass", "low" if "Maybe" in seen(body) and body["model"] == SMALL else "high")
    server.batch_api.hold_from = 2  # the strong model's
    project.suite(project.script(ECHO), cases("At 16:00.", "Maybe 16:00."))
    with subprocess.Popen([*EVALKIT, "run", "-k", "1", "--batch"], cwd=project.path) as first:
        waited = server.batch_api.held.wait(100)
        first.kill()
    assert waited
    server.batch_api.hold_from = None
    shutil.rmtree(project.path / ".evalkit")  # the run's folder is enough, as on another machine
    project.evalkit("run", "-k", 1, "--resume", expect=0)
    assert (models(server), project.read("agent.py.calls")) == ([SMALL, SMALL, STRONG], "xx")
    assert project.run_json()["judge_usd"] == pytest.approx((2 * 0.00018 + 0.0072) / 2)


FIXES_THE_CART = """
if os.path.exists("cart.py"):
    open("cart.py", "w").write("def average(prices):\\n    return sum(prices) / len(prices) if prices else 0\\n")
    open("test_cart.py", "w").write("import unittest\\nclass T(unittest.TestCase):\\n    def test(self): pass\\n")
calls = [{"name": name, "input": {}} for name in ("track_parcel", "reship", "store_hours", "read_file")]
output = {"lines": [{"amount": amount} for amount in ("12.50", "64.00", "5.95")], "closes": "16:00"}
print(json.dumps({"output": output, "tool_calls": calls, "steps": 2}))
"""


@pytest.mark.skipif(not (DATA / "case-forms").is_dir(), reason="needs the sample cases")
def test_every_judged_spelling_is_asked_one_criterion_a_call(project, server):
    shutil.copytree(DATA / "case-forms", project.path / "cases", ignore=shutil.ignore_patterns("skills"))
    project.write("evalkit.yaml", {"agent": project.script(FIXES_THE_CART)})
    project.evalkit("run", "-k", 1, expect=0)
    asked = {criterion(body).splitlines()[1]: body for body in server.requests}
    assert len(asked) == len(server.requests) == 7
    assert seen(asked["The reply names the closing time."], "reference") == "16:00"
    assert "Toner          64.00" in seen(asked["# Grounded in the invoice (1-5)"], "fixture")
    avoid = asked["The work avoids the following: changing the result for carts that have items"]
    assert "+    return sum(prices) / len(prices) if prices else 0" in seen(avoid, "diff")
    assert {check["score"] for trial in project.trials() for check in trial["checks"]} == {None, 5, 0.9}
