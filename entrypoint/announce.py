"""Posts an outcome where people will see it. Trouble here is a warning: it never changes the verdict."""

from collections.abc import Iterator
from contextlib import contextmanager

from entrypoint import nightly, review
from entrypoint.api import GitHubTrouble
from entrypoint.comment import LIMIT, Comment
from entrypoint.job import Job
from entrypoint.memo import Memo, accepted_keys, adds_label, labelled
from entrypoint.outcome import Outcome
from entrypoint.payloads import Pull
from entrypoint.route import lacks_secrets
from entrypoint.runner import annotate


def announce(job: Job, outcome: Outcome) -> None:
    if job.inputs.shard or outcome.verdict is None or outcome.repeated:
        return
    if (pull := job.event.pull) and job.comment:
        no_token = lacks_secrets(pull) and not job.inputs.commit
        with _attempt(
            "The comment was not written, so the report is in the job summary only", "pull-requests", no_token
        ):
            _comment(job, job.comment, pull, outcome)
        if job.inputs.commit:
            with _attempt("The check was not set, so re-run the pull request's own job, which will adopt it", "checks"):
                text = outcome.markdown(job.name, LIMIT - 1)
                review.post_check(job.api, job.event, job.inputs.commit, outcome.exit_code == 0, text)
    elif outcome.nightly or job.event.name == "schedule":
        _nightly(job, outcome)


def _comment(job: Job, comment: Comment, pull: Pull, outcome: Outcome) -> None:
    assert outcome.verdict
    accepted = outcome.options.accept if outcome.options else frozenset()
    if not outcome.options and outcome.verdict != "skipped":  # a slip in the config undoes no acceptance
        accepted = accepted_keys(pull, comment.memo, adds_label(job.event))
    findings = outcome.run.findings if outcome.run else []
    memo = Memo(
        commit=pull.head.sha,
        tested=job.event.sha,
        run_id=job.event.run_id,
        verdict=outcome.verdict,
        reported=outcome.acceptable,
        accepted=sorted(each.key for each in findings if each.status == "accepted")
        if accepted == "all"
        else sorted(accepted),
        labelled=labelled(pull),
        firm=not outcome.run or bool(outcome.run.gaps) or any(each.kind == "must_pass" for each in findings),
        model=outcome.model,
        reviewed=bool(job.inputs.commit),
    )
    # A skip corrects an earlier comment, and is not worth a new one.
    text = outcome.markdown(job.name, LIMIT - len(comment.head(memo)))
    comment.write(memo, text, create=outcome.verdict != "skipped")


def _nightly(job: Job, outcome: Outcome) -> None:
    before = outcome.options.baseline if outcome.options else None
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
