"""The fresh HOME that gives Claude Code the repository's skills and settings, and keeps them out of the workspace."""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from evalkit.cases.case import Suite
from evalkit.documents import read_documents, read_text
from evalkit.problems import InvalidInput, Problem
from evalkit.skills.library import claude_project, read_skill, skill_files, skill_folders

FOLDERS = ("agents", "commands", "hooks", "output-styles", "rules")
SERVERS = "mcp.json"
PROJECT_DIR = re.compile(r'\$\{?CLAUDE_PROJECT_DIR\}?(?=(\\")?/\.claude/)')
ROOTED_RULE = re.compile(r'(?<="(?:Read|Edit)\()(?=/[^/])')
IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#])+)")


@dataclass(frozen=True)
class ClaudeHome:
    project: Path
    folders: dict[str, Path]  # by their place in .claude
    texts: dict[str, str]
    settings: dict[str, object]
    servers: dict[str, object]  # from .mcp.json

    @classmethod
    def of(cls, suite: Suite) -> Self:
        """Raises InvalidInput, where Claude Code would silently run without the file."""
        project = claude_project(suite)
        own, skills = project / ".claude", skill_files(*skill_folders(suite))
        folders = {name: own / name for name in FOLDERS if (own / name).is_dir()}
        folders |= {f"skills/{name}": file.parent for name, file in skills.items()}
        texts = {f"skills/{name}/SKILL.md": read_skill(file).text for name, file in skills.items()}
        for name in ("CLAUDE.md", "AGENTS.md"):
            if found := [_memory(folder / name) for folder in (project, own) if (folder / name).is_file()]:
                texts[name] = "\n\n".join(found)
        if not isinstance(servers := _settings(project / ".mcp.json").get("mcpServers", {}), dict):
            fix = "Give each server under its name."
            raise InvalidInput(Problem("`mcpServers` is not a JSON object.", fix, project / ".mcp.json"))
        return cls(project, folders, texts, _settings(own / "settings.json"), servers)

    def build(self, home: Path, workdir: Path) -> None:
        own = home / ".claude"
        own.mkdir(parents=True)
        for name, source in self.folders.items():
            # skill-creator keeps a skill's cases in its `evals`, and an agent never sees the checks.
            shutil.copytree(source, own / name, ignore=shutil.ignore_patterns("evals"), ignore_dangling_symlinks=True)
        # A hook's script is found from the project's folder, which the workspace is not.
        settings = PROJECT_DIR.sub("${HOME}", json.dumps(self.settings))
        # In a rule, `/src` starts from the settings' own place, and `//src` from the root of the disk.
        settings = ROOTED_RULE.sub(lambda _: "/" + json.dumps(str(workdir))[1:-1], settings)
        servers = {name: _placed(server, self.project, workdir) for name, server in self.servers.items()}
        written = self.texts | {"settings.json": settings, SERVERS: json.dumps({"mcpServers": servers})}
        for name, text in written.items():
            (own / name).unlink(missing_ok=True)
            (own / name).write_text(text, encoding="utf-8")


def _memory(file: Path) -> str:
    """An `@path` import starts from the file that holds it, and this text is moved."""

    def place(found: re.Match[str]) -> str:
        if found[1].startswith("/") or not os.path.isfile(file.parent / found[1].replace("\\ ", " ")):
            return found[0]
        return "@" + str(file.parent).replace(" ", "\\ ") + "/" + found[1]

    return IMPORT.sub(place, read_text(file))


def _settings(file: Path) -> dict[str, Any]:
    settings = {}
    for document in read_documents(file) if file.is_file() else ():
        if not isinstance(settings := document.value, dict):
            raise InvalidInput(document.problem("These settings are not a JSON object.", "Make them one."))
    return settings


def _placed(server: Any, project: Path, workdir: Path) -> Any:
    """A server starts in the workspace, so a word that names a file which only the project has is made absolute."""

    def place(word: Any) -> Any:
        ours = isinstance(word, str) and os.path.isfile(project / word) and not os.path.exists(workdir / word)
        return str(project / word) if ours else word

    match server:
        case {"command": command} if isinstance(words := server.get("args", []), list):
            return server | {"command": place(command), "args": [place(word) for word in words]}
    return server
