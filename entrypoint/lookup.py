"""The baseline that a run is held against: an artifact of the base branch, else the file committed there."""

from dataclasses import dataclass
from pathlib import Path

from entrypoint.ancestry import Ancestry
from entrypoint.api import GitHubTrouble
from entrypoint.artifacts import Search
from entrypoint.commits import Commits
from entrypoint.download import FILE, BadArtifact, download
from entrypoint.event import Event
from evalkit.gate.baseline import Baseline, parse_baseline
from evalkit.problems import InvalidInput

SEARCH_CALLS = 11  # leaves room within 15 for the base commit, a download and the committed file


@dataclass(frozen=True)
class Found:
    baseline: Baseline
    source: str
    commit: str | None  # the last that was measured


class LookupFailed(Exception):
    """There may well be a baseline, so going on without one would be wrong."""


def artifact_name(slug: str) -> str:
    return f"evalkit-baseline-{slug}" if slug else "evalkit-baseline"


def find_baseline(commits: Commits, event: Event, branch: str, tip: str, slug: str, folder: Path) -> Found | None:
    """`folder` is the config's."""
    limit = commits.api.calls + SEARCH_CALLS
    try:
        search = Search(Ancestry(commits, tip), artifact_name(slug), branch, event.workflow, limit)
        found = _uploaded(search) or _committed(commits, tip, slug, folder / "baselines")
        if not found and branch != event.default_branch:
            # A branch with no runs of its own, such as that of a stacked pull request, left the default one somewhere.
            found = _uploaded(Search(search.ancestry, search.name, event.default_branch, event.workflow, limit))
        return found
    except GitHubTrouble as trouble:
        raise LookupFailed(failure("The baseline could not be looked up", trouble)) from None


def failure(what: str, trouble: GitHubTrouble) -> str:
    if trouble.refused:
        return f"{what}: {trouble}. Give the job `actions: read` and `contents: read` under `permissions`."
    when = "the rate limit has reset" if trouble.status == 429 else "GitHub has recovered"
    return f"{what}: {trouble}. Re-run this job once {when}."


def _uploaded(search: Search) -> Found | None:
    while candidate := search.nearest():
        source = f"run {candidate.run_id} on {search.branch}"
        try:
            if (data := download(search.api, candidate.artifact_id)) is not None:
                return _as_found(parse_baseline(data, Path(FILE)), source, candidate.commit, search)
        except (BadArtifact, InvalidInput) as error:
            why = error.problems[0].message if isinstance(error, InvalidInput) else error
            raise LookupFailed(
                f"The baseline could not be read from the artifact `{search.name}` of {source}. {why} "
                "Delete that artifact on the run's page, then re-run this job."
            ) from None
        search.discard(candidate)
    if search.buried:
        raise LookupFailed(
            f"The baseline could not be found among so many artifacts named `{search.name}`. "
            f"Delete those that did not come from `{search.branch}`, then re-run this job."
        )
    return None


def _as_found(baseline: Baseline, source: str, uploaded_at: str, search: Search) -> Found:
    """A run that graded nothing hands on the baseline of an earlier commit."""
    if baseline.commit == uploaded_at:
        return Found(baseline, source, uploaded_at)
    recorded = baseline.commit or uploaded_at
    search.ancestry.place([recorded], min(search.left, 1))
    commit = uploaded_at if search.ancestry.distance(recorded) is None else recorded
    return Found(baseline, f"{source} at {uploaded_at[:7]}", commit)


def _committed(commits: Commits, tip: str, slug: str, folder: Path) -> Found | None:
    for name in [f"{slug}.json", FILE] if slug else [FILE]:
        path = commits.checkout.relative(folder / name)
        if (data := commits.read(path, tip)) is not None:
            source = f"{path} at {tip[:7]}"
            try:
                baseline = parse_baseline(data, Path(path))
            except InvalidInput as invalid:
                raise LookupFailed(
                    f"The baseline could not be read from {source}. {invalid.problems[0].message} "
                    "Replace or remove that file on the base branch."
                ) from None
            return Found(baseline, source, baseline.commit)
    return None
