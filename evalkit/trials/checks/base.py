"""What a check is given, and what it must answer."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

from pydantic import Field

from evalkit.strict import Strict
from evalkit.trials.record import Reply, as_text

if TYPE_CHECKING:
    from evalkit.cases.case import Case
    from evalkit.trials.process import Finished

# What a check cannot do without. reply and tools: the stored trial is enough. diff: so is its stored diff.
# workspace: the live files. judge: a model, once the other checks have passed.
Needs = Literal["reply", "tools", "diff", "workspace", "judge"]


class MissingEvidence(Exception):
    """The check cannot tell, so the trial is an error and never a pass."""


class LiveWorkspace(Protocol):
    @property
    def path(self) -> Path: ...

    async def shell(self, command: str, timeout: float | None = None) -> "Finished":
        """Runs `sh -c` in the workspace, where plain `git diff` shows everything changed since setup."""

    async def python(self, target: str, arguments: dict[str, Any]) -> Any:
        """Calls `module:function` under the project's interpreter with those arguments that it names.

        Returns its JSON result. An AssertionError is raised again; any other trouble is MissingEvidence.
        """


@dataclass(kw_only=True, slots=True)
class Evidence:
    case: "Case"
    reply: Reply
    seconds: float
    diff: str  # since setup, as `git diff --binary --no-renames` prints it
    changed: list[str]  # the paths added, edited or removed since setup, ignored files included
    workspace: LiveWorkspace

    @property
    def text(self) -> str:
        return as_text(self.reply.output)

    @property
    def said(self) -> str:
        """The output of every turn."""
        return "\n".join([*map(as_text, self.reply.earlier_outputs), self.text])


class Check(Strict):
    """A subclass with a `type` of its own is all that a new check takes."""

    needs: ClassVar[Needs] = "reply"
    spellings: ClassVar[dict[str, str]] = {}  # other names that users write for its keys

    type: str
    critical: bool = Field(True, description="False reports the check without failing the trial.")
    message: str | None = Field(None, description="Shown when the check fails.")

    @property
    def label(self) -> str:
        """A few words that tell this check from the case's others, such as `tool_called create_refund`."""
        return self.type

    def bind(self, locate: Callable[[str], Path | None]) -> Self:
        """Reads the files that the check names into a copy of it. Raises ValueError if one is missing or bad."""
        return self

    async def fault(self, evidence: Evidence) -> str | None:
        """What is wrong, or None for a pass. Quote the agent whole: the runner redacts secrets, then shortens."""
        raise NotImplementedError
