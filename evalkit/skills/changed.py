"""Picks the cases that a change to skills puts at risk."""

from collections.abc import Iterable
from pathlib import Path

from evalkit.cases.case import Suite
from evalkit.skills.library import skill_files, skill_folders, skills_named


def cases_of_changed_skills(suite: Suite, changed: Iterable[Path]) -> frozenset[str]:
    """The ids of the cases that name a skill with a changed file. A relative path is from the config's folder."""
    named = {case.id: names for case in suite.cases if not case.draft and (names := skills_named(case))}
    if not named:
        return frozenset()
    # Resolved, since a skill's folder is often a link to where git tracks it.
    homes = {file.parent.resolve(): name for name, file in skill_files(*skill_folders(suite)).items()}
    touched = set()
    for path in changed:
        touched |= {homes[folder] for folder in (suite.root / path).resolve().parents if folder in homes}
        if path.name == "SKILL.md":
            touched.add(path.parent.name)
    return frozenset(case_id for case_id, names in named.items() if names & touched)
