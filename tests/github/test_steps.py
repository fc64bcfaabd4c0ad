"""Shards, `setup`, a maintainer's run, and steps that go wrong."""

import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from importlib.util import find_spec

import pytest

from tests.github.launch import ENTRY_POINT, IMAGE, in_image, on_host
from tests.github.repository import prompt
from tests.processes import alive

OUTPUTS = {"verdict", "pass-at-1", "pass-hat-k", "steps", "cost-usd", "report-dir", "baseline-path", "baseline-name"}


def test_shards_and_their_merge_give_one_verdict_baseline_and_comment(repo, hub, tmp_path):
    def shards(start, folder):
        for number in (1, 2):
            step = start(shard=f"{number}/2")
            assert (step.verdict, step.outputs["baseline-path"]) == ("", "")
            shutil.copytree(step.workspace / step.outputs["report-dir"], folder / f"evalkit-shard-{number}")
        return folder

    pull = repo.open_pull(prompt("refunds"))
    folder = shards(lambda **inputs: repo.check(pull, **inputs), tmp_path / "pull")
    assert repo.comments(pull) == []
    merged, whole = repo.check(pull, merge=folder), repo.check(pull)
    assert (merged.verdict, merged.report["metrics"]) == ("regression", whole.report["metrics"])
    assert (merged.calls, len(repo.comments(pull))) == (whole.calls - 8, 1)

    folder = shards(lambda **inputs: repo.on("schedule", **inputs), tmp_path / "night")
    step = repo.on("schedule", merge=folder)
    assert (step.verdict, step.calls, len(hub.artifacts)) == ("pass", 0, 2)
    assert {case["reference"]["outcomes"] for case in step.baseline["cases"].values()} == {"1" * 10}
    shutil.rmtree(folder / "evalkit-shard-2")
    for missing in (folder, tmp_path / "nowhere"):
        step = repo.on("schedule", merge=missing)
        assert (step.verdict, step.calls) == ("incomplete", 0)


