"""The workflow for a suite: which action it needs, what installs the agent, and which secrets it is given."""

import json
import re
import shlex
from importlib.metadata import distribution
from pathlib import Path

from evalkit.cases.case import Suite
from evalkit.init.render import render
from evalkit.init.starter import provider_keys
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.environment import VARIABLE, endpoint_of

# An ordinary GitHub account cannot have an underscore in its name, so a stranger cannot simply register this.
NO_OWNER = "EVALKIT_OWNER"
ACTION = f"{NO_OWNER}/evalkit@v0.1.0"  # where the action is published

NODE = {"node", "npm", "npx", "yarn", "pnpm", "tsx"}
NOT_IN_THE_IMAGE = NODE | {"bun", "deno", "go", "cargo", "java", "mvn", "gradle", "dotnet", "ruby", "bundle", "php"}
NOT_IN_THE_IMAGE |= {"make", "cmake", "gcc", "g++", "cc", "rustc", "docker", "curl", "wget", "jq", "psql", "sqlite3"}
NOT_IN_THE_IMAGE |= {"gradlew", "mvnw"}
# A command's program, past the variables, wrappers and folders that may stand before it.
BEFORE = r"\w+=\S*|(?:\S*/)?(?:env|timeout|exec|time|xargs|sh|bash|if|then|do)|!|[-\d]\S*"
STARTED = re.compile(rf"(?:^|[;&|(])[ \t]*(?:(?:{BEFORE})[ \t]+['\"]?)*+(?:[\w./-]*/)?([\w+.-]+)", re.MULTILINE)
# The first whose file exists.
PYTHON_INSTALLS = {
    "uv.lock": "uv sync --frozen",
    "poetry.lock": "uv tool run poetry install",
    "requirements.txt": "uv pip install -r requirements.txt",
    "pyproject.toml": "uv pip install -r pyproject.toml",
}
NODE_INSTALLS = {
    "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
    "yarn.lock": "corepack yarn install",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}


def default_action() -> str:
    """The very commit that this copy was installed from, if that was on GitHub."""
    origin = json.loads(distribution("evalkit-action").read_text("direct_url.json") or "{}")
    repository = re.search(r"[/@]github\.com/([\w-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
    return f"{repository[1]}@{origin['vcs_info']['commit_id']}" if repository and "vcs_info" in origin else ACTION


def programs_beyond_the_image(suite: Suite) -> list[str]:
    """Those that the agent's and the cases' commands start."""
    agent, endpoint = suite.config.agent, endpoint_of(suite.config.agent)
    commands = [agent.command if isinstance(agent.command, str) else shlex.join(agent.command or [])]
    commands += [endpoint.start] if endpoint and endpoint.start else []
    for case in suite.cases:
        commands += [*case.setup, *case.prepare, *(getattr(check, "cmd", "") for check in case.checks)]
    return sorted(NOT_IN_THE_IMAGE.intersection(STARTED.findall("\n".join(commands))))


def expects_a_local_server(suite: Suite) -> bool:
    """One that the job has to start, and that a container could not reach."""
    endpoint = endpoint_of(suite.config.agent)
    return bool(endpoint and not endpoint.start and re.match(r"https?://(localhost\b|127\.|\[::1])", endpoint.url))


def secrets(suite: Suite) -> list[str]:
    agent, endpoint = suite.config.agent, endpoint_of(suite.config.agent)
    texts = [*agent.env.values(), *([endpoint.url, *endpoint.headers.values()] if endpoint else [])]
    named = [name for name in VARIABLE.findall(" ".join(texts)) if name not in ("PORT", "HOME", "PATH", "PWD")]
    judged = any(check.needs == "judge" for case in suite.cases for check in case.checks)
    anthropic = ["ANTHROPIC_API_KEY"] if judged or agent.claude_code or agent.anthropic else []
    guessed = provider_keys(suite.root) if agent.meter and not agent.needs else []
    names = dict.fromkeys([*agent.needs, *named, *anthropic, *guessed])
    return [name for name in names if re.fullmatch(r"(?!GITHUB_|RUNNER_)[A-Za-z_]\w*", name, re.ASCII)]


def render_workflow(suite: Suite, repository: Path, *, name: str, action: str, host: bool, branch: str) -> str:
    node = bool(NODE.intersection(programs_beyond_the_image(suite)))
    setup = _installs(suite, node=node)
    if setup and suite.root != repository:
        setup.insert(0, shlex.join(["cd", str(suite.root.relative_to(repository))]))
    if host and action.startswith("docker://"):
        raise InvalidInput(Problem("This suite needs the host action, which is no image.", "Use OWNER/REPO@REF."))
    return render(
        "workflow.yml",
        name=name,
        branch=branch,
        action=action.replace("@", "/host@", 1) if host else action,
        pinned=bool(re.search(r"@([0-9a-f]{40}|sha256:[0-9a-f]{64})$", action)),
        config=str(suite.config_file.relative_to(repository)),
        node=node and host,
        setup=" && ".join(setup),
        secrets=secrets(suite),
    )


def _installs(suite: Suite, *, node: bool) -> list[str]:
    def first(installs: dict[str, str]) -> list[str]:
        return [command for file, command in installs.items() if _declares_packages(suite.root / file)][:1]

    agent, endpoint = suite.config.agent, endpoint_of(suite.config.agent)
    if agent.claude_code:
        python = ["uv pip install claude-agent-sdk"]
    else:
        python = [] if endpoint and not endpoint.start else first(PYTHON_INSTALLS)
    return [*python, *(first(NODE_INSTALLS) if node else [])]


def _declares_packages(file: Path) -> bool:
    # Many a pyproject.toml holds only the settings of tools.
    return file.is_file() and (file.name != "pyproject.toml" or b"dependencies" in file.read_bytes())
