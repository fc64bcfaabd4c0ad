"""Hands each trial a workspace identical to its fixture, reusing folders by undoing what was done to them."""

import asyncio
import os
import tempfile
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

from evalkit.cases.case import Case, Suite
from evalkit.trials.agents.base import Trouble
from evalkit.trials.checks.custom import Python
from evalkit.trials.process import Family
from evalkit.trials.python_host import PythonHost
from evalkit.trials.workspace import files
from evalkit.trials.workspace.image import WORKSPACE, Image, ignore_rules, mentions, touched
from evalkit.trials.workspace.snapshots import Snapshot, Store
from evalkit.trials.workspace.workspace import Services, Slot, Workspace, run_commands

PREPARE_SECONDS = 1800
IDLE_SLOTS = 64  # past this, the longest unused is deleted


class Recipe(NamedTuple):
    fixture: Path | None
    prepare: tuple[str, ...]
    env: tuple[tuple[str, str], ...]
    repository: bool


class Workspaces:
    """`async with Workspaces(...) as workspaces`; all that it made is deleted at the end."""

    def __init__(self, suite: Suite, environ: Mapping[str, str], name: str = "run") -> None:
        self._remote = suite.config.agent.http is not None
        self.top = os.path.realpath(tempfile.mkdtemp(prefix=f"evalkit-{name}-"))
        self._numbers = count()
        self._threads = ThreadPoolExecutor(os.cpu_count())
        checks = (check for case in suite.cases for check in case.checks)
        self._functions = sorted({check.function for check in checks if isinstance(check, Python)})
        python, store = PythonHost(suite, environ, self._functions), Store(Path(self.top, "store"))
        self._services = Services(store, environ, python, suite.config.agent.timeout, self.top, self._in_thread)
        self._images: dict[Recipe, Image | Trouble] = {}
        self._building: defaultdict[Recipe, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._idle: dict[Recipe, deque[Slot]] = {}  # the most recently used recipe last
        self._idle_count = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._services.python.__aexit__()
        self._threads.shutdown(cancel_futures=True)
        files.remove(self.top)

    async def load_checks(self) -> None:
        if self._functions:
            await self._services.python.load("a `python` check")

    @asynccontextmanager
    async def fresh(self, case: Case) -> AsyncIterator[Workspace]:
        """Raises Trouble if `prepare` or `setup` fails. A workspace left by an exception is not used again."""
        recipe = self._recipe(case)
        workspace = Workspace(case, await self._reused(recipe) or await self._new(recipe), self._services)
        try:
            if case.setup:
                async with AsyncExitStack() as background:
                    await workspace.set_up(background)
                    yield workspace
            else:
                yield workspace
        except Trouble:
            workspace.slot.spoilt = True
            raise
        finally:
            self._put_back(recipe, workspace.slot)

    async def changes(self, workspace: Workspace) -> tuple[list[str], str]:
        slot = workspace.slot
        now = slot.clean if _still_empty(slot) else await self._sized(slot.image, files.scan, slot.path)
        if now == slot.clean:
            slot.untouched = slot.image.movable and not workspace.case.setup
            return [], ""
        found: tuple[list[str], str] = await self._in_thread(workspace.changes, now)
        return found

    def _recipe(self, case: Case) -> Recipe:
        # An agent that evalkit starts may use git in an empty workspace; for a remote one that is wasted work.
        repository = bool(not self._remote or case.fixture or case.setup or case.prepare or case.checks_workspace)
        return Recipe(case.fixture, case.prepare, tuple(case.env.items()) if case.prepare else (), repository)

    def _unused_path(self) -> str:
        return f"{self.top}/{next(self._numbers):06}"

    async def _reused(self, recipe: Recipe) -> Slot | None:
        if not self._idle.get(recipe):
            return None
        slot = self._idle[recipe].popleft()
        self._idle_count -= 1
        try:
            if not slot.untouched:
                await self._sized(slot.image, self._reset, slot)
        except OSError:
            files.remove(slot.path)
            return None
        slot.untouched = False
        return slot

    def _reset(self, slot: Slot) -> None:
        if (now := files.scan(slot.path)) != slot.clean:
            slot.clean = files.mirror(slot.image.folder, slot.image.listing, slot.path, slot.clean, now)
            files.outlast(slot.clean, self.top)

    async def _new(self, recipe: Recipe) -> Slot:
        async with self._building[recipe]:
            if recipe not in self._images:
                try:
                    slot = await self._build(recipe)
                except Trouble as trouble:
                    self._images[recipe] = trouble
                    raise
                self._images[recipe] = slot.image
                return slot
        image = self._images[recipe]
        if isinstance(image, Trouble):
            raise Trouble(str(image), passing=False)
        if not image.movable:
            return await self._reused(recipe) or await self._build(recipe)
        slot = Slot(self._unused_path(), image, {})
        slot.clean = await self._sized(image, files.clone, image.folder, image.listing, slot.path)
        files.outlast(slot.clean, self.top)
        return slot

    async def _build(self, recipe: Recipe) -> Slot:
        path = self._unused_path()
        os.mkdir(path)
        if recipe.fixture:
            await self._in_thread(files.copy_fixture, str(recipe.fixture), path + WORKSPACE)
        else:
            os.mkdir(path + WORKSPACE)
        copied = files.scan(path)
        async with AsyncExitStack() as background:
            env = {**self._services.environ, **dict(recipe.env), "PWD": path + WORKSPACE}
            await run_commands("prepare", recipe.prepare, Path(path + WORKSPACE), env, PREPARE_SECONDS, background)
        slot: Slot = await self._in_thread(self._capture, path, copied, recipe.repository)
        return slot

    def _capture(self, path: str, copied: files.Listing, repository: bool) -> Slot:
        store, prepared = self._services.store, files.scan(path)
        ignored = ignore_rules(path + WORKSPACE, set(touched({}, copied)))
        tracked = [file for file in touched({}, prepared) if not ignored(file)]
        snapshot = store.snapshot(path + WORKSPACE, Snapshot(), tracked, [])
        if repository:
            store.show(path, snapshot)
        clean = {name: entry for name, entry in files.scan(path).items() if entry.is_folder or entry.has_content}
        folder = self._unused_path()
        listing = files.clone(path, clean, folder)
        movable = not mentions(path, touched(copied, prepared))
        files.outlast(clean, self.top)
        return Slot(
            path, Image(folder=folder, listing=listing, snapshot=snapshot, ignored=ignored, movable=movable), clean
        )

    def _put_back(self, recipe: Recipe, slot: Slot) -> None:
        if slot.spoilt and self._remote:  # a local agent was killed; a server may work on
            self._threads.submit(files.remove, slot.path)
            return
        # So that whatever remembers this trial's path does not reach the next. Nothing uses or checks a bare one.
        if slot.image.movable and (recipe.repository or not slot.untouched):
            old, slot.path = slot.path, self._unused_path()
            try:
                os.rename(old, slot.path)
            except OSError:  # the agent removed it
                return
        self._idle[recipe] = self._idle.pop(recipe, deque())
        self._idle[recipe].append(slot)
        self._idle_count += 1
        while self._idle_count > IDLE_SLOTS and (oldest := next(iter(self._idle))) != recipe:
            for unused in self._idle.pop(oldest):
                self._idle_count -= 1
                self._threads.submit(files.remove, unused.path)

    async def _sized(self, image: Image, work: Callable[..., Any], *arguments: Any) -> Any:
        return work(*arguments) if len(image.listing) < files.SMALL else await self._in_thread(work, *arguments)

    async def _in_thread(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)


def _still_empty(slot: Slot) -> bool:
    """The usual end for an HTTP agent, told in a quarter of the time that a scan takes."""
    folder = slot.path + WORKSPACE
    try:
        return (
            len(slot.clean) == 2 and os.lstat(folder).st_mode == slot.clean[WORKSPACE].mode and not os.listdir(folder)
        )
    except OSError:
        return False


def sweep(name: str) -> None:
    """Ends and deletes what a killed run of that name left behind."""
    Family(name).kill()
    for folder in Path(tempfile.gettempdir()).glob(f"evalkit-{name}-*"):
        files.remove(str(folder))
