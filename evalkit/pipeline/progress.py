"""Shows how far the trials are: a bar on a terminal, plain lines elsewhere."""

import sys
from collections import Counter
from collections.abc import Collection
from time import monotonic
from typing import Self

from evalkit.reports.escaping import log_text
from evalkit.trials.record import Trial

MOST_FAILURES = 20
SECONDS_BETWEEN_LINES = 5


class Progress:
    def __init__(self, unnamed: Collection[str]) -> None:
        self._unnamed, self._total = unnamed, 0
        self._outcomes: Counter[str] = Counter()
        self._last_line = monotonic()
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
        self._say(f"Running {trials} {'trial' if trials == 1 else 'trials'} {why}.")
        self._show()

    def ended(self, trial: Trial) -> None:
        self._outcomes[trial.outcome] += 1
        if trial.outcome != "pass" and self._outcomes[trial.outcome] <= MOST_FAILURES:
            reason = " ".join(trial.reason.split())[:200]
            what = "a holdout case" if trial.case_id in self._unnamed else f"{trial.case_id}: {reason}"
            self._say(f"  {trial.outcome:5} {what}")
        self._show()

    def _show(self) -> None:
        if self._bar:
            self._bar.update(self._task, total=self._total, completed=self._outcomes.total(), description=self._count())
        elif monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = monotonic()
            self._say(self._count())

    def _count(self) -> str:
        passed, failed, errors = (self._outcomes[outcome] for outcome in ("pass", "fail", "error"))
        return f"{self._outcomes.total()}/{self._total} trials: {passed} passed, {failed} failed, {errors} in error"

    def _say(self, line: str) -> None:
        print(log_text(line), file=sys.stderr, flush=True)
