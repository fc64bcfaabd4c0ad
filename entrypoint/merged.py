"""The acceptances that a base branch or a merge queue inherits from the pull requests in it."""

import re

from entrypoint.api import PAGE, Api
from entrypoint.comment import Comment
from entrypoint.memo import accepted_keys, labelled
from entrypoint.payloads import Commit, Pull
from entrypoint.posts import Posts

ONE_BY_ONE = 5
QUEUE_ENTRY = re.compile(r"/pr-(\d+)-[^/]*$")
MERGE_SUBJECT = re.compile(r"Merge pull request #(\d+) |.*\(#(\d+)\)$", re.MULTILINE)


def merged_pulls(api: Api, branch: str, shas: list[str]) -> list[Pull]:
    """Those that brought these commits, given newest first."""
    pulls = [pull for sha in shas[:ONE_BY_ONE] for pull in api.find(list[Pull], f"commits/{sha}/pulls") or []]
    if len(shas) > ONE_BY_ONE:
        query = {"state": "closed", "base": branch, "sort": "updated", "direction": "desc", "per_page": PAGE}
        pulls += [pull for pull in api.find(list[Pull], "pulls", **query) or [] if pull.merge_commit_sha in shas]
    return [pull for pull in pulls if pull.state != "open" and pull.base.ref in (branch, "")]


def queued_pulls(api: Api, ref: str, ahead: list[Commit]) -> list[Pull]:
    """The group's own, and those of the commits ahead of it, which only their subjects name."""
    matches = [QUEUE_ENTRY.search(ref), *(MERGE_SUBJECT.match(each.commit.message) for each in ahead[:ONE_BY_ONE])]
    numbers = dict.fromkeys(match[match.lastindex or 0] for match in matches if match)
    return [pull for number in numbers if (pull := api.find(Pull, f"pulls/{number}"))]


def acceptances(posts: Posts, pulls: list[Pull]) -> dict[int, frozenset[str]]:
    """The keys of findings, by pull request."""
    unique = {pull.number: pull for pull in pulls if labelled(pull)}
    found = {number: accepted_keys(pull, Comment(posts, number).memo) for number, pull in unique.items()}
    return {number: keys for number, keys in found.items() if keys}
