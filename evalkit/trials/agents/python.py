"""An agent that is a Python function in the project."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from evalkit.cases.case import Input, Suite
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Send
from evalkit.trials.agents.outages import blame
from evalkit.trials.agents.replies import is_reply, parse_reply
from evalkit.trials.python_host import PythonHost, Raised, Returned
from evalkit.trials.record import Reply


@dataclass(frozen=True)
class PythonAgent:
    host: PythonHost
    target: str

    @asynccontextmanager
    async def session(self, request: Request) -> AsyncIterator[Send]:
        async def send(input: Input) -> Reply:
            return _reply(await session.call(self.target, {"prompt": input, **request.as_json(input)}), input)

        try:
            async with self.host.session(request.env | request.process_env, request.port_swaps) as session:
                yield send
        except Raised as raised:
            raise blame(f"The agent raised {raised}", raised.causes) from None


def _reply(returned: Returned, sent: Input) -> Reply:
    value = returned.value
    if value is None:
        raise AgentFailure("The agent returned None.")
    if returned.is_tuple and len(value) == 2:
        return parse_reply({"output": value[0], "trace": value[1]}, sent)
    return parse_reply(value, sent) if is_reply(value) else Reply(output=value)


@asynccontextmanager
async def open_python(suite: Suite, environ: dict[str, str]) -> AsyncIterator[Agent]:
    target = suite.config.agent.python or ""
    async with PythonHost(suite, environ, [target]) as host:
        await host.load("`agent.python`")
        yield PythonAgent(host, target)
