"""From inputs and an event to a plan."""

import pytest

from entrypoint.event import Event
from entrypoint.inputs import Inputs, read_inputs
from entrypoint.payloads import MergeGroup, Pull
from entrypoint.route import route_for
from evalkit.problems import InvalidInput

MAIN, TOPIC = "refs/heads/main", "refs/heads/topic"
PULL = {"pull": Pull(number=1, base={"ref": "release"})}
GROUP = {"group": MergeGroup(base_sha="b", base_ref=MAIN)}


@pytest.mark.parametrize(
    ("name", "ref", "facts", "inputs", "expected"),
    [
        ("pull_request", "refs/pull/1/merge", PULL, {}, "release smoke skips"),
        ("pull_request", "refs/pull/1/merge", PULL, {"set_name": "full"}, "release full skips"),
        ("merge_group", "refs/heads/gh-readonly-queue/main/pr-1-b", GROUP, {}, "main smoke skips"),
        ("push", MAIN, {}, {}, "main smoke carries skips"),
        ("push", MAIN, {}, {"accept": "all"}, "main smoke carries"),
        ("push", "refs/heads/release", {}, {}, "release smoke carries skips"),
        ("push", "refs/tags/main", {}, {}, "main full"),
        ("push", "refs/heads/gh-readonly-queue/main/pr-1-b", {}, {}, "main full"),
        ("schedule", "refs/heads/trunk", {}, {}, "trunk full carries nightly"),
        ("schedule", MAIN, {}, {"model": "other"}, "main full"),
        ("workflow_dispatch", MAIN, {}, {"model": "configured"}, "main full carries nightly"),
        ("workflow_dispatch", TOPIC, {}, {}, "main full"),
        ("workflow_dispatch", TOPIC, {"protected": True}, {}, "topic full carries"),
        ("workflow_dispatch", MAIN, PULL, {"commit": "c"}, "release smoke skips"),
        ("workflow_run", MAIN, {}, {}, "main full"),
    ],
)
def test_each_event(name, ref, facts, inputs, expected):
    route = route_for(Event(name=name, sha="a", ref=ref, **facts), Inputs(**inputs), "configured")
    flags = ["carries"] * route.carries + ["skips"] * route.may_skip + ["nightly"] * route.nightly
    assert [route.branch, route.set_name, *flags] == expected.split()


def test_pull_request_target_is_refused():
    with pytest.raises(InvalidInput, match="Use `pull_request`"):
        route_for(Event(name="pull_request_target", sha="a", **PULL), Inputs(), None)


def test_inputs_arrive_with_hyphens_or_underscores_and_empty_means_default():
    assert read_inputs({"INPUT_K": "", "INPUT_CONFIG": " ", "INPUT_ACCEPT": "false"}) == Inputs()
    assert (
        read_inputs({"INPUT_PLAN-ONLY": "true"}) == read_inputs({"INPUT_PLAN_ONLY": "True"}) == Inputs(plan_only=True)
    )
    assert read_inputs({"INPUT_ACCEPT": "cost, case:a"}).accept == {"cost", "case:a"}


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"K": "0"}, "`k` is `0`"),
        ({"SHARD": "5/4"}, "no shard 5 of 4"),
        ({"SHARD": "1/2", "MERGE": "shards"}, "both set"),
        ({"BATCH": "yes"}, "true or false"),
        ({"ACCEPT": "yes"}, "`accept` is `yes`"),
        ({"PULL_REQUEST": "7"}, "go together"),
        ({"PULL_REQUEST": "7", "COMMIT": "abc1234"}, "full SHA"),
    ],
)
def test_bad_inputs_are_named(inputs, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_inputs({f"INPUT_{name}": value for name, value in inputs.items()})
