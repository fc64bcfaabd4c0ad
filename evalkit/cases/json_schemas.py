"""JSON Schemas for editors, made from the models. `python -m evalkit.cases.json_schemas schemas` writes them."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from evalkit.cases.forms import SPELLINGS, CaseForm
from evalkit.config import Config
from evalkit.trials.checks.registry import check_types, spellings


class _Compact(GenerateJsonSchema):
    def __init__(self, **options: Any) -> None:
        options["union_format"] = "primitive_type_array"
        super().__init__(**options)

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


def _add_spellings(schema: dict[str, Any], others: Mapping[str, str]) -> None:
    schema["properties"] |= {other: schema["properties"][name] for other, name in others.items()}
    for name in schema.pop("required", ()):
        keys = [name, *(other for other in others if others[other] == name)]
        schema.setdefault("allOf", []).append({"anyOf": [{"required": [key]} for key in keys]})


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_Compact)
    schema["properties"]["$schema"] = {"type": "string"}
    return schema


def cases_schema() -> dict[str, Any]:
    types = dict(check_types())
    models: list[type[BaseModel]] = [CaseForm, *dict.fromkeys(types.values())]
    _, schema = models_json_schema([(model, "validation") for model in models], schema_generator=_Compact)
    definitions = schema["$defs"]
    for kind in dict.fromkeys(types.values()):
        _add_spellings(definitions[kind.__name__], spellings(kind))
    # if/then, unlike anyOf, lets an editor complain about the one type that was meant.
    by_type = [
        {"if": {"type": "object", "properties": {"type": {"const": name}}}, "then": _reference(kind.__name__)}
        for name, kind in types.items()
    ]
    definitions["Check"] = {
        "type": ["object", "string"],
        "required": ["type"],
        "properties": {"type": {"enum": list(types)}},
        "allOf": by_type,
    }
    case = definitions["CaseForm"]
    case["properties"]["checks"]["items"] = _reference("Check")
    case["properties"]["$schema"] = {"type": "string"}
    _add_spellings(case, SPELLINGS)
    cases = {"type": "array", "items": _reference("CaseForm")}
    wrapped = {"type": "object", "required": ["cases"], "properties": {"cases": cases}}
    return {"title": "Cases", "anyOf": [_reference("CaseForm"), cases, wrapped], **schema}


def schema_files() -> dict[str, str]:
    schemas = {"evalkit.schema.json": config_schema(), "cases.schema.json": cases_schema()}
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {name: json.dumps(dialect | schema, indent=1) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, text in schema_files().items():
        Path(sys.argv[1], name).write_text(text)
