"""A loopback GitHub over a real git repository: the REST endpoints that the action uses, and its artifact storage."""

import io
import re
import subprocess
import zipfile
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count

from aiohttp import web

REPOSITORY, REPOSITORY_ID, FORK_ID = "acme/agent", 1, 2
TOKEN, READ_ONLY_TOKEN, PERSONAL_TOKEN = "ghs_writer-0123456789", "ghs_reader-0123456789", "ghp_person-0123456789"
BOT = "github-actions[bot]"
ROUTES = []


def route(method, path):
    """`path` is spelt as in GitHub's OpenAPI description."""

    def register(handler):
        full = path if path.startswith("/") else "/repos/{owner}/{repo}/" + path
        pattern = re.sub(r"{(path|basehead)}", "(.+)", full.replace("{owner}/{repo}", REPOSITORY))
        ROUTES.append((method, full, re.compile(re.sub(r"{\w+}", "([^/]+)", pattern)), handler))
        return handler

    return register


@dataclass
class Exchange:
    method: str
    path: str
    template: str | None
    query: dict
    body: object
    login: str = BOT
    status: int = 200
    reply: object = None
    more: bool = False  # there is a further page


@dataclass
class Fault:
    pattern: str  # searched for in "METHOD /path"
    status: int
    times: float
    headers: dict
    message: str
    stored: bool  # the request takes effect all the same


