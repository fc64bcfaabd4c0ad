"""Calls the project's Python functions under its own interpreter, each session in a fresh fork."""

import asyncio
import json
import shutil
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from evalkit.cases.case import Suite
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.base import Trouble
from evalkit.trials.agents.wire import parse_json
from evalkit.trials.process import OUTPUT_LIMIT, Family, kill_group, spawned

WORKER = Path(__file__).with_name("python_worker.py")
IMPORT_SECONDS = 300


@dataclass
class Raised(Exception):
    """The function raised, or its process died."""

    name: str
    message: str
    place: str = ""
    causes: list[dict[str, Any]] = field(default_factory=list)  # classes, status and retry_after of each in the chain

    def __str__(self) -> str:
        return f"{self.name}: {self.message}{self.place}"


@dataclass(frozen=True)
class Returned:
    value: Any
    is_tuple: bool


def find_interpreter(suite: Suite, environ: Mapping[str, str]) -> str:
    named = suite.config.agent.interpreter
    local = [".venv/bin/python"] if named is None else [named] if "/" in named else []
    for candidate in [*(str(suite.root / path) for path in local), *([named] if named else ["python3", "python"])]:
        if found := shutil.which(candidate, path=environ.get("PATH")):
            return found
    message = f"The interpreter `{named or 'python3'}` was not found."
    raise InvalidInput(Problem(message, "Set `agent.interpreter` to the project's Python.", suite.config_file))


async def _answer(reader: asyncio.StreamReader) -> Returned:
    try:
        line = await reader.readline()
        answer = parse_json(line) if line.endswith(b"\n") else None
    except ValueError as error:
        raise Raised("BadResult", f"it is past the limit on size or nesting ({error})") from None
    except ConnectionError:
        answer = None
    if answer is None:
        raise Raised("ProcessDied", "the Python process ended without answering")
    if "raised" in answer:
        raise Raised(**answer["raised"])
    return Returned(**answer)


@dataclass(frozen=True)
class Session:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def call(
        self, target: str, arguments: Mapping[str, Any], keywords: Mapping[str, Any] | None = None
    ) -> Returned:
        """Calls `module:function` with those arguments that it names, and all `keywords`. `workdir` is a Path."""
        self.writer.write(json.dumps({"target": target, "arguments": arguments, "keywords": keywords}).encode() + b"\n")
        return await _answer(self.reader)


class PythonHost:
    """`async with PythonHost(...) as host`. The worker starts at the first session and imports `preload` once."""

    def __init__(self, suite: Suite, environ: Mapping[str, str], preload: Sequence[str] = ()) -> None:
        self._suite, self._preload = suite, preload
        self._environ = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES", **environ}
        self._stack = AsyncExitStack()
        self._starting: asyncio.Task[socket.socket] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
        await self._stack.aclose()

    async def load(self, what: str) -> None:
        """Imports now, so that a wrong name costs no trial. `what` is the setting that the functions come from."""
        try:
            await asyncio.wait_for(self._worker(), IMPORT_SECONDS)
        except TimeoutError:
            raise Trouble(f"Importing {what} took more than {IMPORT_SECONDS} s.", passing=False) from None
        except Raised as raised:
            # With no line of the project's own in the traceback, it is the name that is wrong.
            if raised.name in ("ModuleNotFoundError", "AttributeError") and not raised.place:
                fix = "Name a function as `module:function`, importable from the config's folder."
                raise InvalidInput(Problem(f"{what}: {raised}.", fix, self._suite.config_file)) from None
            raise Trouble(f"Importing {what} raised {raised}", passing=False) from None

    async def _worker(self) -> socket.socket:
        self._starting = self._starting or asyncio.create_task(self._start(self._preload))
        return await asyncio.shield(self._starting)

    async def _start(self, preload: Sequence[str]) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._stack.enter_context(ours)
        with theirs:
            argv = [find_interpreter(self._suite, self._environ), str(WORKER), str(theirs.fileno()), *preload]
            worker = spawned(argv, cwd=self._suite.root, env=self._environ, pass_fds=[theirs.fileno()])
            child = await self._stack.enter_async_context(worker)
        reader, writer = await asyncio.open_unix_connection(sock=ours.dup(), limit=OUTPUT_LIMIT)
        try:
            threads = (await _answer(reader)).value
        except Raised as raised:
            raise raised if raised.causes else Raised(raised.name, f"Python {await child.finish(1)}") from None
        finally:
            writer.close()
        if threads > 1 and preload:
            # A fork would lose the threads that the import started, so each session imports for itself.
            await self._stack.aclose()
            return await self._start(())
        ours.setblocking(True)
        return ours

    @asynccontextmanager
    async def session(
        self, env: Mapping[str, str] | None = None, port_swaps: Mapping[int, int] | None = None
    ) -> AsyncIterator[Session]:
        """A process of its own, killed with its children at the end."""
        control, family = await self._worker(), Family()
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):  # a dead worker shows below, as a process that does not answer
            socket.send_fds(control, [b"."], [theirs.fileno()])
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=OUTPUT_LIMIT)
        pid = 0
        try:
            pid = int(await reader.readline() or 0)
            opening = {"env": {**(env or {}), **family.mark}, "port_swaps": list((port_swaps or {}).items())}
            writer.write(json.dumps(opening).encode() + b"\n")
            yield Session(reader, writer)
        finally:
            if pid:
                kill_group(pid)
            family.kill()
            writer.close()
