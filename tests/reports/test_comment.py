"""The pull request's comment. To renew the snapshots, run these tests with UPDATE_SNAPSHOTS=1."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.gate.baseline import TrendPoint
from evalkit.gate.decision import Decision, Finding
from evalkit.metrics.record import SkillMetrics
from evalkit.reports.junit import render_junit
from evalkit.reports.markdown import render_markdown
from evalkit.reports.terminal import render_terminal
from tests.reports.hostile import Page, assert_safe_to_log, hostile
from tests.reports.runs import CONTEXT, baseline_of, case, finding, regression, run_of, trial, trials_of

IDS = ["late-parcel", "wrong-size", "double-charge", "lost-order", "gift-card", "angry-customer"]
BASELINE = baseline_of(dict.fromkeys(IDS, "11111") | {"gift-card": "11011"})
STEADY = dict.fromkeys(IDS, "11")


def green():
    headline = "Nothing got worse: 6 cases did as well as the baseline, within the usual variation."
    return run_of(trials_of(STEADY), Decision(verdict="pass", headline=headline), baseline=BASELINE)


def red():
    broken = finding("late-parcel", sentence="`late-parcel` got worse: it passed 0 of 6 trials, against 5 of 5.")
    doubt = finding("gift-card", "unconfirmed", "`gift-card` did worse, but that may be luck.")
    decision = Decision(verdict="regression", headline=broken.sentence, findings=[broken, doubt])
    trials = trials_of(STEADY | {"late-parcel": "00+0000", "gift-card": "00+11", "store-credit": "10"})
    run = run_of(trials, decision, baseline=BASELINE)
    return replace(run, weakenings=["No longer `must_pass`: `double-charge`."], judge_usd=0.02)


def incomplete():
    gaps = ["2 of 12 planned trials did not run.", "3 of 10 trials ended in an error."]
    trials = trials_of(dict.fromkeys(IDS[:5], "11") | {"wrong-size": "EE", "lost-order": "1E"})
    trials = [replace(each, retries=6 * (each.outcome == "error")) for each in trials]
    decision = Decision(verdict="incomplete", headline=gaps[0], gaps=gaps)
    return run_of(trials, decision, cases=map(case, IDS), baseline=BASELINE)


def model_gate():
    worse = Finding(key="model", kind="model", status="regression", sentence="The new model passes less often.")
    outcomes = dict(zip(IDS, ["10010", "11011", "01100", "11110", "10110", "11111"], strict=True))
    trials = trials_of(outcomes, model="claude-haiku-5-5", steps=6, usd=0.004)
    decision = Decision(verdict="regression", headline=worse.sentence, findings=[worse])
    return run_of(trials, decision, k=5, baseline=replace(BASELINE, served=["claude-sonnet-5-6"]), model_gate=True)


def nightly():
    cases = [case(id, category=("refunds", "orders")[n % 2]) for n, id in enumerate(IDS)]
    cases += [case("secret", tags=("holdout",)), case("from-production", draft=True)]
    outcomes = dict.fromkeys(IDS, "11111") | {"lost-order": "00000", "secret": "10110", "from-production": "01010"}
    findings = [
        finding("lost-order", "accepted"),
        finding("wrong-size", "open", "`wrong-size` is already failing on the base branch."),
        finding("gift-card", "improvement", "`gift-card` got better."),
    ]
    decision = Decision(verdict="pass", headline="1 finding accepted, and nothing else got worse.", findings=findings)
    run = run_of(trials_of(outcomes), decision, cases=cases, k=5, baseline=BASELINE)
    same = {"commit": None, "model": None, "verdict": "pass", "usd_per_success": 0.012}
    trend = [
        TrendPoint(ran_at=f"2026-12-{day:02}T03:00:00Z", pass_at_1=0.9 + day % 3 / 50, steps=2 + day / 5, **same)
        for day in range(1, 11)
    ]
    counts = {"true_positives": 6, "false_negatives": 4, "true_negatives": 10, "false_positives": 0}
    prompts = ["Write the release notes", "What changed since v2?"]
    skill = SkillMetrics(
        skill="changelog", precision=1, recall=0.6, baseline_recall=1, no_longer_load=prompts, **counts
    )
    return replace(run, trend=trend, skills=[skill])


SCENES = {"green": green, "red": red, "incomplete": incomplete, "model-gate": model_gate, "nightly": nightly}


def assert_snapshot(name, text):
    file = Path(__file__).parent / "snapshots" / name
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.write_text(text, encoding="utf-8")
    assert text == file.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", SCENES)
def test_the_comment_reads_as_its_snapshot(name):
    assert_snapshot(f"{name}.md", render_markdown(SCENES[name]()))


def test_the_terminal_report_reads_as_its_snapshot():
    assert_snapshot("red.txt", render_terminal(red(), False) + "\n")


def test_colour_changes_no_word():
    coloured = render_terminal(red(), True)
    assert "\x1b[1;31m✗ evalkit: regression" in coloured
    assert "".join(part.split("m", 1)[1] for part in f"m{coloured}".split("\x1b")) == render_terminal(red(), False)


def test_a_red_comment_says_what_broke_and_how_to_see_it():
    text = Page(render_markdown(red())).text
    for wanted in (
        "✓✓✓✓✓ → ✗✗✗✗✗✗",
        "tool_called create_refund: it was never called",
        "no longer calls create_refund",
        "evalkit run --case late-parcel",
    ):
        assert wanted in text


def test_a_holdout_case_is_never_named_even_when_it_regresses():
    trials = trials_of({"open": "11", "secret": "00+0E00"})
    cases = [case("open"), case("secret", tags=("holdout",))]
    run = run_of(trials, regression("secret"), cases=cases, baseline=baseline_of({"secret": "11111"}))
    for report in (render_markdown(run), render_terminal(run, False), render_junit(run, trials)):
        assert "secret" not in report
        assert "holdout" in report
    assert "1 trial of holdout cases ended in an error. Only trials.jsonl says why." in render_markdown(run)


def test_figures_that_only_some_trials_reported_say_so():
    comment = render_markdown(run_of([trial("a", 0), trial("a", 1, usd=None, steps=None)]))
    assert "$0.011 <sub>1\u00a0trial</sub>" in comment
    assert "over the trials that reported them" in comment
    assert "Agent $0.011 or more" in comment
    silent = render_markdown(run_of(trials_of({"a": "11"}, usd=None, steps=None)))
    assert "$" not in silent
    assert "Agent cost not reported" in silent


def test_a_figure_that_the_baseline_lacks_is_still_given():
    run = run_of(trials_of({"a": "11"}), baseline=baseline_of({"a": "11111"}, usd=None))
    assert "a trial costs $0.011" in render_markdown(run)


def test_a_check_that_is_not_required_is_reported_when_it_fails():
    trials = trials_of({"a": "11"})
    trials[0].checks[0] = replace(trials[0].checks[0], critical=False, outcome="fail")
    assert "tool_called create_refund, in 1 of 2 trials: it was never called" in render_markdown(run_of(trials))


def test_an_incomplete_run_shows_why_trials_failed_without_a_click():
    decision = Decision(verdict="incomplete", headline="No valid reply.")
    comment = render_markdown(run_of(trials_of({"lost-order": "00"}), decision, baseline=BASELINE))
    assert "it was never called" in comment.split("<details>")[0]


def test_a_run_with_no_trial_has_a_verdict_and_no_figures():
    decision = Decision(verdict="incomplete", headline="`KEY` is empty.", gaps=["`KEY` is empty."])
    comment = render_markdown(run_of([], decision, cases=[case("a")], baseline=BASELINE))
    assert comment.count("`KEY` is empty.") == 1
    assert "%" not in comment


def everywhere(text):
    """A red run with `text` in every place that a case, an agent or a pull request can fill."""
    id, added = f"a{text}", f"{text}b"
    trials = trials_of({id: "00+0E", added: "00"}, message=text, tools=[f"t{text}"], model=f"m{text}")
    for each in trials:
        for check in each.checks:
            check.label = f"c{text}"
            each.settle()
    findings = [finding(id), finding(added, "unconfirmed", f"{text}.")]
    decision = Decision(verdict="regression", headline=f"{text} `{id}` broke!", findings=findings, gaps=[f"{text}?!"])
    cases = [case(id, category=f"{text}c"), case(added)]
    context = replace(CONTEXT, config=text, commit=f"c{text}", run_url=f"https://example.com/{text}")
    run = run_of(trials, decision, cases=cases, baseline=baseline_of({id: "11111"}), context=context, model_gate=True)
    skill = replace(nightly().skills[0], skill=text, no_longer_load=[text])
    run.baseline.source = f"s{text}"
    return replace(run, set=text, weakenings=[f"{text}w"], notes=[f"{text}note?"], skills=[skill]), trials


@given(hostile.filter(lambda text: len(text) < 50 and text.strip("ab")))  # a longer one may lose its command
def test_no_text_changes_the_shape_of_the_comment_or_comes_alive(text):
    comment = render_markdown(everywhere(text)[0])
    page = Page(comment)
    assert page.structure == Page(render_markdown(everywhere("x")[0])).structure
    assert not page.live
    assert_safe_to_log(comment)


@given(hostile.filter(lambda text: text.strip("ab")))
def test_no_text_escapes_the_terminal_report(text):
    run, _ = everywhere(text)
    assert_safe_to_log(render_terminal(run, False))
    assert "##[" not in render_terminal(run, True)


@pytest.fixture(scope="module")
def huge():
    ids = [f"{'é' * 80}-{n}" for n in range(5000)]
    trials = trials_of(dict.fromkeys(ids, "00"), message="日<@" * 3000)
    return run_of(trials, regression(*ids), baseline=baseline_of(dict.fromkeys(ids, "11111")))


@given(limit=st.sampled_from([60_000, 20_000, 5_000, 1_000, 100]))
def test_any_size_of_run_fits_with_the_verdict_intact(huge, limit):
    comment = render_markdown(huge, limit)
    assert len(comment.encode()) <= limit
    assert comment.startswith("### ❌ evalkit: regression\n")
    assert comment.count("<details>") == comment.count("</details>")
    assert limit < 20_000 or ("more cases regressed" in comment and "Full report" in comment)


def test_an_interval_that_allows_anything_is_not_given_as_a_number():
    run = run_of(trials_of({"a": "11", "b": "00"}), baseline=baseline_of({"a": "11111", "b": "11111"}))
    assert "−50 pts <sub>too few cases</sub>" in render_markdown(run).replace("\xa0", " ")


def test_a_rate_stands_beside_no_count_that_contradicts_it():
    run = run_of(trials_of({"a": "1" * 9, "b": "0"}), runs={"a": 9, "b": 1})
    assert "50% <sub>mean of 2 cases</sub>" in render_markdown(run).replace("\xa0", " ")
