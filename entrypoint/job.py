"""What one step of the action works with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from entrypoint.api import Api
from entrypoint.checkout import Checkout
from entrypoint.comment import Comment
from entrypoint.commits import Commits
from entrypoint.event import Event
from entrypoint.inputs import Inputs, suite_slug
from entrypoint.posts import Posts


@dataclass(frozen=True, kw_only=True)
class Job:
    event: Event
    inputs: Inputs
    name: str  # of the suite
    api: Api
    checkout: Checkout

    @property
    def slug(self) -> str:
        return suite_slug(self.name)

    @cached_property
    def commits(self) -> Commits:
        return Commits(self.checkout, self.api)

    @cached_property
    def posts(self) -> Posts:
        return Posts(self.api, self.slug)

    @cached_property
    def comment(self) -> Comment | None:
        return Comment(self.posts, self.event.pull.number) if self.event.pull else None

    @property
    def folder(self) -> Path:
        """The config's."""
        return self.inputs.config.absolute().parent
