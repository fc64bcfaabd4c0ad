"""`evalkit init`: from nothing to a required check."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click

from evalkit.cases.case import Suite
from evalkit.cases.load import load_suite
from evalkit.cli.shared import config_option
from evalkit.config import AgentConfig
from evalkit.documents.document import Document
from evalkit.documents.validation import validate
from evalkit.init import workflow
from evalkit.init.detect import Found, find_agent, skills_agent
from evalkit.init.starter import starter_files
from evalkit.problems import InvalidInput, Problem

IGNORED = ("evalkit-out/", ".evalkit/")


@click.command()
@config_option
@click.option("--python", metavar="MODULE:FUNCTION", help="The agent is this function.")
@click.option("--command", metavar="COMMAND", help="The agent is this program.")
@click.option("--http", metavar="URL", help="The agent is this endpoint.")
@click.option("--skills", metavar="FOLDER", help="The agent is Claude Code with these skills.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the action is published, or docker://IMAGE.")
@click.option("--host/--container", default=None, help="Which action. Default: the container, if it has what you need.")
@click.option("--hook", is_flag=True, help="Add a pre-push hook that runs the smoke set.")
def command(config: Path, action: str | None, host: bool | None, hook: bool, **kinds: str | None) -> None:
    """Write a config, a first case and the workflow. Overwrites nothing."""
    config = config.parent.resolve() / config.name
    root = config.parent
    action = action or workflow.default_action()
    named = {kind: value for kind, value in kinds.items() if value}
    _check_options(config, action, named, hook)

    if os.path.lexists(config):
        click.echo(f"kept   {os.path.relpath(config)}")
    else:
        found = _named_agent(*named.popitem()) if named else find_agent(root)
        click.echo(f"Agent: {found.description}.\n")
        for path, text in starter_files(config, found).items():
            _create(path, text)
    suite = load_suite(config)

    repository = Path(_git(root, "rev-parse", "--show-toplevel") or root)
    place = config.relative_to(repository)
    name = "-".join(word for word in re.findall(r"\w+", str(place.with_suffix("")), re.ASCII) if word != "evalkit")
    name = name or ("" if str(place) == "evalkit.yaml" else place.suffix[1:])
    job = f"evalkit-{name}" if name else "evalkit"
    host = _needs_the_host(suite) if host is None else host
    text = workflow.render_workflow(suite, repository, name=name, action=action, host=host, branch=_base_branch(root))
    _create(repository / f".github/workflows/{job}.yml", text)
    if not os.path.lexists(repository / ".gitignore"):
        _create(repository / ".gitignore", "".join(f"{pattern}\n" for pattern in IGNORED))
    if hook:
        run = shlex.join([sys.executable, "-P", "-m", "evalkit", "run", "--config", str(place), "--set", "smoke"])
        script = (
            f"#!/bin/sh\n# `git push --no-verify` skips this.\nunset $(git rev-parse --local-env-vars)\nexec {run}\n"
        )
        _create(root / _git(root, "rev-parse", "--git-path", "hooks/pre-push"), script, 0o777)

    _print_next_steps(suite, action, job, repository)


def _check_options(config: Path, action: str, named: dict[str, str], hook: bool) -> None:
    problems = []
    if not config.parent.is_dir():
        raise InvalidInput(Problem("There is no such folder.", "Put the config beside the agent.", config.parent))
    if not re.fullmatch(r"[\w-]+/[\w.-]+@[\w./-]+|docker://[\w./:@-]+", action, re.ASCII):
        problems.append(Problem(f"`{action}` does not name an action.", "Write OWNER/REPO@REF or docker://IMAGE."))
    if len(named) > 1:
        problems.append(Problem(f"--{' and --'.join(named)} each name an agent.", "Give one of them."))
    if named and os.path.lexists(config):
        problems.append(Problem("This config exists, and is never overwritten.", "Set `agent` in it.", config))
    if hook and not _git(config.parent, "rev-parse", "--git-dir"):
        problems.append(Problem("A hook needs a git repository.", "Run `git init` first."))
    if problems:
        raise InvalidInput(*problems)


def _named_agent(kind: str, value: str) -> Found:
    if kind == "skills":
        return skills_agent(value.rstrip("/"))
    option = Document({kind: value}, Path(f"--{kind}"), lambda keys: 0)
    return Found(description=value, agent=validate(AgentConfig, option))


def _needs_the_host(suite: Suite) -> bool:
    lacking = workflow.programs_beyond_the_image(suite)
    lacking += ["way to the job's localhost"] if workflow.expects_a_local_server(suite) else []
    if lacking:
        click.echo(f"       The container has no {', '.join(lacking)}, so this takes the host action.")
    return bool(lacking)


def _create(path: Path, text: str, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
            file.write(text)
        click.echo(f"wrote  {os.path.relpath(path)}")
    except FileExistsError:
        click.echo(f"kept   {os.path.relpath(path)}")


def _git(folder: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


def _base_branch(folder: Path) -> str:
    remote = _git(folder, "symbolic-ref", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
    usual = _git(folder, "branch", "--format=%(refname:short)", "--list", "main", "master").partition("\n")[0]
    return remote or usual or _git(folder, "branch", "--show-current") or "main"


def _print_next_steps(suite: Suite, action: str, job: str, repository: Path) -> None:
    config = suite.config_file
    option = "" if config == Path.cwd() / "evalkit.yaml" else f" --config {shlex.quote(os.path.relpath(config))}"
    steps = [f"Try it: evalkit run{option}"]
    if action.startswith(workflow.NO_OWNER):
        steps.append(f"In the workflow, replace {workflow.NO_OWNER} with the owner of evalkit's repository.")
    if workflow.expects_a_local_server(suite):
        steps.append("Start the agent's server in the workflow, or have evalkit start it with `agent.http.start`.")
    if keys := workflow.secrets(suite):
        steps.append(f"Add to the repository's secrets: {', '.join(keys)}.")
    if _git(repository, "rev-parse", "--git-dir") and not _git(repository, "check-ignore", IGNORED[0]):
        steps.append(f"Add {' and '.join(IGNORED)} to .gitignore.")
    steps.append(f"Merge these files, which records the first baseline. Then make `{job}` a required check.")
    click.echo("\nNext:")
    for number, step in enumerate(steps, 1):
        click.echo(f"  {number}. {step}")
