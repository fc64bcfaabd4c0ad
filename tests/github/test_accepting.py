"""The label that accepts what a comment reported."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from entrypoint.event import Event
from entrypoint.extent import Extent, outgrown
from entrypoint.memo import LABEL, LIMIT, Memo, accepted_keys, decode, encode, standing_verdict
from entrypoint.payloads import Pull
from evalkit.config import GateConfig
from evalkit.metrics.record import Difference
from tests.github.repository import prompt

PLAIN = Pull(number=1, head={"sha": "a"})
LABELLED = Pull(number=1, head={"sha": "a"}, labels=[{"name": LABEL}])


def found(*keys):
    return dict.fromkeys(keys, Extent())


RED = Memo(commit="a", tested="m", verdict="regression", reported=found("cost"), accepted=found("steps"))


@given(st.lists(st.text()), st.text())
def test_any_keys_survive_in_one_hidden_line(keys, after):
    memo = replace(RED, reported=found(*keys))
    assert encode(memo).count("--") == 2
    assert decode(f"<!-- evalkit -->\n{encode(memo)}\n\n{after}") == memo


def test_a_memo_counts_only_in_its_place():
    assert decode(f"<!-- evalkit -->\n\n{encode(RED)}") is None
    assert decode("<!-- evalkit -->\n<!-- AAAA -->") is None


def test_too_many_keys_are_forgotten_and_stay_red():
    line = encode(replace(RED, reported=found(*(f"case:{number**7}" for number in range(20_000)))))
    assert len(line) < LIMIT + 10
    assert decode(f"\n{line}").firm


@pytest.mark.parametrize(
    ("pull", "memo", "just_added", "keys"),
    [
        (PLAIN, RED, False, set()),
        (LABELLED, replace(RED, labelled=True, unseen=True), True, {"steps"}),
        (LABELLED, replace(RED, labelled=True, accepted=found("cost")), False, set()),  # it has outgrown that
        (LABELLED, RED, False, {"cost", "steps"}),  # the label's own run was cancelled
        (LABELLED, replace(RED, labelled=True), False, {"steps"}),
        (LABELLED, replace(RED, labelled=True), True, {"cost", "steps"}),
    ],
)
def test_the_label_accepts_what_was_reported_before_it(pull, memo, just_added, keys):
    assert accepted_keys(pull, memo, just_added) == keys


@pytest.mark.parametrize(
    ("pull", "changes", "verdict"),
    [
        (PLAIN, {"accepted": {}}, "regression"),
        (LABELLED, {}, "pass"),
        (LABELLED, {"firm": True}, "regression"),
        (PLAIN, {"verdict": "pass", "reported": {}}, "regression"),  # the label came off again
        (LABELLED, {"commit": "earlier"}, None),
        (LABELLED, {"reviewed": False}, None),
    ],
)
def test_a_forks_own_run_adopts_the_maintainers_verdict_on_that_commit(pull, changes, verdict):
    memo = replace(RED, **{"reviewed": True, **changes})
    assert standing_verdict(Event(name="pull_request", sha="m"), pull, memo, has_secrets=False) == verdict


def test_another_label_repeats_the_verdict_for_free_and_removing_ours_is_red_again(repo):
    pull = repo.open_pull(prompt("refunds"))
    repo.check(pull)
    before = repo.comments(pull)
    step = repo.check(pull, "labeled", "bug")
    assert (step.verdict, step.calls, repo.comments(pull)) == ("regression", 0, before)
    assert repo.accept(pull).verdict == "pass"
    assert repo.check(pull, "unlabeled", LABEL).verdict == "regression"


def test_a_copied_memo_accepts_nothing(repo, hub):
    pull = repo.open_pull(prompt("refunds"))
    hub.comment(pull["number"], f"<!-- evalkit -->\n{encode(replace(RED, accepted=found('case:refunds')))}", "mallory")
    assert repo.accept(pull).verdict == "regression"


@pytest.mark.parametrize("place", ["config", "code"])
def test_accepting_one_model_does_not_accept_the_next(repo, place):
    def using(model):
        return {"evalkit.yaml": repo.config(model=model)} if place == "config" else prompt(more=f"model={model}")

    pull = repo.open_pull(using("other"))
    repo.forgotten = {"returns"}
    repo.check(pull)
    assert repo.accept(pull).verdict == "pass"
    assert repo.check(repo.update(pull, using("third"))).verdict == "regression"


def test_an_accepted_cost_may_wobble_but_not_grow(repo):
    pull = repo.open_pull(prompt(more="usd=0.02"))
    assert repo.check(pull).verdict == "regression"
    assert repo.accept(pull).verdict == "pass"
    assert repo.check(repo.update(pull, prompt(more="usd=0.06"))).verdict == "regression"
    assert repo.check(repo.update(pull, prompt(more="usd=0.022"))).verdict == "pass"


@pytest.mark.parametrize(("change", "lapsed"), [(-0.1, set()), (-0.45, set()), (-0.7, {"suite"})])
def test_an_accepted_suite_may_not_fall_much_further(change, lapsed):
    differences = {"pass_at_1": Difference(value=change, low=change - 0.15, high=change + 0.15)}
    run = SimpleNamespace(differences=differences, model_gate=False)
    assert outgrown({"suite": Extent(change=-0.3), "case:a": Extent()}, GateConfig(), run) == lapsed


def test_a_label_added_during_a_run_accepts_only_what_the_comment_held(repo):
    pull = repo.open_pull(prompt("refunds"))
    repo.check(pull)
    repo.on_call = lambda: pull.update(labels=[{"name": LABEL}])
    repo.check(repo.update(pull, prompt("refunds", "returns")))
    step = repo.accept(pull)
    assert (step.verdict, step.report["regressed"]) == ("regression", ["returns"])
    assert repo.accept(pull).verdict == "pass"


def test_an_outage_neither_hides_nor_undoes_an_acceptance(repo, hub):
    pull = repo.open_pull(prompt("refunds") | {"evalkit.yaml": repo.config(retries=0)})
    repo.check(pull)
    repo.accept(pull)
    hub.fail("GET .*/comments", 429, times=1, headers={"retry-after": "3600"})
    step = repo.check(pull)
    assert (step.verdict, step.calls) == ("incomplete", 0)

    # Nor does one of the agent's, on the merge. And the commit's subject is enough to find its pull request.
    repo.merge(pull)
    hub.fail("commits/.*/pulls", 404)
    repo.unreachable = {"refunds"}
    step = repo.on("push")
    assert (step.verdict, step.outputs["baseline-path"]) == ("incomplete", "evalkit-out/baseline.json")
    repo.unreachable = set()
    step = repo.on("schedule")
    assert (step.verdict, step.baseline["cases"]["refunds"]["reference"]["outcomes"]) == ("pass", "00000")


def test_an_acceptance_passes_through_a_merge_queue_and_a_replaced_push(repo, hub):
    accepted, behind = repo.open_pull(prompt("refunds")), repo.open_pull({"README.md": "More."})
    repo.check(accepted)
    assert repo.enqueue(accepted).verdict == "regression"
    repo.accept(accepted)
    first = repo.enqueue(accepted)
    second = repo.enqueue(behind, onto=first.run["head_sha"])
    assert (first.verdict, second.verdict, second.outputs["baseline-path"]) == ("pass", "pass", "")
    repo.merge(accepted, first.run["head_sha"])
    repo.merge(behind, second.run["head_sha"])
    for _ in range(6):
        repo.commit({})

    hub.fail("/pulls", 429, times=1, headers={"retry-after": "3600"})
    step = repo.on("push")
    assert (step.verdict, step.outputs["baseline-path"]) == ("incomplete", "")
    step = repo.on("push")
    assert (step.verdict, step.baseline["cases"]["refunds"]["reference"]["outcomes"]) == ("pass", "00000")
    assert repo.enqueue(repo.open_pull({"README.md": "Even more."})).verdict == "skipped"
