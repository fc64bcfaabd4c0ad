"""The first config and the first case, for an agent that has been found."""

import re
from pathlib import Path
from typing import Any

from evalkit.init.detect import Found
from evalkit.init.render import render
from evalkit.problems import InvalidInput, Problem
from evalkit.skills.library import read_skill, skill_files

MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt")
KEYS = {"anthropic|claude.agent.sdk": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
BESIDE_THE_AGENT = ("README.md", "CHANGELOG.md", "LICENSE", ".gitignore", ".github/", "docs/", "tests/")
# Watched even while absent, since adding one changes the agent.
READ_BY_CLAUDE_CODE = (".claude/**", "CLAUDE.md", "AGENTS.md", ".mcp.json")
NAMED_FILE = re.compile(r"""["'`](?:\./)?(\w[\w./-]{0,200}\.(?:md|txt|json|ya?ml|toml|j2))["'`]""")


def starter_files(config_file: Path, found: Found) -> dict[Path, str]:
    root = config_file.parent
    agent: dict[str, Any] = found.agent.model_dump(exclude_defaults=True)
    if found.agent.command and found.source and _opens_project_files(root, found.source):
        agent["cwd"] = "project"
    keys = provider_keys(root, found.source)
    if found.agent.claude_code:
        agent["needs"] = ["ANTHROPIC_API_KEY"]
    elif keys and not found.agent.http and (found.source or not found.glue):
        agent |= {"meter": True, "needs": keys} if len(keys) == 1 else {"meter": True}
    files = {
        config_file: render("evalkit.yaml", agent=agent, watch=_watch(root, found)),
        root / "cases/first.yaml": _first_case(root, found),
    }
    if found.glue:
        files[root / found.glue] = render(found.glue, source=found.source, export=found.export)
    return files


def provider_keys(root: Path, source: Path | None = None) -> list[str]:
    """The keys of the model providers that the agent's file names, else of those among its dependencies."""
    for files in ([source] if source else [], MANIFESTS):
        text = " ".join(_text(root / file) for file in files)
        if keys := [key for package, key in KEYS.items() if re.search(package, text)]:
            return keys
    return []


def _opens_project_files(root: Path, source: Path) -> bool:
    """By a relative path, as it might its prompt, which a trial's workspace does not hold."""
    return any((root / name).is_file() for name in NAMED_FILE.findall(_text(root / source)))


def _watch(root: Path, found: Found) -> list[str]:
    if found.agent.claude_code:
        skills = f"{found.agent.claude_code.skills}/**"
        return [*([] if skills.startswith(".claude/") else [skills]), *READ_BY_CLAUDE_CODE]
    # Too wide costs a smoke run, while too narrow lets a change through unchecked: so it lists what to leave out.
    source = _text(root / found.source) if found.source else ""
    unused = [name for name in BESIDE_THE_AGENT if not re.search(rf"[\"'/]{name.rstrip('/')}[\"'/]", source)]
    return ["**", *(f"!/{name}**" if name.endswith("/") else f"!/{name}" for name in unused)]


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""


def _first_case(root: Path, found: Found) -> str:
    if not found.agent.claude_code:
        return render("first.yaml")
    folder = root / str(found.agent.claude_code.skills or "")
    skills = skill_files(folder)
    if not skills:
        raise InvalidInput(Problem("There is no NAME/SKILL.md in this folder.", "Name the folder of skills.", folder))
    name, file = next(iter(skills.items()))
    description = " ".join(str(read_skill(file).fields.get("description", name)).split())
    return render("first-skill.yaml", skill=name, prompt=f"I need help with this: {description}")
