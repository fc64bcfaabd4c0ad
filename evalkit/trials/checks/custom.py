"""A check that the team writes in Python."""

import ast
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr

from evalkit.config import check_function
from evalkit.strict import Data
from evalkit.trials.checks.base import Check, Evidence, MissingEvidence, Needs
from evalkit.trials.checks.matching import as_json


class Python(Check):
    """Your function returns True, or returns nothing and raises no AssertionError."""

    needs: ClassVar[Needs] = "workspace"
    spellings = dict.fromkeys(("fn", "target", "path", "name", "callable"), "function") | {"args": "arguments"}

    type: Literal["python"] = "python"
    function: str = Field(description="module:function")
    arguments: dict[str, Data] = Field({}, description="More parameters that the function may name.")

    _returns_a_verdict: bool = PrivateAttr(False)

    @property
    def label(self) -> str:
        return f"python {self.function}"

    def bind(self, locate: Callable[[str], Path | None]) -> Self:
        check_function(self.function, "function")
        module, _, name = self.function.partition(":")
        bound = self.model_copy()
        # An installed module is not found, and is left to the project's interpreter.
        if file := locate(module if module.endswith(".py") else module.replace(".", "/") + ".py"):
            bound._returns_a_verdict = _returns_a_value(file, name)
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
        if result is None and self._returns_a_verdict:
            return "returned None"
        return _fault_in(result)


def _returns_a_value(file: Path, name: str) -> bool:
    """None is a pass from a function that only asserts, but not from `return re.search(...)`."""
    try:
        module = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, OSError):  # it may be written for a newer Python
        return True
    functions = ast.FunctionDef, ast.AsyncFunctionDef
    waiting: list[ast.AST] = [node for node in module.body if isinstance(node, functions) and node.name == name]
    while waiting:
        if isinstance(node := waiting.pop(), ast.Return) and node.value:
            return True
        waiting += (child for child in ast.iter_child_nodes(node) if not isinstance(child, functions))
    return False


def _fault_in(result: Any) -> str | None:
    match result:
        case None | True | [True, _] | {"pass": True} | {"passed": True}:
            return None
        case [False, reason] | {"pass": False, "reason": reason} | {"passed": False, "reason": reason} if reason:
            return str(reason)
        case False | [False, _] | {"pass": False} | {"passed": False}:
            return "returned False"
    raise MissingEvidence(f"the function returned {as_json(result)}; return True, False or (False, reason)")
