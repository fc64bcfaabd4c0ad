"""Lists a folder, and puts it back as it was by touching only what changed."""

import hashlib
import os
import shutil
import stat
import subprocess
import time
from contextlib import suppress
from threading import Lock
from typing import NamedTuple

from evalkit.trials.agents.base import Trouble

SMALL = 50  # entries: a thread or a process would cost more than the work
_ONE_SCAN_AT_A_TIME = Lock()  # two threads would hand the interpreter back and forth at every file


class Entry(NamedTuple):
    """No program can set a file's ctime, so an equal entry is an untouched file."""

    mode: int
    size: int = 0
    mtime: int = 0
    ctime: int = 0
    inode: int = 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def has_content(self) -> bool:
        return stat.S_ISREG(self.mode) or stat.S_ISLNK(self.mode)


# By path from the top, each starting with a slash; the top itself is "". A folder comes before what it holds.
Listing = dict[str, Entry]


def _entry(status: os.stat_result) -> Entry:
    if stat.S_ISDIR(status.st_mode):
        return Entry(status.st_mode)
    return Entry(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def scan(top: str) -> Listing:
    """Follows no link, and opens up folders that their owner may not enter."""
    try:
        listing = {"": _entry(os.lstat(top))}
    except FileNotFoundError:
        return {}
    folders = [""] if listing[""].is_folder else []
    while folders:
        folder = folders.pop()
        if listing[folder].mode & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(top + folder, listing[folder].mode | stat.S_IRWXU)
        with _ONE_SCAN_AT_A_TIME, os.scandir(top + folder) as children:
            for child in children:
                path = f"{folder}/{child.name}"
                listing[path] = _entry(child.stat(follow_symlinks=False))
                if child.is_dir(follow_symlinks=False):
                    folders.append(path)
    return listing


def mirror(source: str, wanted: Listing, top: str, was: Listing, now: Listing) -> Listing:
    """Makes `top`, which was last a copy of `source` when it listed as `was`, a copy again. Returns its listing."""
    kept = {path for path, entry in now.items() if was.get(path) == entry or _both_folders(entry, wanted.get(path))}
    for path in reversed(now):
        if path not in kept:
            (os.rmdir if now[path].is_folder else os.unlink)(top + path)
    listing = {}
    for path, entry in wanted.items():
        if path not in kept:
            _copy(source + path, top + path, entry)
        elif entry.is_folder and now[path] != entry:
            os.chmod(top + path, entry.mode)
        listing[path] = entry if entry.is_folder else was[path] if path in kept else _entry(os.lstat(top + path))
    return listing


def clone(source: str, wanted: Listing, top: str) -> Listing:
    """Copies `source` to the new folder `top`, and returns its listing."""
    if len(wanted) < SMALL:
        return mirror(source, wanted, top, {}, {})
    # Several of these run at once, which Python's threads cannot.
    copying = _system("cp", "-RPp", source, top)
    if copying.returncode:
        raise OSError(copying.stderr.decode(errors="replace").partition("\n")[0])
    now = scan(top)
    return mirror(source, wanted, top, {path: now[path] for path in now.keys() & wanted.keys()}, now)


def _both_folders(entry: Entry, other: Entry | None) -> bool:
    return entry.is_folder and other is not None and other.is_folder


def _copy(source: str, target: str, entry: Entry) -> None:
    if entry.is_folder:
        os.mkdir(target)
        os.chmod(target, entry.mode | stat.S_IRWXU)
    elif stat.S_ISLNK(entry.mode):
        os.symlink(os.readlink(source), target)
    else:
        shutil.copyfile(source, target)
        os.chmod(target, entry.mode)
        os.utime(target, ns=(entry.mtime, entry.mtime))


def copy_fixture(fixture: str, top: str, within: tuple[str, ...] = ()) -> None:
    """A link that leads out of the fixture becomes a copy, so that no write through it reaches the project."""
    fixture = os.path.realpath(fixture)
    if any((outer + "/").startswith(fixture + "/") for outer in within):
        raise Trouble(f"A link in the fixture {within[0]} leads to a folder that holds it.", passing=False)
    folders = [""]
    _copy(fixture, top, Entry(os.stat(fixture).st_mode))
    while folders:
        folder = folders.pop()
        for name in os.listdir(fixture + folder):
            path = f"{folder}/{name}"
            entry = _entry(os.lstat(fixture + path))
            if stat.S_ISLNK(entry.mode):
                _copy_link(fixture, top, path, within)
            elif entry.is_folder or (entry.has_content and name != ".git"):  # a .git file points at the project's
                _copy(fixture + path, top + path, entry._replace(mode=entry.mode | stat.S_IWUSR * entry.is_folder))
                folders += [path] * entry.is_folder


def _copy_link(fixture: str, top: str, path: str, within: tuple[str, ...]) -> None:
    written, target = os.readlink(fixture + path), os.path.realpath(fixture + path)
    if (target + "/").startswith(fixture + "/"):
        relative = os.path.relpath(target, os.path.dirname(fixture + path))
        os.symlink(relative if written.startswith(("/", "..")) else written, top + path)
    elif os.path.isdir(target):
        copy_fixture(target, top + path, (*within, fixture))
    elif os.path.isfile(target):
        shutil.copy2(target, top + path)
    else:
        os.symlink(written, top + path)


def outlast(listing: Listing, probe: str) -> None:
    """File times move in ticks. Waits for the next one, so that any later write shows in the listing."""
    newest = max(entry.ctime for entry in listing.values())
    deadline = time.monotonic() + 2
    while newest and time.monotonic() < deadline:
        os.utime(probe)
        if os.stat(probe).st_ctime_ns > newest:
            return
        time.sleep(0.001)


def fingerprint(path: str, entry: Entry) -> object:
    """Equal for files that git would call the same."""
    if stat.S_ISLNK(entry.mode):
        return os.readlink(path)
    with suppress(PermissionError), open(path, "rb") as file:
        return entry.mode & stat.S_IXUSR, hashlib.file_digest(file, "sha256").digest()
    return entry


def remove(top: str) -> None:
    """Also what its owner may not enter, and what lies deeper than a path can name."""
    script = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'
    _system("sh", "-c", script, top)


def _system(*command: str) -> subprocess.CompletedProcess[bytes]:
    """The agent's PATH may lack the system's own programs, and Ctrl-C must not stop these halfway."""
    path = os.pathsep.join([os.defpath, *os.get_exec_path()])
    return subprocess.run(command, env={"PATH": path}, capture_output=True, start_new_session=True)
