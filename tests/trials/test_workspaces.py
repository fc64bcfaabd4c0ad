import asyncio
import os
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cases.load import load_suite
from evalkit.trials.agents.base import Trouble
from evalkit.trials.workspace.pool import Workspaces

SHELL = {"command": ["sh", "-c", 'eval "$DO"']}


def case(do, checks, id="a", **fields):
    checks = [{"type": "shell", "cmd": check} if isinstance(check, str) else check for check in checks]
    return {"id": id, "input": "go", "fixture": "fixture", "env": {"DO": do}, "checks": checks, **fields}


@pytest.fixture
def fixture(project):
    project.write("fixture/a.txt", "one\n")
    project.write("fixture/sub/b.txt", "two\n")
    return project.path / "fixture"


def outcomes(project, *arguments):
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", *arguments)
    return {trial["case_id"]: trial["outcome"] for trial in project.trials()}


def test_checks_see_new_files_and_commits_but_not_setup(project, fixture):
    clean, no_todo = ["git diff --check"], [{"type": "forbidden", "pattern": "TODO"}]
    unchanged = [{"type": "unchanged", "paths": ["a.txt"]}]
    commit = "git add -A && git commit -qm work"
    own_repository = [f"git init -q && {commit}"]
    branch = [f"git checkout -qb x && echo x > n.txt && {commit}"]
    expected = {
        "tidy": (case("echo x > new.txt", clean), "pass"),
        "new-file": (case("echo 'x ' > new.txt", clean), "fail"),
        "committed": (case(f"echo 'x ' >> a.txt && {commit}", clean), "fail"),
        "own-repository": (case(f"echo 'x ' > new.txt && {commit}", clean, setup=own_repository), "fail"),
        "own-repository-tidy": (case(f"echo x > new.txt && {commit}", clean, setup=own_repository), "pass"),
        "setups-branch": (case("true", ["git log -1 x | grep work", "git branch | grep '* x'"], setup=branch), "pass"),
        "its-log": (case(f"echo x >> a.txt && {commit}", ["git log -1 | grep work"]), "pass"),
        "by-setup": (case("true", clean + no_todo + unchanged, setup=["echo 'TODO ' >> a.txt"]), "pass"),
        "ignored-by-agent": (case("echo TODO > n.txt; echo n.txt > .gitignore", no_todo), "fail"),
        "marked-binary": (case("echo TODO > n.txt; echo '* binary' > .gitattributes", no_todo), "fail"),
        "nested-repository": (case("git init -q sub; echo TODO > sub/n.txt", no_todo), "fail"),
        "repository-deleted": (case("rm -rf ../.git; echo 'x ' > n.txt", clean), "fail"),
        "rewritten-the-same": (case("echo one > a.txt", unchanged), "pass"),
        "same-size-and-time": (case("cp -p a.txt t; echo eno > a.txt; touch -r t a.txt", unchanged), "fail"),
        "file-becomes-folder": (case("rm a.txt; mkdir a.txt; echo TODO > a.txt/x", no_todo), "fail"),
        "workspace-deleted": (case("rm -rf ../workspace", ["true"]), "fail"),
        "setup-fails": (case("true", ["true"], setup=["exit 3"]), "error"),
        "prepare-fails": (case("true", ["true"], prepare=["exit 3"]), "error"),
    }
    project.suite(SHELL, [{**body, "id": name} for name, (body, _) in expected.items()])
    assert outcomes(project) == {name: outcome for name, (_, outcome) in expected.items()}
    assert not [trial["reason"] for trial in project.trials() if "The agent exited" in trial["reason"]]


def test_a_gitignore_is_read_as_git_reads_it_and_watch_more_strictly(project, fixture):
    project.write("fixture/.gitignore", "!\n[z-a]\nbuild\\\n*.log\n")
    cases = [case("echo TODO > run.log", [{"type": "forbidden", "pattern": "TODO"}])]
    project.suite(SHELL, cases)
    assert outcomes(project) == {"a": "pass"}
    project.suite(SHELL, cases, watch=["prompts\\"])
    assert "is not a pattern" in project.evalkit("run", expect=2).stderr


def test_prepare_runs_once_and_setup_every_time(project, fixture):
    log = project.path / "log"
    commands = {"prepare": [f"echo p >> {log}; echo 1 > built"], "setup": [f"echo s >> {log}"]}
    project.suite(SHELL, [case("test $(cat built) = 1 && echo 2 > built", ["grep 2 built"], **commands)])
    project.evalkit("run", expect=0)
    assert sorted(project.read("log").split()) == ["p", *"sssss"]


def test_what_prepare_built_for_one_path_is_never_used_at_another(project, fixture):
    project.suite(SHELL, [case('test "$(cat home)" = "$PWD"', ["true"], prepare=["echo $PWD > home"])])
    project.evalkit("run", "-k", 9, expect=0)
    assert project.run_json()["metrics"]["pass_at_1"] == 1


