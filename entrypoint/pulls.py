"""Pull requests as GitHub has them now, and the acceptances that a base branch or a merge queue inherits from them."""

import re

from entrypoint.api import PAGE, Api
from entrypoint.comment import Comment
from entrypoint.memo import accepted_keys, labelled
from entrypoint.payloads import Commit, Pull
from entrypoint.posts import Posts

ONE_BY_ONE = 5
QUEUE_ENTRY = re.compile(r"/pr-(\d+)-[^/]*$")
MERGE_SUBJECT = re.compile(r"Merge pull request #(\d+) |.*\(#(\d+)\)$", re.MULTILINE)


def with_present_labels(api: Api, pull: Pull) -> Pull:
    now = api.find(Pull, f"pulls/{pull.number}")
    return pull.model_copy(update={"labels": now.labels, "moved_on": now.head.sha != pull.head.sha}) if now else pull


def merged_pulls(api: Api, branch: str, commits: list[Commit]) -> list[Pull]:
    """Those that brought these commits, given newest first."""
    pulls = []
    for each in commits[:ONE_BY_ONE]:
        pulls += api.find(list[Pull], f"commits/{each.sha}/pulls") or [
            pull
            for pull in _named(api, [MERGE_SUBJECT.match(each.commit.message)])
            if pull.merge_commit_sha == each.sha
        ]
    if len(commits) > ONE_BY_ONE:
        shas = {each.sha for each in commits}
        query = {"state": "closed", "base": branch, "sort": "updated", "direction": "desc", "per_page": PAGE}
        pulls += [pull for pull in api.find(list[Pull], "pulls", **query) or [] if pull.merge_commit_sha in shas]
    return [pull for pull in pulls if pull.state != "open" and pull.base.ref in (branch, "")]


def queued_pulls(api: Api, ref: str, ahead: list[Commit]) -> list[Pull]:
    """The group's own, and those of the commits ahead of it, which only their subjects name."""
    return _named(api, [QUEUE_ENTRY.search(ref), *(MERGE_SUBJECT.match(c.commit.message) for c in ahead[:ONE_BY_ONE])])


def acceptances(posts: Posts, pulls: list[Pull]) -> dict[int, frozenset[str]]:
    """The keys of findings, by pull request."""
    found = {}
    for number, pull in {pull.number: pull for pull in pulls if labelled(pull)}.items():
        # A fork's own run cannot write down that the label was added to a maintainer's report.
        if (memo := Comment(posts, number).memo) and (keys := accepted_keys(pull, memo, just_added=memo.reviewed)):
            found[number] = keys
    return found


def _named(api: Api, matches: list[re.Match[str] | None]) -> list[Pull]:
    numbers = dict.fromkeys(match[match.lastindex or 0] for match in matches if match)
    return [pull for number in numbers if (pull := api.find(Pull, f"pulls/{number}"))]
