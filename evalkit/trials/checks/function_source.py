"""What the source of a `python` check says, read without running it."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from evalkit.problems import did_you_mean
from evalkit.strict import Mistake

_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef


class Source(NamedTuple):
    lines: tuple[str, ...] = ()
    returns_a_value: bool = False  # None is a pass from a function that only asserts, not from `return re.search(...)`


def read_source(file: Path, name: str) -> Source:
    """Not the whole file, which may hold the agent too: each change to that would then restart the case's reference."""
    try:
        data = file.read_bytes()
        statements = ast.parse(data).body
    except (SyntaxError, ValueError, OSError):  # it may be written for a newer Python
        return Source(returns_a_value=True)
    functions = {node.name: node for node in statements if isinstance(node, _FUNCTIONS)}
    first = name.partition(".")[0]
    if not re.search(rf"\b{first}\b|import \*|__getattr__", data.decode(errors="replace")):
        raise Mistake(f"{file.name} has no `{first}`.", did_you_mean(first, functions) or "Define it.", "function")
    # Lines, since what `ast.dump` prints differs from one Python to the next.
    rows = [row.decode("utf-8-sig", "replace").rstrip() for row in data.splitlines()]
    lines = (row for node in _used_by(first, statements) for row in rows[node.lineno - 1 : node.end_lineno])
    code = tuple(line for line in lines if line and not line.lstrip().startswith("#"))
    return Source(code, name in functions and _returns_a_value(functions[name]))


def _used_by(name: str, statements: list[ast.stmt]) -> list[ast.stmt]:
    """Its definition, and those of the functions, classes and constants that it leads to."""
    defining: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
            defining.setdefault(statement.name, []).append(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    defining.setdefault(node.id, []).append(statement)
    used = defining.pop(name, [])
    for statement in used:  # grows as it is read
        for node in ast.walk(statement):
            used += defining.pop(node.id, []) if isinstance(node, ast.Name) else []
    return used


def _returns_a_value(function: ast.AST) -> bool:
    inside = (node for node in ast.iter_child_nodes(function) if not isinstance(node, (*_FUNCTIONS, ast.expr)))
    return any(node.value if isinstance(node, ast.Return) else _returns_a_value(node) for node in inside)
