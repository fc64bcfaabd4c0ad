import asyncio
import json
import os
import signal
import subprocess
from collections import Counter

import pytest
from aiohttp import web

from benchmarks.kills import kill_and_resume
from tests.fakes.loopback import serve
from tests.project import EVALKIT

CASES = [{"id": f"c{n}", "input": "hi", "checks": [{"type": "contains", "value": "ok"}]} for n in range(60)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_after_100_of_300_trials_loses_none(project, number):
    calls = []

    async def agent(request):
        calls.append(1)
        if len(calls) == 101:
            running.send_signal(number)
            await asyncio.Event().wait()
        return web.json_response({"output": "ok"})

    with serve(agent) as url:
        project.suite({"http": url}, CASES, concurrency=1)
        project.write("evalkit-out/run.json", {"verdict": "pass"})
        running = subprocess.Popen([*EVALKIT, "run"], cwd=project.path, stdout=subprocess.DEVNULL)
        if number == signal.SIGKILL:
            running.wait()
            assert not (project.path / "evalkit-out/run.json").exists()
        else:
            assert (running.wait(), project.run_json()["verdict"]) == (3, "incomplete")
        assert len(project.trials()) == 100
        with (project.path / "evalkit-out/trials.jsonl").open("a") as file:
            file.write('{"format":1,"case_id":"c2')
        project.evalkit("run", "--resume", expect=0)
    assert len(calls) == 301
    assert Counter(trial["case_id"] for trial in project.trials()) == {case["id"]: 5 for case in CASES}


@pytest.mark.parametrize("seed", range(3))
def test_a_kill_at_a_random_moment(tmp_path, seed):
    assert kill_and_resume(tmp_path, seed) == []


def test_resume_retries_errors_and_edited_cases_only(project):
    agent = project.script(
        f"""
        open({str(project.path / "calls")!r}, "a").write(request["case_id"] + " ")
        sys.exit(75) if request["case_id"] == os.environ.get("DOWN") else print("ok")
        """,
        retries=0,
    )
    project.suite(agent, CASES[:3])
    project.evalkit("run", "-k", 1, env={"DOWN": "c0"}, expect=3)
    project.suite(agent, [*CASES[:2], {**CASES[2], "input": "edited"}])
    project.evalkit("run", "-k", 1, "--resume", expect=0)
    assert Counter(project.read("calls").split()) == {"c0": 2, "c1": 1, "c2": 2}
    assert len(project.trials()) == 3


@pytest.mark.parametrize("edited", ["agent.py", "prompts/system.md"])
def test_resume_never_mixes_two_versions_of_the_agent(project, edited):
    project.write("prompts/system.md", "Be kind.")
    project.suite(project.script("print('ok')"), CASES[:1], watch=["prompts/**"])
    project.evalkit("run", "-k", 1, expect=0)
    project.write(edited, "print('no')")
    assert "agent's files changed" in project.evalkit("run", "-k", 1, "--resume", expect=2).stderr
    assert len(project.trials()) == 1


def test_a_full_disk_is_a_clear_error_and_leaves_whole_lines(project):
    project.suite(project.script("print('ok' * 2000)"), CASES[:4])
    # A cap on the size of files fails a write half-way, as a full disk does.
    capped = ["sh", "-c", 'ulimit -f 40; exec "$@"', "sh", *EVALKIT, "run"]
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(capped, cwd=project.path, env=env, capture_output=True, text=True)
    assert (done.returncode, "could not finish" in done.stderr, "Traceback" in done.stderr) == (3, True, False)
    assert 0 < len([json.loads(line) for line in project.read("evalkit-out/trials.jsonl").splitlines()]) < 20
    assert not (project.path / "evalkit-out/run.json").exists()
    project.evalkit("run", "--resume", expect=0)


def test_resume_stores_each_trial_in_the_baseline_once(project):
    agent = project.script("sys.exit(75) if request['case_id'] == os.environ.get('DOWN') else print('ok')", retries=0)
    project.suite(agent, CASES[:2])
    record = ["run", "-k", 2, "--save-baseline", "baselines/baseline.json"]
    for reference in ("11", "1111"):
        project.evalkit(*record, env={"DOWN": "c0"}, expect=3)
        project.evalkit(*record, "--resume", expect=0)
        stored = json.loads(project.read("baselines/baseline.json"))["cases"]
        assert [case["reference"]["outcomes"] for case in stored.values()] == [reference] * 2
        subprocess.run("git init -q && git add baselines && git commit -qm a", shell=True, cwd=project.path, check=True)


def test_a_log_that_the_command_names_is_no_change_to_the_agent(project):
    project.write("agent.sh", 'echo call >> "$1"; echo ok')
    project.suite({"command": ["sh", "agent.sh", str(project.path / "calls")]}, CASES[:1])
    project.evalkit("run", "-k", 1, expect=0)
    project.evalkit("run", "-k", 1, "--resume", expect=0)
    assert project.read("calls") == "call\n"


def test_a_run_under_nohup_outlives_its_terminal_and_its_reader(project):
    project.suite({"command": ["sh", "-c", "kill -HUP $PPID; echo ok"]}, CASES[:1])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    running = subprocess.Popen(["nohup", *EVALKIT, "run"], cwd=project.path, **pipes)
    running.stdout.close()
    assert (running.wait(), project.run_json()["verdict"]) == (0, "pass")
