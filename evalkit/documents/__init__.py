"""Reads the files that users write: text, YAML, JSON and JSON Lines."""

import stat
from pathlib import Path

from evalkit.documents.document import MAX_BYTES, Document
from evalkit.documents.from_json import parse_json, parse_json_lines
from evalkit.documents.from_yaml import parse_yaml
from evalkit.problems import InvalidInput, Problem

__all__ = ["PARSERS", "Document", "read_documents", "read_text"]

PARSERS = {
    ".yaml": parse_yaml,
    ".yml": parse_yaml,
    ".json": parse_json,
    ".jsonl": parse_json_lines,
    ".ndjson": parse_json_lines,
}


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The file's text, with no BOM and with plain newlines."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInput(Problem("This is not a regular file.", "Name a file.", path))
        if status.st_size > limit:
            raise InvalidInput(Problem(f"This file is larger than {limit >> 20} MiB.", "Split it.", path))
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InvalidInput(Problem(f"This cannot be read: {error.strerror}.", "Check the path.", path)) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(Problem("This is not UTF-8 text.", "Save it as UTF-8.", path, line)) from None


def read_documents(path: Path, limit: int = MAX_BYTES) -> list[Document]:
    """One for each YAML document or JSON line. An unknown ending is read as YAML. Raises InvalidInput."""
    return PARSERS.get(path.suffix.lower(), parse_yaml)(read_text(path, limit), path)
