"""Checks on the workspace that the agent left."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from evalkit.documents.document import MAX_BYTES
from evalkit.strict import Mistake, Names
from evalkit.trials.checks.base import Check, Evidence, MissingEvidence, Needs
from evalkit.trials.checks.matching import Pattern, Word, quoted, search, time_limit


def _relative(path: str) -> str:
    plain = posixpath.normpath(path)
    if not path or "\0" in path or plain.startswith("/") or plain.split("/")[0] == "..":
        raise Mistake(f"`{path}` is not a path within the workspace.", "Write it from the top of the fixture.")
    return plain


WorkspacePath = Annotated[Word, AfterValidator(_relative)]


class _WorkspaceCheck(Check):
    needs: ClassVar[Needs] = "workspace"


class Shell(_WorkspaceCheck):
    """The command exits with 0 in the workspace."""

    spellings = {"command": "cmd", "run": "cmd"}

    type: Literal["shell"] = "shell"
    cmd: Word
    timeout: float | None = Field(None, gt=0, description="Seconds. Default: the trial's.")

    @field_validator("cmd")
    @classmethod
    def _runnable(cls, cmd: str) -> str:
        if not cmd.strip() or "\0" in cmd:
            raise Mistake("This is not a command.", "Write one that exits with 0 for a pass.")
        return cmd

    @property
    def label(self) -> str:
        return f"shell {self.cmd.strip()}"

    async def fault(self, evidence: Evidence) -> str | None:
        finished = await evidence.workspace.shell(self.cmd, self.timeout)
        return None if finished.ok else str(finished)


class _FileCheck(_WorkspaceCheck):
    path: WorkspacePath

    @property
    def label(self) -> str:
        return f"{self.type} {self.path}"

    def absent(self, workspace: Path) -> str | None:
        if not os.path.exists(workspace / self.path):
            return f"`{self.path}` does not exist"
        if not (workspace / self.path).resolve().is_relative_to(workspace.resolve()):
            return f"`{self.path}` is a link that leads out of the workspace"
        return None


class FileExists(_FileCheck):
    """The file or folder is in the workspace."""

    spellings = {"file": "path", "name": "path"}

    type: Literal["file_exists"] = "file_exists"

    async def fault(self, evidence: Evidence) -> str | None:
        return self.absent(evidence.workspace.path)


class FileContains(_FileCheck):
    """The file holds this text, or a match for this pattern."""

    spellings = {"file": "path", "text": "value", "contains": "value", "content": "value", "regex": "pattern"}

    type: Literal["file_contains"] = "file_contains"
    value: Word | None = None
    pattern: Pattern | None = Field(None, description="`^` and `$` match at each line.")
    ignore_case: bool = False

    @model_validator(mode="after")
    def _one_thing_to_find(self) -> Self:
        if (self.value is None) == (self.pattern is None):
            raise Mistake("`file_contains` takes either `value` or `pattern`.", "Give one of them.")
        return self

    async def fault(self, evidence: Evidence) -> str | None:
        if absent := self.absent(evidence.workspace.path):
            return absent
        file = evidence.workspace.path / self.path
        if not file.is_file():  # reading a pipe would never end
            return f"`{self.path}` is not a regular file"
        if file.stat().st_size > MAX_BYTES:
            raise MissingEvidence(f"`{self.path}` is larger than {MAX_BYTES >> 20} MiB; use a `shell` check")
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            return f"`{self.path}` cannot be read: {error.strerror}"
        if search("(?m)" + (self.pattern or re.escape(self.value or "")), text, self.ignore_case):
            return None
        wanted = f"match for `{self.pattern}`" if self.pattern else quoted(self.value or "")
        return f"no {wanted} in `{self.path}`, which is {quoted(text.strip())}"


class Unchanged(_WorkspaceCheck):
    """Nothing at these paths was added, edited or removed."""

    spellings = dict.fromkeys(("path", "file", "files"), "paths")

    type: Literal["unchanged"] = "unchanged"
    paths: Names = Field(min_length=1, description="Files, folders or globs. `!` makes an exception.")

    @field_validator("paths")
    @classmethod
    def _within_the_workspace(cls, paths: list[str]) -> list[str]:
        if braced := next((path for path in paths if re.search(r"\{[^{},]*,[^{}]*\}", path)), None):
            raise Mistake(f"`{braced}` would match nothing: braces are not expanded.", "List each path.")
        return [_relative(path) for path in paths]

    @property
    def label(self) -> str:
        return f"unchanged {', '.join(self.paths)}"

    async def fault(self, evidence: Evidence) -> str | None:
        kept = [path for path in self.paths if not path.startswith("!")] or ["."]
        free = [posixpath.normpath(path[1:]) for path in self.paths if path.startswith("!")]
        with time_limit():
            changed = sorted(_within(kept, evidence.changed) - _within(free, evidence.changed))
        return f"changed {', '.join(f'`{path}`' for path in changed)}" if changed else None


def _within(places: list[str], paths: list[str]) -> set[str]:
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines(place for place in places if set(place) & set("*?[") and "\\" not in place)
    folders = tuple("" if place == "." else f"{place}/" for place in places)
    return {path for path in paths if f"{path}/".startswith(folders) or patterns.match_file(path)}


class Forbidden(Check):
    """No line that the agent added, or removed, matches the pattern."""

    needs: ClassVar[Needs] = "diff"
    spellings = {"regex": "pattern"}

    type: Literal["forbidden"] = "forbidden"
    pattern: Pattern
    side: Literal["added", "removed"] = Field("added", alias="in")
    ignore_case: bool = False

    @property
    def label(self) -> str:
        return f"forbidden {self.pattern}"

    async def fault(self, evidence: Evidence) -> str | None:
        pattern = re.compile(self.pattern, re.MULTILINE | (re.IGNORECASE if self.ignore_case else 0))
        spans_lines = "\n" in self.pattern or "\\n" in self.pattern
        with time_limit():
            for file, lines in _runs(evidence.diff, "+" if self.side == "added" else "-"):
                for text in ["\n".join(lines) + "\n"] if spans_lines else lines:
                    if pattern.search(text):
                        return f"{self.side} in `{file}`: {text.strip()}"
        return None


def _runs(diff: str, sign: str) -> Iterator[tuple[str, list[str]]]:
    """Each stretch of added or removed lines, with its file. A binary patch has no hunks, and so no lines."""
    for patch in f"\n{diff}".split("\ndiff --git ")[1:]:
        header, _, hunks = patch.partition("\n@@")
        names = header.partition("\n")[0]  # "a/NAME b/NAME", since renames are not detected
        file = names[len(names) // 2 + 1 :].strip('"')[2:]
        for first, lines in groupby(hunks.split("\n")[1:], key=lambda line: line[:1]):
            if first == sign:
                yield file, [line[1:].removesuffix("\r") for line in lines]
