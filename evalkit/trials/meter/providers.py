"""The addresses that an agent had for its providers, and those that it is given in their place."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from yarl import URL

from evalkit.trials.agents.base import Trouble

OPENAI_PREFIX = "/_openai"  # one port serves both providers


@dataclass(frozen=True, slots=True)
class Providers:
    anthropic: URL
    openai: URL
    no_proxy: str

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> Self:
        return cls(
            _address(environ, "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            _address(environ, "OPENAI_BASE_URL", "https://api.openai.com/v1"),
            environ.get("no_proxy") or environ.get("NO_PROXY") or "",
        )

    def variables(self, port: int) -> dict[str, str]:
        """The paths are kept, since some clients add `/v1` only where it is missing."""
        no_proxy = self.no_proxy if self.no_proxy == "*" else f"{self.no_proxy},127.0.0.1".lstrip(",")
        return {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}{self.anthropic.raw_path.rstrip('/')}",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{port}{OPENAI_PREFIX}{self.openai.raw_path.rstrip('/')}",
            "NO_PROXY": no_proxy,
            "no_proxy": no_proxy,
        }

    def target(self, raw_path: str) -> URL:
        provider = self.openai if raw_path.startswith(OPENAI_PREFIX) else self.anthropic
        return URL(f"{provider.origin()}/{raw_path.removeprefix(OPENAI_PREFIX).lstrip('/')}", encoded=True)


def _address(environ: Mapping[str, str], name: str, default: str) -> URL:
    with suppress(ValueError):
        url = URL(environ.get(name, "").strip() or default)
        if url.scheme in ("http", "https") and url.host and not url.user:
            return url
    raise Trouble(f"{name} must be an http or https address with no login in it", passing=False)
