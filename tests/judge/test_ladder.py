"""Who is asked, what counts as a verdict, and what it costs."""

import asyncio
import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from evalkit.config import RunBudget
from evalkit.judge.grader import judge_notes
from evalkit.judge.verdicts import NoVerdict, read_verdict
from evalkit.trials.record import Reply, ToolEvent
from evalkit.trials.tally import Ledger
from tests.fakes.anthropic import Answer, Failure, say
from tests.judge.scripted import CASE, SMALL, STRONG, criterion, fair, grade, models, seen, verdict


def with_check(**check):
    return {"id": "hours", "input": "When do you close?", "checks": [{"type": "judge", **check}]}


@pytest.mark.parametrize(
    ("small", "strong", "outcome", "grader"),
    [
        (verdict("pass"), None, "pass", SMALL),
        (verdict("pass", "low"), verdict("fail"), "fail", STRONG),
        (verdict("fail"), verdict("pass"), "pass", STRONG),
        (verdict("fail"), verdict("fail"), "fail", STRONG),
        (verdict("pass", "low"), Failure(400), "error", STRONG),
    ],
)
def test_the_strong_model_decides_fails_and_doubtful_passes(project, server, small, strong, outcome, grader):
    server.script = lambda body: small if body["model"] == SMALL else strong
    (trial,) = grade(project, ["At four."])
    assert (trial.outcome, trial.checks[0].graded_by) == (outcome, grader)
    assert models(server) == ([SMALL, STRONG] if strong else [SMALL])


@pytest.mark.parametrize(
    ("reply", "calls", "why"),
    [
        ("I would pass this.", 2, "prose"),
        (f"The answer holds {verdict('pass')}, which I quote.", 2, "prose"),
        (say(verdict("pass"), stop_reason="max_tokens"), 2, "cut off"),
        (say(verdict("pass"), stop_reason="refusal"), 2, "refused"),
        (say(verdict("pass"), stop_reason="schema_enforcement_failed"), 2, "schema_enforcement_failed"),
        (Answer([]), 2, "empty"),
        ('{"reason": "fine"}', 2, "no `verdict`"),
        (verdict("pass").replace('"pass"', "true"), 2, "invalid `verdict`"),
        (verdict("fail").replace("}", ', "verdict": "pass"}'), 2, "twice"),
        (Failure(429), 5, "429"),
        (Failure(529), 5, "529"),
        (Failure(401, "invalid key dummy-key-for-tests"), 1, "401 (authentication_error: invalid key [redacted])"),
        (web.Response(text="<html>Sign in</html>"), 1, "not JSON"),
    ],
)
def test_anything_but_a_verdict_is_an_error_that_says_why_and_is_not_cached(project, server, reply, calls, why):
    server.script = [reply]
    (trial,) = grade(project, ["At 16:00."])
    assert (trial.outcome, len(server.requests)) == ("error", calls)
    assert why in trial.reason
    server.script = fair
    assert grade(project, ["At 16:00."])[0].outcome == "pass"


def test_a_second_try_can_give_the_verdict_and_both_are_billed(project, server):
    thinking = {"type": "thinking", "thinking": "", "signature": "x"}
    server.script = ["Hm.", Answer([thinking, {"type": "text", "text": f"```json\n{verdict('pass')}\n```"}])]
    (trial,) = grade(project, ["At 16:00."])
    assert (trial.outcome, trial.judge_usd) == ("pass", pytest.approx(2 * 0.00018))


def test_an_endless_retry_after_ends_at_the_timeout(project, server):
    server.script = [Failure(429, headers={"retry-after": "86400"})]
    (trial,) = grade(project, ["At 16:00."], timeout=0.3)
    assert (trial.outcome, "judge.timeout" in trial.reason) == ("error", True)


def test_a_lasting_outage_stops_the_retries(project, server):
    server.script = [Failure(529)]
    trials = grade(project, [f"Answer {n}" for n in range(30)], concurrency=1)
    assert {trial.outcome for trial in trials} == {"error"}
    assert len(server.requests) == 16 * 5 + 14


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["pass", "PASS", "high", "", "fail"]),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=2,
)


