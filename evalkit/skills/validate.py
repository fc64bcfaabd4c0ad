"""Holds each SKILL.md against the Agent Skills specification, and each case against the skills that exist."""

import re
from collections.abc import Iterator
from pathlib import Path

from evalkit.cases.case import Suite
from evalkit.problems import InvalidInput, Problem, did_you_mean
from evalkit.skills.library import (
    CLAUDE_SKILLS,
    Skill,
    claude_project,
    configured_folders,
    read_skill,
    skill_files,
    skill_folders,
    skills_named,
)

LONGEST = {"name": 64, "description": 1024, "compatibility": 500}


def skill_problems(suite: Suite) -> list[Problem]:
    agent = suite.config.agent
    configured = configured_folders(suite)
    if absent := [name for name in configured if not (suite.root / name).is_dir()]:
        fix = "Name the folder that holds one folder for each skill, from the config's."
        return [Problem(f"There is no folder of skills at `{name}`.", fix, suite.config_file) for name in absent]
    named = [(case, name) for case in suite.cases for name in sorted(skills_named(case))]
    supplied = bool(agent.claude_code or agent.anthropic)  # then evalkit knows every skill that the agent has
    if not (named or supplied or configured):
        return []

    files = skill_files(*skill_folders(suite))
    # A folder that was only guessed may hold skills that are not this agent's.
    in_use = files.keys() if supplied or configured else files.keys() & {name for _, name in named}
    problems = [problem for name in sorted(in_use) for problem in _file_problems(files[name])]
    if not (files or supplied):
        return problems
    known = {*files, *(command.stem for command in claude_project(suite).glob(".claude/commands/*.md"))}
    for case, name in named:
        in_fixture = case.fixture and (case.fixture / CLAUDE_SKILLS / name / "SKILL.md").is_file()
        if name not in known and ":" not in name and not in_fixture:
            fix = did_you_mean(name, known) or f"Add `{name}/SKILL.md`, or set `skills` to the folder that has it."
            problems.append(Problem(f"There is no skill named `{name}`.", fix, case.file, case.line))
    return list(dict.fromkeys(problems))


def _file_problems(file: Path) -> list[Problem]:
    try:
        skill = read_skill(file)
    except InvalidInput as invalid:
        return list(invalid.problems)
    return [skill.frontmatter.problem(f"`{key}` {fault}.", fix, [key]) for key, fault, fix in _faults(skill)]


def _faults(skill: Skill) -> Iterator[tuple[str, str, str]]:
    """Fields that the specification does not list are left alone: Claude Code has many of its own."""
    for key in (*LONGEST, "license"):
        value = skill.fields.get(key)
        if value is None or (isinstance(value, str) and not value.strip()):
            if key in ("name", "description"):
                yield key, "is missing or empty", "Every skill needs a `name` and a `description`."
        elif not isinstance(value, str):
            yield key, "is not text", "Put it in quotes."
        elif key in LONGEST and len(value.strip()) > LONGEST[key]:
            yield key, f"has {len(value.strip()):,} characters", f"Shorten it to {LONGEST[key]:,}."
        elif key == "name" and (value != value.lower() or not re.fullmatch(r"[^\W_]+(-[^\W_]+)*", value)):
            yield key, f"is `{value}`", "Use lowercase letters and digits, with single hyphens between them."
        elif key == "name" and value != skill.folder.name:
            yield key, f"is `{value}`, but the folder is `{skill.folder.name}`", "Make them the same."
    metadata = skill.fields.get("metadata") or {}
    if not isinstance(metadata, dict) or any(isinstance(value, dict | list) for value in metadata.values()):
        yield "metadata", "is not a mapping of text to text", "Give each key one line of text."
    if not isinstance(skill.fields.get("allowed-tools") or "", str | list):
        yield "allowed-tools", "is not a list of tools", "Separate their names with spaces."
