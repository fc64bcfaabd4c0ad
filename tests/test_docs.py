"""The manual's examples load, its commands run and its links lead somewhere."""

import re
import shlex

import click
import pytest
import yaml

from evalkit.cases.load import load_config, load_suite
from evalkit.cli import cli
from tests.project import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


def blocks(start):
    pattern = re.compile(rf"^```{start}(.*?)^```", re.MULTILINE | re.DOTALL)
    return [pytest.param(text, id=page.name) for page in PAGES for text in pattern.findall(page.read_text())]


def supply_named_files(project, text):
    for name in re.findall(r"\b(?:fixture|skills): ([\w./-]+)", text):
        (project.path / name).mkdir(parents=True, exist_ok=True)
    for name in re.findall(r"[\w./-]+\.md\b", text):
        project.write(name, "The answer is polite.")
    for name in re.findall(r"schema: ([\w./-]+\.json)", text):
        project.write(name, {})


@pytest.mark.parametrize("text", blocks(r"yaml\n# evalkit\.yaml\n"))
def test_a_config_loads(project, text):
    agent = "" if "agent" in yaml.safe_load(text) else "agent: {command: cat}\n"
    assert load_config(project.write("evalkit.yaml", agent + text)).agent


@pytest.mark.parametrize("text", blocks(r"yaml\n# cases/\S+\n"))
def test_a_case_loads(project, text):
    supply_named_files(project, text)
    project.write("cases/example.yaml", text)
    assert load_suite(project.write("evalkit.yaml", "agent: {command: cat}")).cases


@pytest.mark.parametrize("text", [block for block in blocks(r"(?:sh|console)\n") if "evalkit " in block.values[0]])
def test_commands_and_options_exist(text):
    for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*evalkit (.*)", text.replace("\\\n", " "), re.MULTILINE):
        command, words = cli, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        known = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= known, line


def test_the_commands_run_as_written(project):
    """In order, in one project. A synopsis, or a block that needs the reader's own data, is only checked above."""
    project.write("agent.py", "def run(prompt): return 'On its way.'")
    project.write(
        "cases/late.yaml",
        {"id": "late-parcel", "input": "Where is it?", "checks": [{"type": "regex", "pattern": "way"}]},
    )
    scripts = [block.values[0] for block in blocks(r"sh\n")]
    scripts = [text for text in scripts if text.startswith("evalkit ") and not re.search(r"\[|evalkit import", text)]
    commands = dict.fromkeys(tuple(shlex.split(line, comments=True)) for text in scripts for line in text.splitlines())
    assert {"init", "run", "merge", "report", "compare"} <= {words[1] for words in commands}
    for _, *arguments in commands:
        project.evalkit(*arguments, expect=0)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
