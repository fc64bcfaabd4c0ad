"""report.html: a fixed page with the run inside it as inert JSON, which the browser draws."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from pydantic_core import to_json

from evalkit.reports.run import Run
from evalkit.trials.record import Trial

SCRIPTS = ("elements.js", "summary.js", "trial.js", "cases.js")


def render_html(run: Run, trials: Sequence[Trial]) -> str:
    shown = [case for case in run.cases if "holdout" not in case.tags]
    by_case: dict[str, list[Trial]] = {case.id: [] for case in shown}
    for trial in sorted(trials, key=lambda trial: (trial.purpose != "planned", trial.index)):
        if trial.case_id in by_case:
            by_case[trial.case_id].append(trial)
    # The run, then a line for each case, which the page parses only when that case is opened.
    lines = [replace(run, cases=shown), *by_case.values()]
    data = b"\n".join(to_json(line, inf_nan_mode="strings") for line in lines).replace(b"<", rb"\u003c")
    style, script = _source("report.css"), "".join(map(_source, SCRIPTS))
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:"
    return _source("page.html").format(policy=policy, style=style, script=script, data=data.decode())


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
