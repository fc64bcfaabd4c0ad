"""Turns what was written in one file into cases."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.cases.case import Case, Input, Trigger
from evalkit.cases.forms import SHORTHANDS, SPELLINGS, CaseForm
from evalkit.cases.identity import check_digest, derived_id, digest, fixture_digest
from evalkit.documents import Document, read_documents
from evalkit.documents.document import MAX_PROBLEMS
from evalkit.documents.validation import validate
from evalkit.problems import InvalidInput, Problem
from evalkit.skills.library import USUAL_FOLDERS, skill_files
from evalkit.strict import Mistake
from evalkit.trials.checks.base import Check
from evalkit.trials.checks.registry import parse_check

# The words in `changelog-trigger-evals.json` or `evals/eval_set.json` that name no skill.
_GENERIC = re.compile(r"(^|[-_.])((triggers?|evals?|set|queries|cases|tests?)($|[-_.]))+$", re.IGNORECASE)
_SIGNS_OF_A_CASE = {"id", "input", "turns", "checks", "positives", "negatives", *SPELLINGS, *SHORTHANDS}


class Bound(NamedTuple):
    check: Check
    digest: str
    files: tuple[Path, ...]


def case_documents(file: Path) -> Iterator[Document]:
    """One for each case in the file, which may hold one, a list, or a list under `cases`."""
    for document in read_documents(file):
        wrapped = isinstance(document.value, dict) and "cases" in document.value
        if wrapped and (key := next((key for key in document.given().value if key != "cases"), None)):
            fix = "Move it into the cases. They can share keys through an anchor and `<<`."
            raise InvalidInput(document.problem(f"`{key}` has no effect beside `cases`.", fix, [key]))
        yield from (document["cases"] if wrapped else document).entries()


class CaseFile:
    def __init__(self, file: Path, root: Path, fixture_digests: dict[Path, str]) -> None:
        self.file, self.root, self.fixture_digests = file, root, fixture_digests
        self.cases: list[Case] = []
        self.problems: list[Problem] = []
        self.named: set[Path] = set()  # fixtures, rubrics and schemas, even those of a case that has a problem
        self.ids: list[tuple[str, int]] = []  # with their lines, likewise
        self._located: dict[str, Path | None] = {}
        self._bound: dict[str, Bound] = {}
        try:
            for document in case_documents(file):
                count = len(self.cases)
                self._add(document)
                self.ids += [(case.id, case.line) for case in self.cases[count:]] or _written_id(document)
                if len(self.problems) > MAX_PROBLEMS:
                    raise InvalidInput(document.problem("The rest of this file was not read.", "Fix the above first."))
        except InvalidInput as invalid:
            self.problems += invalid.problems

    @cached_property
    def _folders(self) -> list[Path]:
        return [*(folder for folder in self.file.parents if not self.root.is_relative_to(folder)), self.root]

    def _locate(self, name: str) -> Path | None:
        if name not in self._located:
            places = (Path(os.path.normpath(folder / name)) for folder in self._folders)
            self._located[name] = next(filter(os.path.exists, places), None)
        return self._located[name]

    def _add(self, document: Document) -> None:
        if not isinstance(document.value, dict) or _SIGNS_OF_A_CASE.isdisjoint(document.value):
            fix = "Give it `input` and `checks`, or move it out of the cases' folder."
            self.problems.append(document.problem("This is not a case.", fix))
            return
        document, before = document.given(), len(self.problems)
        # Each part is read even if another is wrong, so that every problem is listed at once.
        form = None
        try:
            form = validate(CaseForm, document, SPELLINGS)
        except InvalidInput as invalid:
            self.problems += invalid.problems
        checks = self._checks(_written_checks(document, with_limits=form is not None))
        fixture = self._fixture(document)
        if form is None or len(self.problems) > before:
            return
        for place, input, loads in _prompts(form, document):
            own = checks
            if loads is not None:
                check = {"type": "skill_loaded" if loads else "skill_not_loaded", "name": form.skill or self._skill}
                own = self._checks([place.holding(check)]) + checks
            if any(bound.check.critical for bound in own):
                self.cases.append(self._case(form, place, input, own, fixture))
            else:
                fix = "Remove a `critical: false`." if own else "Add `checks`."
                self.problems.append(place.problem("This case has no required check, so it could never fail.", fix))

    def _checks(self, documents: list[Document]) -> list[Bound]:
        checks = []
        for document in documents:
            key = repr(document.value)  # most checks are written many times over
            try:
                if key not in self._bound:
                    self._bound[key] = self._bind(document)
                checks.append(self._bound[key])
            except InvalidInput as invalid:
                self.problems += invalid.problems
        return checks

    def _bind(self, document: Document) -> Bound:
        files = []

        def locate(name: str) -> Path | None:
            if (path := self._locate(name)) and path.is_file():
                files.append(path)
                if path != self.file:
                    self.named.add(path)
            return path

        try:
            check = parse_check(document).bind(locate)
        except Mistake as mistake:
            raise InvalidInput(document.problem(mistake.message, mistake.fix, mistake.at)) from None
        except ValueError as error:
            raise InvalidInput(document.problem(str(error))) from None
        return Bound(check, check_digest(check), tuple(files))

    def _fixture(self, document: Document) -> Path | None:
        holder = document if "fixture" in document.value or "setup" not in document.value else document["setup"]
        name = holder.value.get("fixture") if isinstance(holder.value, dict) else None
        if not isinstance(name, str | int | float):
            return None
        folder = self._locate(str(name))
        if folder in self.named and folder in self.fixture_digests:
            return folder
        if not folder or not folder.is_dir():
            message = f"The fixture `{name}` names no folder."
            fix = "Write its path from this file's folder, or from one above it up to the config's."
        elif self.file.resolve().is_relative_to(folder.resolve()):
            message = f"The fixture `{name}` holds this file, so the agent would see its checks."
            fix = "Give the fixture a folder of its own."
        else:
            self.named.add(folder)
            try:
                self.fixture_digests[folder] = self.fixture_digests.get(folder) or fixture_digest(folder)
                return folder
            except (OSError, RecursionError) as error:
                message, fix = f"The fixture `{name}` cannot be read: {error}.", "Check its permissions."
        self.problems.append(holder.problem(message, fix, ["fixture"]))
        return None

    @cached_property
    def _skill(self) -> str:
        """The skill whose folder holds this file, or else the first name above it that is not generic."""
        inside = (folder.name for folder in self._folders[:-1] if (folder / "SKILL.md").is_file())
        usual = (self.root / name for name in USUAL_FOLDERS)
        path, skills = [self.file.stem, *(folder.name for folder in self._folders[:-1])], skill_files(*usual)
        # The project's only skill is a better guess than the project's own name.
        only = list(skills) if len(skills) == 1 else []
        names = (name if name in only else _GENERIC.sub("", name) for name in (*path, *only, *self.root.parts[::-1]))
        return next(inside, None) or next(filter(None, names))

    def _case(self, form: CaseForm, place: Document, input: Input, checks: list[Bound], fixture: Path | None) -> Case:
        turns = form.turns if form.input is not None else form.turns[1:]
        trigger = _trigger(form, checks)
        expected = form.expected if isinstance(form.expected, str | None) else json.dumps(form.expected, sort_keys=True)
        budget = form.budget.model_dump(exclude_none=True) if form.budget else {}
        task = [input, turns, fixture and self.fixture_digests[fixture], form.commands, form.prepare, form.whole_env]
        task_hash = digest([*task, budget, form.timeout])
        prefix = form.id or (trigger.skill if trigger else None)
        keeps_id = form.id and not (form.positives or form.negatives)
        return Case(
            id=str(form.id) if keeps_id else derived_id(prefix, input, turns),
            file=self.file,
            line=place.line,
            # The checks' order counts: a stored trial has their results by position.
            hash=digest([task_hash, [bound.digest for bound in checks], expected, bool(trigger)]),
            task_hash=task_hash,
            input=input,
            checks=tuple(bound.check for bound in checks),
            turns=tuple(turns),
            expected=expected,
            fixture=fixture,
            setup=tuple(form.commands),
            prepare=tuple(form.prepare),
            env=form.whole_env,
            budget=form.budget,
            timeout=form.timeout,
            runs=form.runs,
            tags=tuple(form.tags),
            category=form.category,
            must_pass=form.must_pass,
            draft=form.draft,
            trigger=trigger,
            files=tuple(file for bound in checks for file in bound.files),
        )


def _written_id(case: Document) -> list[tuple[str, int]]:
    id = case.value.get("id") if isinstance(case.value, dict) else None
    return [(str(id), case.line)] if id else []


def _written_checks(case: Document, with_limits: bool) -> list[Document]:
    """In one order, whatever that of the keys. A wrong shape or limit is left for CaseForm to report."""
    checks: list[Document] = []
    for key in ("checks", "graders"):
        if isinstance(case.value.get(key), list):
            checks += case[key].entries()
    for key, (check, filled) in SHORTHANDS.items():
        if key in case.value and (with_limits or not key.startswith("max_")):
            entries = (entry for entry in case[key].entries() if isinstance(entry.value, str | int | float))
            checks += (entry.holding({**check, filled: entry.value}) for entry in entries)
    return checks


def _prompts(form: CaseForm, case: Document) -> Iterator[tuple[Document, Input, bool | None]]:
    """Each case that the form stands for: where it is, its input, and whether the skill must load."""
    if not (form.positives or form.negatives):
        yield case, form.turns[0] if form.input is None else form.input, form.should_trigger
    for key, prompts in (("positives", form.positives), ("negatives", form.negatives)):
        for place, prompt in zip(case[key].entries() if prompts else (), prompts, strict=True):
            yield place, prompt, key == "positives"


def _trigger(form: CaseForm, checks: list[Bound]) -> Trigger | None:
    """A trigger trial stops early, so it is only one if nothing else is asked of it."""
    if len(checks) != 1 or form.checks or form.turns or not checks[0].check.type.startswith("skill_"):
        return None
    check: Any = checks[0].check
    return Trigger(skill=check.name, expected=check.type == "skill_loaded")
