"""The built-in tool loop, through the real SDK against a scripted server."""

import shutil
import sys

import pytest

from tests.fakes.anthropic import Failure, say, tool_results, use
from tests.meter.plain import CALL_USD, MODEL, case, endless
from tests.project import ROOT

TOOLS = """
    def refund(order_id, workdir, amount=5):
        if order_id == "0":
            raise KeyError("no such order")
        (workdir / "refunds.txt").write_text(order_id)
        return {"refunded": amount}
"""
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}}
REFUND = {"name": "refund", "description": "Refunds an order.", "input_schema": SCHEMA, "python": "shop:refund"}


def loop(project, tools=(REFUND,), model=MODEL, **settings):
    project.write("prompt.md", "Be brief. {{ not a template }}")
    project.write("shop.py", TOOLS)
    project.write("tools.yaml", list(tools))
    settings = {"system": "prompt.md", "tools": "tools.yaml", **settings}
    return {"anthropic": settings, "model": model, "interpreter": sys.executable}


def test_it_runs_the_projects_tools_and_skills_over_a_conversation(project, provider):
    fake = provider(
        [
            use("Skill", {"skill": "refunds"}),
            use("read_skill_file", {"skill": "refunds", "path": "limits.md"}),
            use("read_skill_file", {"skill": "refunds", "path": "../../prompt.md"}),
            Failure(529),
            use("refund", {"order_id": "0"}),
            use("refund", {}),
            "Which order?",
            use("refund", {"order_id": "42"}),
            "Refunded.",
        ]
    )
    project.write("skills/refunds/SKILL.md", "---\nname: refunds\ndescription: How to refund.\n---\nSee limits.md.")
    project.write("skills/refunds/limits.md", "At most $50.")
    checks = [
        {"type": "skill_loaded", "name": "refunds"},
        {"type": "file_contains", "path": "refunds.txt", "value": "42"},
        {"type": "contains", "value": "Refunded"},
    ]
    opening = [{"role": "system", "content": "It is Monday."}, {"role": "user", "content": "Refund me"}]
    project.suite(loop(project, skills="skills"), [case(input=opening, turns=["42"], checks=checks)])
    project.evalkit("run", "-k", 1, expect=0)

    last = fake.requests[-1]
    assert last["system"] == "Be brief. {{ not a template }}\n\nIt is Monday."
    assert last["tools"][0] == {key: REFUND[key] for key in ("name", "description", "input_schema")}
    assert "- refunds: How to refund." in last["tools"][1]["description"]
    assert [(result["content"], result.get("is_error", False)) for result in tool_results(last)] == [
        ("See limits.md.", False),
        ("At most $50.", False),
        ("The skill has no text file at ../../prompt.md", True),
        ("KeyError: 'no such order'", True),
        ("TypeError: refund() missing 1 required positional argument: 'order_id'", True),
        ('{"refunded": 5}', False),
    ]
    (trial,) = project.trials()
    assert (trial["outcome"], trial["reply"]["steps"]) == ("pass", 8)
    assert trial["reply"]["usd"] == pytest.approx(8 * CALL_USD)


def test_each_bad_ending_is_put_down_to_its_cause(project, provider):
    answers = {"loops": endless, "cut": lambda _: say("Ha", stop_reason="max_tokens"), "fine": lambda _: "Done."}
    answers |= {"bad-request": lambda _: Failure(400), "bad-key": lambda _: Failure(401)}
    provider(lambda body: answers[body["messages"][0]["content"]](body))
    project.suite(loop(project, max_turns=2), [case(name) for name in answers])
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", expect=3)
    trials = {trial["case_id"]: trial for trial in project.trials()}
    for name, outcome, words in [
        ("loops", "fail", "after 2 model calls"),
        ("cut", "fail", "`max_tokens`"),
        ("bad-request", "fail", "scripted failure"),
        ("bad-key", "error", "turned down the key"),
    ]:
        assert trials[name]["outcome"] == outcome
        assert words in trials[name]["reason"]


def test_a_missing_key_is_incomplete(project):
    project.suite(loop(project), [case()])
    assert "ANTHROPIC_API_KEY" in project.evalkit("run", env={"ANTHROPIC_API_KEY": ""}, expect=3).stdout


def test_validate_lists_what_is_wrong_with_its_files(project):
    tools = [REFUND, REFUND, {"name": "track", "pyton": "shop:track"}]
    project.suite(
        loop(project, tools, system="absent.md"), [case(input=[{"role": "user", "content": "Hi", "name": "Ann"}])]
    )
    problems = project.evalkit("validate", expect=2).stderr
    for words in ("absent.md", "named `refund` already", "Did you mean `python`?", "in Anthropic's format"):
        assert words in problems


def test_a_tool_that_names_no_function_is_refused_before_any_call(project):
    project.suite(loop(project, [REFUND | {"python": "shop:refnud"}]), [case()])
    assert "refnud" in project.evalkit("run", expect=2).stderr


def test_the_example_agent_runs_on_the_api_by_its_config_alone(project, provider):
    def script(body):
        return "Done." if tool_results(body) else use("get_order", {"order_id": "0"})

    fake = provider(script)
    for name in ("examples/support", "cases"):
        shutil.copytree(ROOT / name, project.path / name)
    config = "examples/support/anthropic.yaml"
    project.evalkit("run", "--config", config, "--set", "smoke", "-k", 1, "--save-baseline", "baseline.json")
    assert "error" not in {trial["outcome"] for trial in project.trials()}
    assert fake.requests[0]["system"] == project.read("examples/support/prompt.md")
    assert "There is no order 0" in tool_results(fake.requests[-1])[0]["content"]


def test_a_failed_schema_is_asked_again_and_nothing_half_made_is_run_or_sent_back(project, provider):
    failed, whole, refused = (use("refund", {"order_id": order}) for order in "123")
    failed.stop_reason, refused.stop_reason = "schema_enforcement_failed", "refusal"
    whole.content.insert(0, {"type": "text", "text": ""})
    fake = provider([failed, whole, refused, "Done."])
    project.suite(loop(project), [case()])
    project.evalkit("run", "-k", 1, expect=0)
    assert len(fake.requests) == 3
    assert [turn["content"] for turn in fake.requests[-1]["messages"][1::2]] == [whole.content[1:]]
