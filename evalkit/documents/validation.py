"""Validates a document against a model, and words what is wrong for the person who wrote it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from evalkit.documents.document import Document
from evalkit.problems import InvalidInput, Problem, did_you_mean
from evalkit.strict import Mistake

Model = TypeVar("Model", bound=BaseModel)
_Keys = tuple[str | int, ...]

_WANTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping",
    "model": "a mapping",
}


def validate(model: type[Model], document: Document, spellings: Mapping[str, str] = {}) -> Model:
    """`spellings` maps other names of the model's keys to its own. Raises InvalidInput with every problem."""
    value, problems = document.value, []
    written: dict[str, str] = {}
    if isinstance(value, dict) and not spellings.keys().isdisjoint(value):
        for key in value:
            if (other := written.setdefault(spellings.get(key, key), key)) != key:
                problems.append(document.problem(f"`{other}` and `{key}` mean the same.", "Keep one.", [key]))
        value = {name: value[key] for name, key in written.items()}
    try:
        valid = model.model_validate(value)
    except ValidationError as error:
        problems += _Wording(model, document, spellings, written).problems(error.errors(include_url=False), value)
    else:
        problems += _flags_read_as_numbers(valid, document)
    if problems:
        raise InvalidInput(*sorted(problems, key=lambda problem: problem.line or 0))
    return valid


def _flags_read_as_numbers(valid: Any, document: Document) -> Iterator[Problem]:
    """pydantic would take `runs: true` for 1."""
    for key, value in document.value.items():
        if isinstance(value, bool | dict):
            read = valid.get(key) if isinstance(valid, dict) else getattr(valid, key, None)
            if type(read) in (int, float):
                yield document.problem(f"`{key}` should be a number, not {_shown(value)}.", "Correct it.", [key])
            elif isinstance(value, dict):
                yield from _flags_read_as_numbers(read, document[key])


class _Wording:
    def __init__(
        self, model: type[BaseModel], document: Document, spellings: Mapping[str, str], written: dict[str, str]
    ) -> None:
        self.model, self.document, self.spellings, self.written = model, document, spellings, written

    def problems(self, errors: list[Any], value: Any) -> Iterator[Problem]:
        places: dict[_Keys, list[Any]] = {}
        for error in errors:
            places.setdefault(_keys(error, value), []).append(error)
        parents = {keys[:length] for keys in places for length in range(len(keys))}
        # A misspelt key is one problem, not also a missing one.
        meant = {(*keys[:-1], self._meant(keys)) for keys, found in places.items() if _is_unknown(found[0])}
        for keys, found in places.items():
            # Each member of a union complains. The one that got furthest is the one that was meant.
            if specific := [error for error in found if not _wanted(error)]:
                if specific[0]["type"] != "missing" or keys not in meant:
                    yield self._problem(keys, specific[0])
            elif keys not in parents:
                yield self._wrong_type(keys, found)

    def _at(self, keys: _Keys, message: str, fix: str, *, named: bool = True) -> Problem:
        """Placed on the key as it was written. If `named`, the key is the message's subject."""
        keys = (self.written.get(str(keys[0]), keys[0]), *keys[1:]) if keys else ()
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
        subject = f"`{name}` " if name else "This "
        return self.document.problem(subject + message if named else message, fix, keys)

    def _problem(self, keys: _Keys, error: Any) -> Problem:
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, Mistake):
            return self._at((*keys, *cause.at), cause.message, cause.fix, named=False)
        if cause:
            return self._at(keys, str(cause), "", named=False)
        if _is_unknown(error):
            known = ", ".join(_fields(self._owner(keys)))
            return self._at(keys, "is not a known key.", self._nearest(keys) or f"Use one of: {known}.")
        if error["type"] == "missing":
            return self._at(keys, "is missing.", "Add it.")
        if error["type"].endswith("too_short"):
            return self._at(keys, "is empty.", "Fill it in.")
        choices = error.get("ctx", {}).get("expected", "").split("'")[1::2]
        rule = error["msg"].removeprefix("Input ")
        fix = did_you_mean(str(error["input"]), choices) or "Correct it."
        return self._at(keys, f"{rule[0].lower()}{rule[1:]}, not {_shown(error['input'])}.", fix)

    def _wrong_type(self, keys: _Keys, errors: list[Any]) -> Problem:
        wanted, given = " or ".join(dict.fromkeys(map(_wanted, errors))), errors[0]["input"]
        fix = "Correct it."
        if "text" in wanted:
            fix = "If it is text, put it in quotes."
        elif wanted == "a list":
            fix = "Put it in [square brackets]."
        if errors[0]["type"] == "model_type":
            fix = f"Its keys are: {', '.join(_fields(self._owner((*keys, ''))))}."
        return self._at(keys, f"should be {wanted}, not {_shown(given)}.", fix)

    def _owner(self, keys: _Keys) -> type[BaseModel]:
        """The model that the last key belongs to."""
        model = self.model
        for key in keys[:-1]:
            if field := _fields(model).get(str(key)):
                model = next(_models(field.annotation), model)
        return model

    def _meant(self, keys: _Keys) -> str:
        name = self._nearest(keys).removesuffix("`?").partition("`")[2]
        return self.spellings.get(name, name)

    def _nearest(self, keys: _Keys) -> str:
        return did_you_mean(str(keys[-1]), [*_fields(self._owner(keys)), *(self.spellings if len(keys) == 1 else ())])


def _keys(error: Any, value: Any) -> _Keys:
    """The error's place in the data, less the names of union members that pydantic puts among the keys."""
    keys = []
    for key in error["loc"]:
        if (isinstance(value, dict) and key in value) or (isinstance(value, list) and isinstance(key, int)):
            keys.append(key)
            value = value[key]
    return (*keys, error["loc"][-1]) if error["type"] == "missing" else tuple(keys)


def _is_unknown(error: Any) -> bool:
    return bool(error["type"] == "extra_forbidden")


def _wanted(error: Any) -> str:
    kind, _, fault = error["type"].partition("_")
    return _WANTED.get(kind, "") if fault in ("type", "parsing", "from_float") else ""


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


def _shown(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False, default=str)[:60]
