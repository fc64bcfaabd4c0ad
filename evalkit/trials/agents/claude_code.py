"""The real Claude Code, headless, in the trial's workspace."""

import json
import shutil
import sys
import tempfile
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from evalkit.cases.case import Input, Message, Suite
from evalkit.problems import InvalidInput
from evalkit.trials import process
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Send, Trouble
from evalkit.trials.agents.chat import events_from_messages
from evalkit.trials.agents.claude_home import SERVERS, ClaudeHome
from evalkit.trials.agents.conversation import split_system
from evalkit.trials.agents.outages import blame
from evalkit.trials.agents.wire import parse_json
from evalkit.trials.python_host import find_interpreter
from evalkit.trials.record import Reply

DEFAULT_TOOLS = ["Edit(./**)"]  # reading the workspace needs no permission
CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
# These would lead it back to the user's own HOME, or to the Claude Code that evalkit was started from.
NOT_INHERITED = ("XDG_", "CLAUDE_CONFIG_DIR", "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT")
QUIET = {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
CALL_RETRIES = 4
FIND_PACKAGE = "import importlib.util as u; print(u.find_spec('claude_agent_sdk').submodule_search_locations[0])"


@dataclass
class Conversation:
    argv: list[str]
    env: dict[str, str]
    workdir: Path
    home: Path
    notes: set[str]  # for the report
    transcript: Path | None = None  # of the conversation so far
    usd: float = 0  # Claude Code's own running total

    async def send(self, input: Input) -> Reply:
        system, (*earlier, last) = split_system(input)
        argv = [*self.argv, *(["--append-system-prompt", system] if system else [])]
        if earlier:
            argv += ["--resume", str(self.transcript or _transcript(earlier, self.home / "earlier.jsonl"))]
        prompt = json.dumps({"type": "user", "message": last}).encode() + b"\n"
        try:
            finished = await process.run(argv, cwd=self.workdir, env=self.env, stdin=prompt)
        except OSError as error:
            raise Trouble(f"Claude Code could not be started: {error}", passing=False) from None
        events = _events(finished.stdout)
        for server in (server for event in events for server in event.get("mcp_servers", ())):
            if server["status"] in ("failed", "needs-auth"):
                self.notes.add(f"Claude Code ran without the MCP server `{server['name']}` ({server['status']}).")
        result = next((event for event in reversed(events) if event.get("type") == "result"), None)
        if result is None:
            reason = f"Claude Code {finished.ending} with no result: {finished.stderr.strip()}"
            raise AgentFailure(reason) if events else Trouble(reason, passing=False)
        if result.get("is_error"):
            reason = f"Claude Code gave up: {result.get('result') or '; '.join(result.get('errors', ()))}"
            raise blame(reason, [{"classes": ["anthropic.APIError"], "status": result.get("api_error_status") or 0}])
        self.transcript = next(self.home.rglob(f"{result['session_id']}.jsonl"), None)
        return self._reply(events, result)

    def _reply(self, events: list[dict[str, Any]], result: dict[str, Any]) -> Reply:
        """Its own account, which stands where the meter cannot see, as on Bedrock."""
        said: dict[object, Message] = {}
        for number, event in enumerate(events):
            if event.get("type") in ("assistant", "user") and not event.get("isSynthetic"):
                message = event["message"]  # an assistant's comes a block at a time
                if (first := said.setdefault(message.get("id", number), message)) is not message:
                    first["content"] += message["content"]
        answers = [message for message in said.values() if message["role"] == "assistant"]
        guessed = any(model.get("costBasis") == "unknown" for model in result.get("modelUsage", {}).values())
        before, self.usd = self.usd, result.get("total_cost_usd", 0)
        return Reply(
            output=result.get("result", ""),
            trace=events_from_messages(list(said.values())),
            tools_recorded=True,
            steps=len(answers),
            usd=None if guessed else self.usd - before,
            model=answers[-1].get("model") if answers else None,
        )


def _events(stdout: str) -> list[dict[str, Any]]:
    events = []
    for line in stdout.split("\n"):
        with suppress(ValueError):
            events.append(parse_json(line))
    return [event for event in events if isinstance(event, dict)]


def _transcript(messages: list[Message], file: Path) -> Path:
    """The start of a conversation, in the form that Claude Code resumes from."""
    ids = [None, *(str(uuid.uuid4()) for _ in messages)]
    shared = {"sessionId": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
    with file.open("w") as lines:
        for message, parent, own in zip(messages, ids, ids[1:], strict=False):
            if isinstance(message["content"], str):
                message = message | {"content": [{"type": "text", "text": message["content"]}]}
            entry = {"type": message["role"], "uuid": own, "parentUuid": parent, "message": message}
            print(json.dumps(shared | entry), file=lines)
    return file


@dataclass(frozen=True)
class ClaudeCodeAgent:
    argv: list[str]
    environ: dict[str, str]
    home: ClaudeHome

    @asynccontextmanager
    async def session(self, request: Request) -> AsyncIterator[Send]:
        with tempfile.TemporaryDirectory(prefix="home-", dir=request.scratch, ignore_cleanup_errors=True) as folder:
            self.home.build(Path(folder), Path(request.workdir))
            own = {"HOME": folder, "TMPDIR": folder, "PWD": request.workdir}
            argv = [*self.argv, "--strict-mcp-config", "--mcp-config", f"{folder}/.claude/{SERVERS}"]
            argv += ["--model", request.model] if request.model else []
            env = self.environ | request.env | request.process_env | own
            yield Conversation(argv, env, Path(request.workdir), Path(folder), request.tally.ledger.notes).send


async def find_claude(suite: Suite, environ: dict[str, str]) -> str:
    if on_path := shutil.which("claude", path=environ.get("PATH")):
        return on_path
    interpreters = [sys.executable]
    with suppress(InvalidInput):
        interpreters.insert(0, find_interpreter(suite, environ))
    for interpreter in interpreters:
        asked = await process.run([interpreter, "-c", FIND_PACKAGE], cwd=suite.root, env=environ, timeout=30)
        if asked.ok and (bundled := shutil.which(Path(asked.stdout.strip(), "_bundled", "claude"))):
            return bundled
    fix = "Put `claude` on PATH, or install the claude-agent-sdk package, which holds it."
    raise Trouble(f"Claude Code was not found. {fix}", passing=False)


@asynccontextmanager
async def open_claude_code(suite: Suite, environ: dict[str, str]) -> AsyncIterator[Agent]:
    agent = suite.config.agent
    assert agent.claude_code
    home = ClaudeHome.of(suite)
    if not (any(environ.get(name, "").strip() for name in CREDENTIALS + CLOUDS) or "apiKeyHelper" in home.settings):
        raise Trouble("Claude Code needs ANTHROPIC_API_KEY, which is empty: it runs with no login.", passing=False)
    allowed = DEFAULT_TOOLS if agent.claude_code.allowed_tools is None else agent.claude_code.allowed_tools
    argv = [
        await find_claude(suite, environ),
        *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
        *("--permission-mode", "dontAsk", "--allowedTools", "Skill", "Read(~/.claude/skills/**)", *allowed),
        *("--setting-sources", "user,project", "--max-turns", str(agent.claude_code.max_turns)),
    ]
    inherited = {name: value for name, value in environ.items() if not name.startswith(NOT_INHERITED)}
    defaults = QUIET | {"CLAUDE_CODE_MAX_RETRIES": str(min(agent.retries, CALL_RETRIES))}
    yield ClaudeCodeAgent(argv, defaults | inherited, home)
