"""The shape of evalkit.yaml."""

import re
import shlex
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from evalkit.documents.scalars import as_text
from evalkit.patterns import is_pattern
from evalkit.strict import Data, Mistake, Names, Strict, Text, Texts

AGENT_KINDS = ("command", "python", "http", "claude_code", "anthropic")
_ReplyField = Literal["output", "tool_calls", "trace", "messages", "steps", "usd", "model"]


def _given(keys: Any) -> Any:
    """A key is blank once all that stood under it is commented out."""
    return {key: value for key, value in keys.items() if value is not None} if isinstance(keys, dict) else keys


class HttpEndpoint(Strict):
    url: str
    headers: dict[str, Text] = {}
    body: Data = Field(None, description="The request. `$.input` and other JSONPaths pick from evalkit's own.")
    reply: dict[_ReplyField, str] = Field({}, description="A JSONPath into the response for each field of the reply.")
    start: str | None = Field(None, description="A command that starts the server, from the config's folder.")
    ready: str | None = Field(None, description="A URL or path that answers 2xx once the server is up.")

    _blank_is_absent = model_validator(mode="before")(_given)

    @field_validator("start", mode="before", json_schema_input_type=str | list[Text] | None)
    @classmethod
    def _words_are_a_command(cls, start: Any) -> Any:
        return shlex.join(str(as_text(word)) for word in start) if isinstance(start, list) else start

    @field_validator("reply", mode="before", json_schema_input_type=str | dict[_ReplyField, str])
    @classmethod
    def _lone_path_is_the_output(cls, reply: Any) -> Any:
        return {"output": reply} if isinstance(reply, str) else reply


class ClaudeCode(Strict):
    skills: str | list[str] | None = Field(None, description="Folders of skills. Default: .claude/skills.")
    allowed_tools: Texts | None = None
    max_turns: int = Field(30, gt=0)


class AnthropicLoop(Strict):
    system: str = Field(description="The file that holds the system prompt.")
    tools: str | None = Field(None, description="A YAML or JSON list of tools, each with its `python` function.")
    skills: str | list[str] | None = Field(None, description="Folders of skills.")
    max_tokens: int = Field(16_000, gt=0, description="For each model call.")
    max_turns: int = Field(30, gt=0)


class AgentConfig(Strict):
    """Exactly one of command, python, http, claude_code and anthropic says how the agent runs."""

    command: str | list[Text] | None = None
    python: str | None = Field(None, description="module:function")
    http: str | HttpEndpoint | None = None
    claude_code: ClaudeCode | None = None
    anthropic: AnthropicLoop | None = None

    cwd: Literal["workspace", "project"] = "workspace"
    interpreter: str | None = Field(None, description="The project's Python. Default: .venv, then PATH.")
    model: str | None = None
    env: dict[str, Text] = {}
    timeout: float = Field(300, gt=0, description="Seconds a trial.")
    retries: int = Field(6, ge=0, le=20, description="Further tries after passing trouble such as a 429.")
    needs: Names = Field([], description="Variables without which the run is incomplete.")
    meter: bool = Field(False, description="Measure steps and cost through a loopback proxy.")
    skills: str | None = Field(None, description="The agent's folder of skills. Default: skills or .claude/skills.")

    @property
    def measured(self) -> bool:
        return self.meter or self.claude_code is not None or self.anthropic is not None

    @model_validator(mode="before")
    @classmethod
    def _bare_kind_means_defaults(cls, value: Any) -> Any:
        given = _given(value)
        bare = isinstance(value, dict) and "claude_code" in value and given.keys().isdisjoint(AGENT_KINDS)
        return given | {"claude_code": {}} if bare else given

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        kinds = [kind for kind in AGENT_KINDS if getattr(self, kind) is not None]
        if not kinds:
            raise Mistake("`agent` does not say how the agent runs.", f"Add one of: {', '.join(AGENT_KINDS)}.")
        if len(kinds) > 1:
            raise Mistake(f"`agent` has both `{kinds[0]}` and `{kinds[1]}`.", "Keep one.", kinds[1])
        if self.command is not None:
            _check_command(self.command, "command")
        elif self.cwd != "workspace" and kinds != ["python"] and not getattr(self.http, "start", None):
            raise Mistake(f"`cwd` has no effect on a `{kinds[0]}` agent.", "Remove it.", "cwd")
        if self.python is not None:
            check_function(self.python, "python")
        if isinstance(self.http, HttpEndpoint):
            _check_url(self.http.url, "http", "url")
            if self.http.ready is not None and not self.http.ready.startswith("/"):
                _check_url(self.http.ready, "http", "ready")
        elif self.http is not None:
            _check_url(self.http, "http")
        check_environment(self.env)
        return self


