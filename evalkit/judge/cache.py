"""Verdicts already paid for. One file each, written whole, so runs can share the folder and be killed."""

import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic_core import to_json

from evalkit.judge.verdicts import Verdict
from evalkit.problems import InvalidInput
from evalkit.storage import parse_record, write_whole

FOLDER = ".evalkit/verdicts"


@dataclass(frozen=True, kw_only=True, slots=True)
class Cached:
    format: Literal[1] = 1
    verdict: Verdict
    usd: float | None  # what it cost when it was asked


class VerdictCache:
    def __init__(self, root: Path) -> None:
        self.folder = root / FOLDER
        self.committed = _is_committed(root)  # then a pull request may have written it, so it is left alone
        self._own: dict[str, Cached] = {}

    def get(self, key: str) -> Cached | None:
        if key in self._own or self.committed:
            return self._own.get(key)
        path = self.folder / f"{key}.json"
        try:
            return parse_record(Cached, path.read_bytes(), path, "")
        except (OSError, InvalidInput):  # absent, damaged or of another version: it is asked again
            return None

    def put(self, key: str, cached: Cached) -> None:
        self._own[key] = cached
        if self.committed:
            return
        with suppress(OSError):  # a read-only checkout loses the saving, not the verdict
            if not (ignore := self.folder / ".gitignore").exists():
                write_whole(ignore, b"*\n")
            write_whole(self.folder / f"{key}.json", to_json(cached))


def _is_committed(root: Path) -> bool:
    """Whether git tracks any of the folder, or a link or submodule that stands in for it."""
    with suppress(FileNotFoundError):  # no git
        listed = subprocess.run(["git", "ls-files", "-z", ":(icase).evalkit"], cwd=root, capture_output=True).stdout
        return any(name == b".evalkit" or name.startswith(FOLDER.encode()) for name in listed.lower().split(b"\0"))
    return False