@given(result=JSON, scale=st.sampled_from(["binary", "levels", "fraction"]))
def test_only_a_value_of_the_scale_is_a_verdict(result, scale):
    text = json.dumps({"evidence": "", "reason": "", "confidence": "high", "verdict": result, "score": result})
    number = type(result) in (int, float)
    valid = {
        "binary": result in ("pass", "fail"),
        "levels": number and result in range(1, 6),
        "fraction": number and 0 <= result <= 1,
    }[scale]
    message = {"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]}
    if valid:
        assert read_verdict(message, scale).result == result
    else:
        with pytest.raises(NoVerdict):
            read_verdict(message, scale)


@pytest.mark.parametrize(
    ("bar", "score", "outcome"),
    [
        ({"min_score": 4}, 4, "pass"),
        ({"min_score": 4}, 3, "fail"),
        ({"min_score": 4}, 7, "error"),
        ({"threshold": 0.7}, 0.7, "pass"),
        ({"threshold": 0.7}, 0.69, "fail"),
        ({"threshold": 0.7}, 4, "error"),
    ],
)
def test_a_score_is_held_to_its_bar(project, server, bar, score, outcome):
    server.script = [verdict(score)]
    (trial,) = grade(project, ["At four."], with_check(rubric="Is clear.", **bar))
    assert (trial.outcome, trial.checks[0].score) == (outcome, None if outcome == "error" else score)


def test_the_quotation_is_kept_and_an_invented_one_is_pointed_out(project, server):
    server.script = [verdict("pass", evidence="close at\n16:00")]
    real, invented = (trial.checks[0] for trial in grade(project, ["We close at 16:00.", "We never close."]))
    assert (real.evidence, real.message) == ("close at\n16:00", "As scripted.")
    assert "quotation is not in" in invented.message


@pytest.mark.parametrize(
    ("model", "batch", "usd"),
    [("claude-haiku-4-5", False, 1.80), ("claude-haiku-4-5", True, 0.90), ("claude-opus-5", False, 9.00)],
)
def test_the_price_of_a_thousand_calls(project, server, model, batch, usd):
    ledger = Ledger()
    trials = grade(project, [f"At 16:00, {n}." for n in range(1000)], batch=batch, ledger=ledger, model=model)
    assert len(server.requests) == 1000
    assert (sum(trial.judge_usd for trial in trials), ledger.spent.usd) == pytest.approx((usd, usd))


def test_an_unknown_price_is_unknown(project, server):
    assert grade(project, ["At 16:00."], model="local-model")[0].judge_usd is None


@pytest.mark.parametrize("batch", [False, True])
def test_no_call_goes_out_once_the_budget_is_spent(project, server, batch):
    ledger = Ledger(RunBudget(usd=0.00018 * (2.5 if not batch else 1.25)))
    trials = grade(project, [f"At 16:00, {n}." for n in range(20)], batch=batch, ledger=ledger, concurrency=1)
    assert len(server.requests) == 3
    assert [trial.outcome for trial in trials].count("pass") == 3
    assert all("budget is spent" in trial.reason for trial in trials if trial.outcome != "pass")


def test_identical_questions_are_paid_for_once(project, server):
    first = grade(project, ["At 16:00."] * 5)
    again = grade(project, ["At 16:00."])
    assert len(server.requests) == 1
    assert [trial.judge_usd for trial in first + again] == [pytest.approx(0.00018), 0, 0, 0, 0, 0]
    assert {(trial.outcome, trial.checks[0].graded_by) for trial in first + again} == {("pass", SMALL)}


def test_a_change_to_anything_that_the_judge_sees_is_asked_anew(project, server):
    project.write("shop/hours.txt", "16:00")
    case = CASE | {"fixture": "shop"}
    grade(project, ["At 16:00."], case)
    for change in ({"input": "Hours?"}, {"rubric": "Is right."}, {"expected": "16:00"}):
        grade(project, ["At 16:00."], case | change)
    grade(project, ["At 16:00!", Reply(output="At 16:00.", trace=[ToolEvent(name="hours")])], case)
    grade(project, ["At 16:00."], case, model="claude-haiku-4-5")
    grade(project, ["At 16:00."], case, base_url=f"{server.url}/")
    project.write("shop/hours.txt", "17:00")
    grade(project, ["At 16:00."], case)
    assert len(server.requests) == 9


def test_a_damaged_or_unwritable_cache_changes_no_verdict(project, server):
    grade(project, ["At 16:00."])
    (entry,) = project.path.glob(".evalkit/verdicts/*.json")
    for damaged in (entry.read_text()[:20], entry.read_text().replace('"format":1', '"format":2')):
        entry.write_text(damaged)
        assert grade(project, ["At 16:00."])[0].outcome == "pass"
    entry.parent.rename(project.path / "moved")
    entry.parent.write_text("not a folder")
    assert grade(project, ["At 16:00."])[0].outcome == "pass"
    assert len(server.requests) == 4


def test_criteria_share_a_cached_beginning_and_the_first_goes_ahead(project, server):
    events = []

    async def slow(body):
        events.append("asked")
        await asyncio.sleep(0.02)
        events.append("answered")
        return fair(body)

    server.script = slow
    case = CASE | {"rubric": ["Names the time.", "Is polite."], "forbidden": ["promising a refund"]}
    (trial,) = grade(project, ["At 16:00. " * 300], case)
    assert (trial.outcome, events[:2]) == ("pass", ["asked", "answered"])
    beginnings = [body["system"] + body["messages"][0]["content"][:-1] for body in server.requests]
    assert beginnings == [beginnings[0]] * 3
    assert all("cache_control" in block for block in beginnings[0])
    asked = sorted(criterion(body).splitlines()[1] for body in server.requests)
    assert asked == ["Is polite.", "Names the time.", "The work avoids the following: promising a refund"]


def loading(output="Group the entries by kind.", name="changelog", **fields):
    return Reply(output="At 16:00.", trace=[ToolEvent(name="Skill", input={"skill": name}, output=output, **fields)])


@pytest.mark.parametrize("kind", ["skill_followed", "skill_appropriate"])
def test_a_skill_check_passes_only_with_a_load_and_its_body(project, server, kind):
    project.write("skills/changelog/SKILL.md", "---\nname: changelog\ndescription: For release notes.\n---\nOn disk.")
    replies = [
        (loading(), "pass", "As scripted"),
        (Reply(output="At 16:00.", tools_recorded=True), "fail", "`changelog` was not loaded"),
        (loading(name="other"), "fail", "`changelog` was not loaded"),
        (loading(error="denied"), "fail", "refused (denied)"),
        (loading("Launching skill: changelog"), "error", "were not recorded"),
        (loading(None), "error", "result was not recorded"),
        (Reply(output="At 16:00."), "error", "no record of its tool calls"),
    ]
    trials = grade(project, [reply for reply, _, _ in replies], with_check(type=kind, name="changelog"))
    for trial, (_, outcome, why) in zip(trials, replies, strict=True):
        assert (trial.outcome, why in trial.checks[0].message) == (outcome, True)
    (body,) = server.requests
    assert "Group the entries by kind." in seen(body, "skill")
    assert seen(body, "catalogue") == ("changelog: For release notes." if kind == "skill_appropriate" else "")
    coverage = f"`{kind}` could be judged in 1 of 7 trials (3 did not load the skill, 3 lacked the evidence)."
    assert coverage in judge_notes(trials)


@pytest.mark.parametrize(("level", "outcome"), [(3, "fail"), (4, "pass")])
def test_a_skill_is_followed_from_level_four(project, server, level, outcome):
    server.script = [verdict(level)]
    assert grade(project, [loading()], with_check(type="skill_followed"))[0].outcome == outcome


def test_the_prompt_spells_out_the_schema_for_a_server_that_drops_it(project, server):
    grade(project, ["At 16:00."])
    (body,) = server.requests
    told = body["system"][0]["text"] + body["messages"][0]["content"][-1]["text"]
    for name, field in body["output_config"]["format"]["schema"]["properties"].items():
        assert f"`{name}`" in told
        assert all(f'"{word}"' in told for word in field.get("enum", ()))


def test_a_server_that_counts_no_tokens_cannot_spend_past_the_budget(project, server):
    server.script = [say(verdict("pass"), usage=None)]
    trials = grade(project, ["At four.", "At five."], ledger=Ledger(RunBudget(usd=1)), concurrency=1)
    assert [trial.outcome for trial in trials] == ["pass", "error"]
    assert "budget cannot be kept" in trials[1].checks[0].message
