"""A small tool loop on Anthropic's SDK, for teams with no harness of their own. The meter does its accounts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import anthropic

from evalkit.cases.case import Input, Message, Suite
from evalkit.config import AnthropicLoop
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.anthropic_parts import SKILL_FILE_TOOL, SKILL_TOOL, Parts, read_parts
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Send, Trouble
from evalkit.trials.agents.chat import text_of
from evalkit.trials.agents.conversation import split_system
from evalkit.trials.agents.outages import blame
from evalkit.trials.python_host import PythonHost, Raised, Session
from evalkit.trials.record import Reply, as_text

CALL_RETRIES = 4  # a call tried again is cheaper than a trial tried again
CUT_OFF = {"max_tokens": "`max_tokens`", "model_context_window_exceeded": "the end of the context window"}


@dataclass
class Conversation:
    client: anthropic.AsyncAnthropic
    config: AnthropicLoop
    parts: Parts
    request: Request
    python: Session | None
    system: str = ""
    messages: list[Message] = field(default_factory=list)

    async def send(self, input: Input) -> Reply:
        system, messages = split_system(input)
        self.system = "\n\n".join(filter(None, (self.parts.system, system)))
        self.messages += messages[-1:] if self.messages else messages  # our own copy has the tool calls too
        for _ in range(self.config.max_turns):
            answer = await self._ask()
            if answer.stop_reason == "schema_enforcement_failed":  # the API asks that it be sent again
                continue
            # The API can give an empty text block, and takes none back.
            content = [block.to_dict() for block in answer.content if block.type != "text" or block.text.strip()]
            if answer.stop_reason == "refusal":  # it may have cut a tool call short
                content = [block for block in content if block["type"] != "tool_use"]
            if content:
                self.messages.append({"role": "assistant", "content": content})
            if answer.stop_reason in CUT_OFF:
                raise AgentFailure(f"The model's reply was cut off at {CUT_OFF[answer.stop_reason]}.")
            if calls := [block for block in content if block["type"] == "tool_use"]:
                self.messages.append({"role": "user", "content": [await self._result(call) for call in calls]})
            elif answer.stop_reason != "pause_turn":
                return Reply(output=text_of(content), tools_recorded=True)
        raise AgentFailure(f"The agent had not finished after {self.config.max_turns} model calls (`max_turns`).")

    async def _ask(self) -> anthropic.types.Message:
        parameters: dict[str, Any] = {"system": self.system, "tools": self.parts.declarations()}
        parameters |= {"model": self.request.model, "messages": self.messages, "max_tokens": self.config.max_tokens}
        try:
            answer: anthropic.types.Message = await self.client.messages.create(
                cache_control={"type": "ephemeral"}, **{name: value for name, value in parameters.items() if value}
            )
        except anthropic.APIStatusError as error:  # the meter knows which of these are outages
            raise AgentFailure(f"The model call was turned down: {error.message}") from None
        except (anthropic.APIError, ValueError) as error:
            raise Trouble(f"The model call failed: {error}") from None
        if not isinstance(getattr(answer, "content", None), list):
            raise Trouble("The reply at ANTHROPIC_BASE_URL is not one of the Messages API.", passing=False)
        return answer

    async def _result(self, call: dict[str, Any]) -> dict[str, Any]:
        result = {"type": "tool_result", "tool_use_id": call["id"]}
        try:
            return result | {"content": await self._use(call["name"], call["input"])}
        except LookupError as error:
            return result | {"content": str(error), "is_error": True}
        except Raised as raised:
            blamed = blame(f"The tool `{call['name']}` raised {raised}", raised.causes)
            if isinstance(blamed, Trouble) or not raised.causes:  # an outage behind the tool, or its process died
                raise blamed from None
            return result | {"content": f"{raised.name}: {raised.message}", "is_error": True}

    async def _use(self, name: str, arguments: dict[str, Any]) -> str:
        if self.python and (tool := self.parts.tools.get(name)):
            offered = {"workdir": self.request.workdir, "env": self.request.env}
            if "env" in tool.input_schema.get("properties", ()):
                del offered["env"]
            return as_text((await self.python.call(tool.python, offered, keywords=arguments)).value)
        if name in (SKILL_TOOL, SKILL_FILE_TOOL):
            return self.parts.use_skill(name, arguments)
        raise LookupError(f"Unknown tool: {name}")


@dataclass(frozen=True)
class LoopAgent:
    client: anthropic.AsyncAnthropic
    config: AnthropicLoop
    parts: Parts
    host: PythonHost

    @asynccontextmanager
    async def session(self, request: Request) -> AsyncIterator[Send]:
        client = self.client.with_options(base_url=request.process_env["ANTHROPIC_BASE_URL"])
        tools = self.host.session(request.env | request.process_env, request.port_swaps)
        async with tools if self.parts.tools else nullcontext() as python:
            yield Conversation(client, self.config, self.parts, request, python).send


@asynccontextmanager
async def open_anthropic_loop(suite: Suite, environ: dict[str, str]) -> AsyncIterator[Agent]:
    agent = suite.config.agent
    assert agent.anthropic
    parts = read_parts(suite, agent.anthropic)
    if not environ.get("EVALKIT_MODEL"):
        fix = "Add `model: claude-sonnet-5-6` under `agent`, or pass --model."
        raise InvalidInput(Problem("The `anthropic` agent has no model.", fix, suite.config_file))
    key, token = (environ.get(f"ANTHROPIC_{name}", "").strip() or None for name in ("API_KEY", "AUTH_TOKEN"))
    if not (key or token):
        raise Trouble("The `anthropic` agent needs ANTHROPIC_API_KEY, which is empty.", passing=False)
    async with (
        PythonHost(suite, environ, [tool.python for tool in parts.tools.values()]) as host,
        anthropic.AsyncAnthropic(
            api_key=key,
            auth_token=token,
            timeout=None,  # the trial's own is the limit
            max_retries=min(agent.retries, CALL_RETRIES),
            http_client=anthropic.DefaultAsyncHttpxClient(trust_env=False),  # it talks to the meter alone
        ) as client,
    ):
        if parts.tools:
            await host.load("`agent.anthropic.tools`")
        yield LoopAgent(client, agent.anthropic, parts, host)
