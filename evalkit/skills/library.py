"""Where a suite's skills are, and what each SKILL.md says."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.cases.case import Case, Suite
from evalkit.documents import read_text
from evalkit.problems import InvalidInput, Problem

CLAUDE_SKILLS = ".claude/skills"
USUAL_FOLDERS = ("skills", CLAUDE_SKILLS, ".agents/skills")
NAMING_CHECKS = frozenset({"skill_loaded", "skill_not_loaded", "skill_followed", "skill_appropriate"})


@dataclass(frozen=True, kw_only=True)
class Skill:
    file: Path
    fields: dict[Any, Any]  # the frontmatter
    lines: dict[str, int]  # of each field
    body: str


def configured_folder(suite: Suite) -> str | None:
    agent = suite.config.agent
    kind = agent.claude_code or agent.anthropic
    return (kind.skills if kind else None) or agent.skills


def skill_folders(suite: Suite) -> list[Path]:
    agent = suite.config.agent
    if configured := configured_folder(suite):
        return [suite.root / configured]
    usual = (CLAUDE_SKILLS,) if agent.claude_code else () if agent.anthropic else USUAL_FOLDERS
    return [suite.root / name for name in usual]


def skill_files(*folders: Path) -> dict[str, Path]:
    """Each SKILL.md, by its folder's name."""
    return {file.parent.name: file for folder in folders for file in sorted(folder.glob("*/SKILL.md"))}


def skills_named(case: Case) -> set[str]:
    names = (getattr(check, "name", None) for check in case.checks if check.type in NAMING_CHECKS)
    return {name for name in names if name}


def read_skill(file: Path) -> Skill:
    import yaml

    text = read_text(file).replace("\r\n", "\n")
    parts = re.match(r"(\s*---[ \t]*\n.*?)^---[ \t]*$(.*)", text, re.DOTALL | re.MULTILINE)
    if not parts:
        fix = "Start it with `name` and `description` between two lines of `---`."
        raise InvalidInput(Problem("This skill has no frontmatter.", fix, file, 1))
    try:
        fields = yaml.safe_load(parts[1]) or {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        fix = "Put a value that holds `: ` in quotes."
        line = mark.line + 1 if mark else 1
        raise InvalidInput(Problem(f"The frontmatter is not valid YAML: {cause}.", fix, file, line)) from None
    if not isinstance(fields, dict):
        raise InvalidInput(Problem("The frontmatter is not a mapping.", "Write it as `key: value` lines.", file, 1))
    lines = {line.partition(":")[0]: number for number, line in enumerate(parts[1].split("\n"), 1)}
    return Skill(file=file, fields=fields, lines=lines, body=parts[2].strip())
