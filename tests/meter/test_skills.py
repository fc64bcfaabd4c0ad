"""Trigger suites: what counts as a load, the early stop, precision and recall."""

import json
import re
import shutil

import pytest

from evalkit.skills.loads import skill_loads
from evalkit.trials.record import ToolEvent
from tests.fakes.anthropic import tool_results, use
from tests.meter.plain import case, endless, looping, needs_claude_code
from tests.project import ROOT

LOAD = {"kind": "tool", "name": "Skill", "input": {"skill": "changelog"}}
LOADED = LOAD | {"output": "Launching skill: changelog"}
SEARCH = {"kind": "tool", "name": "search", "input": {}, "output": "nothing"}


def by_prompt(project):
    prompts = {case["id"]: case["input"] for case in project.run_json()["cases"]}
    return {prompts[trial["case_id"]]: trial for trial in project.trials()}


def counts(project):
    (skill,) = project.run_json()["skills"]
    return [skill[name] for name in ("true_positives", "false_negatives", "false_positives", "true_negatives")]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ({"name": "Skill", "input": {"skill": "a"}, "output": "Launching skill: a"}, [("a", "loaded", None)]),
        ({"name": "Skill", "input": {"skill": "a"}, "output": "Launching skill: a\n\nDo."}, [("a", "loaded", "Do.")]),
        ({"name": "load_skill", "input": {"name": "a"}, "output": [{"text": "Do."}]}, [("a", "loaded", "Do.")]),
        ({"name": "Read", "input": {"file_path": "/x/a/SKILL.md"}, "output": "Do."}, [("a", "loaded", "Do.")]),
        ({"name": "Skill", "input": {"skill": "a"}, "output": "No.", "error": "No."}, [("a", "refused", None)]),
        ({"name": "Skill", "input": {"skill": "/a"}}, [("a", "unresolved", None)]),
        ({"name": "Read", "input": {"file_path": "/x/a/README.md"}, "output": "Hi."}, []),
        ({"name": "Skill", "input": [1]}, []),
    ],
)
def test_what_counts_as_a_load(call, expected):
    assert [(load.name, load.status, load.body) for load in skill_loads([ToolEvent(**call)])] == expected


def test_the_checks_tell_apart_loaded_never_tried_refused_and_unresolved(project):
    traces = {
        "after another call": [SEARCH, LOADED],
        "at the second try": [LOAD | {"error": "Busy"}, LOADED],
        "never": [SEARCH, LOADED | {"input": {"skill": "changelog-v2"}}],
        "refused": [LOAD | {"error": "Permission denied"}],
        "unresolved": [LOAD],
    }
    agent = project.script(f'print(json.dumps({{"output": "", "trace": {traces}[request["input"].lower()]}}))')
    project.suite(agent, {"skill": "changelog", "positives": list(traces), "negatives": [t.upper() for t in traces]})
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", expect=3)
    trials = by_prompt(project)
    assert [trials[text]["outcome"] for text in traces] == ["pass", "pass", "fail", "fail", "error"]
    assert [trials[text.upper()]["outcome"] for text in traces] == ["fail", "fail", "pass", "pass", "error"]
    assert "never tried to load `changelog`; it asked for `changelog-v2`" in trials["never"]["reason"]
    assert "was refused: Permission denied" in trials["refused"]["reason"]
    assert "is unresolved" in trials["unresolved"]["reason"]
    assert counts(project) == [2, 2, 2, 2]


def test_a_should_not_trigger_case_that_times_out_is_no_pass_and_no_true_negative(project):
    agent = project.script("import time; time.sleep(60)", timeout=0.2)
    project.suite(agent, [{"prompt": "Rotate the logs", "forbidden_skill": "changelog"}])
    assert project.evalkit("run", "-k", 1).returncode != 0
    assert {trial["outcome"] for trial in project.trials()} == {"fail"}
    assert counts(project) == [0, 0, 0, 0]


@pytest.mark.parametrize("concurrency", [1, 10])
def test_a_trigger_trial_stops_at_the_load_or_after_three_calls_at_any_concurrency(project, provider, concurrency):
    def script(body):
        """Loads the skill at the call that the prompt names, and would never finish."""
        due = body["messages"][0]["content"].endswith(str(len(tool_results(body)) + 1))
        return use("Skill", {"skill": "changelog"}) if due else endless(body)

    fake = provider(script)
    suite = {"skill": "changelog", "positives": ["yes 1", "yes 2", "yes 3", "yes 4"], "negatives": ["no 2", "no 9"]}
    project.suite(looping(project), suite, concurrency=concurrency)
    project.evalkit("run", "-k", 2, "--save-baseline", "baseline.json", expect=0)
    assert {prompt: (trial["outcome"], trial["reply"]["steps"]) for prompt, trial in by_prompt(project).items()} == {
        "yes 1": ("pass", 1),
        "yes 2": ("pass", 2),
        "yes 3": ("pass", 3),
        "yes 4": ("fail", 3),
        "no 2": ("fail", 2),
        "no 9": ("pass", 3),
    }
    assert len(fake.requests) == 2 * 14
    (skill,) = project.run_json()["skills"]
    assert (counts(project), skill["precision"], skill["recall"]) == ([6, 2, 2, 2], 0.75, 0.75)


