"""What a judge must answer, and the refusal of anything else."""

import json
from dataclasses import dataclass
from typing import Any, Literal

Scale = Literal["binary", "levels", "fraction", "pair"]

# The field that holds the result, and its schema. The API takes no numeric bounds.
RESULT: dict[Scale, tuple[str, dict[str, Any]]] = {
    "binary": ("verdict", {"type": "string", "enum": ["pass", "fail"]}),
    "levels": ("score", {"type": "integer", "enum": [1, 2, 3, 4, 5]}),
    "fraction": ("score", {"type": "number", "description": "From 0 to 1."}),
    "pair": ("winner", {"type": "string", "enum": ["A", "B", "tie"]}),
}
STOPS = {
    "max_tokens": "its reply was cut off at the token limit",
    "model_context_window_exceeded": "its reply was cut off at the end of its context window",
    "refusal": "it refused to answer",
}


class NoVerdict(Exception):
    def __init__(self, why: str, *, ask_again: bool = True) -> None:
        super().__init__(why)
        self.ask_again = ask_again


@dataclass(frozen=True, kw_only=True, slots=True)
class Verdict:
    result: str | float
    confident: bool
    evidence: str
    reason: str


def schema(scale: Scale) -> dict[str, Any]:
    """Evidence and reason come first, so that the result follows from them."""
    name, result = RESULT[scale]
    properties = {
        "evidence": {"type": "string"},
        "reason": {"type": "string"},
        name: result,
        "confidence": {"type": "string", "enum": ["high", "low"]},
    }
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def read_verdict(message: dict[str, Any], scale: Scale) -> Verdict:
    """From a reply of the Messages API. A compatible server may ignore the schema, so all of it is checked."""
    if (stop := str(message.get("stop_reason"))) != "end_turn":
        raise NoVerdict(STOPS.get(stop, f"it stopped with `{stop}`"))
    text = _last_text(message.get("content"))
    try:
        fields = json.loads(text.removeprefix("```json").strip("`"), object_pairs_hook=_each_once)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise NoVerdict(f"it answered in prose, not with a JSON verdict: {text}" if text else "its reply was empty")
    name = RESULT[scale][0]
    properties = schema(scale)["properties"]
    for field in (name, "confidence", "evidence", "reason"):
        if field not in fields:
            raise NoVerdict(f"its reply has no `{field}`: {text}")
        if not _fits(fields[field], properties[field]):
            raise NoVerdict(f"its reply has an invalid `{field}`: {text}")
    evidence, reason = (fields[field].encode(errors="replace").decode() for field in ("evidence", "reason"))
    return Verdict(result=fields[name], confident=fields["confidence"] == "high", evidence=evidence, reason=reason)


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` keeps the last of two equal keys, and a quotation that was not escaped can supply it."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise NoVerdict("its reply gives a field twice")
    return fields


def _last_text(content: object) -> str:
    """Thinking blocks may come before it."""
    for block in reversed(content if isinstance(content, list) else []):
        if isinstance(block, dict) and block.get("type") == "text" and isinstance(text := block.get("text"), str):
            return text.encode(errors="replace").decode().strip()
    return ""


def _fits(value: object, wanted: dict[str, Any]) -> bool:
    if isinstance(value, bool):
        return False
    if "enum" in wanted:
        return value in wanted["enum"]
    if wanted["type"] == "number":
        return isinstance(value, int | float) and 0 <= value <= 1
    return isinstance(value, str)
