"""A team's repository on the fake GitHub, and a runner that does for each event what the workflow does."""

import json
import re
import subprocess
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from aiohttp import web

from tests.fakes.github import FORK_ID, READ_ONLY_TOKEN, REPOSITORY, REPOSITORY_ID, TOKEN, zipped
from tests.github.launch import on_host
from tests.project import Project

EXIT_CODES = {"pass": 0, "skipped": 0, "": 0, "regression": 1, "incomplete": 3}
SKILLS = ["refunds", "returns", "tracking", "invoices"]


@dataclass
class Step:
    code: int
    log: str
    outputs: dict
    summary: str
    workspace: Path
    run: dict
    calls: int  # of the agent
    requests: list

    @property
    def verdict(self):
        assert self.code == EXIT_CODES[self.outputs["verdict"]], self.log
        return self.outputs["verdict"]

    @property
    def report(self):
        return json.loads((self.workspace / self.outputs["report-dir"] / "run.json").read_text())

    @property
    def baseline(self):
        return json.loads((self.workspace / self.outputs["baseline-path"]).read_text())

    @property
    def commands(self):
        """Each line that a runner would obey, were commands never switched off."""
        return [line for line in re.split(r"[\r\n]", self.log) if line.lstrip().startswith("::") or "##[" in line]

    def __repr__(self):
        return self.log


