"""SKILL.md against the Agent Skills specification, and cases against the skills that exist."""

from pathlib import Path

import pytest

from evalkit.cases.load import load_suite
from evalkit.skills.changed import cases_of_changed_skills
from evalkit.skills.validate import skill_problems
from tests.meter.plain import case

GOOD = "---\nname: notes\ndescription: Writes notes.\n---\nBe brief.\n"
CLAUDE_CODE, COMMAND = {"claude_code": {}}, {"command": "true"}


def naming(skill, **fields):
    return case(skill, checks=[{"type": "skill_loaded", "name": skill}], **fields)


def problems(project, text=GOOD, agent=CLAUDE_CODE, cases=None):
    project.write(".claude/skills/notes/SKILL.md", text)
    project.suite(agent, cases or [naming("notes")])
    return skill_problems(load_suite(project.path / "evalkit.yaml"))


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        "\ufeff\n" + GOOD.replace("\n", "\r\n"),
        GOOD.replace("Writes notes.", ">\n  Writes\n  notes.") + "\n---\nMore.",
        GOOD.replace("name:", "metadata: {version: 1.0}\nallowed-tools: Read Bash\nuser-invocable: false\nname:"),
    ],
)
def test_a_valid_skill(project, text):
    assert problems(project, text) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("---\nname", "name", 1, "no frontmatter"),
        ("name: notes\n", "", 2, "`name` is missing"),
        ("name: notes", "name: Notes", 2, "lowercase"),
        ("name: notes", "name: my--notes", 2, "single hyphens"),
        ("name: notes", "name: memo", 2, "the folder is `notes`"),
        ("name: notes", "name: " + "n" * 65, 2, "Shorten it to 64"),
        ("Writes notes.", '""', 3, "`description` is missing or empty"),
        ("Writes notes.", "x" * 1025, 3, "Shorten it to 1,024"),
        ("Writes notes.", "[a, b]", 3, "is not text"),
        ("Writes notes.", "Use when: asked", 3, "quote"),
        ("notes.\n", "notes.\ncompatibility: " + "x" * 501 + "\n", 4, "Shorten it to 500"),
        ("notes.\n", "notes.\nmetadata: [a]\n", 4, "`metadata`"),
    ],
)
def test_each_fault_has_its_line_and_a_fix(project, old, new, line, words):
    (problem,) = problems(project, GOOD.replace(old, new))
    assert (problem.file.name, problem.line) == ("SKILL.md", line)
    assert words in str(problem)


@pytest.mark.parametrize("command", ["validate", "run"])
def test_a_case_that_names_no_known_skill_is_refused(project, command):
    problems(project, cases=[naming("ntoes")])
    assert "no skill named `ntoes`. Did you mean `notes`?" in project.evalkit(command, expect=2).stderr


def test_a_skill_in_the_fixture_is_known(project):
    project.write("fixture/.claude/skills/deploy/SKILL.md", GOOD)
    assert problems(project, cases=[naming("deploy", fixture="fixture")]) == []


def test_skills_that_are_not_the_agents_are_left_alone(project):
    assert problems(project, "Broken.", COMMAND, [case()]) == []


def test_a_folder_of_skills_that_is_not_there_is_refused(project):
    (problem,) = problems(project, agent=COMMAND | {"skills": "skils"})
    assert "no folder of skills at `skils`" in problem.message


def test_a_config_in_a_subfolder_finds_the_repositorys_skills(project):
    project.write(".git/HEAD", "")
    project.write(".claude/skills/notes/SKILL.md", GOOD)
    project.write("evals/cases/a.json", naming("notes"))
    assert skill_problems(load_suite(project.write("evals/evalkit.yaml", {"agent": CLAUDE_CODE}))) == []


def test_a_change_to_any_file_of_a_skill_picks_its_cases(project):
    project.write("shared/deploy/SKILL.md", GOOD.replace("notes", "deploy"))
    problems(project, cases=[naming("notes"), naming("deploy"), case()])
    (project.path / ".claude/skills/deploy").symlink_to("../../shared/deploy")
    suite = load_suite(project.path / "evalkit.yaml")
    assert cases_of_changed_skills(suite, [project.path / ".claude/skills/notes/scripts/a.py"]) == {"notes"}
    assert cases_of_changed_skills(suite, [Path("shared/deploy/steps.md")]) == {"deploy"}
    assert cases_of_changed_skills(suite, [Path("docs/notes/a.md")]) == set()


def test_skills_may_be_a_list_of_their_folders(project):
    project.write("shared/deploy/SKILL.md", GOOD.replace("notes", "deploy"))
    agent = {"claude_code": {"skills": [".claude/skills", "shared/deploy"]}}
    assert problems(project, agent=agent, cases=[naming("notes"), naming("deploy")]) == []


@pytest.mark.parametrize("kind", ["skill_loaded", "skill_not_loaded", "skill_followed", "skill_appropriate"])
@pytest.mark.parametrize("key", ["skill", "value"])
def test_every_skill_check_takes_the_same_spellings(project, kind, key):
    (problem,) = problems(project, cases=[case(checks=[{"type": kind, key: "ntoes"}])])
    assert "no skill named `ntoes`" in problem.message


def test_a_skill_creator_file_that_names_no_skill_is_about_the_only_one(project):
    project.write("cases/eval_set.json", [{"query": "Take a note", "should_trigger": True}])
    assert problems(project) == []
