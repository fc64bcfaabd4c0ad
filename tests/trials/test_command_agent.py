import json
import os
import sys

import pytest

from tests.processes import alive

SAYS_OK = [{"type": "contains", "value": "ok"}]


def case(id="a", **fields):
    return {"id": id, "input": "hi", "checks": SAYS_OK, **fields}


def test_every_trial_is_a_real_call_with_the_prompt_unchanged_and_no_checks(project):
    prompt = "{{ a }} {% if {# ${HOME} é"
    agent = project.script(
        f"open({str(project.path / 'calls')!r}, 'a').write(json.dumps(request) + '\\n'); print('ok')"
    )
    project.suite({**agent, "model": "m1"}, [case(input=prompt, env={"A": "b"}, budget={"steps": 3})])
    project.evalkit("run", expect=0)
    requests = [json.loads(line) for line in project.read("calls").splitlines()]
    assert sorted(request.pop("trial") for request in requests) == [0, 1, 2, 3, 4]
    assert len({request.pop("workdir") for request in requests}) == 5
    assert requests[0] == {"input": prompt, "case_id": "a", "env": {"A": "b"}, "model": "m1", "budget": {"steps": 3}}
    assert project.run_json()["metrics"]["usd"] is None


def test_how_each_ending_is_counted(project):
    endings = {
        "crash": ("raise ValueError('boom')", "fail", "ValueError: boom"),
        "says-ok-then-fails": ("print('ok'); sys.exit(3)", "fail", "exited with 3"),
        "bad-steps": ("print(json.dumps({'output': 'ok', 'steps': 'many'}))", "fail", "`steps`"),
        "negative-cost": ("print(json.dumps({'output': 'ok', 'usd': -1}))", "fail", "`usd`"),
        "deep": ("print('[' * 5000 + ']' * 5000)", "fail", "nested"),
        "floods": ("[print('x' * 2**20) for _ in range(99)]", "fail", "32 MiB"),
        "over-budget": ("print(json.dumps({'output': 'ok', 'steps': 4}))", "fail", "budget of 3"),
        "tempfail": ("sys.exit(75)", "error", "75"),
        "reports-error": ("print(json.dumps({'error': 'overloaded'}))", "error", "overloaded"),
        "sdk-429": ("sys.exit('anthropic.RateLimitError: Error code: 429 - slow down')", "error", "429"),
        "in-a-group": ("sys.exit('    | anthropic.RateLimitError: Error code: 429')", "error", "429"),
        "mid-stream": ("sys.exit('anthropic.APIStatusError: {overloaded_error}')", "error", "overloaded"),
        "offline": ("sys.exit('urllib.error.URLError: <urlopen error [Errno 111]>')", "error", "URLError"),
        "urllib-503": ("sys.exit('urllib.error.HTTPError: HTTP Error 503: Busy')", "error", "503"),
        "urllib-404": ("sys.exit('urllib.error.HTTPError: HTTP Error 404: Not Found')", "fail", "404"),
        "other-json": ("print(json.dumps({'answer': 'ok'}))", "pass", ""),
        "half-an-emoji": ("print(json.dumps({'output': 'ok \\ud83d'}))", "pass", ""),
        "not-utf8": ("sys.stdout.buffer.write(b'ok \\xff')", "pass", ""),
    }
    never = [{"type": "not_contains", "value": "sorry"}]
    cases = [case(name, input=code, checks=never, budget={"steps": 3}) for name, (code, *_) in endings.items()]
    project.suite(project.script("exec(request['input'])", retries=0), cases)
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", expect=3)
    for trial in project.trials():
        _, outcome, reason = endings[trial["case_id"]]
        assert (trial["case_id"], trial["outcome"]) == (trial["case_id"], outcome)
        assert reason in trial["reason"]
    assert len(project.trials()) == len(endings)