class Refusal(Exception):
    def __init__(self, status, message="Not Found", headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


def zipped(data, name="baseline.json"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return buffer.getvalue()


class FakeGitHub:
    def __init__(self, path):
        self.path = path
        self.ids = count(1000)
        self.pulls, self.runs, self.zips, self.comments = {}, {}, {}, {}
        self.artifacts, self.issues, self.checks, self.webhooks = [], [], [], []
        self.exchanges, self.faults = [], []
        self.order = reversed  # of the list of artifacts, which GitHub does not promise
        self.viewer, self.page_size = BOT, 100

    def git(self, *arguments, input=None):
        done = subprocess.run(["git", *arguments], cwd=self.path, input=input, capture_output=True)
        if done.returncode:
            raise Refusal(404, done.stderr.decode())
        return done.stdout.decode().removesuffix("\n")

    def now(self):
        return f"{datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self.ids)):%Y-%m-%dT%H:%M:%SZ}"

    def fail(self, pattern, status, times=float("inf"), headers=None, message="Trouble", stored=False):
        self.faults.append(Fault(pattern, status, times, headers or {}, message, stored))

    def start_run(self, event, sha, branch="main", fork=False, title="evalkit"):
        run = {"id": next(self.ids), "event": event, "head_sha": sha, "head_branch": branch, "display_title": title}
        run |= {"path": ".github/workflows/evalkit.yml", "created_at": self.now()}
        self.runs[run["id"]] = run | {"head_repository": {"id": FORK_ID if fork else REPOSITORY_ID}}
        return self.runs[run["id"]]

    def upload(self, run, archive, name="evalkit-baseline", expired=False):
        origin = {key: run[key] for key in ("id", "head_sha", "head_branch")}
        origin |= {"repository_id": REPOSITORY_ID, "head_repository_id": run["head_repository"]["id"]}
        artifact = {"id": next(self.ids), "name": name, "size_in_bytes": len(archive), "expired": expired}
        self.artifacts.append(artifact | {"created_at": self.now(), "workflow_run": origin})
        self.zips[artifact["id"]] = archive
        return self.artifacts[-1]

    def comment(self, number, body, login):
        comment = {"id": next(self.ids), "body": body, "user": {"login": login}}
        self.comments.setdefault(number, []).append(comment)
        return comment

    async def handle(self, request):
        if request.path.startswith("/storage/"):
            return self._storage(request)
        body = await request.json() if request.can_read_body else None
        if request.path.startswith("/webhook/"):
            if request.path != "/webhook/secret-path":
                return web.Response(status=404)
            self.webhooks.append(body)
            return web.Response(text="ok")
        exchange = Exchange(request.method, request.path, None, dict(request.query), body)
        self.exchanges.append(exchange)
        try:
            exchange.reply = self._answer(request, exchange)
        except Refusal as refusal:
            exchange.status = refusal.status
            return web.json_response({"message": refusal.message}, status=refusal.status, headers=refusal.headers)
        exchange.status = 201 if request.method == "POST" and exchange.template else 200
        following = request.url.update_query(page=int(request.query.get("page", 1)) + 1)
        link = {"Link": f'<{following}>; rel="next"'} if exchange.more else {}
        return web.json_response(exchange.reply, status=exchange.status, headers=link)

    def _fault(self, request):
        for fault in self.faults:
            if fault.times > 0 and re.search(fault.pattern, f"{request.method} {request.path}"):
                fault.times -= 1
                return fault
        return None

    def _storage(self, request):
        if "Authorization" in request.headers:
            return web.Response(status=400)
        if fault := self._fault(request):
            return web.Response(status=fault.status)
        return web.Response(body=self.zips[int(request.path.rpartition("/")[2])])

    def _answer(self, request, exchange):
        token = request.headers.get("Authorization", "").rpartition(" ")[2]
        if token not in (TOKEN, READ_ONLY_TOKEN, PERSONAL_TOKEN):
            raise Refusal(401, "Bad credentials")
        if request.path == "/graphql" and self.viewer:
            return {"data": {"viewer": {"login": self.viewer}}}
        exchange.login = "maintainer" if token == PERSONAL_TOKEN else self.viewer or BOT
        fault, reply = self._fault(request), None
        for method, template, pattern, handler in ROUTES:
            if method == request.method and (match := pattern.fullmatch(request.path)):
                exchange.template = template
                if token == READ_ONLY_TOKEN and method != "GET":
                    raise Refusal(403, "Resource not accessible by integration")
                if not fault or fault.stored:
                    reply = handler(
                        self, exchange, *(int(g) if re.fullmatch(r"\d{1,9}", g) else g for g in match.groups())
                    )
                break
        if fault:
            raise Refusal(fault.status, fault.message, fault.headers)
        return found(reply)

    def files(self, old, new):
        words = iter(self.git("diff", "--name-status", "-M", "-z", f"{old}...{new}").split("\0")[:-1])
        statuses = {"A": "added", "D": "removed", "M": "modified", "R": "renamed"}
        return [
            {"status": statuses[code[0]], **({"previous_filename": next(words)} if code[0] == "R" else {})}
            | {"filename": next(words)}
            for code in words
        ]

    def commits(self, *revisions):
        rows = (line.split("\0") for line in self.git("log", "--format=%H%x00%P%x00%s", *revisions, "--").splitlines())
        return [
            {"sha": sha, "parents": [{"sha": each} for each in parents.split()], "commit": {"message": subject}}
            for sha, parents, subject in rows
        ]


def found(thing):
    if thing is None:
        raise Refusal(404)
    return thing


def page(hub, items, exchange):
    size, number = min(int(exchange.query.get("per_page", 30)), hub.page_size), int(exchange.query.get("page", 1))
    exchange.more = len(items) > number * size
    return items[(number - 1) * size : number * size]


def checked_body(exchange):
    if len(exchange.body["body"].encode()) > 65_536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return exchange.body["body"]


@route("GET", "/user")
def user(hub, exchange):
    if exchange.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return {"login": exchange.login}


@route("GET", "actions/artifacts")
@route("GET", "actions/runs/{run_id}/artifacts")
def artifacts(hub, exchange, run_id=None):
    named = [each for each in hub.order(hub.artifacts) if exchange.query.get("name") in (None, each["name"])]
    named = [each for each in named if run_id in (None, each["workflow_run"].get("id"))]
    return {"total_count": len(named), "artifacts": page(hub, named, exchange)}


@route("GET", "actions/artifacts/{artifact_id}/{archive_format}")
def artifact_zip(hub, exchange, artifact_id, _):
    if found(next((each for each in hub.artifacts if each["id"] == artifact_id), None))["expired"]:
        raise Refusal(410, "Artifact has expired")
    raise Refusal(302, "", {"Location": f"{hub.url}/storage/{artifact_id}?signature=signed-for-a-minute"})


@route("GET", "actions/runs/{run_id}")
def run(hub, exchange, run_id):
    return hub.runs.get(run_id)


@route("GET", "actions/runs")
@route("GET", "actions/workflows/{workflow_id}/runs")
def runs(hub, exchange, workflow=None):
    wanted = exchange.query["branch"], exchange.query["event"]
    matching = [each for each in reversed(hub.runs.values()) if (each["head_branch"], each["event"]) == wanted]
    matching = [each for each in matching if each["path"].endswith(workflow or "")]
    return {"total_count": len(matching), "workflow_runs": page(hub, matching, exchange)}


@route("GET", "commits")
def history(hub, exchange):
    return page(hub, hub.commits(exchange.query["sha"]), exchange)


@route("GET", "commits/{ref}")
def commit(hub, exchange, ref):
    return hub.commits("-1", ref)[0]


@route("GET", "commits/{commit_sha}/pulls")
def pulls_of_commit(hub, exchange, sha):
    return [pull for pull in hub.pulls.values() if pull["state"] == "closed" and pull["merge_commit_sha"] == sha]


@route("GET", "compare/{basehead}")
def compare(hub, exchange, basehead):
    old, new = basehead.split("...")
    behind, ahead = map(int, hub.git("rev-list", "--left-right", "--count", basehead).split())
    return {
        "status": ("diverged" if behind else "ahead") if ahead else "behind" if behind else "identical",
        "ahead_by": ahead,
        "behind_by": behind,
        "merge_base_commit": {"sha": hub.git("merge-base", old, new)},
        "commits": hub.commits("-250", f"{old}..{new}")[::-1],
        "files": hub.files(old, new)[:300],
    }


@route("GET", "contents/{path}")
def contents(hub, exchange, path):
    content = blob(hub, exchange, hub.git("rev-parse", "--verify", f"{exchange.query['ref']}:{path}"))
    return content | {"type": "file"} | ({"content": "", "encoding": "none"} if content["size"] > 2**20 else {})


@route("GET", "git/blobs/{file_sha}")
def blob(hub, exchange, sha):
    data = hub.git("cat-file", "blob", sha).encode()
    return {"sha": sha, "size": len(data), "content": b64encode(data).decode(), "encoding": "base64"}


@route("GET", "pulls")
def pulls(hub, exchange):
    wanted = exchange.query["state"], exchange.query["base"]
    matching = [pull for pull in reversed(hub.pulls.values()) if (pull["state"], pull["base"]["ref"]) == wanted]
    return page(hub, matching, exchange)


@route("GET", "pulls/{pull_number}")
def pull(hub, exchange, number):
    return hub.pulls.get(number)


@route("GET", "pulls/{pull_number}/files")
def pull_files(hub, exchange, number):
    pull = found(hub.pulls.get(number))
    return page(hub, hub.files(pull["base"]["ref"], pull["head"]["sha"])[:3000], exchange)


@route("GET", "issues/{issue_number}/comments")
def comments(hub, exchange, number):
    return page(hub, hub.comments.get(number, []), exchange)


@route("POST", "issues/{issue_number}/comments")
def create_comment(hub, exchange, number):
    return hub.comment(number, checked_body(exchange), exchange.login)


@route("PATCH", "issues/comments/{comment_id}")
def edit_comment(hub, exchange, comment_id):
    comment = found(next((c for each in hub.comments.values() for c in each if c["id"] == comment_id), None))
    comment["body"] = checked_body(exchange)
    return comment


@route("GET", "issues")
def issues(hub, exchange):
    return page(
        hub, [each for each in reversed(hub.issues) if exchange.query["state"] in ("all", each["state"])], exchange
    )


@route("POST", "issues")
def create_issue(hub, exchange):
    issue = {"id": next(hub.ids), "number": 500 + len(hub.issues), "state": "open", "user": {"login": exchange.login}}
    hub.issues.append(issue | {"title": exchange.body["title"], "body": checked_body(exchange)})
    return hub.issues[-1]


@route("PATCH", "issues/{issue_number}")
def edit_issue(hub, exchange, number):
    issue = found(next((each for each in hub.issues if each["number"] == number), None))
    issue.update(exchange.body, body=checked_body(exchange))
    return issue


@route("POST", "check-runs")
def create_check(hub, exchange):
    hub.checks.append(exchange.body | {"id": next(hub.ids)})
    return hub.checks[-1]
