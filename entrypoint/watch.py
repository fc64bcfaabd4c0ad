"""Whether a change touches anything that makes up the agent or its suite. Pure."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from pathspec import GitIgnoreSpec

from evalkit.cases.case import Suite


def touches(suite: Suite, changed: Iterable[Path]) -> bool:
    """`changed` holds absolute paths."""
    own, paths, sources = _own_paths(suite), list(changed), suite.config.cases
    if suite.config.watch is None or any(path in own or not own.isdisjoint(path.parents) for path in paths):
        return bool(paths)
    names = _names(suite, paths)
    # By pattern too, since a case file that was removed is no longer in the suite.
    if _matches(_patterns([sources] if isinstance(sources, str) else sources), names):
        return True
    patterns = _patterns(suite.config.watch)
    # A submodule or a link changes as one path, above the files that a pattern names.
    above = any(pattern.lstrip("/").startswith(f"{name}/") for name in names for pattern in patterns)
    return above or _matches(patterns, names)


def idle_patterns(suite: Suite, files: Iterable[Path]) -> list[str]:
    """Those that match none of the files: a typing mistake there would skip every change."""
    names, patterns = _names(suite, files), _patterns(suite.config.watch or [])
    return [pattern for pattern in patterns if not pattern.startswith("!") and not _matches([pattern], names)]


def _own_paths(suite: Suite) -> set[Path]:
    paths = {suite.config_file}
    for case in suite.cases:
        paths.update(filter(None, (case.file, case.fixture, *case.files)))
    return {form for path in paths for form in (Path(os.path.normpath(path)), path.resolve())}


def _names(suite: Suite, paths: Iterable[Path]) -> list[str]:
    return [os.path.relpath(path, suite.root) for path in paths]


def _patterns(watch: list[str]) -> list[str]:
    return [posixpath.normpath(pattern) for pattern in watch]


def _matches(patterns: list[str], names: list[str]) -> bool:
    """As in a .gitignore beside the config, except that a pattern may start with `../`."""
    inside = GitIgnoreSpec.from_lines(["**" if pattern == "." else pattern for pattern in patterns])
    outside = GitIgnoreSpec.from_lines(pattern for pattern in patterns if pattern.lstrip("!").startswith("../"))
    return any((outside if name.startswith("../") else inside).match_file(name) for name in names)
