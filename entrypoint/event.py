"""What started this run, as the runner tells it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from entrypoint.payloads import MergeGroup, Pull, Webhook
from evalkit.problems import InvalidInput, Problem
from evalkit.storage import parse_record

REQUIRED = ("GITHUB_EVENT_NAME", "GITHUB_REPOSITORY", "GITHUB_SHA")


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    sha: str
    ref: str = ""
    repository: str = ""  # owner/name
    url: str = ""  # of the repository's page
    default_branch: str = "main"
    protected: bool = False  # the ref is
    pull: Pull | None = None
    group: MergeGroup | None = None
    action: str | None = None
    label: str | None = None  # the one that was just added or removed
    workflow: str | None = None  # its file, from the repository's root
    job: str = ""
    run_id: int = 0
    attempt: int = 1

    @property
    def branch(self) -> str | None:
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None

    @property
    def run_url(self) -> str | None:
        return f"{self.url}/actions/runs/{self.run_id}" if self.run_id else None


def read_event(environ: Mapping[str, str]) -> Event:
    if missing := [name for name in REQUIRED if not environ.get(name)]:
        raise InvalidInput(Problem(f"{', '.join(missing)}: not set.", "Outside GitHub Actions, use `evalkit run`."))
    file = Path(environ.get("GITHUB_EVENT_PATH", ""))
    data = file.read_bytes() if file.is_file() else b"{}"
    payload = parse_record(Webhook, data, file, "GITHUB_EVENT_PATH must name the event's JSON.")
    repository = environ["GITHUB_REPOSITORY"]
    return Event(
        name=environ["GITHUB_EVENT_NAME"],
        sha=environ["GITHUB_SHA"],
        ref=environ.get("GITHUB_REF", ""),
        repository=repository,
        url=f"{environ.get('GITHUB_SERVER_URL') or 'https://github.com'}/{repository}",
        default_branch=payload.repository.default_branch,
        protected=environ.get("GITHUB_REF_PROTECTED") == "true",
        pull=payload.pull_request,
        group=payload.merge_group,
        action=payload.action,
        label=payload.label.name if payload.label else None,
        workflow=environ.get("GITHUB_WORKFLOW_REF", "").removeprefix(f"{repository}/").partition("@")[0] or None,
        job=environ.get("GITHUB_JOB", ""),
        run_id=int(environ.get("GITHUB_RUN_ID") or 0),
        attempt=int(environ.get("GITHUB_RUN_ATTEMPT") or 1),
    )
