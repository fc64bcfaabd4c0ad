"""Comments and issues that are ours: known by a hidden marker and their author, and never posted twice."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from entrypoint.api import BACKOFF, Api, GitHubTrouble
from entrypoint.payloads import Post, User

ACTIONS_BOT = "github-actions[bot]"


class Posts:
    def __init__(self, api: Api, slug: str) -> None:
        self.api = api
        self.marker = f"<!-- evalkit:{slug} -->" if slug else "<!-- evalkit -->"

    def first(self, path: str, pages: int, **query: Any) -> Post | None:
        """Anyone can copy the marker, and another workflow's post may quote it, but not as its first words."""
        by_an_app = False
        for post in self.api.each(list[Post], path, pages, **query):
            if post.user and (post.body or "").startswith(self.marker):
                if post.user.login == ACTIONS_BOT or post.user.login == self.login:
                    return post
                by_an_app |= post.user.login.endswith("[bot]")
        if by_an_app and self.login is None:  # it may be ours: neither trust it nor post another
            raise GitHubTrouble("GitHub did not say whose token this is, so an app's earlier post cannot be claimed")
        return None

    def create(self, path: str, fields: dict[str, str], look: Callable[[], Post | None]) -> None:
        """A POST that failed may have been stored all the same, so each further try starts with a look."""
        for pause in BACKOFF:
            try:
                self.api.send("POST", path, fields)
                return
            except GitHubTrouble as trouble:
                if not trouble.passing or not self.api.wait(max(pause, 1)):
                    raise
                if look():
                    return
                if pause == BACKOFF[-1]:
                    raise

    @cached_property
    def login(self) -> str | None:
        """A person's token answers /user. An app's answers only GraphQL."""
        with _unless_refused():
            return self.api.get(User, "/user").login
        with _unless_refused(), suppress(ValueError, KeyError, TypeError):
            _, text = self.api.send("POST", self.api.requester.graphql_url, {"query": "query { viewer { login } }"})
            return f"{json.loads(text)['data']['viewer']['login'].removesuffix('[bot]')}[bot]"
        return None


@contextmanager
def _unless_refused() -> Iterator[None]:
    """An outage says nothing of who we are, and a wrong guess would post a second comment."""
    try:
        yield
    except GitHubTrouble as trouble:
        if not trouble.refused:
            raise
