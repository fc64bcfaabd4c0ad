"""Finds a check's class by its `type`, and builds the check from what the user wrote."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import get_args

from evalkit.documents import Document
from evalkit.documents.validation import validate
from evalkit.problems import InvalidInput, did_you_mean
from evalkit.trials.checks.base import Check

# Imported in this order, and only as far as a suite needs.
MODULES = ("output", "trajectory", "spend", "state", "judged", "skills", "custom")


def check_types() -> Iterator[tuple[str, type[Check]]]:
    for module in MODULES:
        for kind in vars(import_module(f"evalkit.trials.checks.{module}")).values():
            if isinstance(kind, type) and issubclass(kind, Check):
                yield from ((name, kind) for name in get_args(kind.model_fields["type"].annotation))


@cache
def _find(name: str) -> type[Check] | None:
    return next((kind for known, kind in check_types() if known == name), None)


@cache
def spellings(kind: type[Check]) -> dict[str, str]:
    """`value` stands for the first required key of any check that has no `value` of its own."""
    required = [name for name, field in kind.model_fields.items() if field.is_required()]
    return ({"value": required[0]} if required and "value" not in kind.model_fields else {}) | kind.spellings


def parse_check(document: Document) -> Check:
    """Raises InvalidInput."""
    if isinstance(document.value, str):
        document = document.holding({"type": "shell", "cmd": document.value})
    name = document.value.get("type") if isinstance(document.value, dict) else None
    if not isinstance(name, str):
        fix = "Write it as `{type: contains, value: refund}`, or as text for a shell command."
        raise InvalidInput(document.problem("This check has no `type`.", fix))
    if not (kind := _find(name)):
        known = dict(check_types())
        fix = did_you_mean(name, known) or f"Use one of: {', '.join(known)}."
        raise InvalidInput(document.problem(f"`{name}` is not a type of check.", fix, ["type"]))
    # Without its `type`, a check goes by its class's first name.
    keys = {key: value for key, value in document.value.items() if key != "type"}
    return validate(kind, document.holding(keys), spellings(kind))
