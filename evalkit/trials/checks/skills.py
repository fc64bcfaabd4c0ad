"""Checks on which skills loaded."""

from typing import ClassVar, Literal

from pydantic import Field

from evalkit.skills.loads import skill_loads
from evalkit.trials.checks.base import Check, Evidence, MissingEvidence, Needs


class _SkillCheck(Check):
    needs: ClassVar[Needs] = "tools"
    spellings = {"skill": "name"}

    name: str = Field(min_length=1)

    @property
    def label(self) -> str:
        return f"{self.type} {self.name}"

    def why_not_loaded(self, evidence: Evidence) -> str | None:
        """None if the skill loaded."""
        loads = skill_loads(evidence.reply.trace)
        own = {load.status: load for load in loads if load.is_of(self.name)}
        if "loaded" in own:
            return None
        if "unresolved" in own:
            raise MissingEvidence(
                f"the load of `{self.name}` is unresolved: the call was recorded with no `output` and no `error`"
            )
        if "refused" in own:
            return f"the load of `{self.name}` was refused: {own['refused'].error}"
        others = ", ".join(dict.fromkeys(f"`{load.name}`" for load in loads))
        return f"never tried to load `{self.name}`" + (f"; it asked for {others}" if others else "")


class SkillLoaded(_SkillCheck):
    """The skill loaded, at any point of the trial."""

    type: Literal["skill_loaded"] = "skill_loaded"

    async def fault(self, evidence: Evidence) -> str | None:
        return self.why_not_loaded(evidence)


class SkillNotLoaded(_SkillCheck):
    """The skill did not load."""

    type: Literal["skill_not_loaded"] = "skill_not_loaded"

    async def fault(self, evidence: Evidence) -> str | None:
        return None if self.why_not_loaded(evidence) else f"loaded `{self.name}`"
