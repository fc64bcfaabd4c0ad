"""evalkit report: the reports of a stored run, rendered again."""

import os
from pathlib import Path

import click

from evalkit.cli.shared import PATH
from evalkit.pipeline.publish import publish
from evalkit.reports.html import render_html
from evalkit.reports.junit import render_junit
from evalkit.reports.markdown import render_markdown
from evalkit.reports.stored import read_run
from evalkit.reports.terminal import render_terminal


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="evalkit-out")
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "markdown", "junit", "html"]),
    help="Print this report, and write no file.",
)
def command(folder: Path, form: str | None) -> None:
    """Render a stored run's reports again.

    Rewrites report.md, report.html and junit.xml in DIR (default: evalkit-out) and prints the terminal report.
    No agent is called, and the exit code is 0 whatever the verdict was.
    """
    run, trials = read_run(folder)
    if form is None:
        publish(folder.parent if folder.is_file() else folder, run, trials)
    if form in (None, "terminal"):
        click.echo(render_terminal(run, colour=not os.environ.get("NO_COLOR")))
    elif form == "html":
        click.echo(render_html(run, trials), nl=False)
    else:
        text = render_markdown(run) if form == "markdown" else render_junit(run, trials)
        click.echo(text.encode(), nl=False)  # as bytes: the file's own, whatever the locale
