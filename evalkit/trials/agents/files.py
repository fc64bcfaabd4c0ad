"""Checks the files that a built-in kind of agent is made of, without starting it."""

from evalkit.cases.case import Suite
from evalkit.problems import InvalidInput, Problem
from evalkit.trials.agents.anthropic_parts import read_parts
from evalkit.trials.agents.claude_home import ClaudeHome


def agent_problems(suite: Suite) -> list[Problem]:
    agent = suite.config.agent
    try:
        if agent.anthropic:
            read_parts(suite, agent.anthropic)
        if agent.claude_code:
            ClaudeHome.of(suite)
    except InvalidInput as invalid:
        return list(invalid.problems)
    return []
