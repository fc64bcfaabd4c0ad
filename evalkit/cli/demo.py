"""`evalkit demo`: the real command line on a copy of the example."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from evalkit.cli import EXIT_CODES
from evalkit.cli.shared import PATH
from evalkit.demo import HARMFUL, HARMLESS, PROMPT, copy_example
from evalkit.problems import InvalidInput, Problem


@click.command()
@click.option("--keep", type=PATH, help="Work in this new folder and leave it, in place of a temporary one.")
def command(keep: Path | None) -> None:
    """Show a harmless edit passing and a harmful one being caught."""
    if keep is None:
        with TemporaryDirectory(prefix="evalkit-demo-") as folder:
            _show(Path(folder))
        click.echo("To open the reports and try edits of your own: evalkit demo --keep FOLDER")
    elif keep.exists():
        raise InvalidInput(Problem("This exists already.", "Name a new folder.", keep))
    else:
        _show(keep)
        click.echo(f"Open {keep / 'evalkit-out/report.html'}, or edit {keep / PROMPT} and run again in {keep}.")


def _show(project: Path) -> None:
    copy_example(project)
    click.echo("A shop's support agent, with a real prompt and real tools.")
    click.echo("Its model is scripted: it needs no key, it is a little flaky, and its costs are pretend.")

    click.secho("\n1. Record how the agent does today", bold=True)
    _run(project, "--save-baseline", "baselines/baseline.json", expect="pass", briefly=True)

    for title, edit, verdict in (("2. A harmless", HARMLESS, "pass"), ("3. A harmful", HARMFUL, "regression")):
        click.secho(f"\n{title} edit to {PROMPT}", bold=True)
        click.secho(f"- {edit.old}", fg="red")
        click.secho(f"+ {edit.new}", fg="green")
        edit.apply(project)
        _run(project, "--set", "smoke", expect=verdict)

    click.secho("\nThe harmless edit passed, and the harmful one was caught.", bold=True)


def _run(project: Path, *arguments: str, expect: str, briefly: bool = False) -> None:
    click.echo(f"\n$ evalkit run {' '.join(arguments)}")
    # The agent runs under the PATH's Python, and this one may be the only one there is.
    environ = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])}
    argv = [sys.executable, "-P", "-m", "evalkit", "run", *arguments]
    done = subprocess.run(argv, cwd=project, env=environ, stdout=subprocess.PIPE if briefly else None)
    if done.returncode != EXIT_CODES[expect]:
        click.echo(done.stdout)
        click.echo(f"The demo expected `{expect}` here, but the run exited with {done.returncode}.", err=True)
        sys.exit(EXIT_CODES["incomplete"])
    if briefly:
        click.echo(done.stdout.splitlines()[-1])
