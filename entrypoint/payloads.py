"""The parts of GitHub's replies and event payloads that the action reads."""

from pydantic import BaseModel, ConfigDict


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class User(Payload):
    login: str = ""


class Label(Payload):
    name: str


class Repo(Payload):
    id: int | None = None
    full_name: str | None = None
    default_branch: str = "main"


class Side(Payload):
    sha: str = ""
    ref: str = ""
    repo: Repo | None = Repo()  # None: the fork was deleted


class Pull(Payload):
    number: int
    head: Side = Side()
    base: Side = Side()
    state: str | None = None
    user: User | None = None
    labels: list[Label] = []
    changed_files: int = 0
    merge_commit_sha: str | None = None
    moved_on: bool = False  # not GitHub's field: it has had another push since this event


class MergeGroup(Payload):
    head_ref: str = ""
    base_sha: str
    base_ref: str


class Webhook(Payload):
    action: str | None = None
    label: Label | None = None
    repository: Repo = Repo()
    pull_request: Pull | None = None
    merge_group: MergeGroup | None = None


class Sha(Payload):
    sha: str


class Message(Payload):
    message: str = ""


class Commit(Sha):
    parents: list[Sha] = []
    commit: Message = Message()


class ChangedFile(Payload):
    filename: str
    previous_filename: str | None = None


class Comparison(Payload):
    status: str
    ahead_by: int = 0
    merge_base_commit: Sha | None = None
    commits: list[Commit] = []
    files: list[ChangedFile] | None = None


class Content(Payload):
    sha: str = ""
    content: str
    encoding: str = "base64"  # "none" above 1 MB


class Origin(Payload):
    """The run that an artifact came from."""

    id: int = 0
    repository_id: int | None = None
    head_repository_id: int | None = None
    head_branch: str | None = None
    head_sha: str = ""


class Artifact(Payload):
    id: int
    name: str
    expired: bool = False
    created_at: str | None = None
    workflow_run: Origin | None = None


class Artifacts(Payload):
    total_count: int
    artifacts: list[Artifact]


class WorkflowRun(Payload):
    id: int
    event: str
    head_sha: str = ""
    display_title: str | None = None
    created_at: str | None = None


class WorkflowRuns(Payload):
    workflow_runs: list[WorkflowRun]


class Post(Payload):
    """A comment or an issue."""

    id: int = 0
    number: int = 0
    state: str = "open"
    body: str | None = None
    user: User | None = None
