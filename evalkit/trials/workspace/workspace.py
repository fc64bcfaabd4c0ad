"""One trial's workspace: its setup, what the agent changed, and commands run in it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.cases.case import Case
from evalkit.trials import process
from evalkit.trials.agents.base import Trouble
from evalkit.trials.checks.base import MissingEvidence
from evalkit.trials.python_host import PythonHost, Raised
from evalkit.trials.workspace.files import Entry, Listing, fingerprint, outlast, scan
from evalkit.trials.workspace.image import WORKSPACE, Image, touched, undiffable
from evalkit.trials.workspace.snapshots import Store

SETUP_SECONDS = 10  # at least, however short the trial's timeout


@dataclass(slots=True)
class Slot:
    """A folder that holds a workspace and its repository, and serves one trial after another."""

    path: str
    image: Image
    clean: Listing  # its listing when it last equalled the image
    spoilt: bool = False  # something may still be writing to it
    untouched: bool = False  # seen to be clean, with nothing run in it since


@dataclass(frozen=True)
class Services:
    store: Store
    environ: Mapping[str, str]
    python: PythonHost
    timeout: float
    probe: str
    in_thread: Callable[..., Awaitable[Any]]


async def run_commands(
    stage: str, commands: tuple[str, ...], workspace: Path, env: Mapping[str, str], seconds: float, keep: AsyncExitStack
) -> None:
    """What they start in the background lives as long as `keep`."""
    for command in commands:
        shell = process.spawned(["sh", "-c", f"exec >&2\n{command}"], cwd=workspace, env=env)
        child = await keep.enter_async_context(shell)
        if not await process.within(seconds, child.exited):
            raise Trouble(
                f"After {seconds:g} s, the {stage} command `{command}` {await child.finish(0)}", passing=False
            )
        if child.transport.get_returncode():
            raise Trouble(f"The {stage} command `{command}` {await child.finish(0)}", passing=False)


class Workspace:
    def __init__(self, case: Case, slot: Slot, services: Services) -> None:
        self.slot, self.case, self._services = slot, case, services
        self.folder = slot.path + WORKSPACE
        self._start, self._base = slot.clean, slot.image.snapshot
        self._set_up: dict[str, object] = {}  # fingerprints of the files that setup wrote
        self._new: list[str] = []
        self._shown = False
        self.beyond_diff: str | None = None

    @property
    def path(self) -> Path:
        return Path(self.folder)

    @property
    def _env(self) -> dict[str, str]:
        return {**self._services.environ, **self.case.env, "PWD": self.folder}

    @property
    def _timeout(self) -> float:
        return self.case.timeout or self._services.timeout

    async def set_up(self, keep: AsyncExitStack) -> None:
        await run_commands("setup", self.case.setup, self.path, self._env, max(self._timeout, SETUP_SECONDS), keep)
        await self._services.in_thread(self._rebase)

    def _rebase(self) -> None:
        now = scan(self.slot.path)
        written = touched(self._start, now)
        self._set_up = {path: self._fingerprint(path, entry) for path, entry in written.items()}
        self._base = self._services.store.snapshot(self.folder, self._base, *self._tracked(written))
        # Commits and branches that setup made are part of the task.
        own_history = any(
            path.startswith(("/.git/HEAD", "/.git/refs/")) for path, _ in self._start.items() ^ now.items()
        )
        if self._base is not self.slot.image.snapshot and not own_history:
            self._services.store.move_to(self.slot.path, self._base)
        self._start = scan(self.slot.path)
        outlast(self._start, self._services.probe)

    def changes(self, now: Listing) -> tuple[list[str], str]:
        """The paths that differ from when setup ended, and the diff."""
        written = touched(self._start, now)
        changed = {path: entry for path, entry in written.items() if self._differs(path, entry)}
        present, gone = self._tracked(changed)
        self._new = [path for path in present if f"{WORKSPACE}/{path}" not in self._start]
        diff = self._services.store.diff(self.folder, self._base, present, gone) if present or gone else ""
        self.beyond_diff = next(filter(self.slot.image.ignored, changed), None) or undiffable(self._start, now)
        return list(changed), diff

    def _differs(self, path: str, entry: Entry | None) -> bool:
        listed = f"{WORKSPACE}/{path}"
        before = self._start.get(listed)
        if not entry or not before or not before.has_content or before.size != entry.size:
            return True
        original = self._set_up[path] if path in self._set_up else fingerprint(self.slot.image.folder + listed, before)
        return original != self._fingerprint(path, entry)

    def _fingerprint(self, path: str, entry: Entry | None) -> object:
        return entry and fingerprint(f"{self.folder}/{path}", entry)

    def _tracked(self, files: dict[str, Entry | None]) -> tuple[list[str], list[str]]:
        paths = [path for path in files if not self.slot.image.ignored(path)]
        return [path for path in paths if files[path]], [path for path in paths if not files[path]]

    async def _show_changes(self) -> None:
        if self.path.is_symlink() or not self.path.is_dir():
            raise AssertionError("the agent removed its workspace")
        if not self._shown:
            self._shown, self.slot.untouched = True, False
            await self._services.in_thread(self._services.store.show_changes, self.slot.path, self._base, self._new)

    async def shell(self, command: str, timeout: float | None = None) -> process.Finished:
        await self._show_changes()
        return await process.run(["sh", "-c", command], cwd=self.path, env=self._env, timeout=timeout or self._timeout)

    async def python(self, target: str, arguments: dict[str, Any]) -> Any:
        await self._show_changes()
        try:
            async with (
                asyncio.timeout(self._services.timeout),
                self._services.python.session(self.case.env) as session,
            ):
                return (await session.call(target, arguments)).value
        except TimeoutError:
            raise MissingEvidence(f"`{target}` took more than {self._services.timeout:g} s") from None
        except Raised as raised:
            if raised.name == "AssertionError":
                raise AssertionError(raised.message or f"an assertion failed{raised.place}") from None
            raise MissingEvidence(f"`{target}` raised {raised}") from None
