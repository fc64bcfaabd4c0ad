"""Every way to write a case, as one model."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from evalkit.cases.case import Budget
from evalkit.config import check_environment
from evalkit.documents.scalars import as_data, as_text
from evalkit.strict import Answer, Mistake, Names, Strict, Text, Texts

SPELLINGS = {"prompt": "input", "query": "input", "messages": "input", "graders": "checks"}

# A key that stands for one check for each of its values: the check's type, and the key that the value fills.
SHORTHANDS: dict[str, tuple[dict[str, Any], str]] = {
    "must_call": ({"type": "tool_called"}, "name"),
    "must_not_call": ({"type": "no_tool_called"}, "name"),
    "must_include": ({"type": "contains"}, "value"),
    "must_not_include": ({"type": "not_contains"}, "value"),
    "max_steps": ({"type": "max_steps"}, "value"),
    "max_tool_calls": ({"type": "max_tool_calls"}, "value"),
    "max_usd": ({"type": "max_usd"}, "value"),
    "max_seconds": ({"type": "max_seconds"}, "value"),
    "expected_skill": ({"type": "skill_loaded"}, "name"),
    "forbidden_skill": ({"type": "skill_not_loaded"}, "name"),
    "rubric": ({"type": "judge"}, "rubric"),
    "forbidden": ({"type": "judge", "avoid": True}, "rubric"),
}

Some = Annotated[Texts, Field(default_factory=list)]  # a default of [] would be deep-copied for every case


class Setup(Strict):
    fixture: str | None = None
    env: dict[str, Text] = {}
    commands: Texts = []


class CaseForm(Strict):
    id: Text | None = Field(None, description="Matches the case with its baseline. Default: derived from the input.")
    description: Text | None = None
    metadata: Any = Field(None, description="Anything. evalkit does not read it.")

    input: Text | list[dict[str, Any]] | None = Field(None, description="Text, or a list of messages.")
    turns: Some = Field(description="User messages, each sent after the reply to the one before.")
    expected: Answer = Field(None, description="The judge's reference answer.")

    fixture: str | None = Field(None, description="The folder that each trial's workspace is a copy of.")
    setup: Setup | Texts = Field(default_factory=list, description="Commands that run before every trial.")
    prepare: Some = Field(description="Commands, such as installs, whose result may be reused.")
    env: dict[str, Text] = Field(default_factory=dict)
    budget: Budget | None = None
    timeout: float | None = Field(None, gt=0, description="Seconds a trial.")

    runs: int | None = Field(None, gt=0, le=10_000, description="This case's k.")
    tags: Names = Field(default_factory=list)
    category: Text | None = Field(None, description="Groups the report.")
    must_pass: bool = False
    draft: bool = Field(False, description="Runs only when named, and never gates.")

    checks: list[Any] = Field(default_factory=list)
    must_call: Some
    must_not_call: Some
    must_include: Some
    must_not_include: Some
    max_steps: int | None = Field(None, ge=0)
    max_tool_calls: int | None = Field(None, ge=0)
    max_usd: float | None = Field(None, ge=0)
    max_seconds: float | None = Field(None, ge=0)
    rubric: Some = Field(description="Criteria to meet, judged one a call.")
    forbidden: Some = Field(description="Things to avoid, judged one a call.")

    expected_skill: Some
    forbidden_skill: Some
    skill: Text | None = Field(None, description="What the next three are about. Default: from the file's name.")
    should_trigger: bool | None = None
    positives: Some = Field(description="Prompts that must load the skill, each a case.")
    negatives: Some = Field(description="Prompts that must not.")

    @field_validator("input")
    @classmethod
    def _messages(cls, input: Any) -> Any:
        if not isinstance(input, list):
            return input
        for index, message in enumerate(input):
            if not isinstance(message.get("role"), str) or not message.keys() & {"content", "tool_calls"}:
                raise Mistake("A message needs a `role` and `content`.", "Write `{role: user, content: Hello}`.", index)
        return [as_data(message | _text_content(message)) for message in input]

    @field_validator("tags")
    @classmethod
    def _special_tags_in_any_case(cls, tags: list[str]) -> list[str]:
        return [meant if (meant := tag.lower().strip(" .")) in ("smoke", "holdout") else tag for tag in tags]

    @field_validator("turns", mode="before")
    @classmethod
    def _user_messages_are_their_text(cls, turns: Any) -> Any:
        return [_said(turn) for turn in turns] if isinstance(turns, list) else turns

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.id is not None and (not self.id.strip() or not self.id.isprintable() or len(self.id) > 200):
            raise Mistake("An id is one line of 1 to 200 characters.", "Change it.", "id")
        if self.positives or self.negatives:
            if self.input is not None or self.should_trigger is not None:
                raise Mistake("`positives` and `negatives` are prompts themselves.", "Remove the other one.", "input")
        elif self.input in (None, []) and not self.turns:
            raise Mistake("This case has nothing to send to the agent.", "Add `input` or `turns`.")
        elif self.skill and self.should_trigger is None:
            raise Mistake("`skill` does not say whether it must load.", "Add `should_trigger`.", "skill")
        if isinstance(self.setup, Setup) and self.setup.fixture and self.fixture:
            raise Mistake("The fixture is given twice.", "Keep one.", "fixture")
        check_environment(self.whole_env)
        return self

    @property
    def commands(self) -> list[str]:
        return self.setup.commands if isinstance(self.setup, Setup) else self.setup

    @property
    def whole_env(self) -> dict[str, str]:
        return self.env | self.setup.env if isinstance(self.setup, Setup) else self.env


def _said(turn: Any) -> Any:
    match turn:
        case {"role": "user", "content": content, **others} if not others:
            return content
    return turn


def _text_content(message: dict[str, Any]) -> dict[str, str]:
    content = message.get("content")
    return {"content": str(as_text(content))} if isinstance(content, str | int | float) else {}
