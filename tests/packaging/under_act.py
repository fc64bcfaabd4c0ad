"""Runs the workflow that `init --host` writes, unedited, under act: a push, then a harmful pull request.

act reaches for a public address as it starts, so this runs only in a network namespace with nothing but loopback.
"""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from evalkit.init.workflow import ACTION
from tests.fakes.github import REPOSITORY, TOKEN, FakeGitHub, zipped
from tests.fakes.loopback import serve
from tests.github.repository import Repository
from tests.packaging.tools import copy_source
from tests.project import ROOT, Project

# act cannot download GitHub's own actions, so a line of shell stands in for each.
STAND_INS = {
    "actions/checkout": 'git init -q . && git fetch -q --depth=1 "$ORIGIN" "$GITHUB_SHA" && git checkout -q FETCH_HEAD',
    "actions/upload-artifact": 'mkdir -p "$UPLOADS/${{ inputs.name }}" && cp -r "${{ inputs.path }}" "$_"',
}


def act(repo, event, payload, run):
    scratch = Project(repo.scratch / event)
    local = {ACTION: copy_source(scratch.path / "action")}
    for name, ref in re.findall(r"(actions/[\w-]+)@(\w+)", repo.read(".github/workflows/evalkit.yml")):
        runs = {"using": "composite", "steps": [{"shell": "bash", "run": STAND_INS[name]}]}
        action = {"name": name, "inputs": {"name": {}, "path": {}}, "runs": runs}
        local[f"{name}@{ref}"] = scratch.write(f"{name}/action.yml", action).parent
    variables = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_"))} | {
        "GITHUB_API_URL": repo.hub.url,
        "GITHUB_GRAPHQL_URL": f"{repo.hub.url}/graphql",
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": run["id"],
        "ORIGIN": repo.path,
        "UPLOADS": scratch.path / "uploads",
    }
    argv = ["act", event, "--eventpath", scratch.write("event.json", payload), "--secret", f"GITHUB_TOKEN={TOKEN}"]
    argv += ["--platform", "ubuntu-latest=-self-hosted", "--pull=false", "--action-offline-mode", "--no-cache-server"]
    argv += ["--container-daemon-socket", "-", *(f"--env={name}={value}" for name, value in variables.items())]
    argv += [f"--local-repository={name}={folder}" for name, folder in local.items()]
    environ = {"PATH": os.environ["PATH"], "HOME": str(scratch.path), "ACT_DISABLE_VERSION_CHECK": "1"}
    environ["DOCKER_HOST"] = f"unix://{scratch.path}/none.sock"
    code = subprocess.call(argv, cwd=repo.path, env=environ, stdout=sys.stderr)
    return {"code": code, "uploads": sorted(path.name for path in scratch.path.glob("uploads/*"))}


def main(scratch):
    assert [name for _, name in socket.if_nameindex() if _is_up(name)] == ["lo"], "run this under `unshare --net`"
    hub = FakeGitHub(scratch / "origin")
    repo = Repository(hub, scratch)
    example = Project(ROOT / "examples/python-agent")
    repo.commit({name: example.read(name) for name in ("agent.py", "requirements.txt")})
    repo.evalkit("init", "--host", "--action", ACTION, expect=0)
    sha = repo.commit({})
    with serve(hub.handle) as hub.url:
        run = hub.start_run("push", sha)
        pushed = act(repo, "push", {"ref": "refs/heads/main", "after": sha}, run)
        hub.upload(run, zipped((scratch / "push/uploads/evalkit-baseline/baseline.json").read_bytes()))

        pull = repo.open_pull({"agent.py": "def run(prompt): return ''"})
        repo.git("switch", "-q", "--detach", repo.combined(pull, "main", squash=False))
        run = hub.start_run("pull_request", pull["head"]["sha"], pull["head"]["ref"])
        checked = act(repo, "pull_request", {"action": "opened", "number": pull["number"], "pull_request": pull}, run)
    print(json.dumps({"push": pushed, "pull_request": checked, "comments": repo.comments(pull)}))


def _is_up(interface):
    return bool(subprocess.check_output(["ip", "link", "show", "up", "dev", interface]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
