"""Runs a process in a group of its own, and leaves nothing of it behind."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

OUTPUT_LIMIT = 32 * 2**20
TAIL = 64 * 2**10
DRAIN_SECONDS = 1
ERROR_LINE = re.compile(r"[\w.]*(Error|Exception)\b")


@dataclass(frozen=True, slots=True)
class Finished:
    code: int
    stdout: str
    stderr: str  # its end
    timed_out: bool = False
    flooded: bool = False  # killed for printing more than OUTPUT_LIMIT

    @property
    def ending(self) -> str:
        if self.timed_out:
            return "timed out"
        if self.flooded:
            return f"printed more than {OUTPUT_LIMIT >> 20} MiB"
        return f"exited with {self.code}" if self.code >= 0 else f"was killed by signal {-self.code}"

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out and not self.flooded

    def __str__(self) -> str:
        """How it ended, with what it said."""
        said = "\n".join(part for part in (self.stdout[-TAIL:].strip(), self.stderr.strip()) if part)
        said = said.replace("Traceback (most recent call last):\n", "")
        # Reports show a message's start, and programs put the cause last.
        gist = "".join([line for line in said.splitlines() if ERROR_LINE.match(line)][-1:])
        said = said if said.startswith(gist) else f"{gist}\n{said.removesuffix(gist).rstrip()}"
        return f"{self.ending}: {said}" if said else self.ending


def kill_group(pid: int, with_signal: int = signal.SIGKILL) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, with_signal)


class Family:
    """Finds, by a mark in their environment, descendants that left the group. Linux only."""

    def __init__(self, name: str | None = None) -> None:
        """A family with a name may have members from before now."""
        self._name = f"EVALKIT_FAMILY_{name or os.urandom(6).hex()}"
        self.mark = {self._name: "1"}
        self._strangers = set() if name else _running()

    def kill(self) -> None:
        while newer := _running() - self._strangers:
            self._strangers |= newer
            if not [pid for pid in newer if self._kill_if_marked(pid)]:
                return

    def _kill_if_marked(self, pid: str) -> bool:
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as environment:
            if self._name.encode() in environment.read():
                os.kill(int(pid), signal.SIGKILL)
                return True
        return False


def _running() -> set[str]:
    return set(filter(str.isdigit, os.listdir("/proc"))) if sys.platform == "linux" else set()


class Child(asyncio.SubprocessProtocol):
    """Unlike asyncio's streams, this sees the exit even while a grandchild holds the pipes open."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.stdout, self.stderr = bytearray(), bytearray()
        self.exited, self.closed = asyncio.Event(), asyncio.Event()
        self.flooded = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr += data
            del self.stderr[:-TAIL]
        elif len(self.stdout) + len(data) <= OUTPUT_LIMIT:
            self.stdout += data
        elif not self.flooded:
            self.flooded = True
            self.kill()

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def kill(self) -> None:
        kill_group(self.transport.get_pid())
        self.family.kill()

    async def terminate(self, grace: float) -> None:
        kill_group(self.transport.get_pid(), signal.SIGTERM)
        await within(grace, self.closed)

    async def finish(self, timeout: float | None = None) -> Finished:
        in_time = await within(timeout, self.exited)
        self.kill()
        await self.exited.wait()
        await within(DRAIN_SECONDS, self.closed)
        stdout, stderr = self.stdout.decode("utf-8-sig", "replace"), self.stderr.decode(errors="replace")
        return Finished(self.transport.get_returncode() or 0, stdout, stderr, not in_time, self.flooded)


async def within(seconds: float | None, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


@asynccontextmanager
async def spawned(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes = b"", pass_fds: Sequence[int] = ()
) -> AsyncIterator[Child]:
    """Raises OSError if the program cannot be started."""
    family = Family()
    child = Child(family)
    starting = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child, *argv, cwd=cwd, env={**env, **family.mark}, start_new_session=True, pass_fds=pass_fds
        )
    )
    try:
        # Shielded: cancelled half-way, asyncio would kill the process and spare its children.
        transport, _ = await asyncio.shield(starting)
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        yield child
    finally:
        await asyncio.wait([starting])
        if not starting.exception():
            child.kill()
            await child.exited.wait()
            child.transport.close()


async def run(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], stdin: bytes = b"", timeout: float | None = None
) -> Finished:
    async with spawned(argv, cwd=cwd, env=env, stdin=stdin) as child:
        return await child.finish(timeout)