def _check_command(command: str | list[str], key: str) -> None:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise Mistake(f"The command cannot be split into words: {error}.", "Balance its quotes.", key) from None
    if not words or not words[0]:
        raise Mistake("The command is empty.", "Name the program that runs the agent.", key)
    if isinstance(command, str) and not {"&&", "||", "|", ">", "<"}.isdisjoint(set(words) & set(command.split())):
        raise Mistake("The command is not run by a shell.", 'Write it as [sh, -c, "..."].', key)


def _check_url(url: str, *at: str) -> None:
    if not re.match(r"https?://[^\s/]|\$\{", url, re.IGNORECASE):
        raise Mistake(f"`{at[-1]}` is not a web address.", "Start it with http:// or https://.", *at)


def check_function(name: str, key: str) -> None:
    if not re.fullmatch(r"[\w./-]+:[\w.]+", name):
        raise Mistake(f"`{name}` does not name a function.", "Write it as `module:function`.", key)


def check_environment(env: dict[str, str]) -> None:
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise Mistake(f"`{name}` cannot be put in the environment.", "Write `NAME: value`.", "env", name)


class RunBudget(Strict):
    usd: float | None = Field(None, gt=0)
    tokens: int | None = Field(None, gt=0)
    steps: int | None = Field(None, gt=0)


class GateConfig(Strict):
    policy: Literal["confirm", "strict"] = "confirm"
    margin: float = Field(10, gt=0, le=100, description="Points of pass@1 that a new model may lose.")
    steps_tolerance: float = Field(0.25, ge=0, description="The rise in steps that is allowed: 0.25 is 25%.")
    cost_tolerance: float = Field(0.25, ge=0, description="The rise in cost that is allowed: 0.25 is 25%.")


class JudgeConfig(Strict):
    model: str = "claude-haiku-5-5"
    escalate_to: str | None = "claude-opus-5-6"
    provider: Literal["anthropic", "bedrock", "vertex"] = "anthropic"
    base_url: str | None = Field(None, pattern="^https?://", description="Default: the provider's own variable.")
    key_env: str | None = Field(None, description="The variable that holds the key. Default: the provider's own.")
    region: str | None = Field(None, description="For Bedrock and Vertex.")
    project: str | None = Field(None, description="For Vertex.")
    concurrency: int = Field(8, gt=0)
    timeout: float = Field(180, gt=0, description="Seconds a call, its retries included.")
    retries: int = Field(4, ge=0, le=20, description="Further tries after passing trouble such as a 429.")


class Price(Strict):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class Config(Strict):
    agent: AgentConfig
    cases: str | list[str] = "cases"
    watch: Names | None = Field(None, description="What makes up the agent. Default: everything.")
    concurrency: int = Field(4, gt=0)
    budget: dict[str, RunBudget] = Field({}, description="A limit for each set, such as smoke or full.")
    gate: GateConfig = Field(default_factory=GateConfig)
    judge: JudgeConfig = Field(default_factory=JudgeConfig)
    prices: dict[str, Price] = {}

    @field_validator("watch")
    @classmethod
    def _patterns(cls, watch: list[str] | None) -> list[str] | None:
        if wrong := [line for line in watch or () if not is_pattern(line)]:
            raise Mistake(f"`{wrong[0]}` is not a pattern.", "Write it as in .gitignore, with / between folders.")
        return watch
