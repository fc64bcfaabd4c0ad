"""Checks on the agent's answer."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from evalkit.documents import read_documents
from evalkit.documents.scalars import as_data
from evalkit.strict import Answer, Data, Mistake
from evalkit.trials.checks.base import Check, Evidence
from evalkit.trials.checks.matching import (
    ABSENT,
    Pattern,
    Word,
    as_json,
    compile_path,
    parsed,
    quoted,
    same,
    search,
    time_limit,
)

_TYPOGRAPHY = str.maketrans("‘’“”\xa0\u202f\u2011", "''\"\"  -")


def _holds(text: str, phrase: str) -> bool:
    """Models write "can’t" as often as "can't"."""
    text, phrase = unicodedata.normalize("NFC", text.casefold()), unicodedata.normalize("NFC", phrase.casefold())
    return phrase in text or (not text.isascii() and phrase in text.translate(_TYPOGRAPHY))


def _strings(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item


class _Phrase(Check):
    spellings = {"text": "value"}

    value: Word

    @property
    def label(self) -> str:
        return f"{self.type} {self.value}" if '"' in self.value else f'{self.type} "{self.value}"'

    def found(self, evidence: Evidence) -> bool:
        reply = evidence.reply
        if _holds(evidence.said, self.value):
            return True
        # Written as JSON, an output's quotes and newlines are escaped.
        structured = [output for output in (*reply.earlier_outputs, reply.output) if not isinstance(output, str)]
        return any(_holds(text, self.value) for text in _strings(structured))


class Contains(_Phrase):
    """The output holds this text, in any case."""

    type: Literal["contains"] = "contains"

    async def fault(self, evidence: Evidence) -> str | None:
        if self.found(evidence):
            return None
        return f"no {quoted(self.value)} in the output, which is {quoted(evidence.said)}"


class NotContains(_Phrase):
    """The output does not hold this text, in any case."""

    type: Literal["not_contains"] = "not_contains"

    async def fault(self, evidence: Evidence) -> str | None:
        if not self.found(evidence):
            return None
        return f"found {quoted(self.value)} in the output, which is {quoted(evidence.said)}"


class Equals(Check):
    """The output is this text, less the white space around it, or this JSON value."""

    spellings = {"text": "value", "expected": "value"}

    type: Literal["equals"] = "equals"
    value: Answer

    async def fault(self, evidence: Evidence) -> str | None:
        if not isinstance(self.value, str):
            expected, equal = as_json(self.value), same(self.value, parsed(evidence.reply.output))
        else:
            expected, output = quoted(self.value), evidence.reply.output
            equal = self.value.strip() == evidence.text.strip().replace("\r\n", "\n")
            if not equal and not isinstance(output, str):
                equal = same(parsed(self.value), output)
        return None if equal else f"expected {expected}, but the output is {quoted(evidence.text)}"


class Regex(Check):
    """The pattern matches somewhere in the output."""

    spellings = {"regex": "pattern"}

    type: Literal["regex"] = "regex"
    pattern: Pattern
    ignore_case: bool = False

    @property
    def label(self) -> str:
        return f"regex {self.pattern}"

    async def fault(self, evidence: Evidence) -> str | None:
        if search(self.pattern, evidence.said, self.ignore_case):
            return None
        return f"no match for `{self.pattern}` in the output, which is {quoted(evidence.said)}"


class JsonPath(Check):
    """The path matches something in the JSON output, and all that it matches is as described."""

    spellings = {"value": "equals", "pattern": "all_match"}

    type: Literal["json_path"] = "json_path"
    path: Word
    equals: Data = Field(default_factory=lambda: ABSENT, description="Each match, or the list of all of them.")
    all_match: Pattern | None = Field(None, description="A regex that each match fits in full.")

    @model_validator(mode="before")
    @classmethod
    def _lone_value_is_the_path(cls, keys: Any) -> Any:
        if "path" not in keys and str(keys.get("equals")).startswith("$"):
            return {"path" if key == "equals" else key: value for key, value in keys.items()}
        return keys

    @field_validator("path")
    @classmethod
    def _compiles(cls, path: str) -> str:
        compile_path(path.removesuffix(".length()"))
        return path

    @property
    def label(self) -> str:
        return f"json_path {self.path}"

    async def fault(self, evidence: Evidence) -> str | None:
        if (data := parsed(evidence.reply.output)) is ABSENT:
            return f"expected JSON, but the output is {quoted(evidence.text)}"
        with time_limit():
            if not (found := self._find(data)):
                return f"`{self.path}` matches nothing in {quoted(evidence.text)}"
            if self.equals is not ABSENT and not self._equal(found):
                return f"expected {as_json(self.equals)}, found {', '.join(map(as_json, found))}"
            for item in found if self.all_match else ():
                text = str(item) if isinstance(item, str | float) else as_json(item)
                if not re.fullmatch(self.all_match or "", text):
                    return f"{as_json(item)} does not match `{self.all_match}` in full"
        return None

    def _equal(self, found: list[Any]) -> bool:
        if all(same(self.equals, item) for item in found):
            return True
        return not compile_path(self.path.removesuffix(".length()")).singular_query() and same(self.equals, found)

    def _find(self, data: Any) -> list[Any]:
        path = self.path.removesuffix(".length()")
        query = compile_path(path)
        found: list[Any] = query.findall(as_json(data) if isinstance(data, str) else data)  # it would parse text
        if path == self.path or not found:
            return found
        if path.endswith(("]", "*")) and not query.singular_query():
            return [len(found)]
        return list(map(len, found)) if all(isinstance(item, list | dict | str) for item in found) else []


class JsonSchema(Check):
    """The output is JSON that fits the schema."""

    spellings = {"schema": "value", "path": "value", "file": "value"}

    type: Literal["json_schema"] = "json_schema"
    value: Data = Field(description="The schema, or the path of a JSON or YAML file that holds it.")

    def bind(self, locate: Callable[[str], Path | None]) -> Self:
        from evalkit.trials.checks.schemas import check_schema

        schema = self.value
        if isinstance(schema, str):
            if not (file := locate(schema)):
                raise Mistake(f"The schema `{schema}` names no file.", "Fix the path, or write the schema in place.")
            documents = read_documents(file)
            schema = as_data(documents[0].value) if len(documents) == 1 else None
        check_schema(schema)
        return self.model_copy(update={"value": schema})

    async def fault(self, evidence: Evidence) -> str | None:
        from evalkit.trials.checks.schemas import misfit

        if (data := parsed(evidence.reply.output)) is ABSENT:
            return f"expected JSON, but the output is {quoted(evidence.text)}"
        return misfit(self.value, data)
