"""Starts the agent's HTTP server for the run, and stops it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from yarl import URL

from evalkit.config import HttpEndpoint
from evalkit.trials.agents.base import Trouble
from evalkit.trials.process import Child, spawned

START_SECONDS = 120
STOP_SECONDS = 2


def with_port(endpoint: HttpEndpoint, environ: dict[str, str]) -> dict[str, str]:
    """Picks a free port for a URL that says `${PORT}`."""
    if environ.get("PORT") or "${PORT}" not in endpoint.url:
        return environ
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return environ | {"PORT": str(probe.getsockname()[1])}


@asynccontextmanager
async def started(
    command: str, cwd: Path, environ: dict[str, str], client: aiohttp.ClientSession, url: URL, ready: URL | None
) -> AsyncIterator[Child]:
    if await _listening(url):
        # It would be some other version of the agent that was measured.
        raise Trouble(f"Port {url.port} is in use, so the agent's server was not started.", passing=False)
    async with spawned(["sh", "-c", f"exec >&2\n{command}"], cwd=cwd, env=environ) as server:
        try:
            await _wait_until_up(server, client, url, ready)
            yield server
        finally:
            await server.terminate(STOP_SECONDS)


async def _wait_until_up(server: Child, client: aiohttp.ClientSession, url: URL, ready: URL | None) -> None:
    try:
        async with asyncio.timeout(START_SECONDS):
            while not await (_answers(client, ready) if ready else _listening(url)):
                if server.transport.get_returncode():  # 0 is a script that left the server in the background
                    raise Trouble(f"The agent's server {await server.finish()}", passing=False)
                await asyncio.sleep(0.02)
    except TimeoutError:
        raise Trouble(f"The agent's server was not ready: it {await server.finish(0)}", passing=False) from None


async def _listening(url: URL) -> bool:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(url.host, url.port), 2)
    except OSError:
        return False
    writer.close()
    return True


async def _answers(client: aiohttp.ClientSession, ready: URL) -> bool:
    try:
        async with client.get(ready, allow_redirects=False, timeout=aiohttp.ClientTimeout(total=5)) as response:
            return 200 <= response.status < 300
    except (aiohttp.ClientError, TimeoutError):
        return False
