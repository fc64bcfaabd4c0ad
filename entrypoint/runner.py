"""What the step tells the runner: outputs, the job summary, annotations and the log."""

import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from entrypoint.checkout import Checkout
from entrypoint.outcome import Outcome
from evalkit.metrics.record import Metrics
from evalkit.reports.escaping import log_text, one_line
from evalkit.reports.outline import without_holdout
from evalkit.reports.run import Run

ANNOTATIONS = 10  # of each level: the runner drops the rest


class Runner:
    def __init__(self, environ: Mapping[str, str], workspace: Path) -> None:
        self.outputs_file, self.summary_file = environ.get("GITHUB_OUTPUT"), environ.get("GITHUB_STEP_SUMMARY")
        self.workspace = workspace

    def set_outputs(self, outcome: Outcome, baseline_name: str) -> None:
        metrics = outcome.run.metrics if outcome.run else Metrics(cases=0, trials=0, passed=0)
        outputs = {
            "verdict": outcome.verdict or "",
            "pass-at-1": _figure(metrics.pass_at_1),
            "pass-hat-k": _figure(metrics.pass_hat_k),
            "steps": _figure(metrics.steps),
            "cost-usd": _figure(metrics.usd),
            "report-dir": self._path(outcome.out),
            "baseline-path": self._path(outcome.baseline_path),
            "baseline-name": baseline_name,
            "will-run": str(outcome.will_run).lower(),
        }
        _append(self.outputs_file, "".join(f"{name}={value}\n" for name, value in outputs.items()))

    def summarise(self, markdown: str) -> None:
        _append(self.summary_file, markdown)

    def _path(self, path: Path | None) -> str:
        """From the workspace, which is elsewhere for the steps outside the container."""
        if path is None:
            return ""
        return str(path.relative_to(self.workspace) if path.is_relative_to(self.workspace) else path)


def annotate(level: str, message: str, file: str | None = None, line: int | None = None) -> None:
    def escaped(text: str) -> str:
        return one_line(text, 1000).replace("%", "%25")

    fields = {"title": "evalkit", "file": file, "line": line}
    properties = ",".join(
        f"{name}={escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in fields.items()
        if value
    )
    print(f"::{level} {properties}::{escaped(message)}", flush=True)


def log_outcome(outcome: Outcome, checkout: Checkout, folder: Path) -> None:
    """`folder` is the config's."""
    if outcome.run:
        from evalkit.reports.terminal import render_terminal

        print(log_text(render_terminal(outcome.run, colour=False)))
    for said in (*outcome.problems, *outcome.hints):
        print(log_text(str(said)))
    errors = [(f"{problem.message} {problem.fix}", problem.file, problem.line) for problem in outcome.problems]
    errors += _blocking(outcome.run, folder) if outcome.run else []
    for message, file, line in errors[:ANNOTATIONS]:
        annotate("error", message, checkout.relative(file) if file else None, line)
    if not errors and outcome.verdict:
        annotate("error" if outcome.exit_code else "notice", f"{outcome.verdict}: {outcome.sentence}")
    for weakening in outcome.run.weakenings[:ANNOTATIONS] if outcome.run else []:
        annotate("warning", weakening)


def held_out(run: Run) -> set[str]:
    return {case.id for case in run.cases if "holdout" in case.tags}


@contextmanager
def commands_off() -> Iterator[None]:
    """The engine escapes what it logs. This is the second lock, and one stream keeps its lines between the two."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        with redirect_stderr(sys.stdout):
            yield
    finally:
        print(f"\n::{token}::", flush=True)


def _blocking(run: Run, folder: Path) -> Iterator[tuple[str, Path | None, int | None]]:
    hidden = held_out(run)
    cases = {case.id: case for case in run.cases if case.id not in hidden}
    for finding in run.findings:
        if finding.status in ("regression", "undecided"):
            sentence = without_holdout(finding.sentence, hidden)
            case = cases.get(finding.case_id or "")
            yield (f"{sentence} {case.reason}", folder / case.file, case.line) if case else (sentence, None, None)
    yield from ((without_holdout(gap, hidden), None, None) for gap in run.gaps)


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.10f}".rstrip("0").rstrip(".")


def _append(file: str | None, text: str) -> None:
    if file:
        with open(file, "a", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
