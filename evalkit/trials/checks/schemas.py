"""JSON Schema, kept offline."""

from collections.abc import Iterator
from difflib import get_close_matches
from fractions import Fraction
from functools import cache
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend, validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from evalkit.strict import Mistake
from evalkit.trials.checks.base import MissingEvidence
from evalkit.trials.checks.matching import as_json, time_limit

_OFFLINE: Registry[Any] = Registry()  # jsonschema's default would fetch a `$ref`
_KEYWORDS = {*Draft7Validator.VALIDATORS, *Draft202012Validator.VALIDATORS}


def check_schema(schema: Any) -> None:
    if not isinstance(schema, dict) or not schema or not isinstance(schema.get("$schema", ""), str):
        raise Mistake("This is not a JSON Schema.", "Give one mapping, such as `{type: object}`.")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        resource = Resource.from_contents(schema, DRAFT202012)
        mistake = next(_mistakes(resource, _OFFLINE.resolver_with_root(resource)), None)
    except SchemaError as error:
        mistake = Mistake(f"The schema is not valid at {error.json_path}: {error.message}.", "Correct it.")
    except (RecursionError, OverflowError, ValueError) as error:
        mistake = Mistake(f"The schema is not valid: {error}.", "Simplify it.")
    if mistake:
        raise mistake


def _mistakes(resource: Resource[Any], resolver: Any) -> Iterator[Mistake]:
    """What the standard lets through. It ignores a misspelt keyword, which leaves a check that cannot fail."""
    keys = resource.contents if isinstance(resource.contents, dict) else {}
    for key in keys:
        if key not in _KEYWORDS and (meant := get_close_matches(key, _KEYWORDS, n=1, cutoff=0.8)):
            yield Mistake(f"`{key}` is not a keyword of JSON Schema.", f"Did you mean `{meant[0]}`?")
    if "$ref" in keys and not _leads_to_a_schema(str(keys["$ref"]), resolver):
        message = f"`$ref: {keys['$ref']}` names nothing within the schema, and nothing is fetched."
        yield Mistake(message, "Put what it names under `$defs`.")
    for inner in resource.subresources():
        yield from _mistakes(inner, resolver.in_subresource(inner))


def _leads_to_a_schema(reference: str, resolver: Any) -> bool:
    try:
        return isinstance(resolver.lookup(reference).contents, dict | bool)
    except (Unresolvable, ValueError, TypeError):
        return False


def _multiple_of(validator: Any, step: float, number: Any, schema: Any) -> Iterator[ValidationError]:
    """In decimal: as floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(number, "number") and Fraction(as_json(number)) % Fraction(as_json(step)):
        yield ValidationError(f"{number} is not a multiple of {step}")


@cache
def _exact(draft: Any) -> Any:
    return extend(draft, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]


def misfit(schema: dict[str, Any], data: Any) -> str | None:
    validator = _exact(validator_for(schema, Draft202012Validator))(schema, registry=_OFFLINE)
    try:
        with time_limit():
            error = best_match(validator.iter_errors(data))
    except Unresolvable as unresolved:
        raise MissingEvidence(f"the schema's `$ref` is not within it: {unresolved.ref}") from None
    return f"at {error.json_path}: {error.message}" if error else None
