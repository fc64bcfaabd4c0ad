"""YAML, built from libyaml's events so that limits apply as it is read and nothing is guessed from a value's look."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from evalkit.documents.document import MAX_BYTES, MAX_DEPTH, TOO_DEEP, Document, Keys, twice
from evalkit.documents.scalars import unquoted
from evalkit.problems import InvalidInput, Problem

MAX_VALUES = 1_000_000  # with aliases expanded
_TOO_MANY = f"This holds more than {MAX_VALUES:,} values.", "Split the file."
_QUOTE = "If it is text, put it in quotes."
_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "map", "seq"))}
_STRAYS = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break space with a plain one.",
    "```": "Remove the Markdown fence.",
}
_HASH = re.compile(r" #\w")
_NAME_OR_COMMAND = re.compile(r"^[^\W_]*+[-_./]\S++$| --?[a-z]|\.[a-z]++$")


class _Builder:
    def __init__(self, text: str, file: Path) -> None:
        self.file = file
        self.next_event: Any = yaml.CBaseLoader(text).get_event
        self.rows = re.split("[\n\x85\u2028\u2029]", text) if _HASH.search(text) else None
        self.lines: dict[int, dict[Any, int]] = {}  # by the id of a list or mapping: the line of each member
        self.anchors: dict[str, Any] = {}
        self.values = self.aliased_text = 0

    def documents(self) -> list[Document]:
        documents = []
        while event := self.next_event():
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                documents.append(Document(value, self.file, partial(self._find_line, value, _line(event))))
        return documents

    def _find_line(self, value: Any, line: int, keys: Keys) -> int:
        for key in keys:
            if key not in self.lines.get(id(value), ()):
                break
            line, value = self.lines[id(value)][key], value[key]
        return line

    def _refusal(self, event: Any, message: str, fix: str) -> InvalidInput:
        return InvalidInput(Problem(message, fix, self.file, _line(event)))

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        self.values += 1
        if self.values > MAX_VALUES:
            raise self._refusal(event, *_TOO_MANY)
        if event.tag not in _TAGS:  # `cmd: ! grep x` would lose its `!`
            raise self._refusal(event, f"YAML reads `{event.tag}` as a tag, not as part of the value.", _QUOTE)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag else unquoted(event.value)
            if self.rows and not event.style and type(value) is str:
                self._refuse_cut_text(event, self.rows)
        elif depth >= MAX_DEPTH:
            raise self._refusal(event, *TOO_DEEP)
        else:
            value = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._list(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _refuse_cut_text(self, event: Any, rows: list[str]) -> None:
        """`Refund order #123` and `Post it in #general` are text that YAML would cut short."""
        found = _HASH.match(rows[event.end_mark.line], event.end_mark.column)
        if not found or _NAME_OR_COMMAND.search(event.value):
            return
        if found[0][-1].isdigit() or (event.value.count(" ") > 1 and event.value[-1].isalpha()):
            fix = "Put the text in quotes or, if that is a comment, put a space after the `#`."
            raise self._refusal(event, f"YAML ends this text at the `#`, leaving `{event.value[-60:]}`.", fix)

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            lines[len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        lines = self.lines[id(mapping)] = {}
        merge = None
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(event, "YAML reads this as a mapping whose key is not text.", _QUOTE)
            key = event.value
            if key in mapping:
                raise self._refusal(event, *twice(key))
            if key == "<<" and not event.style:
                merge = event
            lines[key] = _line(event)
            mapping[key] = self._value(self.next_event(), depth)
        if merge:
            del lines["<<"]
            self._merge(merge, mapping.pop("<<"), mapping)
        return mapping

    def _merge(self, event: Any, sources: Any, mapping: dict[str, Any]) -> None:
        for source in sources if isinstance(sources, list) else [sources]:
            if not isinstance(source, dict):
                raise self._refusal(event, "`<<` merges only mappings.", "Name the anchor of one.")
            for key, value in source.items():
                mapping.setdefault(key, value)
                self.lines[id(mapping)].setdefault(key, self.lines[id(source)][key])

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self._refusal(event, f"`*{event.anchor}` is an alias with no finished anchor before it.", _QUOTE)
        self._weigh(event, self.anchors[event.anchor], depth)
        return self.anchors[event.anchor]

    def _weigh(self, event: Any, value: Any, depth: int) -> None:
        """An alias is shared here, but whatever reads it later pays for a full copy."""
        self.values += 1
        if isinstance(value, dict | list):
            if depth >= MAX_DEPTH:
                raise self._refusal(event, *TOO_DEEP)
            for item in (*value, *value.values()) if isinstance(value, dict) else value:
                self._weigh(event, item, depth + 1)
        elif isinstance(value, str):
            self.aliased_text += len(value)
        if self.values > MAX_VALUES or self.aliased_text > MAX_BYTES:
            message = f"Aliases expand to more than {MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB of text."
            raise self._refusal(event, message, "Use fewer aliases, or split the file.")


def _line(event: Any) -> int:
    line: int = event.start_mark.line
    return line + 1


def _syntax_problem(error: Any, text: str, file: Path) -> Problem:
    # An unclosed quote or a key with no colon is noticed only later, and a scanner's context is where it began.
    line = ((isinstance(error, yaml.scanner.ScannerError) and error.context_mark) or error.problem_mark).line + 1
    if "nesting depth" in error.problem:  # libyaml looks ahead, and may reach a limit of its own first
        return Problem(*TOO_DEEP, file, line)
    near = "\n".join(text.split("\n", line + 1)[max(line - 2, 0) : line + 1])
    fixes = (fix for sign, fix in _STRAYS.items() if sign in near)
    fix = next(fixes, "Check the indentation, and quote text that holds `: ` or starts with a symbol.")
    return Problem(f"This is not valid YAML: {error.problem}.", fix, file, line)


def parse_yaml(text: str, file: Path) -> list[Document]:
    try:
        return _Builder(text, file).documents()
    except yaml.MarkedYAMLError as error:
        problem = _syntax_problem(error, text, file)
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        problem = Problem("This holds a control character.", "Remove it, and save the file as UTF-8.", file, line)
    raise InvalidInput(problem)
