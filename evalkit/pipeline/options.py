"""What the command line or the action asks of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evalkit.gate.baseline import Baseline
from evalkit.reports.run import Run


@dataclass(frozen=True, kw_only=True)
class Options:
    out: Path
    set_name: str = "full"
    case_ids: tuple[str, ...] = ()
    also: frozenset[str] = frozenset()  # ids to run beside the set's, such as the cases of a changed skill
    k: int | None = None
    model: str | None = None  # in place of the config's
    concurrency: int | None = None
    resume: bool = False
    shard: tuple[int, int] | None = None  # (I, N), from 1
    merge: tuple[Path, ...] = ()  # the folders of the shards to join
    batch: bool = False  # judge through the Batch API

    baseline: Baseline | None = None
    baseline_source: str | None = None  # in words, such as "baselines/baseline.json"
    save_baseline: Path | None = None  # makes this a base-branch run, which carries the baseline forward
    recording: bool = False  # record just the selected cases, at k=5 whatever the set
    first_measurement: bool = False  # with no baseline, report without failing
    accept: frozenset[str] | Literal["all"] = frozenset()  # the keys of findings
    outgrown: Callable[[Run], frozenset[str]] | None = None  # those of them that the planned trials go beyond

    commit: str | None = None  # default: HEAD, if the config is in a repository
    run_url: str | None = None
    notes: tuple[str, ...] = ()  # sentences for the report
    gaps: tuple[str, ...] = ()  # evidence known to be missing: the run is incomplete and no trial starts