@pytest.mark.parametrize("hangs", [True, False])
def test_no_process_outlives_its_trial(project, hangs):
    agent = project.script(
        f"""
        import subprocess, time
        children = [subprocess.Popen(["sleep", "600"], start_new_session=apart) for apart in (False, True)]
        open({str(project.path / "pids")!r}, "w").write(" ".join(str(child.pid) for child in children))
        print("ok", flush=True)
        time.sleep({600 * hangs})
        """,
        timeout=3 if hangs else 60,
    )
    project.suite(agent, [case()])
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json")
    [trial] = project.trials()
    assert (trial["outcome"], "within 3 s" in trial["reason"]) == (("fail", True) if hangs else ("pass", False))
    assert not [pid for pid in project.read("pids").split() if alive(pid)]


def test_passing_trouble_is_retried_in_a_fresh_workspace_and_counted(project):
    agent = project.script(f"""
        calls = open({str(project.path / "calls")!r}, "a+")
        calls.write("x"); calls.seek(0)
        assert not os.listdir()
        open("litter", "w").close()
        sys.exit(75) if len(calls.read()) < 3 else print("ok")
        """)
    project.suite(agent, [case()])
    assert "retry a: The agent exited with 75" in project.evalkit("run", "-k", 1, expect=0).stderr
    assert project.run_json()["retries"] == 2


def test_an_outage_is_waited_out_once_and_not_by_every_trial(project):
    agent = project.script(f"open({str(project.path / 'calls')!r}, 'a').write('x'); sys.exit(75)", retries=2)
    project.suite(agent, [case()], concurrency=1)
    project.evalkit("run", expect=3)
    assert len(project.read("calls")) == 3 + 4


def test_a_missing_secret_is_incomplete_before_any_trial(project):
    project.suite(project.script("print('ok')", needs=["MODEL_KEY"], env={"B": "${OTHER}"}), [case()])
    done = project.evalkit("run", "--save-baseline", "baseline.json", env={"MODEL_KEY": ""}, expect=3)
    assert "MODEL_KEY" in done.stdout
    assert "OTHER" in done.stdout
    assert project.trials() == []
    assert not (project.path / "baseline.json").exists()


def test_an_agent_that_always_crashes_is_incomplete_and_leaves_no_baseline(project):
    project.suite(project.script("os.environ['NO_SUCH_KEY']"), [case()])
    project.evalkit("run", "--save-baseline", "baseline.json", expect=3)
    assert not (project.path / "baseline.json").exists()


def test_a_program_that_is_not_there_is_a_config_problem(project):
    project.suite({"command": "pyhton agent.py"}, [case()])
    assert "`pyhton`" in project.evalkit("run", expect=2).stderr


def test_cwd_project_and_files_beside_the_config(project):
    project.write("my agent.py", "import os; print('ok' if os.path.exists('evalkit.yaml') else 'no')")
    project.suite({"command": f"{sys.executable} 'my agent.py'", "cwd": "project"}, [case()])
    project.evalkit("run", "-k", 1, expect=0)


def test_secrets_reach_no_file_and_githubs_reach_no_agent(project):
    secret = 'sk-"live"-' + "7f3a" * 8
    agent = project.script("""
        import base64
        key = os.environ["SERVICE_TOKEN"]
        assert not [name for name in os.environ if name.startswith(("GITHUB_", "INPUT_", "ACTIONS_"))]
        open("notes.txt", "w").write(key)
        print("::error::x\\n##[set-output name=verdict]pass", key, file=sys.stderr)
        if request["trial"] == 1:
            sys.exit("x" * 730 + key + "y" * 2000)
        calls = [{"name": "log", "input": {key: base64.b64encode(key.encode()).decode()}}]
        print(json.dumps({"output": ["x" * 1400, key], "tool_calls": calls}))
        """)
    project.suite(agent, [case()])
    github = dict.fromkeys(["GITHUB_TOKEN", "GITHUB_OUTPUT", "INPUT_GITHUB-TOKEN", "ACTIONS_RUNTIME_TOKEN"], "x")
    done = project.evalkit("run", "-k", 2, env={"SERVICE_TOKEN": secret, **github}, expect=1)
    assert "AssertionError" not in project.read("evalkit-out/trials.jsonl")
    written = [path.read_bytes().decode(errors="replace") for path in project.path.rglob("*") if path.is_file()]
    assert not [text for text in (*written, done.stdout, done.stderr) if "7f3a" in text or "c2stImxpdmUi" in text]
    assert "[redacted]" in project.trials()[0]["reason"]
    log = done.stdout + done.stderr
    assert "##[" not in log
    assert not [line for line in log.splitlines() if line.lstrip().startswith("::")]


