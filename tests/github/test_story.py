"""A pull request on the example agent, from the first baseline to the fix: here, and inside the built image."""

import pytest

from evalkit.demo import HARMFUL, HARMLESS, PROMPT, copy_example
from tests.github.launch import IMAGE, in_image, on_host

needs_image = pytest.mark.skipif(not IMAGE, reason="ACTION_IMAGE names no image")


@pytest.mark.parametrize("launch", [on_host, pytest.param(in_image, marks=needs_image)])
def test_a_harmful_commit_is_red_between_two_greens_in_one_comment(empty, launch):
    repo = empty
    repo.launch = launch
    copy_example(repo.path)
    base = repo.commit({})
    harmless = repo.read(PROMPT).replace(HARMLESS.old, HARMLESS.new)

    step = repo.on("push")
    assert (step.verdict, step.baseline["commit"], len(repo.hub.artifacts)) == ("pass", base, 1)

    pull = repo.open_pull({PROMPT: harmless})
    step = repo.check(pull, "opened")
    assert (step.verdict, step.report["k"], step.report["metrics"]["cases"]) == ("pass", 2, 15)
    assert float(step.outputs["pass-at-1"]) == pytest.approx(step.report["metrics"]["pass_at_1"])
    assert float(step.outputs["cost-usd"]) == pytest.approx(step.report["metrics"]["usd"])
    [green] = repo.comments(pull)
    assert base[:7] in green
    assert green.endswith(step.summary)

    step = repo.check(repo.update(pull, {PROMPT: harmless.replace(HARMFUL.old, HARMFUL.new)}))
    assert step.verdict == "regression"
    [red] = repo.comments(pull)
    assert "damaged-teapot" in red
    assert "no longer calls `create_refund`" in red
    assert any(each.startswith("::error title=evalkit,file=cases/") and "teapot" in each for each in step.commands)

    step = repo.check(repo.update(pull, {PROMPT: harmless}))
    assert step.verdict == "pass"
    [fixed] = repo.comments(pull)
    assert "evalkit: pass" in fixed
    assert len(repo.hub.artifacts) == 1
    assert {path.lstat().st_uid for path in step.workspace.rglob("*")} == {step.workspace.stat().st_uid}


@needs_image
def test_the_jobs_pythonpath_reaches_the_agent_and_not_the_action(empty):
    empty.launch = lambda workspace, temp, variables: in_image(workspace, temp, variables | {"PYTHONPATH": "."})
    case = {"input": "hi", "checks": [{"type": "equals", "value": "."}]}
    config = {"agent": {"command": "printenv PYTHONPATH"}}
    empty.commit({"evalkit.yaml": config, "cases/a.yaml": case, "entrypoint.py": "", "github.py": ""})
    assert empty.on("push").verdict == "pass"
