"""Inspect with one shared aiohttp session, no display, and its local sandbox for a fixture."""

import json
from functools import cache
from pathlib import Path

import aiohttp
import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import includes
from inspect_ai.solver import solver

work = json.loads(Path("work.json").read_text())
session = cache(aiohttp.ClientSession)


@solver
def agent():
    async def solve(state, generate):
        async with session().post(work["url"], json={"input": state.input_text}) as response:
            state.output = ModelOutput.from_content("agent", (await response.json())["output"])
        return state

    return solve


files = {"fixture": str(Path("fixture").absolute())} if work["files"] else None
samples = [Sample(input=prompt, target="refund", files=files) for prompt in work["prompts"]]
task = inspect_ai.Task(samples, solver=agent(), scorer=includes(), epochs=work["k"], sandbox="local" if files else None)
options = {"max_samples": work["concurrency"], "display": "none", "log_dir": str(Path("logs").absolute())}
[log] = inspect_ai.eval(task, model="none", log_realtime=False, **options)
assert log.results.scores[0].metrics["accuracy"].value == 1
