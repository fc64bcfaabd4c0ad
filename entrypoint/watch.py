"""Whether a change touches anything that makes up the agent or its suite."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from evalkit.cases.case import Suite


def touches(suite: Suite, changed: Sequence[Path]) -> bool:
    """`changed` holds absolute paths. A submodule changes as one path, above the files that matter."""
    if suite.config.watch is None:
        return bool(changed)
    own = {
        suite.config_file,
        *(path for case in suite.cases for path in (case.file, case.fixture, *case.files) if path),
    }
    own |= {path.resolve() for path in own}
    above = {parent for path in own for parent in path.parents}
    if any(path in own or path in above or not own.isdisjoint(path.parents) for path in changed):
        return True
    names = [os.path.relpath(path, suite.root) for path in changed]
    sources = [suite.config.cases] if isinstance(suite.config.cases, str) else suite.config.cases
    # The cases by pattern too, since a file that was removed is no longer in the suite.
    return any(
        _matches(patterns, names) or any(each.lstrip("/").startswith(f"{name}/") for name in names for each in patterns)
        for patterns in (_patterns(suite.config.watch), _patterns(sources))
    )


def through_links(changed: Sequence[Path], links: Iterable[Path]) -> list[Path]:
    """The changed files, also under the names that symbolic links give them."""
    targets = [(link, Path(os.path.realpath(link))) for link in links]
    linked = [link / path.relative_to(to) for link, to in targets for path in changed if path.is_relative_to(to)]
    return [*changed, *linked]


def idle_patterns(watch: list[str], names: list[str]) -> list[str]:
    """Those that match none of the files in the config's folder: a typing mistake would skip every change."""
    return [each for each in _patterns(watch) if not each.startswith(("!", "../")) and not _matches([each], names)]


def _patterns(watch: list[str]) -> list[str]:
    return [posixpath.normpath(pattern) for pattern in watch]


def _matches(patterns: list[str], names: list[str]) -> bool:
    """As in a .gitignore beside the config, except that a pattern may start with `../`."""
    inside = GitIgnoreSpec.from_lines(["**" if pattern == "." else pattern for pattern in patterns])
    outside = GitIgnoreSpec.from_lines(pattern for pattern in patterns if pattern.lstrip("!").startswith("../"))
    return any((outside if name.startswith("../") else inside).match_file(name) for name in names)
