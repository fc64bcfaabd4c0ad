"""Where a suite's skills are, and what each SKILL.md says."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.cases.case import Case, Suite
from evalkit.documents import Document, read_text
from evalkit.documents.from_yaml import parse_yaml
from evalkit.problems import InvalidInput, Problem

CLAUDE_SKILLS = ".claude/skills"
USUAL_FOLDERS = ("skills", CLAUDE_SKILLS, ".agents/skills")
NAMING_CHECKS = frozenset({"skill_loaded", "skill_not_loaded", "skill_followed", "skill_appropriate"})


@dataclass(frozen=True)
class Skill:
    frontmatter: Document
    body: str
    text: str  # the whole file, as if saved cleanly

    @property
    def folder(self) -> Path:
        return self.frontmatter.file.parent

    @property
    def fields(self) -> dict[str, Any]:
        return dict(self.frontmatter.value)


def claude_project(suite: Suite) -> Path:
    """The folder that holds `.claude`: the config's, or the nearest above it in the same repository."""
    folders = [suite.root, *suite.root.parents]
    top = next((place for place, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return next((folder for folder in folders[: top + 1] if (folder / ".claude").is_dir()), suite.root)


def configured_folders(suite: Suite) -> list[str]:
    agent = suite.config.agent
    kind = agent.claude_code or agent.anthropic
    named = (kind.skills if kind else None) or agent.skills or []
    return [named] if isinstance(named, str) else named


def skill_folders(suite: Suite) -> list[Path]:
    agent = suite.config.agent
    if configured := configured_folders(suite):
        return [suite.root / name for name in configured]
    if agent.claude_code:
        return [claude_project(suite) / CLAUDE_SKILLS]
    return [] if agent.anthropic else [suite.root / name for name in USUAL_FOLDERS]


def skill_files(*folders: Path) -> dict[str, Path]:
    """Each SKILL.md, by its folder's name. A folder holds skills, or is one."""
    found = (sorted(folder.glob("*/SKILL.md")) or folder.resolve().glob("SKILL.md") for folder in folders)
    return {file.parent.name: file for files in found for file in files}


def skills_named(case: Case) -> set[str]:
    names = (getattr(check, "name", None) for check in case.checks if check.type in NAMING_CHECKS)
    return {name for name in names if name}


def read_skill(file: Path) -> Skill:
    parts = re.match(r"(---[ \t]*\n.*?)^---[ \t]*$(.*)", read_text(file).lstrip("\n"), re.DOTALL | re.MULTILINE)
    documents = parse_yaml(parts[1], file) if parts else []
    if not (parts and documents and isinstance(documents[0].value, dict)):
        fix = "Start it with `name: ...` and `description: ...` between two lines of `---`."
        raise InvalidInput(Problem("This skill has no frontmatter.", fix, file, 1))
    return Skill(documents[0], parts[2].strip(), parts.string)
