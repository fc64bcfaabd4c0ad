"""Writes a draft case for each trace, once, and approves drafts."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml

from evalkit.cases.build import case_documents
from evalkit.cases.case import Case
from evalkit.cases.importing.privacy import redacted
from evalkit.cases.importing.trace import Trace
from evalkit.cases.load import case_files
from evalkit.problems import InvalidInput
from evalkit.storage import parse_record, write_whole

LEDGER = ".imported.json"
_DRAFT_LINE = re.compile(rb"\s*draft *:[^,{}]*")


@dataclass(kw_only=True)
class Ledger:
    """The ids ever imported into a folder, so that a draft which was deleted stays deleted."""

    format: Literal[1] = 1
    ids: list[str] = field(default_factory=list)


class Drafts:
    def __init__(self, folder: Path, case_paths: Iterable[Path]) -> None:
        self.folder = folder
        self.written: list[Trace] = []
        self.without_input = 0
        ledger = folder / LEDGER
        fix = "Restore it, or delete it to import deleted drafts again."
        self._imported = parse_record(Ledger, ledger.read_bytes(), ledger, fix).ids if ledger.exists() else []
        self.known = {*self._imported, *_ids_in([folder, *case_paths])}

    def add(self, traces: Iterable[Trace]) -> None:
        """Each is written as it comes, so that an import which is cut short keeps what it had."""
        try:
            for trace in traces:
                file = self.folder / f"{trace.id}.yaml"
                if not trace.input:
                    self.without_input += 1
                elif trace.id not in self.known and not file.exists():
                    write_whole(file, render(trace).encode())
                    self.written.append(trace)
        finally:
            if self.written:
                ledger = Ledger(ids=sorted([*self._imported, *(trace.id for trace in self.written)]))
                write_whole(self.folder / LEDGER, json.dumps(vars(ledger), indent=1).encode() + b"\n")


def _ids_in(paths: list[Path]) -> set[str]:
    """Read loosely, since a suite that does not load yet must not stop an import."""
    ids: set[str] = set()
    for file in {file for path in paths for file in case_files(path)}:
        with suppress(InvalidInput):
            ids.update(str(case.value.get("id")) for case in case_documents(file) if isinstance(case.value, dict))
    return ids


def _suggested_checks(trace: Trace) -> dict[str, Any]:
    """What a good trace did is worth keeping. What a failed one did says little about the right answer."""
    worked = [] if trace.failure else [call.name for call in trace.calls if call.error is None]
    checks: dict[str, Any] = {"expected": trace.output} if trace.output and not trace.failure else {}
    if tools := [name for name in dict.fromkeys(trace.needed_tools or worked) if name]:
        checks["must_call"] = tools
    elif "expected" in checks:
        checks["rubric"] = "The reply agrees with the reference answer on every point that the user asked about."
    else:
        checks["rubric"] = "The reply does what the user asked, or says truthfully why it cannot."
    if any(call.error for call in trace.calls):
        checks["checks"] = [{"type": "max_repeated_failures", "value": 2}]
    return checks


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None if text.isprintable() else "|" if text.replace("\n", "").isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def render(trace: Trace) -> str:
    failure = {"failure": trace.failure, "answer": trace.output} if trace.failure else {}
    body: dict[str, Any] = {
        "input": trace.input,
        **({"turns": trace.turns} if trace.turns else {}),
        **_suggested_checks(trace),
    }
    # A Langfuse id looks like a key, and is what leads back to the trace.
    source = trace.source if re.fullmatch(r"Langfuse trace [0-9a-f-]+", trace.source) else redacted(trace.source)
    case = {"id": trace.id, "draft": True, "tags": ["imported"], **redacted(body)}
    if "must_call" in body:  # a long name can look like a key, and no agent calls `[key]`
        case["must_call"] = [name if re.fullmatch(r"[\w-]+", name) else redacted(name) for name in body["must_call"]]
    case["metadata"] = {"source": source, **redacted(failure)}
    return yaml.dump(case, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def approve(cases: Sequence[Case]) -> None:
    """Deletes each case's `draft` line and leaves every other byte. Raises InvalidInput before changing anything."""
    by_file: dict[Path, set[int]] = {}
    for case in cases:
        by_file.setdefault(case.file, set()).add(case.line)
    edited = {}
    for file, starts in by_file.items():
        flags = [each["draft"] for each in case_documents(file) if each.line in starts and "draft" in each.value]
        lines = file.read_bytes().splitlines(keepends=True)
        for flag in flags:
            if flag.line > len(lines) or not _DRAFT_LINE.fullmatch(lines[flag.line - 1]):
                raise InvalidInput(flag.problem("`draft` shares its line with more.", "Remove it by hand to approve."))
        gone = {flag.line for flag in flags}
        edited[file] = b"".join(line for number, line in enumerate(lines, 1) if number not in gone)
    for file, data in edited.items():
        write_whole(file.resolve(), data)
