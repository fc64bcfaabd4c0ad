"""The environment that agents and checks inherit, and `${VAR}` in the config."""

import os
import re
from collections.abc import Mapping

from evalkit.config import AgentConfig, HttpEndpoint

VARIABLE = re.compile(r"\$\{(\w+)\}")
GITHUB_PRIVATE = re.compile(
    r"INPUT_.*|ACTIONS_.*|GH_(ENTERPRISE_)?TOKEN|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STATE|STEP_SUMMARY|ARTIFACTS.*)"
)
# Git sets these for its hooks. With them, git in a workspace would read, and commit to, the project's repository.
REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")


def inherited() -> dict[str, str]:
    """Ours, less GitHub's credentials and control files."""
    return {
        name: value for name, value in os.environ.items() if not (GITHUB_PRIVATE.fullmatch(name) or name in REPOSITORY)
    }


def expand(text: str, environ: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda match: environ.get(match[1], ""), text)


def agent_environment(agent: AgentConfig, model: str | None) -> dict[str, str]:
    own = {name: expand(value, os.environ) for name, value in agent.env.items()}
    return inherited() | ({"EVALKIT_MODEL": model} if model else {}) | own


def endpoint_of(agent: AgentConfig) -> HttpEndpoint | None:
    return HttpEndpoint(url=agent.http) if isinstance(agent.http, str) else agent.http


def missing_variables(agent: AgentConfig) -> list[str]:
    templates, supplied = list(agent.env.values()), set()
    if endpoint := endpoint_of(agent):
        templates += [endpoint.url, endpoint.ready or "", *endpoint.headers.values()]
        supplied = {"PORT"} if endpoint.start else set()
    named = [name for template in templates for name in VARIABLE.findall(template) if name not in supplied]
    environ = os.environ | agent_environment(agent, None)
    return [name for name in dict.fromkeys([*agent.needs, *named]) if not environ.get(name, "").strip()]
