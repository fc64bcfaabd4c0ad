"""Reads a run back from its folder."""

from pathlib import Path

from evalkit.problems import InvalidInput, Problem
from evalkit.reports.run import Run
from evalkit.storage import parse_record
from evalkit.trials.log import TRIALS, read_trials
from evalkit.trials.record import Trial


def read_run(folder: Path) -> tuple[Run, list[Trial]]:
    """`folder` may also be the run.json in it."""
    file = folder if folder.is_file() else folder / "run.json"
    if not file.is_file():
        fix = "Name the `--out` folder of a run; `evalkit run --resume` finishes one that was killed."
        raise InvalidInput(Problem("No finished run is stored here.", fix, folder))
    run = parse_record(Run, file.read_bytes(), file, "Run again to write a new one.")
    trials = read_trials(file.with_name(TRIALS))
    if len(trials) < run.trials_run:
        message = f"This holds {len(trials)} of the run's {run.trials_run} trials."
        raise InvalidInput(Problem(message, "Restore the file, or run again.", file.with_name(TRIALS)))
    return run, sorted(trials, key=lambda trial: (trial.case_id, trial.index))
