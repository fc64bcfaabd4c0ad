"""Reading and writing evalkit's own versioned files."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from evalkit.problems import InvalidInput, Problem

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Record = TypeVar("Record")


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file in one step, so that a kill or a full disk leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def parse_record(kind: type[Record], data: bytes, file: Path, fix: str, line: int | None = None) -> Record:
    from pydantic import ValidationError

    try:
        record: Record = _adapter(cast(type, kind)).validate_json(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidInput(Problem(f"This is not UTF-8 text ({error.reason}).", fix, file, line)) from None
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            message, fix = f"Format {first['input']!r} is not one that this version reads.", "Upgrade evalkit."
        else:
            where = ".".join(map(str, first["loc"]))
            message = f"This is not a valid {kind.__name__.lower()}: {where + ': ' if where else ''}{first['msg']}."
        raise InvalidInput(Problem(message, fix, file, line)) from None
    return record
