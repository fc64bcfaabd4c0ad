"""Checks on which skills loaded."""

from typing import ClassVar, Literal

from evalkit.trials.checks.base import Check, Needs


class SkillLoaded(Check):
    needs: ClassVar[Needs] = "tools"

    type: Literal["skill_loaded"] = "skill_loaded"
    name: str


class SkillNotLoaded(Check):
    needs: ClassVar[Needs] = "tools"

    type: Literal["skill_not_loaded"] = "skill_not_loaded"
    name: str
