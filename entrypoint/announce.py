"""Posts an outcome where people will see it. Trouble here is a warning: it never changes the verdict."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from entrypoint import nightly, review
from entrypoint.api import GitHubTrouble
from entrypoint.comment import LIMIT
from entrypoint.extent import extent_of
from entrypoint.job import Job
from entrypoint.memo import Memo, accepted_findings, adds_label, labelled
from entrypoint.outcome import Outcome
from entrypoint.payloads import Pull
from entrypoint.pulls import with_present_labels
from entrypoint.route import lacks_secrets
from entrypoint.runner import annotate


def announce(job: Job, outcome: Outcome) -> None:
    if job.inputs.shard or outcome.verdict is None or outcome.repeated:
        return
    if (pull := job.event.pull) and job.comment:
        expected = lacks_secrets(pull) and not job.inputs.commit
        with _attempt("The report is in the job summary only", "pull-requests", expected):
            memo = _memo(job, pull, outcome)
            text = outcome.markdown(job.name, LIMIT - len(job.comment.head(memo)))
            # A skip corrects an earlier comment, and is not worth a new one.
            job.comment.write(memo, text, create=outcome.verdict != "skipped")
        if job.inputs.commit:
            with _attempt("The check was not set, so re-run the pull request's own job, which will adopt it", "checks"):
                text = outcome.markdown(job.name, LIMIT - 1)
                review.post_check(job.api, job.event, job.inputs.commit, outcome.exit_code == 0, text)
    elif outcome.nightly or (job.event.name == "schedule" and not outcome.run):
        _nightly(job, outcome)


def _memo(job: Job, pull: Pull, outcome: Outcome) -> Memo:
    assert outcome.verdict and job.comment
    run, reviewed, unseen = outcome.run, bool(job.inputs.commit), False
    if outcome.acceptable and not labelled(pull) and not reviewed:
        with suppress(GitHubTrouble):
            pull = with_present_labels(job.api, pull)
            unseen = labelled(pull)
    before = job.comment.memo if labelled(pull) and outcome.verdict != "skipped" else None
    return Memo(
        commit=pull.head.sha,
        tested=job.event.sha,
        run_id=job.event.run_id,
        verdict=outcome.verdict,
        reported={key: extent_of(run, key) for key in outcome.acceptable} if run else {},
        accepted=accepted_findings(pull, before, unseen or adds_label(job.event)),
        labelled=labelled(pull),
        unseen=unseen,
        firm=run is not None and (bool(run.gaps) or any(each.kind == "must_pass" for each in run.findings)),
        reviewed=reviewed,
    )


def _nightly(job: Job, outcome: Outcome) -> None:
    before = outcome.baseline
    # A set that leaves cases out can pass while one of them is still broken.
    whole = outcome.run is not None and outcome.run.set == "full"
    recovered = outcome.verdict == "pass" and whole and before is not None and nightly.is_open(before)
    if outcome.verdict == "regression" or (outcome.verdict == "pass" and whole):
        with _attempt("The tracking issue was not updated", "issues"):
            recovered |= nightly.track(job.posts, job.event, outcome, job.name, before)
    if job.inputs.webhook and (recovered or outcome.verdict != "pass"):
        note = nightly.range_note(before, job.event.sha) if before else None
        if failed := nightly.notify(job.inputs.webhook, job.event, outcome, job.name, note):
            annotate("warning", f"The webhook was not told ({failed}). Check the `webhook` input.")


@contextmanager
def _attempt(otherwise: str, permission: str, expected: bool = False) -> Iterator[None]:
    try:
        yield
    except GitHubTrouble as trouble:
        fix = f" The job needs `{permission}: write`." if trouble.refused and not expected else ""
        annotate("notice" if expected else "warning", f"{otherwise}: {trouble}.{fix}")
