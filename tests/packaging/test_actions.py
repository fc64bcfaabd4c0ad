"""Both actions as they are packaged, on an agent whose own packages come from the `setup` input."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.fakes.github import FakeGitHub
from tests.fakes.loopback import serve
from tests.github.launch import IMAGE, in_image
from tests.github.repository import Repository
from tests.packaging.tools import call, offline_packages, tool
from tests.project import ROOT


def test_the_host_workflow_records_a_baseline_and_catches_a_break_under_act(tmp_path):
    offline, _, _ = offline_packages(), tool("act"), tool("ip")
    if subprocess.run([tool("unshare"), "--net", "true"], capture_output=True).returncode:
        pytest.skip("no right to make a network namespace")
    script = 'ip link set lo up && exec "$@"'
    story = [sys.executable, "-m", "tests.packaging.under_act", tmp_path]

    seen = json.loads(call("unshare", "--net", "sh", "-c", script, "sh", *story, cwd=ROOT, env=offline))

    assert seen["push"] == {"code": 0, "uploads": ["evalkit-baseline", "evalkit-report"]}
    assert seen["pull_request"] == {"code": 1, "uploads": ["evalkit-report"]}
    (comment,) = seen["comments"]
    assert "--case answers" in comment


@pytest.mark.skipif(not IMAGE, reason="ACTION_IMAGE is not set")
def test_the_image_runs_the_python_example_as_its_workflow_does(tmp_path):
    offline = offline_packages()
    hub = FakeGitHub(tmp_path / "origin")
    repo = Repository(hub, tmp_path)
    shutil.copytree(ROOT / "examples/python-agent", repo.path, dirs_exist_ok=True)
    repo.commit({})
    repo.launch = in_image
    steps = yaml.safe_load(repo.read(".github/workflows/evalkit.yml"))["jobs"]["evalkit"]["steps"]
    inputs = next(step["with"] for step in steps if step.get("id") == "evalkit")

    with serve(hub.handle) as hub.url:
        step = repo.on("push", env=offline, **inputs)

    assert step.verdict == "pass"
    assert step.report["metrics"]["pass_at_1"] == 1
    assert len(step.baseline["cases"]) == 2
