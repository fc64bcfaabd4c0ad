"""The fresh HOME that gives Claude Code the repository's skills and settings, and keeps them out of the workspace."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit.cases.case import Suite
from evalkit.documents import read_documents, read_text
from evalkit.problems import InvalidInput
from evalkit.skills.library import claude_project, read_skill, skill_files, skill_folders

FOLDERS = ("agents", "commands", "hooks", "output-styles", "rules")
PROJECT_DIR = re.compile(r'\$\{?CLAUDE_PROJECT_DIR\}?(?=(\\")?/\.claude/)')


@dataclass(frozen=True)
class ClaudeHome:
    folders: dict[str, Path]  # by their place in .claude
    texts: dict[str, str]
    settings: dict[str, object]

    @classmethod
    def of(cls, suite: Suite) -> Self:
        """Raises InvalidInput, where Claude Code would silently run without the file."""
        project = claude_project(suite)
        own, skills = project / ".claude", skill_files(*skill_folders(suite))
        folders = {name: own / name for name in FOLDERS if (own / name).is_dir()}
        folders |= {f"skills/{name}": file.parent for name, file in skills.items()}
        texts = {f"skills/{name}/SKILL.md": read_skill(file).text for name, file in skills.items()}
        for name in ("CLAUDE.md", "AGENTS.md"):
            if found := [read_text(folder / name) for folder in (project, own) if (folder / name).is_file()]:
                texts[name] = "\n\n".join(found)
        settings = {}
        for document in read_documents(own / "settings.json") if (own / "settings.json").is_file() else ():
            if not isinstance(settings := document.value, dict):
                raise InvalidInput(document.problem("These settings are not a JSON object.", "Make them one."))
        return cls(folders, texts, settings)

    def build(self, home: Path) -> None:
        own = home / ".claude"
        own.mkdir(parents=True)
        for name, source in self.folders.items():
            # skill-creator keeps a skill's cases in its `evals`, and an agent never sees the checks.
            shutil.copytree(source, own / name, ignore=shutil.ignore_patterns("evals"), ignore_dangling_symlinks=True)
        # A hook's script is found from the project's folder, which the workspace is not.
        settings = PROJECT_DIR.sub("${HOME}", json.dumps(self.settings))
        for name, text in (self.texts | {"settings.json": settings}).items():
            (own / name).unlink(missing_ok=True)
            (own / name).write_text(text, encoding="utf-8")
