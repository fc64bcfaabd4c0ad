"""pydantic-evals with one shared aiohttp session, writing its report as JSON."""

import asyncio
import json
from pathlib import Path

import aiohttp
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains
from pydantic_evals.reporting import EvaluationReportAdapter

work = json.loads(Path("work.json").read_text())


async def main():
    cases = [Case(name=f"c{number}", inputs=prompt) for number, prompt in enumerate(work["prompts"])]
    dataset = Dataset(name="refunds", cases=cases, evaluators=[Contains("refund", case_sensitive=False)])
    async with aiohttp.ClientSession() as session:

        async def ask(prompt):
            async with session.post(work["url"], json={"input": prompt}) as response:
                return (await response.json())["output"]

        report = await dataset.evaluate(ask, max_concurrency=work["concurrency"], repeat=work["k"], progress=False)
    Path("report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
    assert report.averages().assertions == 1


asyncio.run(main())
