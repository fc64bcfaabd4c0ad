"""The floor: the same calls, with no harness."""

import asyncio
import json
from pathlib import Path

import aiohttp

work = json.loads(Path("work.json").read_text())
prompts = iter(work["prompts"] * work["k"])


async def worker(session):
    for prompt in prompts:
        async with session.post(work["url"], json={"input": prompt}) as response:
            assert "refund" in (await response.json())["output"]


async def main():
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(worker(session) for _ in range(work["concurrency"])))


asyncio.run(main())
