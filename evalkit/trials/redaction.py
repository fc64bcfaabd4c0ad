"""Keeps secrets out of everything that is written or posted."""

import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any, Self
from urllib.parse import quote

from pydantic_core import to_json

from evalkit.cases.case import Suite
from evalkit.trials.environment import VARIABLE, agent_environment, endpoint_of, expand
from evalkit.trials.record import Trial

MASK = "[redacted]"
SHORTEST = 6  # a shorter value would mask ordinary words
SECRET_NAME = re.compile(
    r"TOKEN(?!S|IZ)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(API|ACCESS|PRIVATE)(KEY|[_-]KEYS)|WEBHOOK|BEARER"
    r"|(^|[_-])(KEY|JWT|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN)($|[_-])|_PWD$",
    re.IGNORECASE,
)
NAMES_A_PLACE = re.compile(r"_(FILE|PATH|DIR|SOCK)$", re.IGNORECASE)
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
URL_PARAMETER = re.compile(r"[?&]([\w-]+)=([^&#]+)")
PUBLIC_HEADERS = {"accept", "content-type", "user-agent"}


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if len(secret.strip()) >= SHORTEST for form in _forms(secret.strip())}
        self._forms = sorted(forms, key=len, reverse=True)
        self._as_stored = [to_json(form)[1:-1] for form in self._forms]

    @classmethod
    def for_environment(cls) -> Self:
        return cls(_secrets_in(os.environ))

    @classmethod
    def for_suite(cls, suite: Suite) -> Self:
        agent = suite.config.agent
        environ = os.environ | agent_environment(agent, None)
        secrets = [
            *_secrets_in(os.environ),
            *_secrets_in(environ),
            os.environ.get(suite.config.judge.key_env or "", ""),
        ]
        secrets += [secret for case in suite.cases if case.env for secret in _secrets_in(case.env)]
        if endpoint := endpoint_of(agent):
            url = expand(endpoint.url, environ)
            secrets += _secrets_in({"url": url, **dict(URL_PARAMETER.findall(url))})
            for name, template in endpoint.headers.items():
                if name.lower() not in PUBLIC_HEADERS:
                    value = expand(template, environ)
                    secrets += [value, value.rpartition(" ")[2]]
                    secrets += [environ.get(variable, "") for variable in VARIABLE.findall(template)]
        return cls(secrets)

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def value(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list():
                return [self.value(item) for item in value]
            case dict():
                return {self.value(key): self.value(item) for key, item in value.items()}
        return value

    def trial(self, trial: Trial) -> None:
        """Masks, in place, every field that may quote the agent."""
        stored = to_json(trial) if self._forms else b""
        if not any(form in stored for form in self._as_stored):
            return
        for record in (trial, trial.reply, *trial.reply.trace, *trial.checks):
            for field in fields(record):
                if field.name not in ("case_id", "purpose", "outcome", "kind", "type", "graded_by"):
                    setattr(record, field.name, self.value(getattr(record, field.name)))


def _secrets_in(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if SECRET_NAME.search(name) and not NAMES_A_PLACE.search(name):
            yield value
        yield from URL_PASSWORD.findall(value)


def _forms(secret: str) -> Iterator[str]:
    """The value as programs commonly print it."""
    secret = secret.encode(errors="replace").decode()
    yield from (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(secret, safe=""))
    yield json.dumps(secret, ensure_ascii=False)[1:-1]
    yield b64encode(secret.encode()).decode().rstrip("=")
    yield from (line for line in secret.splitlines() if len(line) >= 16)  # a diff breaks up a key of many lines
