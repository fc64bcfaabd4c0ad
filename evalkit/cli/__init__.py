"""The command line. Each command is the `command` of a module here, imported only when it is called."""

import atexit
import gc
import io
import sys
from importlib import import_module

import click

from evalkit.problems import InvalidInput, did_you_mean, near

COMMANDS = {
    "init": "init",
    "validate": "validate",
    "run": "run",
    "merge": "merge",
    "report": "report",
    "compare": "compare",
    "power": "power",
    "regrade": "regrade",
    "judge": "judge",
    "history": "history",
    "review": "review",
    "import": "importing",
    "demo": "demo",
}
EXIT_CODES = {None: 0, "pass": 0, "regression": 1, "incomplete": 3}
EXIT_INVALID = 2


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if (hint := did_you_mean(cmd_name, COMMANDS)) and not ctx.resilient_parsing:
                ctx.fail(f"No such command '{cmd_name}'. {hint}")
            return None
        command: click.Command = import_module(f"evalkit.cli.{COMMANDS[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            sys.exit(EXIT_CODES["incomplete"])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="evalkit-action")
def cli() -> None:
    """Tells you whether a change made your AI agent worse."""


def spare_the_collector() -> None:
    """Modules and trials are kept to the end, so looking through them for garbage, then too, is wasted time."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main() -> None:
    spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ✓
    try:
        cli(prog_name="evalkit")
    except InvalidInput as invalid:
        from evalkit.reports.escaping import log_text

        click.echo("\n".join(log_text(str(near(problem))) for problem in invalid.problems), err=True)
        sys.exit(EXIT_INVALID)
    except OSError as error:  # a full disk, a folder that may not be written
        click.echo(f"evalkit could not finish: {error}", err=True)
        sys.exit(EXIT_CODES["incomplete"])
    except SystemExit:
        raise
    except BaseException:  # a fault of ours, or a library's panic: Python's own exit code would claim a regression
        sys.excepthook(*sys.exc_info())
        sys.exit(EXIT_CODES["incomplete"])
