"""The stored baseline: what each case usually does on the base branch."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, with_config

from evalkit.config import GateConfig
from evalkit.problems import InvalidInput, Problem
from evalkit.storage import parse_record, write_whole

REFERENCE_SIZE = 20
LATEST_SIZE = 10
MAX_BYTES = 64 * 2**20
SUITE_KEYS = ("suite", "model", "steps", "cost")
RECORD_AGAIN = "Restore it, or delete it and record a new one with `evalkit run --save-baseline FILE`."
# A misspelt key would silently switch a part of the gate off.
exact = with_config(ConfigDict(extra="forbid", allow_inf_nan=False))


@exact
@dataclass(kw_only=True, slots=True)
class Sample:
    """Graded, planned trials of one case, oldest first.

    The three series fill and start again apart, so that accepting a higher cost keeps the pass rate's reference.
    """

    outcomes: str = ""  # a 1 for a pass, a 0 for a failure
    steps: list[int | None] = field(default_factory=list)
    usd: list[float | None] = field(default_factory=list)
    commit: str | None = None
    model: str | None = None


@exact
@dataclass(kw_only=True, slots=True)
class CaseBaseline:
    hash: str
    task_hash: str
    reference: Sample
    latest: Sample
    tools: list[str] = field(default_factory=list)  # those that its passing trials usually call
    smoke: bool = False
    must_pass: bool = False
    holdout: bool = False
    open: bool = False
    judge: str | None = None  # the models that graded it, if it has judged checks
    rubric: str | None = None  # a hash of those checks


@dataclass(frozen=True, kw_only=True, slots=True)
class TrendPoint:
    """One full run on the base branch."""

    ran_at: str
    commit: str | None
    model: str | None
    verdict: str
    pass_at_1: float | None
    steps: float | None  # the median
    usd_per_success: float | None
    holdout_pass_at_1: float | None = None
    tuned_pass_at_1: float | None = None  # of the other cases, when some are held out
    cases: int | None = None


@exact
@dataclass(kw_only=True, slots=True)
class Baseline:
    format: Literal[1] = 1
    commit: str | None = None
    recorded_at: str  # ISO 8601, UTC
    model: str | None = None  # as configured
    served: list[str] = field(default_factory=list)  # the models that trials reported
    tools_recorded: bool = False
    gate: GateConfig | None = None
    watch: list[str] | None = None
    open: list[str] = field(default_factory=list)  # the keys of open findings that are about no one case
    cases: dict[str, CaseBaseline] = field(default_factory=dict)
    trend: list[TrendPoint] = field(default_factory=list)


def held_against(baseline: Baseline | None, case_id: str) -> Sample | None:
    """What a change is compared with: the reference, or the latest trials while the base branch is itself worse."""
    stored = baseline.cases.get(case_id) if baseline else None
    if baseline is None or stored is None:
        return None
    worse = stored.open or "suite" in baseline.open or "model" in baseline.open
    sample = stored.latest if worse else stored.reference
    if not worse and not baseline.open:
        return sample
    # A broken agent often stops early. Held against that, its fix would be a rise in steps and cost.
    steps = (stored.latest if "steps" in baseline.open else stored.reference).steps
    usd = (stored.latest if "cost" in baseline.open else stored.reference).usd
    return Sample(outcomes=sample.outcomes, steps=steps, usd=usd, commit=sample.commit, model=sample.model)


def read_baseline(path: Path) -> Baseline:
    try:
        with path.open("rb") as file:
            return parse_baseline(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        fix = "Name a file that `evalkit run --save-baseline FILE` wrote."
        raise InvalidInput(Problem(f"This baseline cannot be read: {error.strerror}.", fix, path)) from None


def parse_baseline(data: bytes, file: Path) -> Baseline:
    if len(data) > MAX_BYTES:
        raise InvalidInput(Problem(f"A baseline may hold {MAX_BYTES // 2**20} MB at most.", RECORD_AGAIN, file))
    baseline = parse_record(Baseline, data, file, RECORD_AGAIN)
    if fault := next(_faults(baseline), None):
        raise InvalidInput(Problem(f"This is not a valid baseline: {fault}.", RECORD_AGAIN, file))
    return baseline


def _faults(baseline: Baseline) -> Iterator[str]:
    if not baseline.cases:
        yield "it holds no case"
    try:
        datetime.fromisoformat(baseline.recorded_at)
    except ValueError:
        yield "`recorded_at` is not an ISO 8601 time"
    if not set(baseline.open) <= set(SUITE_KEYS):
        yield f"`open` may hold only {', '.join(SUITE_KEYS)}"
    for case_id, stored in baseline.cases.items():
        for sample in (stored.reference, stored.latest):
            if not sample.outcomes or sample.outcomes.strip("01"):
                yield f"the outcomes of {case_id!r} must be one or more of 1 and 0"
            elif max(len(sample.outcomes), len(sample.steps), len(sample.usd)) > REFERENCE_SIZE:
                yield f"{case_id!r} holds more than {REFERENCE_SIZE} trials"
            elif min(filter(None, sample.steps + sample.usd), default=0) < 0:
                yield f"{case_id!r} has negative steps or cost"


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Three lines a case, in order of id, so that a diff shows at a glance whether a reference moved."""
    line = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode

    def fields(record: Sample | CaseBaseline, *but: str) -> str:
        return line({name: value for name in record.__slots__ if name not in but and (value := getattr(record, name))})

    def case(stored: CaseBaseline) -> str:
        facts = fields(stored, "reference", "latest").removesuffix("}")
        return f'{facts},\n    "reference":{fields(stored.reference)},\n    "latest":{fields(stored.latest)}}}'

    head = {name: getattr(baseline, name) for name in Baseline.__slots__ if name not in ("cases", "trend")}
    head["gate"] = baseline.gate and vars(baseline.gate)
    cases = ",".join(f"\n  {line(case_id)}:{case(stored)}" for case_id, stored in sorted(baseline.cases.items()))
    trend = ",".join(f"\n  {line(asdict(point))}" for point in baseline.trend)
    parts = [f'"{name}": {line(value)}' for name, value in head.items()]
    parts += [f'"cases": {{{cases}\n}}', f'"trend": [{trend}\n]']
    write_whole(path, ("{\n" + ",\n".join(parts) + "\n}\n").encode())
