"""Which baseline is chosen, and in how many calls."""

import json
import random

import pytest

from entrypoint import download
from entrypoint.api import Api
from entrypoint.checkout import Checkout
from entrypoint.commits import Commits
from entrypoint.event import Event
from entrypoint.lookup import LookupFailed, find_baseline
from tests.fakes.github import REPOSITORY, TOKEN, zipped
from tests.github.repository import prompt

ORDERS = {
    "newest first": reversed,
    "oldest first": list,
    "shuffled": lambda artifacts: random.Random(1).sample(artifacts, len(artifacts)),
}


@pytest.fixture
def look(repo, hub, tmp_path, monkeypatch):
    """From a folder that is no checkout, unless `local`. Fails a lookup of more than 15 calls."""
    monkeypatch.chdir(tmp_path)

    def look(tip=None, branch="main", local=False):
        before, folder = len(hub.exchanges), repo.path if local else tmp_path
        commits = Commits(Checkout(folder), Api(hub.url, TOKEN, REPOSITORY, sleep=lambda _: None))
        event = Event(name="push", sha="", workflow=".github/workflows/evalkit.yml")
        try:
            return find_baseline(commits, event, branch, tip or repo.tip(branch), "", folder)
        finally:
            look.calls = len(hub.exchanges) - before
            assert look.calls <= 14  # one more may be needed to learn the base commit

    return look


def grow(repo, length):
    """Adds that many commits to main, and returns them oldest first."""
    commit = "commit refs/heads/main\ncommitter T <t@example.com> {} +0000\ndata 0\n"
    stream = commit.format(2 * 10**9) + f"from {repo.tip()}\n"
    stream += "".join(commit.format(2 * 10**9 + number) for number in range(1, length))
    repo.git("fast-import", "--quiet", input=stream.encode())
    return repo.git("rev-list", "--reverse", f"-{length}", "main").split()


@pytest.mark.parametrize("local", [False, True])
def test_the_nearest_trusted_ancestor_wins_over_newer_artifacts(repo, hub, look, local):
    old, near, tip, later = grow(repo, 4)
    old_run = hub.start_run("push", old)
    repo.upload(near)
    repo.upload(old, run=old_run)  # a re-run
    repo.upload(later)
    repo.upload(tip)["expired"] = True
    repo.upload(tip, "pull_request", fork=True)
    repo.upload(tip, "push", fork=True)
    repo.upload(tip, "push", branch="release")
    repo.upload(tip, name="evalkit-baseline-other")
    for event in ("pull_request", "pull_request_target", "workflow_run", "issue_comment"):
        repo.upload(tip, event)
    repo.upload(tip, "workflow_dispatch", title="evalkit review of a commit")
    assert look(tip, local=local).commit == near


