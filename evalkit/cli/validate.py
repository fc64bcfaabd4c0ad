"""`evalkit validate`: every problem in the config and the cases."""

from pathlib import Path

import click

from evalkit.cases.load import load_suite
from evalkit.cli.shared import PATH, config_option
from evalkit.gate.words import counted
from evalkit.prices import cap_problems
from evalkit.problems import InvalidInput
from evalkit.skills.validate import skill_problems
from evalkit.trials.agents.files import agent_problems


@click.command()
@click.argument("case_paths", nargs=-1, type=PATH)
@config_option
def command(case_paths: tuple[Path, ...], config: Path) -> None:
    """Check the config and the cases, without calling the agent."""
    suite = load_suite(config, case_paths)
    if problems := skill_problems(suite) + agent_problems(suite) + cap_problems(suite, suite.config.agent.model):
        raise InvalidInput(*dict.fromkeys(problems))
    drafts = sum(case.draft for case in suite.cases)
    waiting = f" ({drafts} in draft)" if drafts else ""
    click.echo(f"The config and {counted(len(suite.cases), 'case')}{waiting} are valid.")
