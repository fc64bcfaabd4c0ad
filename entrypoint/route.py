"""From an event to what the action sets out to do. Pure."""

from dataclasses import dataclass
from typing import Literal

from entrypoint.event import Event
from entrypoint.inputs import Inputs
from entrypoint.payloads import Pull
from evalkit.problems import InvalidInput, Problem

QUEUE = "gh-readonly-queue/"


@dataclass(frozen=True, kw_only=True)
class Route:
    # pull, queue: a change that is not merged yet. push: one that is. full: no one change is in question.
    kind: Literal["pull", "queue", "push", "full"]
    branch: str  # whose baseline counts
    set_name: str
    carries: bool = False  # hands the baseline on
    may_skip: bool = False
    nightly: bool = False  # keeps the tracking issue, which is about the default branch alone

    @property
    def unmerged(self) -> bool:
        return self.kind in ("pull", "queue")


def route_for(event: Event, inputs: Inputs, configured_model: str | None) -> Route:
    """For a maintainer's run of a reviewed commit, `event.pull` is the pull request that the inputs name."""
    smoke = inputs.set_name or "smoke"
    if event.name == "pull_request_target":
        raise InvalidInput(
            Problem(
                "`pull_request_target` either tests the base branch or hands secrets to unreviewed code.",
                "Use `pull_request`, and run a fork's commit with the `pull-request` and `commit` inputs.",
            )
        )
    if event.pull:
        return Route(kind="pull", branch=event.pull.base.ref, set_name=smoke, may_skip=True)
    if event.group:
        branch = event.group.base_ref.removeprefix("refs/heads/")
        return Route(kind="queue", branch=branch, set_name=smoke, may_skip=True)
    if event.name in ("pull_request", "merge_group"):
        raise InvalidInput(Problem(f"The payload of this `{event.name}` event does not describe one."))
    if event.name == "push" and event.branch and not event.branch.startswith(QUEUE):
        return Route(kind="push", branch=event.branch, set_name=smoke, carries=True, may_skip=not inputs.accept)

    # A schedule only ever runs on the default branch, and its payload may not name that.
    on_default = event.name == "schedule" or event.branch == event.default_branch
    branch = event.branch if (on_default or event.protected) and event.branch else event.default_branch
    carries = (
        event.name in ("schedule", "workflow_dispatch")
        and branch == event.branch
        and inputs.model in (None, configured_model)
    )
    return Route(
        kind="full", branch=branch, set_name=inputs.set_name or "full", carries=carries, nightly=carries and on_default
    )


def lacks_secrets(pull: Pull) -> bool:
    """GitHub keeps the repository's secrets from forks and from Dependabot."""
    head, base = pull.head.repo, pull.base.repo
    fork = not head or not base or (head.id, head.full_name) != (base.id, base.full_name)
    return fork or (pull.user is not None and pull.user.login == "dependabot[bot]")
