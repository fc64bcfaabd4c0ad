"""Scripted judges, and ways to put answers before them through the real SDK."""

import asyncio
import json
import re
from contextlib import chdir, contextmanager

from click.testing import CliRunner

from evalkit.cases.load import load_suite
from evalkit.cli import cli
from evalkit.judge.grader import open_judge
from evalkit.trials.record import CheckResult, Reply, Trial
from evalkit.trials.tally import Ledger
from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.batches import FakeBatches
from tests.fakes.loopback import serve

SMALL, STRONG = "claude-haiku-5-5", "claude-opus-5-6"
NO_AGENT = {"command": "true"}
CASE = {"id": "hours", "input": "When do you close?", "rubric": "The reply names the closing time."}


def prompt(body):
    return "".join(block["text"] for block in body["messages"][0]["content"])


def blocks(text):
    """The fenced blocks, read as the judge is told to read them."""
    return [(found[2], found[3]) for found in re.finditer(r"<((\w+)-[0-9a-f]{20})>\n(.*?)\n</\1>\n", text, re.DOTALL)]


def seen(body, name="answer"):
    return "\n".join(text for kind, text in blocks(prompt(body)) if kind == name)


def criterion(body):
    return body["messages"][0]["content"][-1]["text"]


def verdict(result="pass", confidence="high", evidence="", reason="As scripted."):
    field = "verdict" if result in ("pass", "fail") else "winner" if isinstance(result, str) else "score"
    return json.dumps({"evidence": evidence, "reason": reason, field: result, "confidence": confidence})


def fair(body):
    """Likes an answer that names 16:00, wherever it stands and however long it is."""
    good = ["16:00" in text for kind, text in blocks(prompt(body)) if kind == "answer"]
    if len(good) == 2:
        return verdict("tie" if good[0] == good[1] else "A" if good[0] else "B")
    fields = body["output_config"]["format"]["schema"]["properties"]
    if "score" in fields:
        return verdict((5 if good[0] else 2) if "enum" in fields["score"] else (0.9 if good[0] else 0.2))
    return verdict("pass", evidence="16:00") if good[0] else verdict("fail", reason="It names no time.")


@contextmanager
def scripted_server(script=fair, batches=True):
    fake = FakeAnthropic(script)
    fake.batch_api = FakeBatches(fake) if batches else None
    with serve(fake.app) as fake.url:
        yield fake


def models(fake):
    return [body["model"] for body in fake.requests]


def waiting(suite, answers):
    """A trial of the suite's first case for each answer, as the runner hands it to the judge."""
    case = suite.cases[0]
    return [
        Trial(
            case_id=case.id,
            index=index,
            outcome="error",
            reply=answer if isinstance(answer, Reply) else Reply(output=answer),
            checks=[CheckResult(type=c.type, label=c.label, outcome="pending") for c in case.checks],
        )
        for index, answer in enumerate(answers)
    ]


def grade(project, /, answers, case=CASE, *, batch=False, ledger=None, **judge):
    project.suite(NO_AGENT, [case], judge=judge)
    suite = load_suite(project.path / "evalkit.yaml")
    trials = waiting(suite, answers)
    work = [(suite.cases[0], trial) for trial in trials]

    async def run():
        async with open_judge(suite, ledger or Ledger(), project.path / "out", batch) as grader:
            await asyncio.gather(*map(grader.grade, [work] if batch else [[one] for one in work]))

    asyncio.run(run())
    return trials


def invoke(project, *arguments, expect):
    """The command line in this process, which saves importing the SDK again."""
    with chdir(project.path):
        done = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
    assert done.exit_code == expect, done.output
    return done.output
