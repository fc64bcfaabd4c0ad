"""GitHub's REST API through PyGithub, with bounded patience."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import requests
from github import Auth, Github
from pydantic import TypeAdapter, ValidationError

Reply = TypeVar("Reply")

PAGE = 100
BACKOFF = (0.25, 1, 3)  # seconds before each further try
PATIENCE = 75  # seconds that one step waits in all: enough for one secondary rate limit


class GitHubTrouble(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # 429 for any rate limit; 0 for no usable answer

    @property
    def refused(self) -> bool:
        """Asking again would not help."""
        return 400 <= self.status < 500 and self.status != 429

    @property
    def passing(self) -> bool:
        return self.status == 0 or self.status >= 500


class Api:
    """PyGithub's own retries repeat a POST and sleep for as long as GitHub asks, so they are off."""

    def __init__(self, url: str, token: str, repository: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self.requester = Github(
            base_url=url.rstrip("/"),
            auth=Auth.Token(token) if token else None,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self.prefix = f"/repos/{repository}/"
        self.sleep = sleep
        self.patience: float = PATIENCE
        self.calls = 0

    def send(self, verb: str, path: str, body: Any = None, **query: Any) -> tuple[Mapping[str, str], str]:
        """`path` is within the repository unless it starts with a slash. A POST that may have landed is not retried."""
        url = path if path.startswith(("/", "http")) else self.prefix + path
        self.calls += 1
        for pause in (*BACKOFF, None):
            try:
                status, headers, text = self.requester.requestJson(verb, url, query, input=body)
            except (requests.RequestException, RuntimeError) as error:
                status, headers, text = 0, {}, type(error).__name__
                self.patience -= 15 if isinstance(error, requests.Timeout) else 0
            if 0 < status < 400:
                return headers, text
            asked = _rate_limit_wait(status, headers, text)
            trouble = GitHubTrouble(_describe(verb, path, status, text), status if asked is None else 429)
            if pause is None or trouble.refused or (verb == "POST" and asked is None) or not self.wait(asked or pause):
                break
        raise trouble

    def wait(self, seconds: float) -> bool:
        if seconds > self.patience:
            return False
        self.patience -= seconds
        self.sleep(seconds)
        return True

    def get(self, kind: type[Reply], path: str, **query: Any) -> Reply:
        return self.get_page(kind, path, **query)[0]

    def get_page(self, kind: type[Reply], path: str, **query: Any) -> tuple[Reply, bool]:
        """Also whether GitHub names a next page, as it may after a short one."""
        headers, text = self.send("GET", path, **query)
        try:
            return TypeAdapter(kind).validate_json(text), 'rel="next"' in headers.get("link", "")
        except ValidationError:
            raise GitHubTrouble(f"GitHub's answer to GET {path} could not be read") from None

    def find(self, kind: type[Reply], path: str, **query: Any) -> Reply | None:
        """None if there is no such thing. An unknown commit is a 422 in places."""
        try:
            return self.get(kind, path, **query)
        except GitHubTrouble as trouble:
            if trouble.status in (404, 422):
                return None
            raise

    def each(self, kind: type[list[Reply]], path: str, pages: int, **query: Any) -> Iterator[Reply]:
        for page in range(1, pages + 1):
            items, more = self.get_page(kind, path, per_page=PAGE, page=page, **query)
            yield from items
            if len(items) < PAGE and not more:
                return


def _rate_limit_wait(status: int, headers: Mapping[str, str], text: str) -> float | None:
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 if status == 429 or "rate limit" in text.lower() else None


def _describe(verb: str, path: str, status: int, text: str) -> str:
    if not status:
        return f"GitHub did not answer {verb} {path} ({text})"
    try:
        said = f" ({json.loads(text)['message']:.200})"
    except (ValueError, KeyError, TypeError):
        said = ""
    return f"GitHub answered {status} to {verb} {path}{said}"
