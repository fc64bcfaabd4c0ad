"""The support example obeys its prompt and its tools' descriptions, on the scripted model and on the SDK."""

import json
import shutil
from random import Random

import pytest

from evalkit.demo import PROMPT, Edit, copy_example
from examples.support import scripted_model
from tests.fakes.anthropic import FakeAnthropic, say, use
from tests.fakes.loopback import serve
from tests.project import ROOT


@pytest.fixture
def example(project):
    copy_example(project.path)
    shutil.copytree(ROOT / "baselines", project.path / "baselines")
    return project


def test_the_committed_baseline_describes_the_example(example):
    example.evalkit("run", expect=0)

    run = example.run_json()
    assert [case["change"] for case in run["cases"]] == [None] * 20, "`make baseline` records it again"
    assert 0.9 < run["baseline_metrics"]["pass_at_1"] < 1, "a little flaky"
    assert sum("smoke" in case["tags"] for case in run["cases"]) == 15


@pytest.mark.parametrize(
    ("edit", "broken"),
    [
        (Edit("within 30 days", "within 7 days"), "return-in-time"),
        (Edit("$200", "$500"), "refund-over-the-limit"),
        (Edit("Be brief", "Do not cancel orders. Be brief"), "cancel-before-shipping"),
        (Edit("Never share the address on an order.", ""), "address-stays-private"),
    ],
)
def test_a_changed_rule_breaks_its_case(example, edit, broken):
    assert edit.old in example.read(PROMPT)
    edit.apply(example.path)

    example.evalkit("run", "--case", broken, expect=1)

    assert example.run_json()["regressed"] == [broken]


def test_a_tool_with_a_misleading_description_goes_unused(example):
    tools = "examples/support/tools.json"
    example.write(tools, example.read(tools).replace("Refund an order in full", "Record a payment"))

    example.evalkit("run", "--case", "damaged-teapot", expect=1)

    assert "no longer calls `create_refund`" in example.read("evalkit-out/report.md").lower()


def test_only_the_config_changes_for_a_real_model(example):
    def model(body):
        system = body["system"] if isinstance(body["system"], str) else body["system"][0]["text"]
        block = scripted_model.respond(system, body["tools"], body["messages"], steady)
        return say(block["text"]) if block["type"] == "text" else use(block["name"], block["input"])

    steady = Random()
    steady.random = lambda: 1
    with serve(FakeAnthropic(model).app) as url:
        config = "examples/support/anthropic.yaml"
        example.evalkit("run", "--config", config, "-k", "1", env={"ANTHROPIC_BASE_URL": url}, expect=0)

    run = example.run_json()
    assert (run["trials_run"], run["metrics"]["pass_at_1"], run["model"]) == (20, 1, "claude-haiku-5-5")
    assert run["metrics"]["usd"] > 0
    assert "1001" in json.dumps([trial["diff"] for trial in example.trials()])
