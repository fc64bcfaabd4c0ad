"""Reads a call to Anthropic's Messages API."""

import re
from collections import defaultdict
from collections.abc import Iterator

from evalkit.trials.agents.chat import text_of
from evalkit.trials.meter.call import Call, Json, Result
from evalkit.trials.record import ToolEvent

# Claude Code hands the model a skill's body as text of its own, after the tool's result.
SKILL_BODY = re.compile(r"Base directory for this skill: .*?([^/\n]+)\n")


class MessagesCall(Call):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.start: Json = {}
        self.blocks: dict[int, Json] = {}
        self.pieces: dict[int, list[str]] = defaultdict(list)

    def user_turns(self) -> Iterator[list[Json]]:
        for message in self.request["messages"]:
            if message["role"] == "user" and isinstance(message["content"], list):
                yield message["content"]

    def read_results(self) -> Iterator[tuple[str, Result]]:
        for blocks in self.user_turns():
            bodies = _skill_bodies(blocks)
            for block in blocks:
                if block["type"] == "tool_result":
                    text = text_of(block.get("content"))
                    if body := bodies.get(text.removeprefix("Launching skill: ").rpartition(":")[2]):
                        text += f"\n\n{body}"
                    yield block["tool_use_id"], Result(text, bool(block.get("is_error")))

    def skills_in_prompt(self) -> Iterator[ToolEvent]:
        """A prompt such as `/changelog` loads a skill with no tool call. A forked skill is a subagent's prompt."""
        for blocks in self.user_turns():
            if all(block["type"] != "tool_result" for block in blocks):
                for name, body in _skill_bodies(blocks).items():
                    yield ToolEvent(name="Skill", input={"skill": name}, output=body)

    def read_whole(self, whole: Json) -> None:
        self.read_totals(whole)
        for block in whole["content"]:
            if block["type"] == "text":
                self.text.append(block["text"])
            elif block["type"].endswith("tool_use"):
                self.add_tool(block["id"], block["name"], block["input"])

    def read_event(self, event: Json) -> bool:
        match event["type"]:
            case "message_start":
                self.start = event["message"]
            case "content_block_start":
                self.blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                self.pieces[event["index"]].append(event["delta"].get("text") or event["delta"].get("partial_json", ""))
            case "message_delta":  # its counts are totals; until it comes, the output's count is a placeholder
                counts = {name: count for name, count in event["usage"].items() if count is not None}
                self.usage = (self.usage or self.start.get("usage") or {}) | counts
            case "message_stop":
                self.finished = True
        return True

    def read_gathered(self) -> None:
        for index, block in self.blocks.items():
            if joined := "".join(self.pieces[index]):
                block["text" if block["type"] == "text" else "input"] = joined
        self.read_whole({"model": self.start.get("model"), "content": self.blocks.values()})


def _skill_bodies(blocks: list[Json]) -> dict[str, str]:
    found = (SKILL_BODY.match(block["text"]) for block in blocks if block["type"] == "text")
    return {match[1]: match.string[match.end() :].strip() for match in found if match}
