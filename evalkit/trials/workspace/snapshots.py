"""Snapshots of workspaces in one private git store, and the repository that agents and checks see."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from evalkit.trials.agents.base import Trouble
from evalkit.trials.process import OUTPUT_LIMIT

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
# Outranks any .gitattributes, which could otherwise hide a file's lines from the diff.
AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding !diff\n"
IDENTITY = "[user]\nname = evalkit\nemail = evalkit@example.invalid\n"


@dataclass(frozen=True)
class Snapshot:
    tree: str = EMPTY_TREE
    commit: str | None = None
    index: bytes = b""


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = count()
        _lay_out(folder, "[core]\ncompression = 0\nquotePath = false\nfsync = none\n" + IDENTITY)
        _write(folder / "info/attributes", AS_THEY_ARE)

    def snapshot(self, workspace: str, base: Snapshot, present: list[str], gone: list[str]) -> Snapshot:
        """The base with those paths as they now are, committed."""
        if not present and not gone:
            return base
        index = self._stage(workspace, base, present, gone)
        tree = self._git(workspace, index, "write-tree").decode().strip()
        parent = ["-p", base.commit] if base.commit else []
        commit = self._git(workspace, index, "commit-tree", tree, *parent, "-m", "Start").decode().strip()
        return Snapshot(tree, commit, _take(index))

    def diff(self, workspace: str, base: Snapshot, present: list[str], gone: list[str]) -> str:
        index = self._stage(workspace, base, present, gone)
        output = index.with_suffix(".diff")
        try:
            options = ("--cached", "--binary", "--no-renames", f"--output={output}")
            self._git(workspace, index, "diff", *options, base.tree)
            if output.stat().st_size > OUTPUT_LIMIT:
                fix = "List what the agent builds or installs in the fixture's .gitignore."
                raise Trouble(f"The diff is larger than {OUTPUT_LIMIT >> 20} MiB. {fix}", passing=False)
            return output.read_bytes().decode(errors="replace")
        finally:
            index.unlink(missing_ok=True)
            output.unlink(missing_ok=True)

    def show(self, slot: str, base: Snapshot) -> None:
        """Makes the workspace a repository at `base`. Git finds it one folder up, so the workspace gains no file."""
        repository = Path(slot, ".git")
        _lay_out(repository, "[core]\nrepositoryformatversion = 0\nworktree = ../workspace\n" + IDENTITY)
        _write(repository / "objects/info/alternates", f"{self._folder / 'objects'}\n")
        _write(repository / "info/exclude", "__pycache__/\n")
        self.move_to(slot, base)

    def move_to(self, slot: str, base: Snapshot) -> None:
        if base.commit:
            _write(Path(slot, ".git/refs/heads/main"), base.commit + "\n")
            Path(slot, ".git/index").write_bytes(base.index)

    def show_changes(self, slot: str, base: Snapshot, new: list[str]) -> None:
        """Winds the index back to `base`, so that plain `git diff` shows the agent's commits and new files too."""
        workspace = f"{slot}/workspace"
        repository = Path(workspace, ".git")
        if repository.is_symlink() or not (repository / "HEAD").is_file():
            repository = Path(slot, ".git")
            if not (repository / "HEAD").is_file():
                self.show(slot, base)
        else:
            (repository / "objects/info").mkdir(parents=True, exist_ok=True)
            with (repository / "objects/info/alternates").open("a") as alternates:
                alternates.write(f"{self._folder / 'objects'}\n")
        index = self._index_of(base)
        if new:
            self._git(workspace, index, "add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul", paths=new)
        (repository / "index").unlink(missing_ok=True)
        if index.exists():
            shutil.move(index, repository / "index")

    def _index_of(self, base: Snapshot) -> Path:
        index = self._folder / f"index-{next(self._numbers)}"
        if base.index:
            index.write_bytes(base.index)
        return index

    def _stage(self, workspace: str, base: Snapshot, present: list[str], gone: list[str]) -> Path:
        index = self._index_of(base)
        if gone:
            self._git(workspace, index, "update-index", "--force-remove", "-z", "--stdin", paths=gone)
        if present:
            # Every file counts as big, which writes one pack and not a file for each.
            one_pack = ("-c", "core.bigFileThreshold=1") if len(present) > 100 else ()
            self._git(workspace, index, *one_pack, "update-index", "--add", "--replace", "-z", "--stdin", paths=present)
        return index

    def _git(self, workspace: str, index: Path, *arguments: str, paths: Iterable[str] = ()) -> bytes:
        workspace = workspace if os.path.isdir(workspace) else str(self._folder)
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self._folder),
            "GIT_WORK_TREE": workspace,
            "GIT_INDEX_FILE": str(index),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
        }
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        done = subprocess.run(
            ["git", *arguments], cwd=workspace, env=env, input=listed, capture_output=True, start_new_session=True
        )
        if done.returncode:
            raise Trouble(f"git could not read the workspace: {done.stderr.decode(errors='replace')}", passing=False)
        return done.stdout


def _lay_out(repository: Path, config: str) -> None:
    for folder in ("objects/info", "refs/heads", "info"):
        (repository / folder).mkdir(parents=True, exist_ok=True)
    _write(repository / "HEAD", "ref: refs/heads/main\n")
    _write(repository / "config", config)


def _write(file: Path, text: str) -> None:
    file.write_bytes(os.fsencode(text))


def _take(file: Path) -> bytes:
    data = file.read_bytes()
    file.unlink()
    return data
