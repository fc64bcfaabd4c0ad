"""report.html, driven in headless Chromium: it makes no request, logs no error and runs nobody's text."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.gate.decision import Decision
from evalkit.history.trend import trend_point
from evalkit.metrics.record import SkillMetrics
from evalkit.reports import figures
from evalkit.reports.html import render_html
from evalkit.trials.agents.chat import events_from_messages
from evalkit.trials.record import CheckResult, ModelEvent, ToolEvent, UserEvent
from tests.history.browser import CHROMIUM, chromium
from tests.history.nights import night
from tests.project import DATA
from tests.reports.runs import CONTEXT, baseline_of, case, finding, regression, run_of, trial, trials_of

TAU = DATA / "tau-bench-gpt-4o-airline.json"
HOSTILE = "</script><!--<script>alert(1)</script><img src=x.png onerror=alert(2)>{style}\u2028`<b id=data>`\"'&amp;"
DIFF = """\
diff --git a/src/my cart.py b/src/my cart.py
--- a/src/my cart.py
+++ b/src/my cart.py
@@ -1,2 +1,2 @@
 def total():
-    return None
+    return 0
diff --git a/logo.png b/logo.png
new file mode 100644
GIT binary patch
literal 4
LcmZQzWMT#Y01f~L
"""


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report's file, or a run and its trials. Any request, error or dialog fails the test."""
    page = browser.new_page(offline=True)
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda request: request.url.partition("#")[0].endswith("/report.html") or trouble.append(request)
    )

    def show(source, trials=None, link=""):
        if trials is not None:
            (tmp_path / "report.html").write_bytes(render_html(source, trials))
            source = tmp_path / "report.html"
        page.goto(source.as_uri() + link)
        return page

    yield show
    page.close()
    assert trouble == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def listed(page):
    return texts(page, ".name > :first-child")


def mixed():
    trials = trials_of({"steady": "11", "coin": "10", "hopeless": "00", "broke": "00+0000", "outage": "1E"})
    cases = [case(name, category="luck" if name == "coin" else "plain") for name in {t.case_id: 0 for t in trials}]
    return run_of(trials, regression("broke"), cases=cases, baseline=baseline_of({"broke": "11111"})), trials


def test_the_demo_opens_on_what_broke(show, project):
    project.evalkit("demo", "--keep", "demo", expect=0)
    run = project.run_json("demo/evalkit-out")
    page = show(project.path / "demo/evalkit-out/report.html")
    assert "Regression" in page.inner_text("h1")
    assert set(listed(page)[: len(run["regressed"])]) == set(run["regressed"])
    assert page.locator("#grid .mark").count() == run["trials_run"]
    assert "No longer calls" in page.inner_text(".callout")
    for name in listed(page)[1:]:
        page.keyboard.press("j")
        assert page.inner_text("h2").startswith(name)


@pytest.mark.skipif(not TAU.exists(), reason="the τ-bench conversations are absent")
def test_real_conversations_line_up_with_nothing_lost(show):
    trials, calls = [], {}
    for row in json.loads(TAU.read_bytes()):
        trials.append(trial(f"task-{row['task_id']}", row["trial"], str(int(row["reward"]))))
        trials[-1].reply.trace = events_from_messages(row["traj"])
        names = [call["function"]["name"] for turn in row["traj"] for call in turn.get("tool_calls") or []]
        calls[trials[-1].case_id, row["trial"] + 1] = names
    page = show(run_of(trials, k=4), trials)
    assert texts(page, ".tiles .value")[:3] == ["42%", "20%", "72%"]

    page.click("#filters [value=Flaky]")
    assert len(listed(page)) == 26
    for name in listed(page):
        for side, heading in enumerate(texts(page, ".heading b"), 1):
            assert texts(page, f".sides > :nth-child({side}) .tool summary b") == calls[name, int(heading.split()[1])]
        page.keyboard.press("j")

    page.click("#filters [value=All]")
    page.fill("#search", "transfer_to_human_agents")
    assert page.locator("#grid .mark:not(.dim)").count() == 200 - 152