@pytest.mark.parametrize(
    "launch", [on_host, pytest.param(in_image, marks=pytest.mark.skipif(not IMAGE, reason="no ACTION_IMAGE"))]
)
def test_setup_installs_for_the_agent_alone_and_sees_no_credential_of_githubs(empty, launch):
    empty.launch = launch
    with zipfile.ZipFile(empty.path / "greeting-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "TEXT = 'hello'")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    case = {"id": "greets", "input": "Hi", "checks": [{"type": "contains", "value": "hello"}]}
    agent = {"agent.py": "import greeting\nprint(greeting.TEXT)", "cases/a.json": case}
    empty.commit({"evalkit.yaml": {"agent": {"command": "python agent.py"}}, **agent})
    # As in the image, the first Python on the PATH is evalkit's own.
    env = {"PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin"} if launch is on_host else {}
    step = empty.on("push", k=1, setup="pip install -q --no-index ./*.whl\nenv > seen", env=env)
    assert step.verdict == "pass"
    assert not find_spec("greeting")
    seen = step.workspace / "seen"
    assert not [name for name in ("ghs_", "GITHUB_OUTPUT", "INPUT_") if name in seen.read_text()]
    assert seen.stat().st_uid == step.workspace.stat().st_uid


def test_a_failed_setup_is_incomplete(repo):
    step = repo.on("schedule", setup="echo No such package >&2; false; true", env=repo.job_with_a_venv())
    assert (step.verdict, step.calls, step.outputs["baseline-path"]) == ("incomplete", 0, "")
    assert "No such package" in step.summary


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write in another's workspace")
def test_root_uses_anothers_checkout_and_hands_its_files_back(repo):
    def as_in_a_container(workspace, temp, variables):
        subprocess.run(["chown", "-R", "1001:1001", workspace], check=True)
        return on_host(workspace, temp, variables)

    repo.launch = as_in_a_container
    step = repo.check(repo.open_pull(prompt(more="Hi.")), depth=None)
    assert step.verdict == "pass"
    assert not [each for each in step.requests if "/files" in each.path]  # git gave the list
    assert {path.lstat().st_uid for path in step.workspace.rglob("*")} == {1001}


def test_a_first_push_with_no_key_stores_no_baseline(empty):
    empty.commit(empty.files(needs=["OTHER_KEY"]))
    step = empty.on("push")
    assert (step.verdict, step.calls, empty.hub.artifacts) == ("incomplete", 0, [])
    assert "OTHER_KEY" in step.summary


def test_a_bad_config_is_exit_2_with_outputs_an_annotation_and_a_comment(repo):
    pull = repo.open_pull({"evalkit.yaml": "agent: {command: x}\nwach: []\n"})
    step = repo.check(pull)
    assert (step.code, step.outputs["verdict"]) == (2, "incomplete")
    assert step.outputs.keys() == OUTPUTS | {"will-run"}
    assert step.commands[0].startswith("::error title=evalkit,file=evalkit.yaml,line=2::")
    assert "Did you mean `watch`?" in repo.comments(pull)[0]
    step = repo.check(pull, k="two", accept="cost steps")
    assert ["The input `k`" in step.commands[0], "The input `accept`" in step.commands[1]] == [True, True]
    assert (step.code, step.outputs.keys()) == (2, OUTPUTS | {"will-run"})


def test_trouble_of_no_known_kind_is_incomplete_with_outputs(repo):
    assert repo.on("schedule", out="README.md/out").outputs["verdict"] == "incomplete"


def test_a_maintainers_run_is_refused_unless_it_is_marked_and_of_the_reviewed_head(repo, hub):
    pull = repo.open_pull(prompt(more="Hi."), fork=True)
    reviewed = pull["head"]["sha"]
    repo.update(pull, prompt(more="Unreviewed."))
    step = repo.review(pull, title="evalkit", commit=reviewed, checkout=repo.tip())
    assert (step.code, step.calls, hub.checks, repo.comments(pull)) == (2, 0, [], [])
    for cause in ("is now at", "not the reviewed commit", "run-name"):
        assert cause in step.summary


@pytest.mark.parametrize("during", ["setup", "trials"])
def test_a_cancelled_job_is_incomplete_and_leaves_no_process(repo, tmp_path, during):
    hang = f"sh -c 'echo $$ > {tmp_path}/pid; exec sleep 300'"
    repo.commit({"evalkit.yaml": {"agent": {"command": hang, "model": "large"}, "concurrency": 1}})

    def cancelled(workspace, temp, variables):
        process = subprocess.Popen(ENTRY_POINT, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
        while process.poll() is None and not ((tmp_path / "pid").exists() and (tmp_path / "pid").read_text()):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        log = process.communicate(timeout=60)[0]
        return subprocess.CompletedProcess([], process.returncode, log, "")

    repo.launch = cancelled
    step = repo.on("push", setup=hang * (during == "setup"), env=repo.job_with_a_venv())
    assert step.verdict == "incomplete"
    assert not alive((tmp_path / "pid").read_text().strip())


def test_a_suite_in_a_folder_watches_and_keeps_its_baseline_there(empty):
    files = {f"bots/a/{name}": content for name, content in empty.files().items()}
    empty.commit(files | prompt())
    baseline = empty.on("push", config="bots/a/evalkit.yaml").baseline
    empty.hub.artifacts.clear()
    empty.commit({"bots/a/baselines/baseline.json": baseline})
    pull = empty.open_pull(prompt("refunds"))
    assert empty.check(pull, config="bots/a/evalkit.yaml").verdict == "skipped"
    step = empty.check(empty.update(pull, {"bots/a/agent/prompt.md": "Changed."}), config="bots/a/evalkit.yaml")
    assert step.verdict == "regression"
    assert "file=bots/a/cases/support.yaml" in step.commands[-1]
