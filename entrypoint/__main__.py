"""`python -P -m entrypoint`: makes the clients, and ends with outputs and an exit code whatever happens."""

import os
import signal
import sys
import time
import traceback
from pathlib import Path

from entrypoint.action import evaluate, with_current_pull
from entrypoint.announce import announce
from entrypoint.api import Api, GitHubTrouble
from entrypoint.checkout import Checkout, find_checkout, hand_back, trust
from entrypoint.comment import LIMIT
from entrypoint.event import read_event
from entrypoint.inputs import given, read_inputs, suite_slug
from entrypoint.job import Job
from entrypoint.lookup import artifact_name, failure
from entrypoint.outcome import Outcome
from entrypoint.runner import Runner, log_outcome
from evalkit.cli import EXIT_CODES, spare_the_collector
from evalkit.problems import InvalidInput
from evalkit.reports.escaping import log_text
from evalkit.trials.redaction import Redactor


def main() -> int:
    started = time.time() - 1  # file times are coarser than this clock
    # The first process of a container has no default for SIGTERM. As SIGINT, asyncio cancels its work in good order.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    os.chdir(workspace)
    runner, name, job = Runner(os.environ, workspace), given(os.environ, "name"), None
    try:
        job = with_current_pull(_job(workspace, name))
        outcome = evaluate(job)
    except InvalidInput as bad:
        sentence = "Nothing was checked: the config, a case or an input needs fixing."
        outcome = Outcome(verdict="incomplete", sentence=sentence, problems=bad.problems)
    except GitHubTrouble as trouble:
        outcome = Outcome(verdict="incomplete", sentence=failure("Nothing was checked", trouble))
    except KeyboardInterrupt:
        outcome = Outcome(verdict="incomplete", sentence="The job was cancelled.")
    except BaseException as error:  # a library's panic too: exit 1 would claim a regression
        redacted = Redactor.for_environment().text
        if not isinstance(error, OSError):
            print(log_text(redacted(traceback.format_exc())))
        outcome = Outcome(
            verdict="incomplete", sentence=redacted(f"evalkit could not finish: {type(error).__name__}: {error}")
        )
    try:
        runner.set_outputs(outcome, artifact_name(suite_slug(name)))
        runner.summarise(outcome.markdown(name, LIMIT - 1000))
        log_outcome(outcome, job.checkout if job else Checkout(workspace), job.folder if job else workspace)
        if job:
            announce(job, outcome)
    except BaseException as error:
        print(log_text(f"evalkit could not finish reporting: {error!r}"))
        return outcome.exit_code or EXIT_CODES["incomplete"]
    finally:
        if outcome.verdict != "skipped":
            for folder in (workspace, Path.home()):
                hand_back(folder, started)
    return outcome.exit_code


def _job(workspace: Path, name: str) -> Job:
    inputs, event = read_inputs(os.environ), read_event(os.environ)
    folder = inputs.config.resolve().parent
    trust(folder, workspace, os.environ)
    token = given(os.environ, "github-token") or os.environ.get("GITHUB_TOKEN", "")
    api = Api(os.environ.get("GITHUB_API_URL") or "https://api.github.com", token, event.repository)
    return Job(event=event, inputs=inputs, name=name, api=api, checkout=find_checkout([folder, workspace], event.sha))


if __name__ == "__main__":
    spare_the_collector()
    sys.exit(main())