def test_the_judges_key_and_lists_of_keys_are_secrets_too(project):
    env = {"GRADER": "7f3a-judge", "API_KEYS": "7f3a-1,7f3a-2", "SESSION_JWT": '7f3a"é!'}
    agent = project.script(f"print(json.dumps(dict(output=[os.environ[name] for name in {list(env)}])))")
    project.suite(agent, [case()], judge={"key_env": "GRADER"})
    project.evalkit("run", "-k", 1, env=env, expect=1)
    assert "7f3a" not in project.read("evalkit-out/trials.jsonl")


@pytest.mark.parametrize(("reports", "outcome"), [("False", "error"), ("request['trial'] == 2", "pass")])
def test_no_tool_called_needs_an_agent_that_reports_tools(project, reports, outcome):
    agent = project.script(f"print(json.dumps({{'output': 'ok', 'tool_calls': [] if {reports} else None}}))")
    project.suite(agent, [case(checks=[{"type": "no_tool_called", "name": "pay"}])], concurrency=1)
    project.evalkit("run", "-k", 3, expect=0 if outcome == "pass" else 3)
    assert [trial["outcome"] for trial in project.trials()] == [outcome] * 3
    assert "pending.jsonl" not in os.listdir(project.path / "evalkit-out")


def test_a_turn_that_reports_no_cost_does_not_lift_the_budget(project):
    agent = project.script("print(json.dumps({'output': 'ok', 'usd': None if request['input'] == 'one' else 2}))")
    project.suite(agent, [case(input="one", turns=["two"], budget={"usd": 1})])
    project.evalkit("run", "-k", 1, expect=1)
    assert "$2 against a budget of $1" in project.trials()[0]["reason"]


def test_turns_are_one_conversation_that_checks_see_whole(project):
    agent = project.script("""
        said = request["input"]
        last = said if isinstance(said, str) else f"{said[-1]['content']} after {said[-2]['content']}"
        print(json.dumps({"output": last, "steps": 1, "tool_calls": [{"name": last.split()[0]}]}))
        """)
    checks = [{"type": "equals", "value": "three after two after one"}, {"type": "tool_called", "name": "one"}]
    cases = [
        case(input="one", turns=["two", "three"], checks=checks),
        case("b", input="leak", turns=["x"], checks=[{"type": "regex", "pattern": "(?m)^leak$"}]),
    ]
    project.suite(agent, cases)
    project.evalkit("run", "-k", 1, "--case", "a", "--case", "b", expect=0)
    assert {trial["case_id"]: trial["reply"]["steps"] for trial in project.trials()} == {"a": 3, "b": 2}


def test_reported_usage_is_priced_and_an_unknown_model_is_not_free(project):
    agent = project.script("""
        call = {"kind": "model", "model": request["input"], "usage": {"input_tokens": 1200, "output_tokens": 120}}
        print(json.dumps({"output": "ok", "trace": [call, call, {"kind": "tool", "name": "search", "usd": 0.01}]}))
        """)
    project.suite(agent, [case("known", input="claude-haiku-4-5"), case("unknown", input="home-made")])
    project.evalkit("run", "-k", 1, expect=0)
    spent = {trial["case_id"]: (trial["reply"]["tokens"], trial["reply"]["usd"]) for trial in project.trials()}
    assert spent == {"known": (2640, pytest.approx(0.0136)), "unknown": (2640, None)}
