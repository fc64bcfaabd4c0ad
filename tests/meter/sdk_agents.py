"""Tool loops on the providers' own SDKs, which know nothing of evalkit. Their clients are made at import."""

import json

import anthropic
import openai

claude = anthropic.Anthropic()
gpt = openai.OpenAI()
claude.messages, gpt.chat.completions, gpt.responses  # noqa: B018  (the SDKs import these on first use)


def messages(prompt, stream):
    request = {"model": "claude-haiku-4-5", "max_tokens": 500, "messages": [{"role": "user", "content": prompt}]}
    while True:
        if stream:
            with claude.messages.stream(**request) as streamed:
                reply = streamed.get_final_message()
        else:
            reply = claude.messages.create(**request)
        (block,) = reply.content
        if block.type == "text":
            return block.text
        result = {"type": "tool_result", "tool_use_id": block.id, "content": f"found {block.input['q']}"}
        request["messages"] += [
            {"role": "assistant", "content": [block.to_dict()]},
            {"role": "user", "content": [result]},
        ]


def chat(prompt, stream):
    history = [{"role": "user", "content": prompt}]
    while True:
        reply = gpt.chat.completions.create(model="gpt-4o", messages=history, stream=stream)
        pieces = [chunk.choices[0].delta for chunk in reply] if stream else [reply.choices[0].message]
        calls = [call for piece in pieces for call in piece.tool_calls or ()]
        if not calls:
            return "".join(piece.content or "" for piece in pieces)
        arguments = "".join(call.function.arguments for call in calls)
        call = {"id": calls[0].id, "type": "function", "function": {"name": "search", "arguments": arguments}}
        result = {"role": "tool", "tool_call_id": call["id"], "content": f"found {json.loads(arguments)['q']}"}
        history += [{"role": "assistant", "tool_calls": [call]}, result]


def responses(prompt, stream):
    history = [{"role": "user", "content": prompt}]
    while True:
        reply = gpt.responses.create(model="gpt-4o", input=history, stream=stream)
        reply = list(reply)[-1].response if stream else reply
        (item,) = reply.output
        if item.type == "message":
            return reply.output_text
        output = f"found {json.loads(item.arguments)['q']}"
        history += [item.to_dict(), {"type": "function_call_output", "call_id": item.call_id, "output": output}]


def run(prompt):
    """The prompt starts with the API to use and whether to stream."""
    api, mode = prompt.split()[:2]
    return globals()[api](prompt, mode == "streamed")
