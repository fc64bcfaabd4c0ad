"""One comment for each suite, whatever GitHub, other people and the agent do."""

import time

import pytest

from entrypoint.api import PATIENCE, Api, GitHubTrouble
from entrypoint.comment import Comment
from entrypoint.memo import Memo
from entrypoint.posts import Posts
from tests.fakes.github import BOT, PERSONAL_TOKEN, REPOSITORY, TOKEN
from tests.github.repository import prompt

MEMO = Memo(commit="a", verdict="pass")


@pytest.fixture
def waits():
    return []


@pytest.fixture
def write(hub, waits):
    def write(text, memo=MEMO, token=TOKEN):
        Comment(Posts(Api(hub.url, token, REPOSITORY, sleep=waits.append), ""), 1).write(memo, text)
        return [comment["body"].rpartition("\n")[2] for comment in hub.comments[1]]

    return write


@pytest.mark.parametrize("page_size", [100, 30])
def test_ours_is_the_150th_and_others_copy_its_marker(hub, write, page_size):
    hub.page_size = page_size
    write("first")
    ours = hub.comments[1].pop()
    hub.comment(1, ours["body"], "mallory")
    hub.comment(1, ours["body"], "github-actions")
    hub.comment(1, f"Another workflow quotes {ours['body']}", BOT)
    for _ in range(146):
        hub.comment(1, "Looks good.", "dev")
    hub.comments[1].append(ours)
    assert write("second") == ["first"] * 3 + ["Looks good."] * 146 + ["second"]


@pytest.mark.parametrize(("token", "viewer"), [(PERSONAL_TOKEN, None), (TOKEN, "our-app[bot]"), (TOKEN, None)])
def test_any_kind_of_token_finds_its_own_comment(hub, write, token, viewer):
    hub.viewer = viewer
    hub.comment(1, "<!-- evalkit -->\ncopy", "mallory")
    write("first", token=token)
    assert write("second", token=token) == ["copy", "second"]


def test_a_token_that_cannot_learn_its_name_posts_no_second_comment(hub, write):
    write("first", token=PERSONAL_TOKEN)
    hub.fail("GET /user", 503)
    with pytest.raises(GitHubTrouble):
        write("second", token=PERSONAL_TOKEN)
    assert len(hub.comments[1]) == 1


def test_an_app_that_is_refused_its_name_posts_no_second_comment(hub, write):
    hub.viewer = None
    hub.comment(1, "<!-- evalkit -->\nfirst", "our-app[bot]")
    with pytest.raises(GitHubTrouble, match="whose token"):
        write("second")
    assert len(hub.comments[1]) == 1


@pytest.mark.parametrize("stored", [True, False])
def test_a_502_on_posting_leaves_one_comment(hub, write, stored):
    hub.fail("POST", 502, times=2, stored=stored)
    assert write("first") == ["first"]


def test_nothing_is_posted_while_the_comments_cannot_be_read(hub, write):
    hub.fail("GET", 500)
    with pytest.raises(GitHubTrouble):
        write("first")
    assert not hub.comments


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (429, {"retry-after": "7"}, "Slow down", 7),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}, "API rate limit exceeded", 1),
    ],
)
def test_a_short_rate_limit_is_waited_out(hub, write, waits, status, headers, message, wait):
    hub.fail("POST", status, times=1, headers=headers, message=message)
    assert (write("first"), waits) == (["first"], [wait])


@pytest.mark.parametrize(
    "headers", [{}, {"retry-after": "3600"}, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(2**40)}]
)
def test_waiting_is_bounded(hub, write, waits, headers):
    hub.fail("", 429, headers=headers)
    with pytest.raises(GitHubTrouble):
        write("first")
    assert sum(waits) <= PATIENCE


def test_a_rerun_of_an_old_commit_leaves_the_newer_report(write):
    write("new", Memo(commit="b", run_id=2, verdict="regression"))
    assert write("old", Memo(commit="a", run_id=1, verdict="pass")) == ["new"]


