"""What the packaging tests share: outside tools, which a test skips without, and a clean copy of the source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import ROOT


def tool(name):
    return shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name) or pytest.skip(f"no {name}")


def offline_packages():
    """Variables with which pip and uv install from the folder that .ci/run fills."""
    wheels = os.environ.get("WHEELHOUSE") or pytest.skip("WHEELHOUSE is not set")
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "UV_OFFLINE": "1", "UV_FIND_LINKS": wheels}


def call(*argv, cwd=None, env=None, expect=0):
    done = subprocess.run(
        [*map(str, argv)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == expect, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def copy_source(folder):
    """The project without what a checkout gathers, such as .venv."""
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    return shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", *ignored))


def commit_all(folder):
    call("git", "init", "--quiet", "--initial-branch=main", cwd=folder)
    call("git", "add", "--all", cwd=folder)
    call("git", "commit", "--quiet", "--message=Change", cwd=folder)
    return call("git", "rev-parse", "HEAD", cwd=folder).strip()
