"""Agents with no SDK, which start quickly, and what the tests of the meter share."""

from importlib.util import find_spec

import pytest

from tests.fakes.anthropic import use

SDK = find_spec("claude_agent_sdk")
needs_claude_code = pytest.mark.skipif(SDK is None, reason="needs the claude-agent-sdk package, which holds the binary")
MODEL = "claude-haiku-4-5"
CALL_USD = 0.0018  # the scripted server's 1,200 tokens in and 120 out

# `loop` answers each tool call until the model says something.
LOOP = """
import json, os, urllib.request

def post(url, **body):
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}
    return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))

def loop(prompt, model):
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    while True:
        reply = json.load(post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", model=model, messages=messages))
        block = reply["content"][0]
        if block["type"] == "text":
            return block["text"]
        result = {"type": "tool_result", "tool_use_id": block["id"], "content": "ok"}
        messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]
"""


def looping(project, body=f'print(loop(request["input"], request["model"] or "{MODEL}"))', **agent):
    return project.script(LOOP + body, meter=True, **agent)


def case(name="one", **fields):
    return {"id": name, "input": name, "checks": [{"type": "not_contains", "value": "never said"}], **fields}


def endless(body):
    return use("search", {"q": "more"})
