"""Finds the trusted baseline artifact nearest to a commit, in few calls however many there are."""

from dataclasses import dataclass
from itertools import pairwise
from posixpath import basename

from entrypoint.ancestry import Ancestry
from entrypoint.api import PAGE
from entrypoint.payloads import Artifact, Artifacts, Origin, WorkflowRun, WorkflowRuns

TRUSTED_EVENTS = ("push", "schedule", "workflow_dispatch")
# A maintainer's run of a fork's commit is a dispatch on the base branch too. Its title, which the code under test
# cannot change, tells it apart.
REVIEW_TITLE = "evalkit review"
ONE_BY_ONE = 3  # pages read, or runs turned down, before the branch's runs are listed instead


@dataclass(frozen=True)
class Candidate:
    artifact_id: int
    run_id: int
    commit: str


def trusted(run: WorkflowRun | None) -> bool:
    if run is None or run.event not in TRUSTED_EVENTS:
        return False
    # A push's title is its commit's subject, which may say anything.
    return run.event == "push" or not (run.display_title or "").startswith(REVIEW_TITLE)


class Search:
    """GitHub lists artifacts by name only, in no promised order, and any fork can add to the list.

    So the list is read while it is short or its start settles the matter. Past that, the branch's own runs are asked.
    """

    def __init__(self, ancestry: Ancestry, name: str, branch: str, workflow: str | None, limit: int) -> None:
        """`limit` is the count of API calls at which the search stops."""
        self.ancestry, self.api, self.name, self.branch, self.limit = ancestry, ancestry.api, name, branch, limit
        self.runs_path = f"actions/workflows/{basename(workflow)}/runs" if workflow else "actions/runs"
        self.seen: dict[int, Artifact] = {}
        self.runs: dict[int, WorkflowRun | None] = {}
        self.branch_runs: list[WorkflowRun] | None = None
        self.unasked: list[WorkflowRun] = []
        self.turned_down = 0

        first, more = self._list("actions/artifacts")
        size = (more and len(first.artifacts)) or PAGE
        steps = {one.id > other.id for one, other in pairwise(first.artifacts)}
        self.ordered = len(steps) < 2
        self.unread = list(range(2, -(-first.total_count // size) + 1))
        self.seen_since = _oldest(first)  # in an ordered list, all that are newer have been seen
        if steps == {False} and self.unread:  # oldest first
            self.unread.reverse()
            self._turn_page()

    @property
    def left(self) -> int:
        return self.limit - self.api.calls

    @property
    def buried(self) -> bool:
        """Having found none: whether there may be one that the calls did not reach. Behind an expired one, none is."""
        return bool(self.unread and self.unasked) and not any(artifact.expired for artifact, _ in self._own())

    def nearest(self) -> Candidate | None:
        pages = ONE_BY_ONE - 1 if self.ordered or len(self.unread) < ONE_BY_ONE else 0
        while self.unread and self.left > 0:
            if self.ordered and (best := self._best()) and self._settles(best):
                return best
            if pages == 0 and self._ask_runs() and (best := self._best()):
                return best
            if self.left <= 1:  # the last call is for checking a run
                break
            self._turn_page()
            pages -= 1
        return self._best()

    def discard(self, candidate: Candidate) -> None:
        del self.seen[candidate.artifact_id]

    def _list(self, path: str, page: int = 1) -> tuple[Artifacts, bool]:
        listed, more = self.api.get_page(Artifacts, path, name=self.name, per_page=PAGE, page=page)
        self.seen |= {artifact.id: artifact for artifact in listed.artifacts}
        return listed, more

    def _turn_page(self) -> None:
        self.seen_since = _oldest(self._list("actions/artifacts", self.unread.pop(0))[0])

    def _own(self) -> list[tuple[Artifact, Origin]]:
        """The branch's, newest first. A fork's branch may have the same name."""
        return [
            (artifact, origin)
            for artifact in sorted(self.seen.values(), key=lambda each: (each.created_at or "", each.id), reverse=True)
            if artifact.name == self.name and (origin := artifact.workflow_run) and origin.head_branch == self.branch
            if origin.repository_id is not None and origin.head_repository_id == origin.repository_id
        ]

    def _candidates(self) -> list[Candidate]:
        """Those not yet ruled out."""
        # The branch's runs are this workflow's alone, and a nightly may have a workflow of its own.
        may_ask = self.left > 0 and not (self.branch_runs and self.turned_down >= ONE_BY_ONE)
        return [
            Candidate(artifact.id, origin.id, origin.head_sha)
            for artifact, origin in self._own()
            if not artifact.expired and (trusted(self.runs[origin.id]) if origin.id in self.runs else may_ask)
        ]

    def _best(self) -> Candidate | None:
        while True:
            # A re-run keeps its run's id, so that orders the commits better than the artifacts' age does.
            likeliest = sorted(self._candidates(), key=lambda each: -each.run_id)
            self.ancestry.place([each.commit for each in likeliest], self.left - 1)
            ancestors = [each for each in self._candidates() if self.ancestry.distance(each.commit) is not None]
            best = min(ancestors, key=lambda each: self.ancestry.distance(each.commit) or 0, default=None)
            if best is None or best.run_id in self.runs:
                return best
            self.runs[best.run_id] = self.api.find(WorkflowRun, f"actions/runs/{best.run_id}")
            self.turned_down += not trusted(self.runs[best.run_id])
            if self.turned_down == ONE_BY_ONE:
                self._list_branch_runs()

    def _settles(self, best: Candidate) -> bool:
        """Whether no unseen artifact can be nearer: that would have been made after this one's run first started."""
        run = self.runs[best.run_id]
        return best.commit == self.ancestry.tip or (run is not None and self.seen_since < (run.created_at or ""))

    def _list_branch_runs(self) -> list[WorkflowRun]:
        if self.branch_runs is None:
            self.branch_runs = []
            for event in TRUSTED_EVENTS[: max(self.left, 0)]:
                listed = self.api.find(WorkflowRuns, self.runs_path, branch=self.branch, event=event, per_page=PAGE)
                if listed is None:
                    break
                self.branch_runs += filter(trusted, listed.workflow_runs)
            self.runs |= {run.id: run for run in self.branch_runs}
        return self.branch_runs

    def _ask_runs(self) -> bool:
        """Lists the artifacts of the runs that could beat the best so far. False if the branch's runs are unknown."""
        runs, distance = self._list_branch_runs(), self.ancestry.distance
        self.ancestry.place([run.head_sha for run in runs if run.head_sha != self.ancestry.tip], min(self.left - 1, 2))
        to_beat = distance(best.commit) if runs and (best := self._best()) else None
        nearer = [run for run in runs if (d := distance(run.head_sha)) is not None and (to_beat is None or d < to_beat)]
        nearer.sort(key=lambda run: (distance(run.head_sha), -run.id))
        while nearer and self.left > 0:
            # Most pushes are skipped and leave nothing, so the last call is kept for a run that never skips.
            run = next((run for run in nearer if self.left > 1 or run.event == "schedule"), nearer[0])
            nearer.remove(run)
            self._list(f"actions/runs/{run.id}/artifacts")
            if any(each.run_id == run.id for each in self._candidates()):
                break
        self.unasked = nearer
        return bool(runs)


def _oldest(listed: Artifacts) -> str:
    """Times in GitHub's format sort as text, and before a tilde."""
    return min((artifact.created_at or "~" for artifact in listed.artifacts), default="~")
