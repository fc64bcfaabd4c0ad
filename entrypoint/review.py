"""A maintainer's run of a fork's reviewed commit, with secrets."""

from entrypoint.api import Api
from entrypoint.artifacts import REVIEW_TITLE
from entrypoint.checkout import Checkout
from entrypoint.event import Event
from entrypoint.payloads import Pull, WorkflowRun
from evalkit.problems import InvalidInput, Problem

RUN_NAME = f"run-name: ${{{{ inputs.commit && format('{REVIEW_TITLE} of {{0}}', inputs.commit) || '' }}}}"


def reviewed_pull(api: Api, checkout: Checkout, event: Event, number: int, commit: str) -> Pull:
    """Refuses unless the code here is what was reviewed, is what would be merged, and cannot pass for a baseline."""
    pull = api.find(Pull, f"pulls/{number}")
    if pull is None:
        raise InvalidInput(Problem(f"There is no pull request {number}.", "Check the `pull-request` input."))
    run = api.find(WorkflowRun, f"actions/runs/{event.run_id}")
    problems = []
    if event.name != "workflow_dispatch":
        problems.append(Problem("A reviewed commit runs only when a maintainer asks.", "Use `workflow_dispatch`."))
    if pull.head.sha != commit:
        problems.append(
            Problem(f"Pull request {number} is now at `{pull.head.sha}`.", "Review that commit and run it.")
        )
    if checkout.text("rev-parse", "HEAD") != commit:
        fix = "Give actions/checkout `ref: ${{ inputs.commit }}`."
        problems.append(Problem("The checkout is not the reviewed commit.", fix))
    if run and run.display_title is not None and not run.display_title.startswith(REVIEW_TITLE):
        message = "Nothing marks this run as a fork's, so what it uploads could be taken for a baseline."
        problems.append(Problem(message, f"Add to the workflow: `{RUN_NAME}`"))
    if problems:
        raise InvalidInput(*problems)
    return pull


def post_check(api: Api, event: Event, commit: str, passed: bool, text: str) -> None:
    """Named as the job is, so that it stands in for the fork's own run, which had no secrets."""
    check = {
        "name": event.job or "evalkit",
        "head_sha": commit,
        "status": "completed",
        "conclusion": "success" if passed else "failure",
        "output": {"title": "Run by a maintainer", "summary": text},
    }
    api.send("POST", "check-runs", check | ({"details_url": event.run_url} if event.run_url else {}))


def advice(pull: Pull) -> str:
    return (
        "Pull requests from forks and from Dependabot get none of this repository's secrets. A maintainer who has "
        f"reviewed this commit can run it with them: start this workflow by hand with `pull-request` set to "
        f"`{pull.number}` and `commit` set to `{pull.head.sha}`."
    )
