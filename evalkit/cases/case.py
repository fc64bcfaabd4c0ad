"""A case and a suite as the rest of evalkit sees them, whichever spelling they were written in."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from evalkit.config import Config
from evalkit.strict import Strict

if TYPE_CHECKING:
    from evalkit.trials.checks.base import Check

Message = dict[str, Any]
Input = str | list[Message]


class Budget(Strict):
    """What one trial may spend. Passing it stops and fails the trial."""

    steps: int | None = Field(None, gt=0)
    tokens: int | None = Field(None, gt=0)
    usd: float | None = Field(None, gt=0)


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """Marks a case that only asks whether a skill loads."""

    skill: str
    expected: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    id: str
    file: Path  # absolute
    line: int
    hash: str  # of all that decides a trial's outcome, fixture and rubric contents included; not of tags or runs
    task_hash: str  # of what the agent is given: the same, less the checks and `expected`
    input: Input
    checks: tuple[Check, ...]
    turns: tuple[str, ...] = ()  # user messages that follow `input`, one after each reply
    expected: str | None = None  # the judge's reference answer
    fixture: Path | None = None  # absolute
    setup: tuple[str, ...] = ()
    prepare: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    budget: Budget | None = None
    timeout: float | None = None
    runs: int | None = None
    tags: tuple[str, ...] = ()
    category: str | None = None
    must_pass: bool = False
    draft: bool = False  # runs only when named, and never gates
    trigger: Trigger | None = None
    files: tuple[Path, ...] = ()  # absolute: the rubrics, schemas and modules that its checks name

    @property
    def checks_workspace(self) -> bool:
        return any(check.needs in ("diff", "workspace", "judge") for check in self.checks)

    @property
    def holdout(self) -> bool:
        return "holdout" in self.tags


@dataclass(frozen=True, kw_only=True)
class Suite:
    config: Config
    config_file: Path  # absolute
    cases: tuple[Case, ...]
    partial: bool = False  # only some case files were read, so a case that is absent was not removed

    @property
    def root(self) -> Path:
        return self.config_file.parent
