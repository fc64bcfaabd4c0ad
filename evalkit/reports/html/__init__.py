"""report.html: a fixed page with the run inside it as inert JSON, which the browser draws."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from pydantic_core import to_json

from evalkit.history.health import trend_warnings
from evalkit.reports.outline import without_holdout
from evalkit.reports.run import Run
from evalkit.trials.record import Trial

SCRIPTS = ("elements.js", "summary.js", "trial.js", "detail.js", "cases.js", "controls.js")  # joined into one module


def render_html(run: Run, trials: Sequence[Trial]) -> bytes:
    """As bytes, since one emoji would make a string of every trace take four times the memory."""
    notes = list(dict.fromkeys([*run.notes, *trend_warnings(run.trend)]))
    run = _without_holdout_cases(replace(run, notes=notes))
    by_case: dict[str, list[Trial]] = {case.id: [] for case in run.cases}
    for trial in sorted(trials, key=lambda trial: (trial.purpose != "planned", trial.index)):
        if trial.case_id in by_case:
            by_case[trial.case_id].append(trial)
    # The run, then a line for each case, which the page parses only when that case is opened.
    lines = [to_json(line, inf_nan_mode="strings").replace(b"<", rb"\u003c") for line in (run, *by_case.values())]
    style, script = _source("report.css"), "".join(map(_source, SCRIPTS))
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:"
    head, tail = (
        part.format(policy=policy, style=style, script=script).encode() for part in _source("page.html").split("{data}")
    )
    return b"".join([head, lines[0], *(part for line in lines[1:] for part in (b"\n", line)), tail])


def _without_holdout_cases(run: Run) -> Run:
    """Only their total stays: what is in the file can be read, whether the page shows it or not."""
    held_out = {case.id for case in run.cases if "holdout" in case.tags}
    if not held_out:
        return run

    def told(sentences: list[str]) -> list[str]:
        return [without_holdout(sentence, held_out) for sentence in sentences]

    return replace(
        run,
        headline=without_holdout(run.headline, held_out),
        regressed=[case_id for case_id in run.regressed if case_id not in held_out],
        findings=[
            replace(
                finding,
                key="",
                sentence=without_holdout(finding.sentence, held_out),
                case_id=None if finding.case_id in held_out else finding.case_id,
            )
            for finding in run.findings
        ],
        gaps=told(run.gaps),
        weakenings=told(run.weakenings),
        notes=told(run.notes),
        cases=[case for case in run.cases if case.id not in held_out],
    )


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
