"""Loads the config and finds its cases."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from evalkit.cases.build import CaseFile
from evalkit.cases.case import Case, Suite
from evalkit.config import Config, HttpEndpoint
from evalkit.documents import PARSERS, Document, read_documents
from evalkit.documents.validation import validate
from evalkit.problems import InvalidInput, Problem, did_you_mean, near

NOT_SEARCHED = {"fixtures", "node_modules", "__pycache__"}


def load_config(path: Path) -> Config:
    return validate(Config, _config_document(path))


def load_suite(config_file: Path, case_paths: Sequence[Path] = ()) -> Suite:
    """`case_paths`, from the working folder, replace the config's. Raises InvalidInput with every problem."""
    config_file = Path(os.path.abspath(config_file))
    try:
        return _load(config_file, case_paths)
    except InvalidInput as invalid:
        raise InvalidInput(*dict.fromkeys(map(near, invalid.problems))) from None


def _load(config_file: Path, case_paths: Sequence[Path]) -> Suite:
    document, root = _config_document(config_file), config_file.parent
    problems: list[Problem] = []
    try:
        config = validate(Config, document)
        _check_shapes(config, document)
    except InvalidInput as invalid:
        problems += invalid.problems

    files: dict[Path, None] = {}
    for path, missing in _sources(document, root, case_paths):
        files |= dict.fromkeys(case_files(Path(os.path.abspath(path))))
        if not os.path.exists(path):
            problems.append(missing)
    read = _read(list(files), config_file)
    cases = [case for file in read for case in file.cases]
    problems += (problem for file in read for problem in sorted(file.problems, key=lambda each: each.line or 0))
    problems += _repeated_ids(read)
    if not problems and not cases:
        problems.append(document.problem("No case was found.", "Add a YAML, JSON or JSON Lines file.", ["cases"]))
    if not problems and not case_paths:
        problems += _budgets_of_no_set(config, document, cases)
    if problems:
        raise InvalidInput(*problems)
    return Suite(config=config, config_file=config_file, cases=tuple(cases), partial=bool(case_paths))


def _config_document(path: Path) -> Document:
    if not os.path.exists(path):
        raise InvalidInput(Problem("There is no such config.", "Run `evalkit init`, or name one with --config.", path))
    documents = read_documents(path)
    if len(documents) != 1 or not isinstance(documents[0].value, dict):
        line = documents[-1].line if documents else 1
        raise InvalidInput(Problem("A config is one mapping.", "Start it with `agent:`.", path, line))
    return documents[0].given()


def _sources(config: Document, root: Path, case_paths: Sequence[Path]) -> Iterator[tuple[Path, Problem]]:
    """Each file or folder to search, and what to say if it is not there."""
    for path in case_paths:
        yield path, Problem("There is no such file or folder.", "Name case files; for one case, use --case ID.", path)
    if case_paths:
        return
    for entry in (config["cases"] if "cases" in config.value else config.holding("cases")).entries():
        if isinstance(entry.value, str | int | float):
            name = str(entry.value)
            missing = entry.problem(f"There is no `{name}` beside the config.", "Create it, or correct `cases`.")
            matches = sorted(glob.glob(name, root_dir=root, recursive=True)) if "*" in name and "\0" not in name else []
            yield from ((root / match, missing) for match in matches or [name])


def case_files(path: Path) -> Iterator[Path]:
    """The path itself if it is a file. In a folder, the files come before those of the folders within it."""
    if os.path.exists(path) and not path.is_dir():
        yield path
    seen = set()
    for folder, folders, names in os.walk(path, followlinks=True, onerror=_unreadable):
        is_output = "trials.jsonl" in names and folder != str(path)
        if is_output or (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name not in NOT_SEARCHED and not name.startswith("."))
        for name in sorted(names):
            if os.path.splitext(name)[1].lower() in PARSERS and not name.startswith("."):
                yield Path(folder, name)


def _unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise InvalidInput(Problem("This folder cannot be read.", "Check its permissions.", Path(error.filename)))


def _read(files: list[Path], config_file: Path) -> list[CaseFile]:
    """Leaves out what a case names as its fixture, rubric or schema, which is known only once that case is read."""
    root = config_file.parent
    named = {config_file, root / "baselines"}
    fixture_digests: dict[Path, str] = {}

    def is_case_file(file: Path) -> bool:
        return file not in named and named.isdisjoint(file.parents)

    read = []
    for file in filter(is_case_file, files):
        read.append(CaseFile(file, root, fixture_digests))
        named |= read[-1].named
    return [each for each in read if is_case_file(each.file)]


def _repeated_ids(read: list[CaseFile]) -> Iterator[Problem]:
    first: dict[str, tuple[Path, int]] = {}
    for each in read:
        for id, line in each.ids:
            if id in first:
                message = f"The id `{id}` is also that of the case at {os.path.relpath(first[id][0])}:{first[id][1]}."
                yield Problem(message, "Give each case its own `id`, or remove the copy.", each.file, line)
            first.setdefault(id, (each.file, line))


def _check_shapes(config: Config, document: Document) -> None:
    endpoint = config.agent.http
    if isinstance(endpoint, HttpEndpoint) and (endpoint.body or endpoint.reply):
        from evalkit.trials.agents.http_shapes import Shapes

        try:
            Shapes(endpoint, document.file)
        except InvalidInput as invalid:
            line = document["agent"]["http"].line
            raise InvalidInput(*(replace(problem, line=line) for problem in invalid.problems)) from None


def _budgets_of_no_set(config: Config, document: Document, cases: list[Case]) -> Iterator[Problem]:
    """A misspelt name would leave a run with no limit."""
    sets = {"smoke", "full", "draft", "holdout", *(tag for case in cases for tag in case.tags)}
    for name in config.budget:
        if name not in sets:
            fix = did_you_mean(name, sets) or "Use `smoke` (pull requests), `full` (nightlies) or a tag of a case."
            yield document.problem(f"`{name}` is not a set, so its budget limits nothing.", fix, ["budget", name])
