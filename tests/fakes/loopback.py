"""Serves an aiohttp handler on loopback, from a thread, for as long as a test needs it."""

import asyncio
import threading
from contextlib import contextmanager

from aiohttp import web


@contextmanager
def serve(handler):
    """`handler` is an aiohttp Application, or one async function for every request. Yields the base URL."""
    app = handler
    if not isinstance(handler, web.Application):
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", handler)
    loop = asyncio.new_event_loop()
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
