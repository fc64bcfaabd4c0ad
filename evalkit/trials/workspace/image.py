"""A fixture after `prepare`: what each workspace is reset to."""

import mmap
import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalkit.patterns import is_pattern
from evalkit.trials.workspace.files import Entry, Listing
from evalkit.trials.workspace.snapshots import Snapshot

WORKSPACE = "/workspace"
# What running code leaves behind is no change by the agent.
LITTER = re.compile(r"(^|/)(\.git|__pycache__|\.pytest_cache|\.mypy_cache|\.ruff_cache)(/|$)")
DEPENDENCIES = ("node_modules/", ".venv/")


@dataclass(frozen=True, kw_only=True)
class Image:
    folder: str
    listing: Listing
    snapshot: Snapshot
    ignored: Callable[[str], bool]  # such files are left out of the diff, unless they are the fixture's own
    movable: bool  # False if it mentions the path that it was prepared at, as a virtual environment does


def ignore_rules(workspace: str, own: set[str]) -> Callable[[str], bool]:
    """The .gitignore as the fixture has it: an agent that edits it hides nothing."""
    file = Path(workspace, ".gitignore")
    if not file.is_file():
        return lambda path: path.startswith(DEPENDENCIES) and path not in own
    from pathspec import GitIgnoreSpec

    lines = filter(is_pattern, file.read_text("utf-8-sig", "replace").splitlines())
    spec = GitIgnoreSpec.from_lines([*DEPENDENCIES, *lines])
    return lambda path: path not in own and spec.match_file(path)


def touched(before: Listing, after: Listing) -> dict[str, Entry | None]:
    """The workspace's files that were written or removed (None), by their relative paths."""
    if before == after:
        return {}
    found: dict[str, Entry | None] = {}
    for path in sorted({path for path, _ in before.items() ^ after.items()}):
        old, new = (entry if entry and entry.has_content else None for entry in (before.get(path), after.get(path)))
        relative = path.removeprefix(WORKSPACE + "/")
        if (old or new) and relative != path and not LITTER.search(relative):
            found[relative] = new
    return found


def undiffable(before: Listing, after: Listing) -> str | None:
    """A commit, a branch or a new empty folder, if there is one."""
    parents = {path.rpartition("/")[0] for path in after}
    for path, entry in sorted(after.items() - before.items()):
        new_and_empty = entry.is_folder and path not in before and path not in parents
        if "/.git/refs/" in path or (new_and_empty and path.startswith(f"{WORKSPACE}/") and not LITTER.search(path)):
            return path.removeprefix(WORKSPACE).lstrip("/")
    return None


def mentions(slot: str, written: dict[str, Entry | None]) -> bool:
    needle = os.fsencode(slot)
    for relative, entry in written.items():
        path = f"{slot}{WORKSPACE}/{relative}"
        if entry and stat.S_ISLNK(entry.mode):
            if slot in os.readlink(path):
                return True
        elif entry and entry.size:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if content.find(needle) >= 0:
                    return True
    return False
