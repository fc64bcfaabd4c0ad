"""A check that the team writes in Python."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, computed_field

from evalkit.config import check_function
from evalkit.strict import Data
from evalkit.trials.checks.base import Check, Evidence, MissingEvidence, Needs
from evalkit.trials.checks.function_source import Source, read_source
from evalkit.trials.checks.matching import as_json


class Python(Check):
    """Your function returns True, or returns nothing and raises no AssertionError."""

    needs: ClassVar[Needs] = "workspace"
    spellings = dict.fromkeys(("fn", "target", "path", "name", "callable"), "function") | {"args": "arguments"}

    type: Literal["python"] = "python"
    function: str = Field(description="module:function")
    arguments: dict[str, Data] = Field({}, description="More parameters that the function may name.")

    _source: Source = PrivateAttr(Source())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def code(self) -> tuple[str, ...]:
        """Dumped with the keys, so that loosening the function is an edit of the case."""
        return self._source.lines

    @property
    def label(self) -> str:
        return f"python {self.function}"

    def bind(self, locate: Callable[[str], Path | None]) -> Self:
        check_function(self.function, "function")
        module, _, name = self.function.partition(":")
        bound = self.model_copy()
        # An installed module is not found, and is left to the project's interpreter.
        path = module.removesuffix(".py") if module.endswith(".py") else module.replace(".", "/")
        if file := locate(f"{path}/__init__.py") or locate(f"{path}.py"):
            bound._source = read_source(file, name)
        return bound

    async def fault(self, evidence: Evidence) -> str | None:
        reply, case = evidence.reply, evidence.case
        offered = {
            "output": reply.output,
            "trace": [asdict(event) for event in reply.trace],
            "tool_calls": [asdict(call) for call in reply.tool_calls],
            "steps": reply.steps,
            "usd": reply.usd,
            "workdir": str(evidence.workspace.path),
            "diff": evidence.diff,
            "input": case.input,
            "expected": case.expected,
            "case_id": case.id,
        }
        try:
            result = await evidence.workspace.python(self.function, offered | self.arguments)
        except AssertionError as error:
            return str(error) or "an assertion failed"
        if result is None and self._source.returns_a_value:
            return "returned None"
        return _fault_in(result)


def _fault_in(result: Any) -> str | None:
    match result:
        case None | True | [True, _] | {"pass": True} | {"passed": True}:
            return None
        case [False, reason] | {"pass": False, "reason": reason} | {"passed": False, "reason": reason} if reason:
            return str(reason)
        case False | [False, _] | {"pass": False} | {"passed": False}:
            return "returned False"
    raise MissingEvidence(f"the function returned {as_json(result)}; return True, False or (False, reason)")
