"""An agent that is a program: the request on stdin, the reply on stdout."""

import os
import shlex
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from evalkit.cases.case import Input, Suite
from evalkit.problems import InvalidInput, Problem
from evalkit.trials import process
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Send, Trouble
from evalkit.trials.agents.outages import blame_by_stderr
from evalkit.trials.agents.replies import is_reply, parse_reply
from evalkit.trials.agents.wire import TooDeep, parse_json
from evalkit.trials.record import Reply

EX_TEMPFAIL = 75


def command_words(suite: Suite) -> list[str]:
    """The command, with each word that names a file beside the config made absolute."""
    command = suite.config.agent.command or []
    words = shlex.split(command) if isinstance(command, str) else command
    return [str(suite.root / word) if os.path.isfile(suite.root / word) else word for word in words]


@dataclass(frozen=True)
class CommandAgent:
    argv: list[str]
    cwd: Path | None
    environ: dict[str, str]

    @asynccontextmanager
    async def session(self, request: Request) -> AsyncIterator[Send]:
        yield partial(self._send, request)

    async def _send(self, request: Request, input: Input) -> Reply:
        cwd = self.cwd or Path(request.workdir)
        env = self.environ | request.env | request.process_env | {"PWD": str(cwd)}
        try:
            finished = await process.run(self.argv, cwd=cwd, env=env, stdin=to_json(request.as_json(input)) + b"\n")
        except OSError as error:
            raise Trouble(f"The agent could not be started: {error}", passing=False) from None
        if finished.flooded:
            raise AgentFailure(f"The agent {finished.ending}.")
        if finished.code == EX_TEMPFAIL:
            raise Trouble(f"The agent {finished}")
        try:
            data = parse_json(finished.stdout)
        except TooDeep as error:
            raise AgentFailure(f"The reply is {error}.") from None
        except ValueError:
            data = None
        if not finished.ok and not (is_reply(data) and data.get("error")):
            raise blame_by_stderr(f"The agent {finished}", finished.stderr)
        return parse_reply(data, input) if is_reply(data) else Reply(output=finished.stdout.rstrip("\r\n"))


@asynccontextmanager
async def open_command(suite: Suite, environ: dict[str, str]) -> AsyncIterator[Agent]:
    argv = command_words(suite)
    # A relative path may be made by `setup`, so only a bare name can be looked for now.
    if "/" not in argv[0] and not shutil.which(argv[0], path=environ.get("PATH")):
        fix = "Install it, or correct the name. The command runs without a shell, so variables go in `agent.env`."
        raise InvalidInput(
            Problem(f"The program `{argv[0]}` of `agent.command` is not on PATH.", fix, suite.config_file)
        )
    yield CommandAgent(argv, suite.root if suite.config.agent.cwd == "project" else None, environ)
