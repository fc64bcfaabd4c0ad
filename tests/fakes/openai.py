"""The same scripts, answered as OpenAI's Chat Completions and Responses APIs would. Its base URL ends in /v1."""

import json

from aiohttp import web

from tests.fakes.anthropic import FakeAnthropic, halves


class FakeOpenAI(FakeAnthropic):
    """With `usage=False` it is a compatible server that never counts a stream's tokens."""

    def __init__(self, script="Done.", compress=False, usage=True):
        super().__init__(script, compress)
        self.usage = usage
        self.app.router.add_post("/v1/chat/completions", self.handle)
        self.app.router.add_post("/v1/responses", self.handle)
        self.app.router.add_post("/v1/embeddings", embed)

    def whole(self, request, body, answer):
        if request.path.endswith("messages"):
            return super().whole(request, body, answer)
        shape = response if request.path.endswith("responses") else completion
        return {"id": "reply_1", "model": answer.model or body["model"], **shape(answer)}

    def events(self, request, body, whole):
        if request.path.endswith("messages"):
            return super().events(request, body, whole)
        if request.path.endswith("responses"):
            return response_events(whole)
        return chunks(whole, self.usage and body.get("stream_options", {}).get("include_usage"))


async def embed(request):
    model, usage = (await request.json())["model"], {"prompt_tokens": 1000, "total_tokens": 1000}
    return web.json_response({"model": model, "data": [{"index": 0, "embedding": [0.5]}], "usage": usage})


def parts(answer):
    text = "".join(block["text"] for block in answer.content if block["type"] == "text")
    uses = [block for block in answer.content if block["type"] == "tool_use"]
    return text, {use["id"]: {"name": use["name"], "arguments": json.dumps(use["input"])} for use in uses}


def completion(answer):
    text, calls = parts(answer)
    tool_calls = [{"id": call_id, "type": "function", "function": call} for call_id, call in calls.items()]
    message = {"role": "assistant", "content": text or None, "tool_calls": tool_calls or None}
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": answer.usage["input_tokens"], "completion_tokens": answer.usage["output_tokens"]},
    }


def chunks(whole, with_usage):
    def chunk(delta, finish_reason=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 0, "model": whole["model"]}
    (choice,) = whole["choices"]
    yield chunk({"role": "assistant"})
    for piece in halves(choice["message"]["content"] or ""):
        yield chunk({"content": piece})
    for index, call in enumerate(choice["message"]["tool_calls"] or ()):
        yield chunk({"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]})
        for piece in halves(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if with_usage:
        yield {**head, "choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def response(answer):
    text, calls = parts(answer)
    output = [{"type": "function_call", "call_id": call_id, **call} for call_id, call in calls.items()]
    if text:
        output.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
    usage = {**answer.usage, "input_tokens_details": {"cached_tokens": 0}}
    return {"object": "response", "status": "completed", "output": output, "usage": usage}


def response_events(whole):
    begun = {**whole, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    yield {"type": "response.in_progress", "response": begun}
    for index, item in enumerate(whole["output"]):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}
