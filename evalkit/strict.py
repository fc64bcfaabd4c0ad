"""The base of every model that users write by hand."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from evalkit.documents.scalars import as_data, as_text


class Strict(BaseModel):
    # defer_build: a run pays only for the schemas that it uses.
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Mistake(ValueError):
    """Raised by a validator that can name the fix, and the key at fault within the value that it was given."""

    def __init__(self, message: str, fix: str, *at: str | int) -> None:
        super().__init__(f"{message} {fix}")
        self.message, self.fix, self.at = message, fix, at


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | dict) else [value]


def _as_names(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise Mistake(f"`{value}` is one name, comma and all.", f"For several, write `[{value}]`.")
    return _as_list(value)


def _as_answer(value: Any) -> Any:
    if value is None:
        raise Mistake("A value is missing.", 'Write "" for no text, or "null" for that word.')
    return as_data(value) if isinstance(value, dict | list) else str(as_text(value))


# A number is already read as the text that it was written as. These take `true` as text too.
TRUE_IS_TEXT = BeforeValidator(as_text, json_schema_input_type=str | float | bool)
Text = Annotated[str, TRUE_IS_TEXT]
Texts = Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=list[Text] | Text)]
Names = Annotated[list[Text], BeforeValidator(_as_names, json_schema_input_type=list[Text] | Text)]
Data = Annotated[Any, BeforeValidator(as_data)]  # any JSON value
Answer = Annotated[Any, BeforeValidator(_as_answer)]  # text, a list or a mapping