def test_regressions_come_first_and_filters_narrow_the_grid(show):
    page = show(*mixed())
    assert listed(page) == ["broke", "hopeless", "coin", "outage", "steady"]
    assert texts(page, "#grid .cells") == ["✗✗✗✗✗✗", "✗✗", "✓✗", "✓!", "✓✓"]
    assert page.locator("#grid .extra").count() == 4
    assert page.inner_text(".command") == "evalkit run --case broke"
    for name, expected in {"Regressed": ["broke"], "Flaky": ["coin"], "Errors": ["outage"]}.items():
        page.click(f"#filters [value={name}]")
        assert listed(page) == expected
    page.click("#filters [value=All]")
    page.select_option("#group", "luck")
    assert listed(page) == ["coin"]
    page.fill("#search", "outcome")  # the name of a stored field, and no text of any trial
    assert page.inner_text("#detail") == "No case matches."


def test_search_finds_and_uncovers_text_deep_in_one_trial(show):
    run, trials = mixed()
    trials[1].reply.trace[0].output = "x" * 50_000 + " Needle (1)"
    trials[1].diff = "diff --git a/a b/a\n@@\n" + "+x\n" * 20_000 + "+needle (2)"
    page = show(run, trials)
    page.keyboard.type("/needle (\n")
    assert listed(page) == ["steady"]
    assert "Trial 2 passed" in page.inner_text(".heading")
    assert "Needle (1)" in page.inner_text("#detail")
    assert page.evaluate("CSS.highlights.get('found').size") == 2
    assert len(page.inner_text("#detail")) < 10_000  # drawing all of a long text would freeze each keystroke


def test_it_opens_on_what_explains_the_verdict(show):
    trials = trials_of({"hopeless": "000", "fell": "110", "outage": "01E"})
    baseline = baseline_of({"hopeless": "00000", "fell": "11111"})
    decision = Decision(verdict="incomplete", headline="An error.")
    page = show(run_of(trials, decision, k=3, baseline=baseline), trials)
    assert listed(page) == ["outage", "fell", "hopeless"]
    assert texts(page, ".heading b")[-1] == "!Trial 3 could not be graded"
    page.keyboard.press("j")
    assert page.inner_text(".callout") == "When it fails, no longer calls create_refund"


def test_a_passing_and_a_failing_trial_stand_side_by_side(show):
    good, bad = trial("a", 0, "1"), trial("a", 1, "0")
    good.reply.trace = [ToolEvent(name="find", input=1), ToolEvent(name="refund"), ToolEvent(name="reply")]
    bad.reply.trace = [ToolEvent(name="find", input=2**60 + 1), ToolEvent(name="reply")]
    bad.checks.append(CheckResult(type="judge", label="kind", outcome="fail", graded_by="haiku", evidence="Go away"))
    bad.diff = DIFF
    page = show(run_of([bad, good]), [bad, good])
    assert texts(page, ".heading b") == ["✓Trial 1 passed", "✗Trial 2 failed"]
    assert texts(page, ".differs summary") == [
        "find1other arguments",
        f"find{2**60 + 1}other arguments",
        "refundonly here",
    ]
    assert texts(page, "blockquote") == ["Go away"] and "graded by haiku" in page.inner_text("#detail")
    assert texts(page, "details:has(.diff) summary") == ["src/my cart.py+1−1", "logo.pngnew+0−0"]
    assert texts(page, ".added, .removed") == ["-    return None\n", "+    return 0\n"]
    assert "LcmZ" not in page.inner_text("#detail")
    page.keyboard.press("c")
    assert texts(page, ".heading b") == ["✗Trial 2 failed"]


def test_the_keyboard_and_links_reach_any_trial_of_a_long_grid(show):
    trials = trials_of({f"case #{n}": "11" for n in range(700)})
    page = show(run_of(trials), trials, "#case=case+%23650&trial=2")
    assert page.inner_text("h2") == "case #650" and "Trial 2" in page.inner_text(".heading")
    for key in ("j", "ArrowDown", "k", "l", "l"):
        page.keyboard.press(key)
    assert page.url.endswith("#case=case+%23651&trial=2")
    assert page.locator(":focus").inner_text() == "case #651"
    page.keyboard.press("e")
    assert page.locator("#detail details[open]").count() == 2


def test_it_follows_the_theme_and_fits_a_phone(show):
    run, trials = mixed()
    trials[3].reply.output = "unbroken" * 200
    page = show(run, trials)
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    page.keyboard.press("t")
    assert colours[1] != colours[0] == page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.set_viewport_size({"width": 360, "height": 700})
    page.click(".name[title=coin]")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert 0 <= page.locator("h2").bounding_box()["y"] < 350


