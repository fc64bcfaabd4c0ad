"""Questions about commits: put to the checkout where it has the answer, else to GitHub."""

from base64 import b64decode
from contextlib import suppress
from urllib.parse import quote

from entrypoint.api import PAGE, Api, GitHubTrouble
from entrypoint.checkout import Checkout
from entrypoint.payloads import ChangedFile, Commit, Comparison, Content, Message, Pull

# GitHub cuts its lists of files off at these lengths without saying so.
COMPARED_FILES = 300
PULL_FILES = 3000


class Commits:
    def __init__(self, checkout: Checkout, api: Api) -> None:
        self.checkout, self.api = checkout, api
        self._compared: dict[tuple[str, str], Comparison | None] = {}
        self._listed: dict[tuple[str, int], list[Commit] | None] = {}

    def history(self, tip: str, page: int = 1) -> list[Commit] | None:
        if (tip, page) not in self._listed:
            self._listed[tip, page] = self.api.find(list[Commit], "commits", sha=tip, per_page=PAGE, page=page)
        return self._listed[tip, page]

    def local(self, sha: str) -> Commit:
        return Commit(sha=sha, commit=Message(message=self.checkout.text("log", "-1", "--format=%s", sha, "--")))

    def compare(self, old: str, new: str) -> Comparison | None:
        if (old, new) not in self._compared:
            self._compared[old, new] = self.api.find(Comparison, f"compare/{quote(old)}...{quote(new)}")
        return self._compared[old, new]

    def tested_base(self, pull: Pull, sha: str) -> str:
        """The commit of the base branch that the code under test builds on. The payload's can be stale."""
        if pull.head.sha in (sha, self.checkout.text("rev-parse", "HEAD")):  # not the test merge
            if shared := self.checkout.text("merge-base", pull.base.sha, pull.head.sha):
                return shared
            compared = self.compare(pull.base.sha, pull.head.sha)
            return compared.merge_base_commit.sha if compared and compared.merge_base_commit else pull.base.sha
        parents = self.checkout.parents(sha)
        if not parents and (merge := self.api.find(Commit, f"commits/{sha}")):
            parents = [parent.sha for parent in merge.parents]
        return parents[0] if len(parents) == 2 else pull.base.sha

    def changed(self, old: str, new: str, pull: Pull | None = None) -> list[str] | None:
        """Every path that differs, a rename under both names. None if the whole list cannot be had."""
        if paths := self.checkout.paths(
            "diff", "--name-only", "--no-renames", "--ignore-submodules=none", old, new, "--"
        ):
            return paths
        with suppress(GitHubTrouble):
            if pull is None or pull.moved_on:  # GitHub lists a pull request's files as they are now
                compared = self.compare(old, new)
                if compared and compared.status in ("ahead", "identical") and compared.files is not None:
                    return _names(compared.files) if len(compared.files) < COMPARED_FILES else None
            elif pull.changed_files < PULL_FILES:
                files = list(self.api.each(list[ChangedFile], f"pulls/{pull.number}/files", PULL_FILES // PAGE))
                return _names(files) if pull.changed_files <= len(files) < PULL_FILES else None
        return None

    def queued_changes(self, branch: str, parent: str, sha: str) -> list[str] | None:
        """A merge group can be merged whole on its last entry's check, so the entries ahead count too."""
        own = self.changed(parent, sha)
        try:
            files = (compared.files or []) if (compared := self.compare(branch, sha)) else []
        except GitHubTrouble:
            return None
        return None if own is None or len(files) >= COMPARED_FILES else own + _names(files)

    def between(self, old: str, new: str) -> list[Commit]:
        """Those after `old` up to `new`, newest first."""
        if old == new:
            return []
        if self.checkout.has_history(new):
            lines = self.checkout.paths("log", "--first-parent", "-250", "--format=%H %s", f"{old}..{new}", "--")
            pairs = (line.partition(" ") for line in lines or [])
            return [Commit(sha=sha, commit=Message(message=subject)) for sha, _, subject in pairs]
        listed = self.history(new) or []  # the lookup has asked already
        if old in (shas := [each.sha for each in listed]):
            return listed[: shas.index(old)]
        compared = self.compare(old, new)
        return compared.commits[::-1] if compared else []

    def read(self, path: str, commit: str) -> bytes | None:
        if self.checkout.paths("ls-tree", commit, "--", path) == []:
            return None
        # A partial clone can have the commit and lack the file's content.
        if (data := self.checkout.git("cat-file", "blob", f"{commit}:{path}")) is not None:
            return data
        found = self.api.find(Content, f"contents/{quote(path)}", ref=commit)
        if found and found.encoding == "none":
            found = self.api.get(Content, f"git/blobs/{found.sha}")
        return b64decode(found.content) if found else None


def _names(files: list[ChangedFile]) -> list[str]:
    return [name for file in files for name in (file.filename, file.previous_filename) if name]
