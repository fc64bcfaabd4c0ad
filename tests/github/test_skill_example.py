"""The skill example on a pull request, with the real Claude Code and a scripted model: here, and inside the image."""

import json
import re
import shutil

import pytest
import yaml

from tests.fakes.anthropic import FakeAnthropic, use
from tests.fakes.loopback import serve
from tests.github.launch import in_image, on_host
from tests.github.test_story import needs_image
from tests.meter.plain import needs_claude_code
from tests.packaging.tools import offline_packages
from tests.project import ROOT

SKILL = ".claude/skills/changelog/SKILL.md"
KEPT, LOST = "Draft the release notes", "Announce version 1.2"


def scripted_model(body):
    """Loads the skill when the prompt's first word is in its description."""
    description = re.search(r"- changelog: ([^\\]+)", json.dumps(body["messages"]))[1].lower()
    verb = body["messages"][0]["content"][-1]["text"].split()[0].lower()
    return use("Skill", {"skill": "changelog"}) if verb in f"draft {description}" else "Done."


@pytest.mark.parametrize(
    "launch", [pytest.param(on_host, marks=needs_claude_code), pytest.param(in_image, marks=needs_image)]
)
def test_a_narrowed_description_is_red_and_the_comment_shows_recall_falling(empty, launch):
    repo, inputs, env = empty, {}, {"ANTHROPIC_API_KEY": "dummy-key-for-tests"}
    shutil.copytree(ROOT / "examples/claude-code-skill", repo.path, dirs_exist_ok=True)
    cases = {"skill": "changelog", "positives": [KEPT, LOST]}
    repo.commit({"cases/changelog.trigger.yaml": cases, "cases/writes-the-entry.yaml": None})
    if launch is in_image:
        steps = yaml.safe_load(repo.read(".github/workflows/evalkit.yml"))["jobs"]["evalkit"]["steps"]
        inputs = next(step["with"] for step in steps if step.get("id") == "evalkit")
        env |= offline_packages()
    repo.launch = launch

    with serve(FakeAnthropic(scripted_model).app) as env["ANTHROPIC_BASE_URL"]:
        assert repo.on("push", env=env, **inputs).verdict == "pass"
        pull = repo.open_pull({SKILL: re.sub("description: .*", "description: Writes notes.", repo.read(SKILL))})
        assert repo.check(pull, env=env, **inputs).verdict == "regression"

    [comment] = repo.comments(pull)
    assert re.search(r"changelog.*100%\W+50%", comment)
    assert LOST in comment.replace("\\", "")
