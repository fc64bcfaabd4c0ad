"""JSON Schema, kept offline."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from evalkit.strict import Mistake
from evalkit.trials.checks.base import MissingEvidence
from evalkit.trials.checks.matching import time_limit

_OFFLINE: Registry[Any] = Registry()  # jsonschema's default would fetch a `$ref`


def check_schema(schema: Any) -> None:
    if not isinstance(schema, dict) or not schema or not isinstance(schema.get("$schema", ""), str):
        raise Mistake("This is not a JSON Schema.", "Give one mapping, such as `{type: object}`.")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        resource = Resource.from_contents(schema, DRAFT202012)
        _follow_references(resource, _OFFLINE.resolver_with_root(resource))
    except SchemaError as error:
        raise Mistake(f"The schema is not valid at {error.json_path}: {error.message}.", "Correct it.") from None
    except (RecursionError, OverflowError, ValueError) as error:
        raise (
            error if isinstance(error, Mistake) else Mistake(f"The schema is not valid: {error}.", "Simplify it.")
        ) from None


def _follow_references(resource: Resource[Any], resolver: Any) -> None:
    if isinstance(resource.contents, dict) and "$ref" in resource.contents:
        reference = resource.contents["$ref"]
        try:
            resolver.lookup(str(reference))
        except Unresolvable:
            message = f"`$ref: {reference}` is not within the schema, and nothing is fetched."
            raise Mistake(message, "Put what it names under `$defs`.") from None
    for inner in resource.subresources():
        _follow_references(inner, resolver.in_subresource(inner))


def misfit(schema: dict[str, Any], data: Any) -> str | None:
    validator = validator_for(schema, Draft202012Validator)(schema, registry=_OFFLINE)
    try:
        with time_limit():
            error = best_match(validator.iter_errors(data))
    except Unresolvable as unresolved:
        raise MissingEvidence(f"the schema's `$ref` is not within it: {unresolved.ref}") from None
    return f"at {error.json_path}: {error.message}" if error else None
