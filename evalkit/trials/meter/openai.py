"""Reads a call to OpenAI's Chat Completions, Responses or Embeddings API."""

from collections import defaultdict
from collections.abc import Iterator

from evalkit.trials.agents.chat import text_of
from evalkit.trials.meter.call import Call, Json, Result


class ChatCall(Call):
    def __init__(self, request: Json) -> None:
        super().__init__(request)
        options = request.get("stream_options")
        self.options = options if isinstance(options, dict) else {}
        self.usage_unasked = bool(request.get("stream")) and not self.options.get("include_usage")
        self.pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def amended(self) -> Json | None:
        return self.request | {"stream_options": self.options | {"include_usage": True}} if self.usage_unasked else None

    def read_results(self) -> Iterator[tuple[str, Result]]:
        for message in self.request["messages"]:
            if message["role"] == "tool":
                yield message["tool_call_id"], Result(text_of(message.get("content")))

    def read_whole(self, whole: Json) -> None:
        self.read_totals(whole)
        message = whole["choices"][0]["message"]
        self.text.append(text_of(message.get("content")))
        for call in message.get("tool_calls") or ():
            tool = call.get("function") or call["custom"]
            self.add_tool(call["id"], tool["name"], tool.get("arguments", tool.get("input")))

    def read_event(self, event: Json) -> bool:
        self.read_totals(event)
        for choice in (choice for choice in event["choices"] if not choice.get("index")):
            self.stop_reason = choice.get("finish_reason") or self.stop_reason
            delta = choice["delta"]
            self.text.append(text_of(delta.get("content")))
            for call in delta.get("tool_calls") or ():
                for key, piece in {"id": call.get("id"), **call.get("function", {})}.items():
                    if piece:
                        self.pieces[call.get("index", 0)][key].append(piece)
        # An agent that did not ask for the chunk with the usage would trip over its empty `choices`.
        return not (self.usage_unasked and event.get("usage") and not event["choices"])

    def read_gathered(self) -> None:
        for call in self.pieces.values():
            self.add_tool(call["id"][0], call["name"][0], "".join(call["arguments"]))


class ResponsesCall(Call):
    def read_results(self) -> Iterator[tuple[str, Result]]:
        for item in self.request["input"]:
            if item.get("type", "").endswith("_call_output"):
                yield item["call_id"], Result(text_of(item.get("output")))

    def read_whole(self, whole: Json) -> None:
        self.read_totals(whole)
        if whole.get("status") == "failed":
            self.error = "the provider's response failed"
        for item in whole["output"]:
            if item["type"] == "message":
                self.text.append(text_of(item["content"]))
            elif item["type"].endswith("_call"):
                arguments = item.get("arguments", item.get("input", item.get("action")))
                self.add_tool(item.get("call_id"), item.get("name", item["type"].removesuffix("_call")), arguments)

    def read_event(self, event: Json) -> bool:
        if event["type"] in ("response.completed", "response.incomplete", "response.failed"):
            self.finished = True
            self.read_whole(event["response"])
        return True


class EmbeddingsCall(Call):
    steps = 0  # it is paid for, but it is no turn of the agent's
