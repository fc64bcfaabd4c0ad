"""The job's checkout: what git can say of it, and who owns its files."""

import os
import subprocess
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Checkout:
    root: Path

    def git(self, *arguments: str) -> bytes | None:
        """None if git cannot tell, as when the checkout is shallow or is no repository."""
        try:
            done = subprocess.run(["git", *arguments], cwd=self.root, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError:
            return None
        return None if done.returncode else done.stdout

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.git(*arguments) or b"").strip()

    def paths(self, command: str, *arguments: str) -> list[str] | None:
        listed = self.git(command, "-z", *arguments)
        return None if listed is None else os.fsdecode(listed).split("\0")[:-1]

    def has(self, commit: str) -> bool:
        return self.git("cat-file", "-e", f"{commit}^{{commit}}") is not None

    def has_history(self, commit: str) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "false" and self.has(commit)

    def parents(self, commit: str) -> list[str]:
        """Read from the raw object, which names them even where a shallow checkout has cut them off."""
        header = self.text("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]

    def links(self) -> list[Path]:
        entries = self.paths("ls-files", "--stage") or []
        return [self.root / entry.partition("\t")[2] for entry in entries if entry.startswith("120000")]

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)


def find_checkout(folders: list[Path], commit: str) -> Checkout:
    """It need not be at the top of the workspace, and the config may lie in a submodule or another checkout."""
    tops = [Checkout(Path(top)) for folder in folders if (top := Checkout(folder).text("rev-parse", "--show-toplevel"))]
    return next((each for each in tops if each.has(commit)), tops[0] if tops else Checkout(folders[-1]))


def trust(config_folder: Path, workspace: Path, environ: MutableMapping[str, str]) -> None:
    """The container runs as root, and git refuses a repository that is someone else's."""
    folders = [workspace, *(each for each in (config_folder, *config_folder.parents) if workspace in each.parents)]
    first = int(environ.get("GIT_CONFIG_COUNT") or 0)
    for number, folder in enumerate(folders, first):
        environ[f"GIT_CONFIG_KEY_{number}"] = "safe.directory"
        environ[f"GIT_CONFIG_VALUE_{number}"] = str(folder)
    environ["GIT_CONFIG_COUNT"] = str(first + len(folders))


def hand_back(folder: Path, since: float) -> None:
    """Gives what root has written here to the folder's owner, who could not otherwise clean it up."""
    if os.geteuid() or not folder.is_dir() or not (owner := folder.stat()).st_uid:
        return
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in (*folders, *files)):
            with suppress(OSError):
                if (found := os.lstat(path)).st_uid == 0 and found.st_ctime >= since:
                    os.lchown(path, owner.st_uid, owner.st_gid)
