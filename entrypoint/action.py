"""One step of the action, from its event to its outcome."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from entrypoint import review
from entrypoint.job import Job
from entrypoint.memo import LABEL, labelled
from entrypoint.outcome import Outcome
from entrypoint.prepare import Preparation
from entrypoint.pulls import with_present_labels
from entrypoint.route import lacks_secrets, route_for
from entrypoint.runner import commands_off, held_out
from evalkit.cases.case import Suite
from evalkit.cases.load import load_suite
from evalkit.gate.baseline import read_baseline, write_baseline
from evalkit.pipeline.options import Options
from evalkit.reports.outline import without_holdout
from evalkit.trials.environment import missing_variables
from evalkit.trials.redaction import Redactor


def with_current_pull(job: Job) -> Job:
    """A maintainer's run names its pull request in the inputs, and a re-run's payload has the labels of long ago."""
    event, inputs = job.event, job.inputs
    pull = event.pull
    if inputs.pull_request and inputs.commit:
        pull = review.reviewed_pull(job.api, job.checkout, event, inputs.pull_request, inputs.commit)
    elif pull and event.attempt > 1:
        pull = with_present_labels(job.api, pull)
    return replace(job, event=replace(event, pull=pull))


def evaluate(job: Job) -> Outcome:
    suite = load_suite(job.inputs.config)
    preparation = Preparation(job, suite, route_for(job.event, job.inputs, suite.config.agent.model))
    if settled := preparation.settled():
        return settled
    if job.inputs.plan_only:
        return Outcome(verdict=None, sentence=f"The `{preparation.route.set_name}` set is to run.")
    outcome = _run(job, suite, preparation.options())
    return replace(
        outcome, hints=_hints(job, outcome, looked_up=not preparation.gaps), nightly=preparation.route.nightly
    )


def _run(job: Job, suite: Suite, options: Options) -> Outcome:
    from entrypoint.installing import install
    from evalkit.pipeline.execute import execute

    if options.save_baseline:
        options.save_baseline.unlink(missing_ok=True)  # only what this run writes may be uploaded
    with TemporaryDirectory(prefix="evalkit-setup-", ignore_cleanup_errors=True) as scratch, commands_off():
        if job.inputs.setup and not options.gaps and not missing_variables(suite.config.agent):
            failed = install(job.inputs.setup, suite.root, Path(scratch), Redactor.for_suite(suite))
            options = replace(options, gaps=(failed,), save_baseline=None) if failed else options
        run = execute(suite, options)
    saved = options.save_baseline if options.save_baseline and options.save_baseline.exists() else None
    if saved and options.baseline and options.accept and run.gaps:
        # Some cases have not adopted their new level, so the next run must inherit the acceptance too.
        write_baseline(saved, replace(read_baseline(saved), commit=options.baseline.commit))
    return Outcome(
        verdict=run.verdict,
        sentence=without_holdout(run.headline, held_out(run)),
        run=run,
        out=options.out,
        baseline_path=saved,
        baseline=options.baseline,
    )


def _hints(job: Job, outcome: Outcome, looked_up: bool) -> tuple[str, ...]:
    if not (pull := job.event.pull):
        return ()
    if lacks_secrets(pull) and not job.inputs.commit:
        return (review.advice(pull),) if outcome.exit_code and looked_up else ()
    if outcome.acceptable:
        again = "remove the label and add it again" if labelled(pull) else f"add the label `{LABEL}`"
        return (f"If this is intended, {again}: the check passes and the merge adopts the new level.",)
    if outcome.run and any(finding.status == "accepted" for finding in outcome.run.findings) and labelled(pull):
        return (f"Accepted with the label `{LABEL}`. The merge adopts the new level.",)
    return ()
