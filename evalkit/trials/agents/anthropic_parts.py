"""Reads what the `anthropic` agent is made of: its prompt, its tools and its skills."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from evalkit.cases.case import Suite
from evalkit.config import AnthropicLoop
from evalkit.documents import read_documents, read_text
from evalkit.documents.scalars import as_data
from evalkit.documents.validation import validate
from evalkit.problems import InvalidInput, Problem
from evalkit.skills.library import Skill, read_skill, skill_files, skill_folders
from evalkit.strict import Strict

SKILL_TOOL, SKILL_FILE_TOOL = "Skill", "read_skill_file"


class Tool(Strict):
    name: str = Field(pattern=r"^[a-zA-Z0-9_-]{1,128}$")
    description: str = ""
    input_schema: dict[str, Any] = {"type": "object", "properties": {}}
    strict: bool | None = None
    python: str = Field(pattern=r"^.+:[\w.]+$", description="module:function")


@dataclass(frozen=True)
class Parts:
    system: str
    tools: dict[str, Tool]
    skills: dict[str, Skill]

    def declarations(self) -> list[dict[str, Any]]:
        """The tools as the API takes them."""
        declared = [as_data(tool.model_dump(exclude={"python"}, exclude_none=True)) for tool in self.tools.values()]
        if self.skills:
            listing = "\n".join(f"- {name}: {skill.fields['description']}" for name, skill in self.skills.items())
            loader = f"Loads a skill's instructions. When a skill fits the task, load it first. Skills:\n{listing}"
            declared.append(_declaration(SKILL_TOOL, loader, "skill"))
            declared.append(_declaration(SKILL_FILE_TOOL, "Reads a file that a loaded skill names.", "skill", "path"))
        return declared

    def use_skill(self, tool: str, arguments: dict[str, Any]) -> str:
        """Raises LookupError with what to tell the model."""
        name, path = str(arguments.get("skill")), str(arguments.get("path"))
        if name not in self.skills:
            raise LookupError(f"Unknown skill: {name}")
        if tool == SKILL_TOOL:
            return self.skills[name].body
        folder = self.skills[name].folder.resolve()
        try:
            if (file := (folder / path).resolve()).is_relative_to(folder):
                return read_text(file)
        except (InvalidInput, ValueError):
            pass
        raise LookupError(f"The skill has no text file at {path}")


def _declaration(name: str, description: str, *parameters: str) -> dict[str, Any]:
    properties = {parameter: {"type": "string"} for parameter in parameters}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"name": name, "description": description, "input_schema": schema}


def read_parts(suite: Suite, config: AnthropicLoop) -> Parts:
    """Raises InvalidInput with every problem."""
    problems: list[Problem] = []
    system, tools = "", {}
    skills = {name: read_skill(file) for name, file in skill_files(*skill_folders(suite)).items()}
    try:
        system = read_text(suite.root / config.system)
    except InvalidInput as invalid:
        problems += invalid.problems
    try:
        tools = _read_tools(suite.root / config.tools, bool(skills)) if config.tools else {}
    except InvalidInput as invalid:
        problems += invalid.problems
    if problems:
        raise InvalidInput(*problems)
    return Parts(system, tools, skills)


def _read_tools(file: Path, has_skills: bool) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    problems: list[Problem] = []
    for entry in (entry for document in read_documents(file) for entry in document.entries()):
        try:
            tool = validate(Tool, entry)
        except InvalidInput as invalid:
            problems += invalid.problems
            continue
        if tool.name in tools or (has_skills and tool.name in (SKILL_TOOL, SKILL_FILE_TOOL)):
            problems.append(entry.problem(f"There is a tool named `{tool.name}` already.", "Rename one.", ["name"]))
        tools[tool.name] = tool
    if problems:
        raise InvalidInput(*problems)
    return tools
