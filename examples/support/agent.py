"""The support agent: a tool loop over prompt.md and tools.json. evalkit calls `run`."""

import json
import random
from pathlib import Path
from typing import Any

from . import scripted_model, shop

HERE = Path(__file__).parent
MAX_STEPS = 8


def run(prompt: str, workdir: Path, trial: int) -> dict[str, Any]:
    system = (HERE / "prompt.md").read_text(encoding="utf-8-sig")
    tools = json.loads((HERE / "tools.json").read_text(encoding="utf-8-sig"))
    # Seeded, so a run can be repeated exactly, while any edit to the prompt deals new luck.
    luck = random.Random(f"{system} {prompt} {trial}")
    messages: list[dict[str, Any]] = [{"role": "user", "content": prompt}]
    usd, output = 0.0, ""
    for _ in range(MAX_STEPS):
        block = scripted_model.respond(system, tools, messages, luck)
        usd += scripted_model.pretend_cost([system, tools, messages], block)
        messages.append({"role": "assistant", "content": [block]})
        if block["type"] == "text":
            output = block["text"]
            break
        messages.append({"role": "user", "content": [use_tool(block, workdir)]})
    return {"output": output, "messages": messages, "usd": usd, "model": "scripted"}


def use_tool(call: dict[str, Any], workdir: Path) -> dict[str, Any]:
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        return result | {"content": json.dumps(getattr(shop, call["name"])(workdir, **call["input"]))}
    except shop.Refused as refusal:
        return result | {"content": str(refusal), "is_error": True}
