"""Checks that a model grades."""

from typing import ClassVar, Literal

from evalkit.trials.checks.base import Check, Needs


class Judged(Check):
    needs: ClassVar[Needs] = "judge"

    type: Literal["judge"] = "judge"
    rubric: str
    avoid: bool = False
    min_score: int | None = None
    threshold: float | None = None
