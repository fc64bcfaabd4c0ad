"""Shows how far the trials are: a bar on a terminal, plain lines elsewhere."""

import os
import sys
from collections import Counter
from collections.abc import Collection
from time import monotonic
from typing import Self, TextIO

from evalkit.cases.case import Case
from evalkit.reports.escaping import log_text
from evalkit.trials.record import Trial

MOST_FAILURES = 20
SECONDS_BETWEEN_LINES = 5


def say(text: str, stream: TextIO) -> None:
    """A reader that has left, as `| head` does, neither ends the run nor changes its exit code."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Progress:
    def __init__(self, unnamed: Collection[str]) -> None:
        self._unnamed, self._total = unnamed, 0
        self._outcomes: Counter[str] = Counter()
        self._last_line, self._last_retry = monotonic(), float("-inf")
        self._bar = None
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            columns = (progress.BarColumn(), "{task.description}", progress.TimeElapsedColumn())
            self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def expect(self, trials: int, why: str) -> None:
        self._total += trials
        say(f"Running {trials} {'trial' if trials == 1 else 'trials'} {why}.", sys.stderr)
        self._show()

    def ended(self, trial: Trial) -> None:
        self._outcomes[trial.outcome] += 1
        if trial.outcome != "pass" and self._outcomes[trial.outcome] <= MOST_FAILURES:
            self._tell(trial.outcome, trial.case_id, trial.reason)
        self._show()

    def retrying(self, case: Case, reason: str) -> None:
        """An outage is waited out for up to a minute, which in silence would look like a hang."""
        if monotonic() - self._last_retry > SECONDS_BETWEEN_LINES:
            self._last_retry = monotonic()
            self._tell("retry", case.id, reason)

    def _tell(self, word: str, case_id: str, reason: str) -> None:
        what = "a holdout case" if case_id in self._unnamed else f"{case_id}: {' '.join(reason.split())[:200]}"
        say(log_text(f"  {word:5} {what}"), sys.stderr)

    def _show(self) -> None:
        if self._bar:
            self._bar.update(self._task, total=self._total, completed=self._outcomes.total(), description=self._count())
        elif monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = monotonic()
            say(self._count(), sys.stderr)

    def _count(self) -> str:
        passed, failed, errors = (self._outcomes[outcome] for outcome in ("pass", "fail", "error"))
        return f"{self._outcomes.total()}/{self._total} trials: {passed} passed, {failed} failed, {errors} in error"
