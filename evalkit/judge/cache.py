"""Verdicts already paid for. One file each, written whole, so runs can share the folder and be killed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic_core import to_json

from evalkit.judge.verdicts import Verdict
from evalkit.problems import InvalidInput
from evalkit.storage import parse_record, write_whole


@dataclass(frozen=True, kw_only=True, slots=True)
class Cached:
    format: Literal[1] = 1
    verdict: Verdict
    usd: float | None  # what it cost when it was asked


class VerdictCache:
    def __init__(self, root: Path) -> None:
        self.folder = root / ".evalkit" / "verdicts"

    def get(self, key: str) -> Cached | None:
        path = self.folder / f"{key}.json"
        try:
            return parse_record(Cached, path.read_bytes(), path, "")
        except (OSError, InvalidInput):  # absent, damaged or of another version: it is asked again
            return None

    def put(self, key: str, cached: Cached) -> None:
        with suppress(OSError):  # a read-only checkout loses the saving, not the verdict
            if not (ignore := self.folder / ".gitignore").exists():
                write_whole(ignore, b"*\n")
            write_whole(self.folder / f"{key}.json", to_json(cached))
