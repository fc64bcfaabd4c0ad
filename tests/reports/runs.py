"""Runs for the reports' tests: real summaries of made-up trials, with the gate's answer given."""

from dataclasses import replace
from pathlib import Path

from evalkit.cases.case import Case, Suite
from evalkit.config import Config
from evalkit.gate.baseline import Baseline, CaseBaseline, Sample
from evalkit.gate.decision import Decision, Finding
from evalkit.gate.plan import Plan
from evalkit.reports.run import Context
from evalkit.reports.summary import summarise
from evalkit.trials.record import CheckResult, Reply, ToolEvent, Trial

ROOT = Path("/project")
CONFIG = Config(agent={"command": "agent"})
CONTEXT = Context(
    run_id="1",
    ran_at="2027-01-04T10:00:00Z",
    config="evalkit.yaml",
    commit="9f8e7d6c5b4a",
    run_url="https://github.com/acme/shop/actions/runs/7",
    seconds=74,
)
PASS = Decision(verdict="pass", headline="Nothing became worse.")
TOOLS = ["create_refund", "get_order"]
OUTCOMES = {"1": "pass", "0": "fail", "E": "error"}


def case(id, **fields):
    file = ROOT / "cases" / "support.yaml"
    return Case(**{"hash": "h", "task_hash": "t", **fields}, id=id, file=file, line=3, input="Help.", checks=())


def trial(id, index=0, outcome="1", *, purpose="planned", message="it was never called", tools=None, **reply):
    tools = tools if tools is not None else TOOLS if outcome == "1" else ["get_order"]
    reply = {"steps": 4, "usd": 0.011, "model": "sonnet", "tools_recorded": True, **reply}
    made = Trial(case_id=id, index=index, purpose=purpose, outcome="error", reason="HTTP 529 after 6 retries")
    if outcome != "E":
        made.reply = Reply(trace=[ToolEvent(name=name) for name in tools], **reply)
        label = "tool_called create_refund"
        made.checks = [CheckResult(type="tool_called", label=label, outcome=OUTCOMES[outcome], message=message)]
        made.settle()
    return made


def trials_of(outcomes, **fields):
    """{"a": "10+00"} is two planned trials of `a`, then two reruns."""
    return [
        trial(id, index, mark, purpose="planned" if index < len(text.split("+")[0]) else "rerun", **fields)
        for id, text in outcomes.items()
        for index, mark in enumerate(text.replace("+", ""))
    ]


def baseline_of(outcomes, steps=4, usd=0.011, **fields):
    cases = {}
    for id, text in outcomes.items():
        sample = Sample(outcomes=text, steps=[steps] * len(text), usd=[usd] * len(text))
        cases[id] = CaseBaseline(hash="h", task_hash="t", reference=sample, latest=sample, tools=TOOLS)
    facts = {"commit": "1a2b3c4d5e6f", "recorded_at": "2027-01-02T03:00:00Z", "served": ["sonnet"], **fields}
    return Baseline(tools_recorded=True, cases=cases, **facts)


def run_of(trials, decision=PASS, *, cases=None, k=2, runs=None, context=CONTEXT, **plan):
    cases = tuple(cases or map(case, dict.fromkeys(trial.case_id for trial in trials)))
    suite = Suite(config=CONFIG, config_file=ROOT / "evalkit.yaml", cases=cases)
    runs = {**{case.id: k for case in cases}, **(runs or {})}
    plan = Plan(suite=suite, set_name="smoke", k=k, cases=cases, runs=runs, **plan)
    return replace(summarise(plan, trials, decision, context), weakenings=[])


def finding(id, status="regression", sentence=None, kind="case"):
    sentence = sentence or f"`{id}` passed 5 of 5 trials before and 0 of 6 now."
    return Finding(key=f"{kind}:{id}", kind=kind, status=status, sentence=sentence, case_id=id)


def regression(*ids):
    headline = f"`{ids[0]}` broke."
    return Decision(verdict="regression", headline=headline, findings=[finding(id) for id in ids])
