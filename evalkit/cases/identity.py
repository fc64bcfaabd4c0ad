"""Hashes and derived ids, which are the same on every machine and for every spelling."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit.trials.checks.base import Check

# What tools leave in a folder on one machine and not on another.
LITTER = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store", ".venv", "node_modules"}
_LARGEST_TEXT = 2**20
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: Any) -> str:
    return hashlib.sha256(_CANONICAL(value).encode()).hexdigest()[:16]


def derived_id(prefix: str | None, input: Any, turns: list[str]) -> str:
    """A few words of the input, and enough of its hash to tell it from any other."""
    text = input if isinstance(input, str) else str(input[-1].get("content"))
    words = "-".join(re.findall(r"[^\W_]+", text[:200].lower())[:5])[:40].rstrip("-")
    return "-".join(part for part in (prefix, words, digest([input, turns])[:8]) if part)


def check_digest(check: Check) -> str:
    # Defaults are left out, so that a new option on a check does not make an edit of every case.
    return digest([check.type, check.model_dump(exclude_defaults=True, exclude={"type", "message"})])


def fixture_digest(folder: Path) -> str:
    return digest(sorted(_entries(str(folder), "")))


def _entries(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if entry.name not in LITTER]
    for entry in entries:
        name = prefix + entry.name
        if entry.is_symlink():
            yield name, f"link {os.readlink(entry.path)}"
        elif entry.is_dir():
            yield from _entries(entry.path, f"{name}/")
        elif entry.is_file():
            yield name, _file_digest(entry.path, entry.stat())


def _file_digest(path: str, status: os.stat_result) -> str:
    with open(path, "rb", buffering=0) as file:
        if status.st_size > _LARGEST_TEXT:
            content = hashlib.file_digest(file, "sha256")
        else:
            data = file.readall()
            # git may check text out with either line ending.
            content = hashlib.sha256(data if b"\0" in data else data.replace(b"\r\n", b"\n"))
    return content.hexdigest() + ("x" if status.st_mode & stat.S_IXUSR else "")
