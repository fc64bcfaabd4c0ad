"""Each small project under examples/ passes its own cases."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.packaging.tools import call, offline_packages, tool
from tests.project import ROOT, Project


@pytest.fixture
def example(tmp_path):
    ignore = shutil.ignore_patterns(".venv", ".evalkit", "evalkit-out")
    return lambda name: Project(shutil.copytree(ROOT / "examples" / name, tmp_path / name, ignore=ignore))


def passes(project, *arguments, env=None):
    project.evalkit(*arguments or ("run", "-k", "2"), env=env, expect=0)
    assert project.run_json()["metrics"]["pass_at_1"] == 1
    return project.trials()


def test_a_python_agent_uses_packages_of_its_own(example):
    project, offline = example("python-agent"), offline_packages()
    call(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=project.path)
    assert project.evalkit("run", "-k", "1").returncode != 0

    call(tool("uv"), "pip", "install", "--python", ".venv", "-r", "requirements.txt", cwd=project.path, env=offline)

    passes(project)


def test_a_node_agent_edits_its_workspace(example):
    tool("node")

    trials = passes(example("node-agent"))

    assert any("+- [ ] buy stamps" in trial["diff"] for trial in trials)


def test_an_http_agent_is_reached_at_the_address_that_the_workflow_gives(example):
    project = example("service-container")
    argv, environ = [sys.executable, "server.py"], os.environ | {"PORT": "0", "BIND": "127.0.0.1"}
    with subprocess.Popen(argv, cwd=project.path, env=environ, stdout=subprocess.PIPE, text=True) as server:
        try:
            passes(project, env={"AGENT_URL": server.stdout.readline().strip()})
        finally:
            server.kill()


def test_a_chat_server_is_evaluated_over_three_turns_in_its_own_shapes(example, monkeypatch):
    tool("node")
    monkeypatch.delenv("PORT", raising=False)

    trials = passes(example("node-chat-server"))

    booked = next(trial["reply"] for trial in trials if trial["case_id"] == "books-over-three-turns")
    (booking,) = (event["input"] for event in booked["trace"] if event["kind"] == "tool")
    assert booking == {"day": "Friday", "people": "4", "name": "Okafor"}  # a field from each turn


def test_four_shards_merge_into_one_verdict(example):
    project = example("sharded")
    folders = [f"shards/evalkit-shard-{number}" for number in (1, 2, 3, 4)]
    for number, folder in enumerate(folders, 1):
        project.evalkit("run", "--shard", f"{number}/4", "--out", folder, expect=0)

    assert len(passes(project, "merge", *folders)) == 8 * 5
