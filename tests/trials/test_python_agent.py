import subprocess
import sys

import pytest
from aiohttp import web

from tests.fakes.loopback import serve
from tests.processes import alive

CASE = {"id": "a", "input": "hi", "checks": [{"type": "contains", "value": "ok"}]}


def suite(project, source, cases=(CASE,), **agent):
    project.write("agent.py", source)
    project.suite({"python": "agent:run", "interpreter": sys.executable, **agent}, list(cases))


def test_imported_once_with_no_state_between_trials(project):
    suite(
        project,
        """
        import pathlib, random
        open("imports", "a").write("x")
        seen = []
        async def run(workdir, prompt, budget):
            print("noise " * 10**5)
            seen.append(prompt)
            assert seen == ["hi"] and budget == {} and isinstance(workdir, pathlib.Path) and workdir.is_dir()
            return f"ok {random.random()}", [{"kind": "model", "usd": 0.5}, {"kind": "tool", "name": "t", "usd": 0.25}]
        """,
    )
    project.evalkit("run", expect=0)
    assert project.read("imports") == "x"
    assert len({trial["reply"]["output"] for trial in project.trials()}) == 5
    metrics = project.run_json()["metrics"]
    assert (metrics["steps"], metrics["usd"]) == (1, 0.75)


def test_runs_under_the_projects_own_environment(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.path / ".venv"], check=True)
    next((project.path / ".venv").glob("lib/*/site-packages")).joinpath("own_library.py").write_text("WORD = 'ok'")
    project.write("app/agent.py", "import own_library\ndef run(question): return own_library.WORD + question")
    project.suite({"python": "app.agent:run"}, [CASE])
    project.evalkit("run", "-k", 1, expect=0)
    assert project.trials()[0]["reply"]["output"] == "okhi"


def test_a_thread_started_at_import_still_works(project):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        pool.submit(print).result()
        def run(): return pool.submit(str, "ok").result()
        """
    suite(project, source, timeout=20)
    project.evalkit("run", "-k", 2, expect=0)


def test_crashes_and_hangs_fail_and_leave_nothing(project):
    source = """
        import os, subprocess, sys, time
        def run(prompt):
            exec(prompt)
            return "ok"
        """
    codes = {
        "raises": ("os.chdir('cases'); 1 / 0", "ZeroDivisionError: division by zero (agent.py, line 4)"),
        "exits": ("sys.exit('no key')", "no key"),
        "dies": ("os._exit(9)", "ended without answering"),
        "hangs": ("open('pid', 'w').write(str(subprocess.Popen(['sleep', '600']).pid)); time.sleep(600)", "within 2 s"),
        "works": ("", ""),
    }
    cases = [{**CASE, "id": name, "input": code or "pass"} for name, (code, _) in codes.items()]
    suite(project, source, [{**case, "timeout": 2} if case["id"] == "hangs" else case for case in cases])
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", expect=0)
    for trial in project.trials():
        assert trial["outcome"] == ("pass" if trial["case_id"] == "works" else "fail")
        assert codes[trial["case_id"]][1] in trial["reason"]
    assert not alive(project.read("pid"))


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [("def other(): pass", 2, "has no attribute 'run'"), ("import not_installed", 3, "not_installed")],
)
def test_a_function_that_cannot_be_imported(project, source, code, words):
    suite(project, source)
    done = project.evalkit("run", expect=code)
    assert words in done.stdout + done.stderr


def test_the_sdks_rate_limit_is_retried_and_is_no_regression(project):
    calls = []

    async def provider(request):
        calls.append(request.path)
        if len(calls) <= 3:
            return web.json_response({"error": {"type": "rate_limit_error"}}, status=429, headers={"retry-after": "0"})
        return web.json_response({"content": [{"type": "text", "text": "ok"}]})

    source = """
        import anthropic
        client = anthropic.Anthropic(max_retries=0)
        def run(prompt):
            messages = [{"role": "user", "content": prompt}]
            return client.messages.create(model="m", max_tokens=9, messages=messages).content[0].text
        """
    suite(project, source)
    with serve(provider) as url:
        project.evalkit("run", "-k", 1, env={"ANTHROPIC_BASE_URL": url}, expect=0)
    assert project.run_json()["retries"] == 3


def test_an_outage_is_seen_through_the_agents_own_exception(project):
    source = """
        from urllib.error import HTTPError
        def run(prompt):
            try:
                raise HTTPError("http://model", int(prompt), "no", {}, None)
            except OSError:
                raise RuntimeError("the model call failed")
        """
    suite(project, source, [{**CASE, "id": f"s{code}", "input": code} for code in ("404", "429")], retries=0)
    project.evalkit("run", "-k", 1, expect=3)
    assert {trial["case_id"]: trial["outcome"] for trial in project.trials()} == {"s404": "fail", "s429": "error"}


def test_an_outage_is_seen_in_a_stream_a_task_group_and_an_empty_account(project):
    source = """
        def run(prompt):
            if prompt == "stream":
                raise type("APIStatusError", (Exception,), {"__module__": "anthropic", "status_code": 200})
            if prompt == "broke":
                kind = type("BadRequestError", (Exception,), {"__module__": "anthropic", "status_code": 400})
                raise kind("Your credit balance is too low.")
            error = type("ClientError", (Exception,), {"response": {"ResponseMetadata": {"HTTPStatusCode": 429}}})
            raise ExceptionGroup("tasks", [error()])
        """
    suite(project, source, [{**CASE, "id": name, "input": name} for name in ("stream", "broke", "group")], retries=0)
    project.evalkit("run", "-k", 1, expect=3)
    assert [trial["outcome"] for trial in project.trials()] == ["error"] * 3


def test_a_conversation_keeps_its_process_and_counts_each_step_once(project):
    source = """
        history = []
        def run(prompt):
            history.append({"role": "user", "content": prompt if isinstance(prompt, str) else prompt[-1]["content"]})
            history.append({"role": "assistant", "content": f"ok {len(history)}"})
            return {"output": history[-1]["content"], "messages": history}
        """
    suite(project, source, [{**CASE, "turns": ["two", "three"]}])
    project.evalkit("run", "-k", 2, expect=0)
    assert [(trial["reply"]["output"], trial["reply"]["steps"]) for trial in project.trials()] == [("ok 5", 3)] * 2
