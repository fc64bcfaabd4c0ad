"""Guesses how a project's agent runs, by reading its files and running none of them."""

import ast
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evalkit.config import AgentConfig, ClaudeCode
from evalkit.skills.library import USUAL_FOLDERS, skill_files

PYTHON_STARTER, NODE_ADAPTER = "evalkit_agent.py", "evalkit-agent.mjs"
NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts")
NOT_SOURCE = {"node_modules", "venv", "__pycache__", "dist", "build", "docs", "test", "tests", "cases", "evalkit-out"}
DEPTH = 4
AGENT_FILE = re.compile(r"(agent|assistant|bot|chat)|(^|/)(main|app|index)\.\w+$", re.IGNORECASE)
TEST_FILE = re.compile(r"^test_|[._](test|spec|d)\.")
# Likeliest first, without case or underscores.
ENTRIES = ("runagent", "agent", "run", "answer", "respond", "reply", "chat", "ask", "handle", "invoke", "default")
PROMPT_PARAMETER = re.compile(r"(user_)?(prompt|message|question|query|text|input|task)")
SUPPLIED = {"workdir", "env", "budget", "model", "case_id", "trial"}


@dataclass(frozen=True, kw_only=True)
class Found:
    description: str
    agent: AgentConfig
    source: Path | None = None  # from the project's folder
    export: str | None = None  # the function of `source` that the Node adapter calls
    glue: str | None = None  # a file that has to be written for it to run


def find_agent(root: Path) -> Found:
    # Code comes before skills, which many projects keep only for their developers' own use.
    for source in sorted(_likely_files(root), key=_likelihood):
        text = (root / source).read_text(encoding="utf-8-sig", errors="replace")
        if found := _python_agent(root, source, text) if source.suffix == ".py" else _node_agent(source, text):
            return found
    for folder in USUAL_FOLDERS:
        if skill_files(root / folder):
            return skills_agent(folder)
    if (root / "package.json").is_file():
        agent, glue = AgentConfig(command=f"node {NODE_ADAPTER}"), NODE_ADAPTER
    else:
        agent, glue = AgentConfig(python=f"{Path(PYTHON_STARTER).stem}:run"), PYTHON_STARTER
    return Found(description=f"none found, so {glue} is a placeholder: call yours from it", agent=agent, glue=glue)


def skills_agent(folder: str) -> Found:
    agent = AgentConfig(claude_code=ClaudeCode(skills=folder))
    return Found(description=f"Claude Code with the skills in {folder}", agent=agent)


def _likely_files(root: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(root):
        place = Path(parent).relative_to(root)
        barred = len(place.parts) >= DEPTH or "SKILL.md" in files or "pyvenv.cfg" in files
        folders[:] = [] if barred else [name for name in folders if name[0] != "." and name not in NOT_SOURCE]
        for file in () if barred else (place / name for name in files if not TEST_FILE.search(name)):
            if file.suffix in (".py", *NODE_SUFFIXES) and AGENT_FILE.search(str(file)) and (root / file).is_file():
                yield file


def _likelihood(file: Path) -> tuple[bool, bool, int, Path]:
    return "agent" not in file.stem.lower(), not _names_an_agent(file), len(file.parts), file


def _names_an_agent(file: Path) -> bool:
    return any(match[1] for match in AGENT_FILE.finditer(str(file)))


def _entry(names: list[str], source: Path) -> str | None:
    """The likeliest of a file's functions: one with a usual name, else the last of a file that is surely the agent."""
    plain = {name.lower().replace("_", ""): name for name in names}
    usual = [plain[entry] for entry in ENTRIES if entry in plain and (entry != "default" or _names_an_agent(source))]
    return next(iter(usual), names[-1] if names and "agent" in source.stem.lower() else None)


def _python_agent(root: Path, source: Path, text: str) -> Found | None:
    try:
        body = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError):  # perhaps written for a newer Python than ours
        body = []
    functions = [node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    name = _entry([function.name for function in functions if _takes_a_prompt(function)], source)
    # Stdin that is read as plain text, and only under the main guard, is for a person and not for our request.
    importable = name and "__main__" in text and not re.search(r"loads?\(sys\.stdin", text)
    if "sys.stdin" in text and _names_an_agent(source) and not importable:
        return _command_agent("python3", source)
    if name is None:
        return None
    base = source.parent
    while base.name and (root / base / "__init__.py").is_file():
        base = base.parent
    if base == source.parent and base.name:  # a loose script in a folder
        agent = AgentConfig(python=f"{source}:{name}")
    else:
        module = ".".join(source.relative_to(base).with_suffix("").parts).removesuffix(".__init__")
        agent = AgentConfig(python=f"{module}:{name}", env={"PYTHONPATH": str(base)} if base.name else {})
    return Found(description=f"the function {name} in {source}", agent=agent, source=source)


def _takes_a_prompt(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    names = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
    required = names[1 : len(names) - len(function.args.defaults)]
    return bool(names and PROMPT_PARAMETER.fullmatch(names[0])) and function.name[0] != "_" and {*required} <= SUPPLIED


def _node_agent(source: Path, text: str) -> Found | None:
    if re.search(r"process\.stdin|readFileSync\((0|.\/dev\/stdin)", text) and _names_an_agent(source):
        return _command_agent("node", source)
    names = re.findall(r"\bexport (?:async )?(?:function|const) (\w+)", text)
    names += re.findall(r"\bexports\.(\w+) ?=", text) + re.findall(r"\bexport (default) (?:async|function)", text)
    for listed in re.findall(r"(?:\bexport|\bmodule\.exports ?=) ?\{([^}]*)", text):
        names += re.findall(r"(\w+)\s*(?:[,:]|$)", listed)
    name = _entry(names, source)
    if name is None:
        return None
    agent = AgentConfig(command=f"node {NODE_ADAPTER}")
    description = f"the function {name} in {source}, through {NODE_ADAPTER}"
    return Found(description=description, agent=agent, source=source, export=name, glue=NODE_ADAPTER)


def _command_agent(program: str, source: Path) -> Found:
    command = shlex.join([program, str(source)])
    return Found(description=f"the command {command}", agent=AgentConfig(command=command), source=source)