def test_of_two_at_one_commit_the_later_wins(repo, look):
    nightly = repo.upload(repo.tip(), "schedule")
    assert str(nightly["workflow_run"]["id"]) in look().source
    assert look.calls == 3


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("crowd", ["own history", "other names", "forks"])
def test_ten_thousand_artifacts(repo, hub, look, order, crowd):
    commits = grow(repo, 105)
    for number in range(10_000 * (crowd == "own history")):
        hub.upload(hub.start_run("schedule", commits[number // 100]), b"")
    repo.upload(commits[101])
    for skipped in commits[102:]:
        hub.start_run("push", skipped)
    for _ in range(10_000 * (crowd != "own history")):
        name = "evalkit-baseline" if crowd == "forks" else "coverage"
        hub.upload(hub.start_run("pull_request", commits[-1], fork=True), b"", name)
    listed = list(ORDERS[order](hub.artifacts))
    hub.order = lambda _: listed
    assert look().commit == commits[101]
    assert look.calls <= 4 or order != "newest first" or crowd == "forks"


def test_a_baseline_out_of_reach_is_not_taken_for_none(repo, hub, look):
    for skipped in grow(repo, 20):
        hub.start_run("push", skipped)
    for _ in range(2000):
        hub.upload(hub.start_run("pull_request", skipped, fork=True), b"")
    with pytest.raises(LookupFailed, match="so many artifacts"):
        look()
    repo.upload(skipped)["expired"] = True
    assert look() is None


def test_a_short_page_is_not_taken_for_the_last(repo, hub, look):
    first, hub.page_size = repo.tip(), 3
    for sha in grow(repo, 4):
        repo.upload(sha, "pull_request", fork=True)
    assert look().commit == first


def test_a_long_list_out_of_order_still_yields_another_workflows_nightly(repo, hub, look):
    for sha in grow(repo, 2):
        hub.start_run("push", sha)
    for _ in range(400):
        hub.upload(hub.runs[1000], b"", expired=True)
    hub.runs[repo.upload(sha, "schedule")["workflow_run"]["id"]]["path"] = ".github/workflows/nightly.yml"
    hub.artifacts[-3:-1] = hub.artifacts[-2:-4:-1]
    assert look().commit == sha


def test_a_push_is_titled_by_its_commit_which_marks_nothing(repo, look):
    sha = repo.commit({})
    repo.upload(sha, title="evalkit review: add our labels")
    assert look().commit == sha


def test_an_artifact_of_unknown_origin_is_passed_over(repo, look):
    first = repo.tip()
    repo.upload(repo.commit({}))["workflow_run"] = {}
    assert look().commit == first


def test_a_committed_file_that_a_partial_clone_lacks_is_asked_of_github(repo, hub, tmp_path):
    sha = repo.commit({"baselines/baseline.json": "{}"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--no-checkout", "--filter=blob:none", repo.path.as_uri(), tmp_path / "partial")
    checkout = Checkout(tmp_path / "partial")
    checkout.git("remote", "set-url", "origin", "gone")  # as when the checkout keeps no credentials
    assert Commits(checkout, Api(hub.url, TOKEN, REPOSITORY)).read("baselines/baseline.json", sha) == b"{}"


def test_a_baseline_far_behind_is_found(repo, look):
    first = repo.tip()
    grow(repo, 450)
    assert look().commit == first


def test_rewritten_history_has_no_baseline(repo, look):
    for sha in grow(repo, 250):
        repo.upload(sha)
    assert look(repo.git("commit-tree", "main^{tree}", "-m", "Start again")) is None


def test_another_branch_uses_its_own_baseline_else_the_one_it_branched_from(repo, look):
    start, release = repo.tip(), repo.commit({}, "release")
    repo.upload(repo.commit({"later": "on main"}))
    assert look(branch="release").commit == start
    repo.upload(release, branch="release")
    assert look(branch="release").commit == release


def test_an_artifact_that_expires_after_it_was_listed_gives_way(repo, hub, look):
    first = repo.tip()
    hub.fail(f"artifacts/{repo.upload(repo.commit({}))['id']}/zip", 410)
    assert look().commit == first


@pytest.mark.parametrize("padding", [0, 2**20])
def test_with_no_artifact_the_committed_file_serves(repo, hub, look, padding):
    hub.artifacts[0]["expired"] = True
    sha = repo.commit({"baselines/baseline.json": json.dumps(repo.baseline) + " " * padding})
    assert look().source == look(local=True).source == f"baselines/baseline.json at {sha[:7]}"


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (b"not a zip", "not a readable zip"),
        (zipped("{}" * 99)[:45] + b"damage" + zipped("{}" * 99)[51:], "not a readable zip"),
        (zipped("{}", "other.json"), "holds no baseline.json"),
        (zipped("{"), "not a valid baseline"),
        (zipped(" " * 2**21), "baseline.json is larger than 1 MiB"),
        (bytes(2**21), "It is larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_artifact_fails_the_lookup(repo, hub, look, archive, cause, monkeypatch):
    monkeypatch.setattr(download, "LIMIT", 2**20)
    hub.upload(hub.start_run("push", repo.tip()), archive)
    with pytest.raises(LookupFailed, match=f"{cause}.*Delete that artifact"):
        look()


@pytest.mark.parametrize("path", ["actions/artifacts$", "actions/runs/", "/commits$", "/zip", "/storage/"])
def test_passing_trouble_is_retried_and_lasting_trouble_fails_the_lookup(repo, hub, look, path):
    first = repo.tip()
    repo.commit({})
    hub.fail(path, 502, times=2)
    assert look().commit == first
    hub.fail(path, 503)
    with pytest.raises(LookupFailed, match=r"503.*Re-run this job") as failed:
        look()
    assert "signed" not in str(failed.value)


def test_a_refused_lookup_is_incomplete_and_a_push_then_replaces_no_baseline(repo, hub):
    hub.fail("actions/artifacts", 403)
    pull = repo.open_pull(prompt(more="Hi."))
    for step in (repo.check(pull), repo.on("push")):
        assert (step.verdict, step.calls, step.outputs["baseline-path"]) == ("incomplete", 0, "")
        assert "`actions: read`" in step.summary


def test_a_pull_request_is_held_against_what_it_was_merged_with_not_a_stale_base(repo, hub):
    pull = repo.open_pull(prompt(more="Hi."))
    newer = repo.commit({"README.md": "Later."})
    repo.upload(newer)
    repo.upload(pull["head"]["sha"], "pull_request", fork=True)
    step = repo.check(pull)
    assert f"against baseline `{newer[:7]}`" in repo.comments(pull)[0]
    assert len(step.requests) == 6


@pytest.mark.parametrize("depth", [1, None])
def test_a_pull_request_cannot_bring_its_own_baseline(repo, hub, depth):
    hub.artifacts.clear()
    lenient = json.dumps(repo.baseline).replace("11111", "00000")
    files = {"baselines/baseline.json": lenient, "evalkit.yaml": repo.config(), **prompt("refunds")}
    assert repo.check(repo.open_pull(files), depth=depth).verdict == "incomplete"
    repo.commit({"baselines/baseline.json": repo.baseline})
    assert repo.check(repo.open_pull(files), depth=depth).verdict == "regression"
