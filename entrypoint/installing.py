"""The `setup` input: installs the agent's dependencies where the agent finds them and evalkit does not."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

from evalkit.reports.escaping import log_text, one_line
from evalkit.trials import process
from evalkit.trials.environment import inherited
from evalkit.trials.redaction import Redactor

TIMEOUT = 3600


def install(command: str, project: Path, scratch: Path, redactor: Redactor) -> str | None:
    """Changes this process's PATH, which the agent inherits. Returns why it failed, if it did."""
    _activate(_environment(scratch))
    shell = ["bash", "-eo", "pipefail"] if shutil.which("bash") else ["sh", "-e"]
    done = _run(*shell, "-c", command)
    print(log_text(redactor.text(f"setup {done}")), flush=True)
    if not done.ok:
        said = redactor.text(done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        return f"The `setup` input {done.ending}, so nothing ran. {one_line(said, 300)}".strip()
    for folder in (Path.cwd(), project):
        if (folder / ".venv/bin/python").exists():  # as `uv sync` makes
            _activate(folder / ".venv")
    return None


def _environment(scratch: Path) -> Path:
    """The job's virtual environment if it has one, else a new one on top of the job's Python."""
    python = Path(shutil.which("python3") or sys.executable)
    ours = python.parent.samefile(Path(sys.executable).parent)
    if not ours and (python.parent.parent / "pyvenv.cfg").exists():
        return python.parent.parent
    create = [str(python), "-I", "-m", "venv", str(scratch), *([] if ours else ["--system-site-packages"])]
    if not _run(*create).ok and not (done := _run(*create, "--without-pip")).ok:
        raise OSError(f"no virtual environment could be made for `setup`: python {done}")
    return scratch


def _activate(environment: Path) -> None:
    os.environ["VIRTUAL_ENV"] = str(environment)
    # The host action's uv lies beside its Python.
    folders = [str(environment / "bin"), os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    os.environ["PATH"] = os.pathsep.join(folders)


def _run(*argv: str) -> process.Finished:
    return asyncio.run(process.run(argv, cwd=Path.cwd(), env=inherited(), timeout=TIMEOUT))
