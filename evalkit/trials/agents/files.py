"""Checks what a built-in kind of agent is made of and given, without starting it."""

from evalkit.cases.case import Suite
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.anthropic_parts import read_parts
from evalkit.trials.agents.base import Trouble
from evalkit.trials.agents.claude_home import ClaudeHome
from evalkit.trials.agents.conversation import split_system


def agent_problems(suite: Suite) -> list[Problem]:
    agent = suite.config.agent
    problems: list[Problem] = []
    try:
        if agent.anthropic:
            read_parts(suite, agent.anthropic)
        elif agent.claude_code:
            ClaudeHome.of(suite)
        else:
            return []
    except InvalidInput as invalid:
        problems += invalid.problems
    for case in (case for case in suite.cases if not case.draft):
        try:
            split_system(case.input)
        except Trouble as trouble:
            problems.append(Problem(str(trouble), "Give each only a `role` and a `content`.", case.file, case.line))
    return problems
