"""Holds what passed between the action and the fake to GitHub's OpenAPI description.

Requests are checked in full. The fake's replies are partial, so each field that one has must exist there with that
type, and a field that it leaves out is no fault.
"""

import json
import os
from functools import cache
from pathlib import Path

from jsonschema import Draft4Validator

DESCRIPTION = os.environ.get("OPENAPI_DESCRIPTION")
SAMPLE = 3  # items checked of each list


@cache
def description():
    return json.loads(Path(DESCRIPTION).read_bytes())


def resolved(node):
    while "$ref" in node:
        keys, node = node["$ref"].split("/")[1:], description()
        for key in keys:
            node = node[key]
    return node


def departures(exchange):
    """Each way in which one exchange is not as described."""
    if exchange.template is None:
        return [] if exchange.path == "/graphql" else [f"{exchange.method} {exchange.path}: no such endpoint"]
    operation = description()["paths"][exchange.template][exchange.method.lower()]
    parameters = {each["name"]: resolved(each["schema"]) for each in map(resolved, operation.get("parameters", []))}
    found = [
        f"the parameter {name}={value}"
        for name, value in exchange.query.items()
        if name not in parameters or value not in parameters[name].get("enum", [value])
    ]
    if exchange.body is not None:
        schema = resolved(operation["requestBody"])["content"]["application/json"]["schema"]
        whole = Draft4Validator(schema | {"components": description()["components"]})
        found += [error.message for error in whole.iter_errors(exchange.body)]
        found += _misfits(exchange.body, {"properties": schema["properties"]}, "request")
    if exchange.status < 400:
        response = resolved(operation["responses"][str(exchange.status)])
        if exchange.reply is not None:
            found += _misfits(exchange.reply, response["content"]["application/json"]["schema"], "reply")
    return [f"{exchange.method} {exchange.template}: {each}" for each in found]


def _misfits(value, schema, where):
    schema = resolved(schema)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return min((_misfits(value, choice, where) for choice in choices), key=len)
    if "allOf" in schema:
        parts = [resolved(part).get("properties", {}) for part in schema["allOf"]]
        schema = {"type": "object", "properties": {key: part[key] for part in parts for key in part}}
    if value is None:
        return [] if schema.get("nullable") else [f"{where} is null"]
    own = Draft4Validator({key: schema[key] for key in ("type", "enum") if key in schema})
    if errors := [f"{where}: {error.message:.200}" for error in own.iter_errors(value)]:
        return errors * 100  # worse than any choice that is at least of the right type
    if isinstance(value, list):
        return [each for item in value[:SAMPLE] for each in _misfits(item, schema["items"], f"{where}[]")]
    known = schema.get("properties", {})
    return [
        each
        for key, item in (value.items() if isinstance(value, dict) else ())
        for each in (_misfits(item, known[key], f"{where}.{key}") if key in known else [f"{where}.{key} is unknown"])
    ]
