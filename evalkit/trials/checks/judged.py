"""Checks that a model grades. They only say what to ask: evalkit.judge asks it."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, field_serializer, model_validator

from evalkit.documents import read_text
from evalkit.strict import Mistake
from evalkit.trials.checks.base import Check, Needs

LONGEST_RUBRIC = 50_000  # characters
LONGEST_LABEL = 70


class Judged(Check):
    """One criterion, or a rubric file. It is met or not, unless `min_score` or `threshold` asks for a score."""

    needs: ClassVar[Needs] = "judge"

    type: Literal["judge"] = "judge"
    rubric: str = Field("", description="One criterion, or the path of a .md file.")
    criterion: str | None = Field(None, description="In place of `rubric`. A sentence here may end in .md.")
    value: str | None = Field(None, description="The same as `criterion`.")
    avoid: bool = Field(False, description="The text describes something that must not happen.")
    min_score: int | None = Field(None, ge=1, le=5, strict=True, description="The lowest passing score, on 1 to 5.")
    threshold: float | None = Field(None, ge=0, le=1, strict=True, description="The lowest passing score, on 0 to 1.")

    _file: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if sum(bool(text and text.strip()) for text in (self.rubric, self.criterion, self.value)) != 1:
            raise Mistake("A `judge` check takes one text.", "Write it as `rubric`, `criterion` or `value`.")
        if self.min_score is not None and self.threshold is not None:
            raise Mistake("`min_score` and `threshold` are two scales.", "Keep one.", "threshold")
        return self

    @field_serializer("rubric")
    def _as_hashed(self, rubric: str) -> str:
        """Trailing spaces and blank lines are no edit of the case."""
        return "\n".join(line.rstrip() for line in rubric.splitlines() if line.strip())

    @property
    def file(self) -> str | None:
        """The rubric's file, as the case names it."""
        return self._file

    @property
    def text(self) -> str:
        return self.rubric.strip() or (self.criterion or "").strip() or (self.value or "").strip()

    @property
    def label(self) -> str:
        words = self._file or " ".join(self.text.split()).removesuffix(".")
        if len(words) > LONGEST_LABEL:  # at a space, so that half of a secret cannot slip past redaction
            words = words[:LONGEST_LABEL].rpartition(" ")[0] + "…"
        return f"judge {'avoids ' if self.avoid else ''}{words}"

    def bind(self, locate: Callable[[str], Path | None]) -> Self:
        text, file = self.text, None
        one_word = len(text.split()) == 1
        if text.lower().endswith((".md", ".markdown", ".txt") if one_word else ".md") and (one_word or self.rubric):
            file, text = text, _read_rubric(text, locate)
        if len(text) > LONGEST_RUBRIC:
            raise ValueError(f"The rubric has {len(text):,} characters, and the limit is {LONGEST_RUBRIC:,}.")
        bound = self.model_copy(update={"rubric": text, "criterion": None, "value": None})
        bound._file = file
        return bound


def _read_rubric(name: str, locate: Callable[[str], Path | None]) -> str:
    path = locate(name)
    if path is None or not path.is_file():
        raise ValueError(f"The rubric `{name}` names no file. Fix the path or, if it is a sentence, end it with a dot.")
    if not (text := read_text(path).strip()):
        raise ValueError(f"The rubric `{name}` is empty. Write in it what a good answer does.")
    return text


class SkillJudged(Check):
    needs: ClassVar[Needs] = "judge"
    spellings = {"skill": "name", "value": "name"}

    name: str | None = Field(None, min_length=1, description="The skill. Default: every skill that was loaded.")

    @property
    def label(self) -> str:
        return f"{self.type} {self.name}" if self.name else self.type


class SkillFollowed(SkillJudged):
    """The agent did what the loaded skill says, on five levels."""

    type: Literal["skill_followed"] = "skill_followed"
    min_score: int = Field(4, ge=1, le=5, strict=True, description="The lowest passing level, from 1 to 5.")


class SkillAppropriate(SkillJudged):
    """The loaded skill suits the task."""

    type: Literal["skill_appropriate"] = "skill_appropriate"


JudgedCheck = Judged | SkillFollowed | SkillAppropriate
