"""The SDK client for each provider. It uses evalkit's own environment, so it never passes through the meter."""

import asyncio
import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from evalkit.config import JudgeConfig
from evalkit.judge.verdicts import NoVerdict
from evalkit.trials.environment import inherited

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic


@dataclass(frozen=True)
class Provider:
    url: str  # the names of the variables that its client reads
    keys: tuple[str, ...]
    regions: tuple[str, ...] = ()
    signer: str | None = None  # the module that finds the cloud's own credentials, where there is no key


PROVIDERS = {
    "anthropic": Provider("ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")),
    "bedrock": Provider(
        "ANTHROPIC_BEDROCK_BASE_URL", ("AWS_BEARER_TOKEN_BEDROCK",), ("AWS_REGION", "AWS_DEFAULT_REGION"), "botocore"
    ),
    "vertex": Provider("ANTHROPIC_VERTEX_BASE_URL", (), ("CLOUD_ML_REGION",), "google.auth"),
}


class Endpoint:
    """Where a judge is, and how to sign in to it."""

    def __init__(self, config: JudgeConfig, *, elsewhere: bool = False) -> None:
        """A judge `elsewhere` is given none of the credentials that are meant for the provider."""
        provider = PROVIDERS[config.provider]
        self.config = config
        self.url = config.base_url or _first_set(provider.url)
        self.key_names = (config.key_env,) if config.key_env else provider.keys
        self.key = "none" if elsewhere and not config.key_env else _first_set(*self.key_names)
        self.region = config.region or _first_set(*provider.regions)
        self._elsewhere = elsewhere
        self._client: AsyncAnthropic | None = None
        self._connecting = asyncio.Lock()

    def gap(self) -> str | None:
        """Why no call could succeed, known without making one."""
        name, provider = self.config.provider, PROVIDERS[self.config.provider]
        if not self.key and (self.config.key_env or not provider.signer):
            return f"The judge has no key: `{self.key_names[0]}` is not set. Set it, as a secret in CI."
        if provider.regions and not self.region:
            return f"The judge has no region. Set `judge.region` or `{provider.regions[0]}`."
        if not self.key and provider.signer and not _is_installed(provider.signer):
            return (
                f"The judge cannot sign in to {name}. Install evalkit with its `{name}` extra, which adds "
                f"`anthropic[{name}]`, or name a variable that holds a bearer token in `judge.key_env`."
            )
        return None

    async def client(self) -> "AsyncAnthropic":
        if gap := self.gap():
            raise NoVerdict(gap, ask_again=False)
        async with self._connecting:
            # The import takes a second, which in the event loop would be added to the time of running trials.
            self._client = self._client or await asyncio.to_thread(self._connect)
        return self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _connect(self) -> "AsyncAnthropic":
        import anthropic

        config = self.config
        options: dict[str, Any] = {"base_url": self.url, "max_retries": config.retries, "timeout": config.timeout}
        client: Any  # the cloud clients have the same `messages.create`, and no common base class
        if config.provider == "bedrock":
            client = anthropic.AsyncAnthropicBedrock(api_key=self.key, aws_region=self.region, **options)
        elif config.provider == "vertex":
            options |= {"project_id": config.project} if config.project else {}
            client = anthropic.AsyncAnthropicVertex(access_token=self.key, region=self.region or "", **options)
        else:
            # CI gives an unset secret as an empty variable, which the SDK would take for an address.
            options["base_url"] = self.url or "https://api.anthropic.com"
            if self._elsewhere:
                lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
                options["default_headers"] = {line.partition(":")[0].strip(): anthropic.omit for line in lines}
            bearer = not config.key_env and self.key == _first_set("ANTHROPIC_AUTH_TOKEN")
            options["auth_token" if bearer else "api_key"] = self.key
            client = anthropic.AsyncAnthropic(**options)
        connected: AsyncAnthropic = client
        return connected


def trouble(error: Exception) -> NoVerdict:
    """For anything that a client raised, after its own retries. Cloud sign-in has many kinds of exception."""
    if isinstance(error, NoVerdict):
        return error
    if status := getattr(error, "status_code", None):
        body = getattr(error, "body", None)
        detail = body.get("error", body) if isinstance(body, dict) else body
        if isinstance(detail, dict):
            detail = ": ".join(str(detail[part]) for part in ("type", "message") if part in detail)
        why = f"the API answered {status}" + (f" ({detail})" if detail else "")
    elif isinstance(error, TimeoutError):
        why = "no reply came within `judge.timeout`"
    else:
        why = f"the call failed ({type(error).__name__}: {error})"
    return NoVerdict(why, ask_again=False)


def _first_set(*names: str) -> str | None:
    """A pull request can edit `key_env`, so GitHub's credentials are out of its reach."""
    environ = inherited()
    return next((value for name in names if (value := environ.get(name, "").strip())), None)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its parent package is absent
        return False
