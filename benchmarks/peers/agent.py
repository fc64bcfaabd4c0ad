"""The agent that every tool calls. The URL's path is how long it takes, in seconds."""

import asyncio
import socket

from aiohttp import web

calls = 0


async def answer(request):
    global calls
    calls += 1
    asked = await request.json()
    if delay := float(request.match_info["delay"]):
        await asyncio.sleep(delay)
    reply = {"output": f"Your refund is on its way. You asked: {asked['input']}", "steps": 2, "usd": 0.01}
    return web.json_response(reply | {"tool_calls": [{"name": "create_refund", "input": {"order": 7}}]})


async def count(request):
    return web.Response(text=str(calls))


app = web.Application()
app.add_routes([web.get("/calls", count), web.post("/{delay}", answer)])
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
web.run_app(app, sock=listener, print=None, access_log=None)
