"""Makes the places that a run writes to ready for it, losing nothing to a run that never starts."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from evalkit.pipeline.journal import JOURNAL
from evalkit.problems import InvalidInput, Problem
from evalkit.storage import write_whole
from evalkit.trials.log import PENDING, TRIALS

REPORTS = ("run.json", "report.md", "report.html", "junit.xml")


def require_writable(folder: Path, option: str) -> None:
    """The folder need not exist yet, and is not made."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        message = f"Nothing can be written here: {error.strerror}."
        raise InvalidInput(Problem(message, f"Name another place with `{option}`.", nearest)) from None


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Two runs that name one folder take turns."""
    require_writable(out, "--out")
    out.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run to finish with {out}.", file=sys.stderr)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def withdraw(out: Path) -> None:
    """An earlier run's verdict must not outlive a run that dies."""
    for name in REPORTS:
        (out / name).unlink(missing_ok=True)


@contextmanager
def restorable(out: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that puts the earlier run back. An open file outlives its name, so nothing is copied."""
    files = [out / name for name in (TRIALS, PENDING, JOURNAL, *reversed(REPORTS))]
    with ExitStack() as stack:
        earlier = {file: stack.enter_context(file.open("rb")) for file in files if file.is_file()}

        def restore() -> None:
            for file in files:
                if file in earlier:
                    write_whole(file, earlier[file].read())
                else:
                    file.unlink(missing_ok=True)

        yield restore