def test_what_a_check_leaves_does_not_reach_the_next_trial(project, fixture):
    project.suite(SHELL, [case("true", ["mkdir left"])], concurrency=1)
    project.evalkit("run", expect=0)
    assert project.run_json()["metrics"]["pass_at_1"] == 1


def test_a_service_that_setup_starts_lasts_for_the_trial(project, fixture):
    project.suite(SHELL, [case("kill -0 $(cat pid)", ["kill -0 $(cat pid)"], setup=["sleep 600 & echo $! > pid"])])
    assert outcomes(project) == {"a": "pass"}


def test_no_link_lets_the_agent_write_to_the_project(project, fixture):
    project.write("shared/data.txt", "kept\n")
    (fixture / "absolute").symlink_to(fixture / "a.txt")
    (fixture / "outside").symlink_to("../shared")
    project.suite(
        SHELL, [case("grep kept outside/data.txt && echo x | tee absolute outside/data.txt", ["grep x a.txt"])]
    )
    assert outcomes(project) == {"a": "pass"}
    assert (project.read("fixture/a.txt"), project.read("shared/data.txt")) == ("one\n", "kept\n")


def test_from_a_git_hook_the_agent_commits_to_its_workspace_and_not_the_project(project, fixture):
    subprocess.run("git init -q && git add -A && git commit -qm mine", shell=True, cwd=project.path, check=True)
    project.suite(SHELL, [case("echo x >> a.txt && git commit -qam work", ["git log | grep work"])])
    project.evalkit("run", "-k", 1, env={"GIT_DIR": str(project.path / ".git")}, expect=0)
    assert subprocess.check_output(["git", "log", "--format=%s"], cwd=project.path) == b"mine\n"


def test_a_setup_that_hangs_ends_at_the_timeout(project, fixture, monkeypatch):
    monkeypatch.setattr("evalkit.trials.workspace.workspace.SETUP_SECONDS", 0)
    project.suite(SHELL, [case("true", ["true"], setup=["sleep 600"], timeout=0.1)])
    suite = load_suite(project.path / "evalkit.yaml")

    async def play():
        async with Workspaces(suite, dict(os.environ)) as workspaces, workspaces.fresh(suite.cases[0]):
            pass

    with pytest.raises(Trouble, match="`sleep 600` timed out"):
        asyncio.run(play())


def test_a_python_check_runs_in_the_project(project, fixture):
    project.write("mine.py", "def has(workdir): assert (workdir / 'made').exists(), 'nothing made'\ndef bad(): 1 / 0")
    has, bad = ([{"type": "python", "function": f"mine:{name}"}] for name in ("has", "bad"))
    cases = [case("touch made", has), case("true", has, "b"), case("true", bad, "c")]
    project.suite({**SHELL, "interpreter": sys.executable}, cases)
    assert outcomes(project) == {"a": "pass", "b": "fail", "c": "error"}
    project.suite(
        {**SHELL, "interpreter": sys.executable}, [case("true", [{"type": "python", "function": "mien:has"}])]
    )
    assert "mien" in project.evalkit("run", expect=2).stderr


def contents(top):
    found = {}
    for path in (top, *top.rglob("*")):
        mode = path.lstat().st_mode
        body = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
        found[str(path.relative_to(top))] = mode, body
    return found


def forge(path, _):
    before = path.stat()
    path.write_bytes(b"?" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def write(path, _):
    if not path.is_fifo():
        path.write_text("new")


MISCHIEF = [
    write,
    lambda path, _: path.is_file() and forge(path, _),
    lambda path, _: path.unlink(),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: path.mkdir(parents=True),
    lambda path, _: path.chmod(0),
    lambda path, _: path.chmod(0o777),
    lambda path, _: os.mkfifo(path),
    lambda path, other: path.rename(other),
    lambda path, other: path.symlink_to(other),
    lambda path, other: os.link(path, other),
]
names = st.sampled_from(["", "a.txt", "sub", "sub/b.txt", "link", "empty", "new", "sub/n\n é", ".git", "\udcff"])
deeds = st.lists(st.tuples(st.sampled_from(MISCHIEF), names, names), max_size=6)


@given(st.lists(deeds, min_size=1, max_size=3))
def test_whatever_an_agent_does_the_next_trial_starts_from_the_fixture(project, fixture, trials):
    (fixture / "empty").mkdir(exist_ok=True)
    with suppress(FileExistsError):
        (fixture / "link").symlink_to("a.txt")
    project.suite(SHELL, [case("true", ["true"])])
    suite, original = load_suite(project.path / "evalkit.yaml"), contents(fixture)

    async def play():
        async with Workspaces(suite, dict(os.environ)) as workspaces:
            for mischief in [*trials, []]:
                async with workspaces.fresh(suite.cases[0]) as workspace:
                    assert contents(workspace.path) == original
                    for deed, name, other in mischief:
                        with suppress(OSError):
                            deed(workspace.path / name, workspace.path / other)
                    with suppress(Trouble):  # a file that its owner cannot read
                        await workspaces.changes(workspace)
            return Path(workspace.path)

    assert not asyncio.run(play()).parent.parent.exists()
    assert contents(fixture) == original
