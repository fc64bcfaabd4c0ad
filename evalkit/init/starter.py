"""The first config and the first case, for an agent that has been found."""

import re
from pathlib import Path
from typing import Any

from evalkit.init.detect import NODE_SUFFIXES, NOT_SOURCE, Found
from evalkit.init.render import render
from evalkit.problems import InvalidInput, Problem
from evalkit.skills.library import read_skill, skill_files

MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt")
KEYS = {"anthropic|claude.agent.sdk": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
NOT_THE_AGENT = re.compile(r"\.(?!env\.|nvmrc|python-version)|(README|LICEN[CS]E|CHANGELOG|CONTRIBUTING)\b|evalkit\.")


def starter_files(config_file: Path, found: Found) -> dict[Path, str]:
    root = config_file.parent
    agent: dict[str, Any] = found.agent.model_dump(exclude_defaults=True)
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
        text = " ".join((root / file).read_text("utf-8", "replace") for file in files if (root / file).is_file())
        if keys := [key for package, key in KEYS.items() if re.search(package, text)]:
            return keys
    return []


def _watch(root: Path, found: Found) -> list[str]:
    if found.agent.claude_code:
        return list(dict.fromkeys([f"{found.agent.claude_code.skills}/**", ".claude/**", "CLAUDE.md", ".mcp.json"]))
    # Too wide costs a smoke run, and too narrow lets a change through unchecked: so all that is not surely beside it.
    entries = sorted(entry for entry in root.iterdir() if not NOT_THE_AGENT.match(entry.name))
    present = [
        re.sub(r"([\[*?\\]|^[!#])", r"\\\1", entry.name) + ("/**" if entry.is_dir() else "")
        for entry in entries
        if entry.name not in NOT_SOURCE and not (entry / "pyvenv.cfg").is_file()
    ]
    file = Path(found.source or found.glue or "")
    suffixes = (*NODE_SUFFIXES, ".json") if file.suffix in NODE_SUFFIXES else (".py",) if file.suffix else ()
    code = [f"**/*{suffix}" for suffix in suffixes]
    return list(dict.fromkeys([*code, "prompts/**", "tools/**", *(n for n in present if not n.endswith(suffixes))]))


def _first_case(root: Path, found: Found) -> str:
    if not found.agent.claude_code:
        return render("first.yaml")
    folder = root / (found.agent.claude_code.skills or "")
    skills = skill_files(folder)
    if not skills:
        raise InvalidInput(Problem("There is no NAME/SKILL.md in this folder.", "Name the folder of skills.", folder))
    name, file = next(iter(skills.items()))
    description = " ".join(str(read_skill(file).fields.get("description", name)).split())
    return render("first-skill.yaml", skill=name, prompt=f"I need help with this: {description}")
