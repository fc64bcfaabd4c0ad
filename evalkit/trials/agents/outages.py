"""Tells a provider's or a network's trouble from the agent's own failure."""

import re
from contextlib import suppress
from typing import Any

from evalkit.trials.agents.base import AgentFailure, Trouble

OUTAGE_STATUSES = (429, 502, 503, 529)
RATE_LIMITS = (429, 529)
BAD_KEY = (401, 402, 403)
OUT_OF_FUNDS = re.compile(r"credit balance is too low|reached your specified [\w ]*usage limits")  # sent as a 400
PROVIDERS = ("anthropic.", "openai.", "google.genai.", "litellm.", "botocore.", "mistralai.", "groq.", "cohere.")
SDK_ERRORS = {"RateLimitError": 429, "OverloadedError": 529, "APIConnectionError": 503, "APITimeoutError": 503}
NO_CONNECTION = {"ConnectionError", "ConnectError", "ConnectTimeout", "ClientConnectorError", "EndpointConnectionError"}
NO_CONNECTION |= {"ConnectionRefusedError", "URLError", "RemoteProtocolError"}
# How Python and Node print an SDK's uncaught exception. Within a group of them, it follows a bar.
UNCAUGHT = re.compile(
    r"^(?: +\| )?(?P<module>[\w.]+\.)?(?P<name>\w*(?:Error|Exception))\b"
    r":?(?: Error code:| HTTP Error)? ?(?P<status>\d{3}\b)?",
    re.M,
)


def status_trouble(reason: str, status: int, retry_after: Any = None) -> Trouble:
    seconds = None
    with suppress(TypeError, ValueError):
        seconds = float(retry_after)
    return Trouble(reason, retry_after=seconds, rate_limit=status in RATE_LIMITS)


def blame(reason: str, causes: list[dict[str, Any]]) -> Trouble | AgentFailure:
    """`causes` holds the classes, HTTP status and Retry-After of each exception in the chain."""
    for cause in causes:
        names = {kind.rpartition(".")[2] for kind in cause["classes"]}
        from_provider = any(kind.startswith(PROVIDERS) for kind in cause["classes"])
        status = cause["status"] or next((SDK_ERRORS[name] for name in names if name in SDK_ERRORS), 0)
        if from_provider and "APIStatusError" in names and status in (0, 200):  # it broke off a stream
            status = 529
        offline = names & NO_CONNECTION and not status and "BrokenPipeError" not in names
        if status in OUTAGE_STATUSES or offline or (from_provider and status >= 500):
            return status_trouble(reason, status, cause.get("retry_after"))
        if from_provider and (status in BAD_KEY or (status == 400 and OUT_OF_FUNDS.search(reason))):
            return Trouble(reason, passing=False)
    return AgentFailure(reason)


def blame_by_stderr(reason: str, stderr: str) -> Trouble | AgentFailure:
    """Only the last exception counts: an earlier one was handled."""
    causes = [
        {"classes": [(match["module"] or "") + match["name"]], "status": int(match["status"] or 0)}
        for match in UNCAUGHT.finditer(stderr)
    ]
    return blame(reason, causes[-1:])
