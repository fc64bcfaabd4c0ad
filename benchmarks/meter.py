"""What the meter adds to a model call: the real SDKs in 16 trials at once, with the meter and without.

Run as `python -m benchmarks.meter`. The provider is a scripted loopback server.
"""

import asyncio
import sys
import tempfile
from pathlib import Path
from statistics import median

from tabulate import tabulate

from tests.fakes.anthropic import say
from tests.fakes.loopback import serve
from tests.fakes.openai import FakeOpenAI
from tests.project import Project

TRIALS, CALLS, THINKING_SECONDS, TARGET_MS = 16, 20, 0.2, 5
PROMPT_KB = 50

AGENT = f"""
import random, time
import anthropic, openai

claude, gpt = anthropic.Anthropic().messages, openai.OpenAI().chat.completions
MESSAGES = [{{"role": "user", "content": "word " * {PROMPT_KB * 200}}}]

def timed(api, stream):
    began = time.perf_counter()
    if api == "Anthropic":
        reply = claude.create(model="claude-haiku-4-5", max_tokens=500, messages=MESSAGES, stream=stream)
    else:
        reply = gpt.create(model="gpt-4o", messages=MESSAGES, stream=stream)
    arrivals = [time.perf_counter() for _ in (reply if stream else [reply])]
    return [1000 * (arrival - began) for arrival in (arrivals[0], arrivals[-1])]

def run(prompt):
    api, mode = prompt.split()
    timed(api, mode == "streamed")  # connects, and fills the SDK's caches
    time.sleep(random.random() * {THINKING_SECONDS})  # real trials do not call in step
    return [timed(api, mode == "streamed") for _ in range({CALLS})]
"""


async def think() -> None:
    await asyncio.sleep(THINKING_SECONDS)


async def script(body: dict) -> object:
    if not body.get("stream"):
        await think()
    return say("word " * 100, pause=think)


def medians(project: Project, url: str, prompt: str, meter: bool) -> list[float]:
    """The milliseconds to a reply's first event and to its last."""
    agent = {"python": "agent:run", "interpreter": sys.executable, "meter": meter}
    case = {"id": "calls", "input": prompt, "checks": [{"type": "contains", "value": "["}]}
    project.suite(agent, [case], concurrency=TRIALS)
    env = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
    env |= dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "dummy-key")
    project.evalkit("run", "-k", TRIALS, env=env, expect=0)
    replies = [trial["reply"] for trial in project.trials()]
    assert {reply.get("steps") for reply in replies} == {CALLS + 1 if meter else None}
    return [median(times) for times in zip(*(call for reply in replies for call in reply["output"]), strict=True)]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder, serve(FakeOpenAI(script).app) as url:
        project = Project(Path(folder))
        project.write("agent.py", AGENT)
        for prompt in ("Anthropic whole", "Anthropic streamed", "OpenAI whole", "OpenAI streamed"):
            (first, last), (metered_first, metered_last) = (medians(project, url, prompt, on) for on in (False, True))
            rows.append([prompt, last, metered_last, metered_last - last, metered_first - first])
    headers = ["Call", "Direct, ms", "Metered, ms", "Added", "Added to the first event"]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".1f"))
    worst = max(added for row in rows for added in row[3:])
    print(f"\nMedians of {TRIALS * CALLS} calls with a {PROMPT_KB} kB prompt. Worst: {worst:.1f} ms of {TARGET_MS}.")
    sys.exit(worst >= TARGET_MS)


if __name__ == "__main__":
    main()
