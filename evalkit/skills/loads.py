"""Finds the attempts to load a skill in a trace."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from evalkit.trials.record import Event, ToolEvent

LOADERS = frozenset({"skill", "skills", "load_skill", "use_skill", "activate_skill"})
READERS = frozenset({"read", "read_file", "view"})


@dataclass(frozen=True, kw_only=True, slots=True)
class SkillLoad:
    name: str
    # refused: the tool answered with an error. unresolved: the call is on record, and its result is not.
    status: Literal["loaded", "refused", "unresolved"]
    body: str | None = None  # the instructions that the model was given, where they were recorded
    error: str | None = None

    def is_of(self, skill: str) -> bool:
        """A plugin's skill is loaded as `plugin:name`."""
        return skill in (self.name, self.name.rpartition(":")[2])


def skill_loads(trace: Iterable[Event]) -> list[SkillLoad]:
    """Every attempt, in order."""
    loads = []
    bodies: dict[str, str | None] = {}
    for event in trace:
        if not isinstance(event, ToolEvent) or not (name := _skill_named(event)):
            continue
        if event.error is not None:
            loads.append(SkillLoad(name=name, status="refused", error=event.error))
        elif event.output is None:
            loads.append(SkillLoad(name=name, status="unresolved"))
        else:
            bodies[name] = bodies.get(name) or _body(event.output)  # a repeated load does not repeat the body
            loads.append(SkillLoad(name=name, status="loaded", body=bodies[name]))
    return loads


def has_loaded(trace: Iterable[Event], skill: str) -> bool:
    return any(load.status == "loaded" and load.is_of(skill) for load in skill_loads(trace))


def _skill_named(call: ToolEvent) -> str | None:
    tool = call.name.lower()
    if tool in LOADERS:
        return _argument(call.input, "skill", "skill_name", "name", "command").strip().lstrip("/")
    if tool in READERS:
        found = re.search(r"(?:^|/)([^/]+)/SKILL\.md$", _argument(call.input, "file_path", "path"))
        return found[1] if found else None
    return None


def _argument(given: Any, *names: str) -> str:
    values = map(given.get, names) if isinstance(given, dict) else [given]
    return next((value for value in values if isinstance(value, str)), "")


def _body(output: Any) -> str | None:
    if isinstance(output, list):
        output = "\n".join(_argument(block, "text") for block in output)
    text = _argument(output, "body", "content", "text")
    if re.match(r'Skill "[^"]+" \w+ \(forked execution', text):  # Claude Code gives the skill's result, not its text
        return None
    return re.sub(r"\ALaunching skill: .*", "", text).strip() or None
