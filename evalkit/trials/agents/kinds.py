"""Opens the agent that the config names."""

from contextlib import AbstractAsyncContextManager
from importlib import import_module

from evalkit.cases.case import Suite
from evalkit.trials.agents.base import Agent
from evalkit.trials.tally import Ledger

# The config's key, and the module whose `open_MODULE` runs that kind.
KINDS = {
    "command": "command",
    "python": "python",
    "http": "http",
    "claude_code": "claude_code",
    "anthropic": "anthropic_loop",
}


def open_agent(suite: Suite, environ: dict[str, str], ledger: Ledger) -> AbstractAsyncContextManager[Agent]:
    config = suite.config.agent
    module = next(module for key, module in KINDS.items() if getattr(config, key) is not None)
    open_kind = getattr(import_module(f"evalkit.trials.agents.{module}"), f"open_{module}")
    if config.measured:
        from evalkit.trials.meter.metered import open_metered

        return open_metered(suite, environ, ledger, open_kind)
    opened: AbstractAsyncContextManager[Agent] = open_kind(suite, environ)
    return opened