def test_the_trend_and_its_warnings_are_drawn(show):
    run, trials = mixed()
    run.trend = [trend_point(*night(number, {"a": "11"}, usd=None)) for number in range(40)]
    page = show(run, trials)
    assert texts(page, "figcaption") == ["pass@1100%", "median steps4.0"]
    assert page.locator("circle").count() == 80
    assert "No trial has failed in 39 days" in page.inner_text(".remarks")


def test_figures_read_as_in_the_other_reports(show):
    for rate, usd in [(0.125, 0.00042), (0.996, 1234.5), (0.004, 0.0), (0.145, 0.995)]:
        run, trials = mixed()
        run = replace(run, baseline_metrics=None, metrics=replace(run.metrics, pass_at_1=rate, usd=usd))
        shown = texts(show(run, trials), ".tiles .value")
        assert (shown[0], shown[4]) == (figures.percent(rate), figures.dollars(usd))


@pytest.mark.parametrize("decision", [None, Decision(verdict="incomplete", headline="No key.", gaps=["Set KEY."])])
def test_a_run_with_no_trial_still_has_a_page(show, decision):
    page = show(run_of([], decision, cases=[case("a")]), [])
    assert ("Incomplete" if decision else "Shard") in page.inner_text("h1")
    assert "No trial of this case was run." in page.inner_text("#detail")


def hostile_run(text):
    made = trial(text, outcome="0", message=text, output={text: text}, model=text)
    made.reply.trace = [
        UserEvent(text=text),
        ModelEvent(text=text, model=text, usage={text: 1}),
        ToolEvent(name=text, input={"onclick": text, "constructor": text}, output=float("nan"), error=text),
    ]
    made.checks.append(CheckResult(type=text, label=text, outcome="fail", graded_by=text, evidence=text))
    made.diff = f"diff --git a/{text} b/{text}\n@@ {text}\n+{text}"
    messages = [{"role": text, "content": [{"href": text}]}, {"role": "user", "content": {"href": text}}]
    cases = [replace(case(text, category=text, tags=(text,)), input=messages)]
    decision = Decision(verdict="regression", headline=text, findings=[finding(text, sentence=text)], gaps=[text * 2])
    context = replace(CONTEXT, commit=text, run_url="javascript:alert(3)//https://")
    run = run_of([made], decision, cases=cases, k=1, context=context)
    counts = dict.fromkeys(["true_positives", "false_positives", "true_negatives", "false_negatives"], 1)
    run.skills = [SkillMetrics(skill=text, precision=0.5, recall=0.5, no_longer_load=[text], **counts)]
    run.trend = [replace(trend_point(run, [made]), verdict=text, ran_at=text)] * 2
    return run, [made]


def test_hostile_text_is_shown_as_text(show):
    page = show(*hostile_run(HOSTILE))
    page.keyboard.press("e")
    assert page.locator("img, a, [onclick], [onerror], body [href]").count() == 0
    assert page.locator("script").count() == 2
    for selector in (".name span", ".tool summary b", "blockquote", ".model p", ".section li", "#group :last-child"):
        assert texts(page, selector)[0] == HOSTILE


@given(
    st.lists(st.text() | st.sampled_from(["</script>", "<!--", "<script>", "\n", "\r", "\0", "\\", "{"])).map("".join)
)
def test_no_text_can_leave_the_data_block(text):
    data = render_html(*hostile_run(text)).decode().partition('type="application/x-ndjson">')[2].partition("<")[0]
    run, trials = map(json.loads, data.split("\n"))
    assert run["headline"] == trials[0]["checks"][1]["evidence"] == text


def test_the_policy_would_stop_markup_that_got_in(browser):
    page = browser.new_page(offline=True)
    page.set_content(render_html(*mixed()).decode().replace("<main>", "<script>window.ran = true</script><main>"))
    assert len(listed(page)) == 5 and page.evaluate("window.ran") is None
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    page.close()


def test_holdout_cases_are_only_a_total(show):
    trials = [*trials_of({"open": "11"}), *trials_of({"hush-id": "10"}, output="hush-output", message="hush-reason")]
    held = replace(case("hush-id", tags=("holdout",), category="hush-category"), input="hush-input")
    run = run_of(trials, regression("hush-id"), cases=[case("open"), held])
    assert b"hush" not in render_html(run, trials)
    page = show(run, trials)
    assert listed(page) == ["open"]
    assert texts(page, ".tiles > :last-child > *") == ["holdout · 1 case", "50%", "tuned cases 100%"]
    assert "(a holdout case) passed 5 of 5" in page.inner_text(".remarks")