class Repository(Project):
    def __init__(self, hub, scratch):
        super().__init__(hub.path)
        self.hub, self.git, self.scratch = hub, hub.git, scratch
        self.launch, self.steps = on_host, count()
        self.secrets = {"MODEL_KEY": "a-secret-model-key"}
        self.workspace, self.agent_calls, self.forgotten = None, 0, set()
        self.unreachable, self.on_call = set(), lambda: None
        self.git("init", "-q", "-b", "main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.commit({"README.md": "An agent."})

    async def agent(self, request):
        """Handles the topics that the prompt under test names, but for those that its model forgets."""
        self.agent_calls += 1
        asked = await request.json()
        prompt = (self.workspace / "agent/prompt.md").read_text()
        model = match[1] if (match := re.search(r"model=(\S+)", prompt)) else asked["model"]
        topic = asked["input"].split()[0]
        self.on_call()
        if topic in self.unreachable:
            return web.Response(status=503)
        usd = float(match[1]) if (match := re.search(r"usd=(\S+)", prompt)) else 0.01
        able = topic in prompt and topic not in self.forgotten and not (model == "small" and topic == "tracking")
        calls = [{"name": topic, "input": {}}] * able
        said = "done" if able else prompt.partition("else say ")[2] or "sorry"
        return web.json_response({"output": said, "tool_calls": calls, "steps": 2, "usd": usd, "model": model})

    def config(self, **agent):
        return {"agent": {"http": self.agent_url, "model": "large", **agent}, "watch": ["agent/**"]}

    def files(self, **agent):
        check = {"type": "equals", "value": "done"}
        cases = [{"id": topic, "input": topic, "tags": ["smoke"], "checks": [check]} for topic in SKILLS]
        return {"evalkit.yaml": self.config(**agent), "cases/support.yaml": cases, **prompt()}

    def commit(self, files, branch="main", start="main"):
        """A file of None is removed."""
        if branch != "main":
            self.git("switch", "-q", *([branch] if self.git("branch", "--list", branch) else ["-c", branch, start]))
        for name, content in files.items():
            (self.path / name).unlink() if content is None else self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        if branch != "main":
            self.git("switch", "-q", "main")
        return self.tip(branch)

    def tip(self, branch="main"):
        return self.git("rev-parse", branch)

    def upload(self, sha, event="push", run=None, name="evalkit-baseline", **origin):
        """A baseline recorded at that commit, with no run of the action."""
        data = zipped(json.dumps(self.baseline | {"commit": sha}))
        return self.hub.upload(run or self.hub.start_run(event, sha, **origin), data, name)

    def job_with_a_venv(self):
        """Variables that save `setup` the seconds of making one."""
        python = self.scratch / "job/bin/python3"
        python.parent.mkdir(parents=True)
        python.touch(0o755)
        (self.scratch / "job/pyvenv.cfg").touch()
        return {"PATH": f"{python.parent}:/usr/bin:/bin"}

    def open_pull(self, files, base="main", fork=False, author="dev"):
        number = len(self.hub.pulls) + 1
        ours, theirs = {"id": REPOSITORY_ID, "full_name": REPOSITORY}, {"id": FORK_ID, "full_name": "fork/agent"}
        self.hub.pulls[number] = pull = {
            "number": number,
            "state": "open",
            "user": {"login": author},
            "labels": [],
            "merge_commit_sha": None,
            "base": {"ref": base, "sha": self.tip(base), "repo": ours},
            "head": {"ref": f"change-{number}", "repo": theirs if fork else ours},
        }
        return self.update(pull, files)

    def update(self, pull, files):
        pull["head"]["sha"] = self.commit(files, pull["head"]["ref"], pull["base"]["ref"])
        return pull

    def comments(self, pull):
        return [comment["body"] for comment in self.hub.comments.get(pull["number"], [])]

    def combined(self, pull, onto, squash):
        head = pull["head"]["sha"]
        tree = self.git("merge-tree", "--write-tree", onto, head)
        parents = ["-p", onto] + ["-p", head] * (not squash)
        return self.git("commit-tree", tree, *parents, "-m", f"A change (#{pull['number']})")

    def merge(self, pull, sha=None):
        """Squashes it into main, unless a merge queue has made the commit already."""
        sha = sha or self.combined(pull, "main", squash=True)
        self.git("merge", "-q", "--ff-only", sha)
        pull.update(state="closed", merge_commit_sha=sha)
        return sha

    def check(self, pull, action="synchronize", label=None, **inputs):
        if label:
            others = [each for each in pull["labels"] if each["name"] != label]
            pull["labels"] = others + [{"name": label}] * (action == "labeled")
        fork, base = pull["head"]["repo"]["id"] == FORK_ID, self.tip(pull["base"]["ref"])
        ref = f"refs/pull/{pull['number']}/merge"
        made = self.git("for-each-ref", "--format=%(parent) %(objectname)", ref).split()
        sha = made[2] if made[:2] == [base, pull["head"]["sha"]] else self.combined(pull, base, squash=False)
        self.git("update-ref", ref, sha)
        payload = {"action": action, "pull_request": pull} | ({"label": {"name": label}} if label else {})
        run = self.hub.start_run("pull_request", pull["head"]["sha"], pull["head"]["ref"], fork)
        return self.step(
            run, sha, ref, payload, trusted=not fork and pull["user"]["login"] != "dependabot[bot]", **inputs
        )

    def accept(self, pull):
        return self.check(pull, "labeled", "evalkit-accept")

    def enqueue(self, pull, onto="main"):
        parent = self.tip(onto)
        sha, branch = self.combined(pull, parent, squash=True), f"gh-readonly-queue/main/pr-{pull['number']}-{parent}"
        group = {"head_sha": sha, "head_ref": f"refs/heads/{branch}", "base_sha": parent, "base_ref": "refs/heads/main"}
        return self.step(self.hub.start_run("merge_group", sha, branch), sha, group["head_ref"], {"merge_group": group})

    def on(self, event, branch="main", **inputs):
        sha = self.tip(branch)
        return self.step(self.hub.start_run(event, sha, branch), sha, f"refs/heads/{branch}", {}, **inputs)

    def review(self, pull, title="evalkit review of a commit", **inputs):
        run = self.hub.start_run("workflow_dispatch", self.tip(), title=title)
        inputs = {"pull_request": pull["number"], "commit": pull["head"]["sha"], **inputs}
        return self.step(run, self.tip(), "refs/heads/main", {}, **{"checkout": inputs["commit"], **inputs})

    def rerun(self, step):
        return self.step(*step.event[0], **step.event[1] | {"attempt": 2})

    def step(self, run, sha, ref, payload, **settings):
        payload = json.loads(json.dumps(payload))  # as it was, for a re-run
        step = self._step(run, sha, ref, payload, **settings)
        step.event = (run, sha, ref, payload), settings
        if path := step.outputs["baseline-path"]:
            self.hub.upload(run, zipped((step.workspace / path).read_bytes()), step.outputs["baseline-name"])
        return step

    def _step(self, run, sha, ref, payload, *, trusted=True, attempt=1, checkout=None, depth=1, env=None, **inputs):
        temp = self.scratch / f"step-{next(self.steps)}"
        self.workspace = workspace = temp.with_suffix(".workspace")
        temp.mkdir()
        fetch = f"git fetch -q {f'--depth={depth}' if depth else ''} '{self.path}' {checkout or sha}"
        script = f"git init -q --template= '{workspace}' && cd '{workspace}' && {fetch} && git checkout -q FETCH_HEAD"
        subprocess.run(script, shell=True, check=True)
        for name in ("outputs", "summary"):
            (temp / name).touch()
        (temp / "event.json").write_text(json.dumps(payload | {"repository": {"default_branch": "main"}}))
        variables = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.hub.url,
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/{run['path']}@{ref}",
            "GITHUB_JOB": "evalkit",
            "GITHUB_EVENT_NAME": run["event"],
            "GITHUB_SHA": sha,
            "GITHUB_REF": ref,
            "GITHUB_RUN_ID": str(run["id"]),
            "GITHUB_RUN_ATTEMPT": str(attempt),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_OUTPUT": str(temp / "outputs"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
            "INPUT_GITHUB-TOKEN": TOKEN if trusted else READ_ONLY_TOKEN,
            **{f"INPUT_{name.upper().replace('_', '-')}": str(value) for name, value in inputs.items()},
            **(self.secrets if trusted else {}),
            **(env or {}),
        }
        calls, requests = self.agent_calls, len(self.hub.exchanges)
        done = self.launch(workspace, temp, variables)
        log = done.stdout + done.stderr
        assert "Traceback (most recent call last)" not in log, log
        outputs = dict(line.split("=", 1) for line in (temp / "outputs").read_text().splitlines())
        assert outputs, log
        summary, calls = (temp / "summary").read_text(), self.agent_calls - calls
        return Step(done.returncode, log, outputs, summary, workspace, run, calls, self.hub.exchanges[requests:])


def prompt(*without, more=""):
    return {"agent/prompt.md": f"Help with {', '.join(topic for topic in SKILLS if topic not in without)}. {more}"}