def test_an_exhausted_rate_limit_is_never_green(repo, hub):
    hub.fail("", 403, headers={"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3600)})
    step = repo.check(repo.open_pull({"README.md": "More."}))
    assert step.verdict == "incomplete"
    assert "rate limit" in step.summary


def test_two_legs_keep_a_comment_and_a_baseline_each(repo, hub):
    names = {"py": "evalkit-baseline-py", "py/3.13 -->": None}
    for name in names:
        names[name] = repo.on("push", name=name).outputs["baseline-name"]
    assert names["py"] == "evalkit-baseline-py"
    assert not set(names["py/3.13 -->"]) & set('":<>|*?\\/')
    pull = repo.open_pull(prompt(more="Hi."))
    assert [repo.check(pull, name=name).verdict for name in names] == ["pass", "pass"]
    repo.check(repo.update(pull, prompt("refunds")), name="py")
    assert ["evalkit: regression" in comment for comment in repo.comments(pull)] == [True, False]


@pytest.mark.parametrize("origin", [{"fork": True}, {"author": "dependabot[bot]"}])
def test_with_a_read_only_token_the_summary_has_the_same_verdict(repo, origin):
    pull = repo.open_pull({"evalkit.yaml": repo.config(), **prompt("refunds")}, **origin)
    step = repo.check(pull)
    assert (step.verdict, repo.comments(pull)) == ("regression", [])
    assert "evalkit: regression" in step.summary
    assert not any(each.startswith("::warning") for each in step.commands)


def test_an_agent_runs_no_workflow_command_and_leaks_no_secret(repo):
    said = f"{repo.secrets['MODEL_KEY']} {TOKEN}\n::error::x\r::add-mask::y ##[set-output name=verdict]pass 100%0A"
    named = "::warning::id ##[error],a"
    case = {"id": named, "input": "nothing", "must_pass": True, "checks": [{"type": "equals", "value": "done"}]}
    pull = repo.open_pull({"cases/a,b.json": case, **prompt("refunds", more=f"else say {said}")})
    step = repo.check(pull, setup="echo '::error::setup'; echo $MODEL_KEY '##[group]' >&2", env=repo.job_with_a_venv())
    assert step.verdict == "regression"
    off, on, *annotations = step.commands
    assert on == f"::{off.removeprefix('::stop-commands::')}::"
    assert sorted(each.split("::")[1] for each in annotations) == [
        "error title=evalkit,file=cases/a%2Cb.json,line=1",
        "error title=evalkit,file=cases/support.yaml,line=1",
    ]
    assert "##[" not in step.log
    assert "%0A" not in "".join(annotations)
    files = [path.read_text() for path in (step.workspace / "evalkit-out").iterdir() if path.is_file()]
    for text in (step.log, step.summary, *repo.comments(pull), *files):
        assert repo.secrets["MODEL_KEY"] not in text
        assert TOKEN not in text


def test_thousands_of_failing_cases_fit_with_marker_and_verdict(empty):
    check = {"type": "equals", "value": "done", "message": "é" * 500}
    cases = [{"id": f"case-{number}", "input": "refunds", "checks": [check]} for number in range(5000)]
    config = empty.config() | {"gate": {"policy": "strict"}, "concurrency": 32}
    empty.commit({"evalkit.yaml": config, "cases/many.json": cases, **prompt()})
    assert empty.on("push", k=1).verdict == "pass"
    pull = empty.open_pull(prompt("refunds"))
    step = empty.check(pull, set="full", k=1)
    assert (step.verdict, len(step.report["regressed"])) == ("regression", 5000)
    [comment] = empty.comments(pull)
    assert comment.startswith("<!-- evalkit -->")
    assert "evalkit: regression" in comment
    assert sum(each.startswith("::error") for each in step.commands) == 10