def test_a_case_that_asks_for_more_than_the_load_runs_to_its_end(project, provider):
    provider([use("Skill", {"skill": "changelog"}), "Written."])
    checks = [{"type": "skill_loaded", "name": "changelog"}, {"type": "contains", "value": "Written"}]
    project.suite(looping(project), [case(checks=checks)])
    project.evalkit("run", "-k", 1, expect=0)
    assert project.trials()[0]["reply"]["steps"] == 2


@needs_claude_code
def test_a_slash_command_answers_a_trigger_case_with_no_model_call(project, provider):
    fake = provider()
    project.write(".claude/skills/changelog/SKILL.md", "---\nname: changelog\ndescription: Notes.\n---\nWrite them.")
    project.suite({"claude_code": {}}, [{"prompt": "/changelog 1.2", "expected_skill": "changelog"}])
    project.evalkit("run", "-k", 1, expect=0)
    assert (counts(project), fake.requests) == ([1, 0, 0, 0], [])


@needs_claude_code
def test_narrowing_a_description_turns_the_example_red_and_names_the_prompts(project, provider):
    def script(body):
        """A scripted model, which loads the skill when the prompt and its description share a telling word."""
        sent = json.dumps(body["messages"])
        description = re.search(r"- changelog: ([^\\]+)", sent)[1].lower()
        prompt = body["messages"][0]["content"][-1]["text"].lower()
        fits = any(word in prompt and word in description for word in ("changelog", "notes", "changed", "announce"))
        return use("Skill", {"skill": "changelog"}) if fits else "Done."

    provider(script)
    shutil.copytree(ROOT / "examples/claude-code-skill", project.path, dirs_exist_ok=True)
    project.evalkit("validate", expect=0)
    (project.path / "cases/writes-the-entry.yaml").unlink()
    project.write("evalkit.yaml", project.read("evalkit.yaml") + "gate: {policy: strict}\n")  # fewer trials
    project.evalkit("run", "-k", 1, "--save-baseline", "baselines/baseline.json", expect=0)
    assert counts(project) == [4, 0, 0, 3]

    file = ".claude/skills/changelog/SKILL.md"
    project.write(file, re.sub("description: .*", "description: Edits changelog notes.", project.read(file)))
    project.evalkit("run", "-k", 1, expect=1)
    (skill,) = project.run_json()["skills"]
    lost = ["Tell our users what changed since 1.1", "Announce version 1.2"]
    assert (skill["baseline_recall"], skill["recall"], skill["no_longer_load"]) == (1, 0.5, lost)
    comment = project.read("evalkit-out/report.md").replace("\\", "")
    assert re.search(r"100%\W+50%", comment)
    assert all(prompt in comment for prompt in lost)


def test_a_narrowed_description_is_confirmed_under_the_default_gate(project):
    agent = project.script(f"""
fits = request["input"].split()[-1] in open({str(project.path / "skills/changelog/SKILL.md")!r}).read()
print(json.dumps({{"output": "", "trace": [{LOADED}] if fits else []}}))
""")
    skill = "---\nname: changelog\ndescription: Writes {}.\n---\n"
    project.write("skills/changelog/SKILL.md", skill.format("entries and announcements"))
    positives = ["Write the entries", "Write the announcements"]
    project.suite(agent, {"skill": "changelog", "positives": positives, "negatives": ["Rotate the logs"]})
    project.evalkit("run", "--save-baseline", "baselines/baseline.json", expect=0)
    project.write("skills/changelog/SKILL.md", skill.format("entries and logs"))
    project.evalkit("run", "--set", "smoke", expect=1)
    (skill,) = project.run_json()["skills"]
    assert (skill["baseline_recall"], skill["recall"], skill["baseline_precision"], skill["precision"]) == (
        1,
        0.5,
        1,
        0.5,
    )
    assert (skill["no_longer_load"], skill["now_load"]) == (["Write the announcements"], ["Rotate the logs"])


def test_the_result_of_a_forked_skill_is_not_taken_for_its_instructions():
    output = 'Skill "notes" completed (forked execution).\n\nResult:\nDone.'
    (load,) = skill_loads([ToolEvent(name="Skill", input={"skill": "notes"}, output=output)])
    assert (load.status, load.body) == ("loaded", None)
