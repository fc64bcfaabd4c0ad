"""Picks the files of a fixture that a judge needs to see."""

import os
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

SMALL_FIXTURE = 12_000  # bytes: up to here, every visible file is relevant
MOST_FILES = 20
LONGEST_READ = 1_000_000
NOT_ENTERED = {".git", "node_modules", ".venv", "__pycache__"}
CREDENTIALS = re.compile(r"\.env.*|.*\.(env|pem|key|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|npmrc|pypirc)")


def relevant_files(fixture: Path, mentions: str) -> list[str]:
    """The files that `mentions` names, in a stable order; then, of a small fixture, the others that are not hidden."""
    sizes = _sizes(fixture)
    paths: set[str] = set()
    for word in set(re.findall(r"[\w./@+-]+", mentions)):
        parts = word.rstrip(".").split("/")[-20:]
        paths.update("/".join(parts[start:]) for start in range(len(parts)))
    namesakes = Counter(name.rpartition("/")[2] for name in sizes)

    def is_named(name: str) -> bool:
        last = name.rpartition("/")[2]
        return name in paths or (last in paths and namesakes[last] == 1) or (" " in name and name in mentions)

    visible = [name for name in sizes if "/." not in f"/{name}"]
    rest = visible if len(visible) <= MOST_FILES and sum(sizes[name] for name in visible) <= SMALL_FIXTURE else []
    return sorted({*filter(is_named, sizes), *rest})


def file_text(path: Path, redact: Callable[[str], str]) -> str:
    with path.open("rb") as file:
        data = file.read(LONGEST_READ)
    text = "[a binary file]" if b"\0" in data else data.decode("utf-8-sig", "replace")
    if len(data) == LONGEST_READ and b"\0" not in data:  # the read may have ended within a secret
        return redact(text)[: len(text) // 2] + "[… the rest of the file is cut …]"
    return text


@lru_cache(maxsize=32)
def _sizes(fixture: Path) -> dict[str, int]:
    """Links are left out: they may lead out of the fixture."""
    sizes = {}
    for folder, folders, names in os.walk(fixture):
        folders[:] = set(folders) - NOT_ENTERED
        for name in names:
            path = Path(folder, name)
            if path.is_file() and not path.is_symlink() and not CREDENTIALS.fullmatch(name):
                sizes[path.relative_to(fixture).as_posix()] = path.stat().st_size
    return sizes
