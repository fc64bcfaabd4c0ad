"""What git says about the project, and a fingerprint of the agent as it now is."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pydantic_core import to_json

from evalkit.cases.case import Suite
from evalkit.trials.agents.command import command_words
from evalkit.trials.environment import inherited

NOT_THE_AGENT = {".git", ".venv", ".evalkit", "node_modules", "__pycache__"}


@dataclass(frozen=True)
class Checkout:
    commit: str | None
    config: str  # from the repository's root


def _git(suite: Suite, *arguments: str) -> str:
    """Empty outside a repository."""
    if not any((folder / ".git").exists() for folder in (suite.root, *suite.root.parents)):
        return ""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=suite.root, env=inherited(), capture_output=True, stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)


def checkout_of(suite: Suite) -> Checkout:
    if lines := _git(suite, "rev-parse", "--show-prefix", "HEAD").splitlines():
        return Checkout(lines[-1], "".join(lines[:-1]) + suite.config_file.name)
    return Checkout(None, os.path.relpath(suite.config_file))


def settings_fingerprint(suite: Suite) -> str:
    agent = suite.config.agent.model_dump(exclude={"timeout", "retries", "needs"})
    return sha256(to_json([agent, suite.config.judge.model, suite.config.judge.escalate_to])).hexdigest()[:16]


def files_fingerprint(suite: Suite, outputs: Sequence[Path]) -> str:
    """Of the agent's script or module, and the watched files; with no `watch`, those that differ from HEAD."""
    agent = suite.config.agent
    module = (agent.python or "").partition(":")[0].removesuffix(".py").replace(".", "/")
    named = [Path(word) for word in command_words(suite) if word.startswith(f"{suite.root}/")]
    # Only the first: a later word may name a file that the agent writes, such as its log.
    script = [file for file in named if NOT_THE_AGENT.isdisjoint(file.relative_to(suite.root).parts)][:1]
    files = {*script, suite.root / f"{module}.py"}
    edited = _git(suite, "diff", "--name-only", "--relative", "-z", "HEAD").split("\0")
    files.update(suite.root / name for name in (edited if suite.config.watch is None else _watched(suite)))
    files -= {suite.config_file, *(case.file for case in suite.cases)}
    digest, outputs = sha256(), [Path(os.path.abspath(path)) for path in outputs]
    for file in sorted(files):
        if file.is_file() and not any(map(file.is_relative_to, outputs)):
            digest.update(sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _watched(suite: Suite) -> list[str]:
    from pathspec import GitIgnoreSpec

    names = _git(suite, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
    for folder, folders, files in () if names else os.walk(suite.root):
        folders[:] = set(folders) - NOT_THE_AGENT
        names += [os.path.relpath(os.path.join(folder, file), suite.root) for file in files]
    matched = GitIgnoreSpec.from_lines(suite.config.watch or []).match_files(names)
    return [name for name in matched if NOT_THE_AGENT.isdisjoint(name.split("/"))]
