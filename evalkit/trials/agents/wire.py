"""Parses an agent's JSON into values that can be stored and read back."""

import json
import re
from typing import Any

DEEPEST = 100
SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"nested more than {DEEPEST} levels deep")


def parse_json(data: bytes | str) -> Any:
    """Raises ValueError."""
    text = data if isinstance(data, str) else data.decode(errors="replace").removeprefix("\ufeff")
    try:
        value = _decode(text)
    except RecursionError:
        raise TooDeep from None
    if text.count("[") + text.count("{") > DEEPEST:
        _refuse_depth(value)
    if SURROGATE.search(text):  # JavaScript cuts emoji in half, and half of one is not valid in any file
        value = _decode(json.dumps(value, ensure_ascii=False).encode(errors="replace").decode())
    return value


def _refuse_depth(value: Any) -> None:
    level = [value]
    for _ in range(DEEPEST + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return
        level = [child for container in containers for child in container]
    raise TooDeep
