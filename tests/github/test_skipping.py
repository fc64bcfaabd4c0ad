"""When a change is green with no run, and when it must not be."""

import pytest

from entrypoint.checkout import Checkout
from entrypoint.commits import Commits
from entrypoint.watch import idle_patterns, touches
from evalkit.cases.load import load_suite
from tests.github.repository import prompt


@pytest.fixture
def suite_watching(project):
    def load(*watch):
        case = {"id": "a", "input": "Hi", "fixture": "fixtures/shop", "rubric": "rubrics/tone.md"}
        project.write("bot/fixtures/shop/orders.json", [])
        project.write("bot/rubrics/tone.md", "It is polite.")
        project.write("bot/suite/a.yaml", case)
        config = {"agent": {"command": "true"}, "cases": "suite/*.yaml"} | ({"watch": list(watch)} if watch else {})
        return load_suite(project.write("bot/evalkit.yaml", config))

    return load


def test_what_counts_as_a_change(project, suite_watching):
    suite = suite_watching("./prompts/**", "!prompts/README.md", "*.py", "tools/", "../shared/**", "vendor/kit/src/**")
    counts = ["evalkit.yaml", "suite/a.yaml", "suite/removed.yaml", "fixtures/shop/new/file", "rubrics/tone.md"]
    counts += ["prompts/a/b.md", "deep/agent.py", "tools/x", "vendor/kit"]
    counts = [*(f"bot/{name}" for name in counts), "shared/lib.js"]
    others = ["README.md", "prompts/a.md", "other/agent.py", "bot/prompts/README.md", "bot/fixtures/shopping"]
    assert [name for name in counts + others if touches(suite, [project.path / name])] == counts


def test_with_no_watch_everything_counts(project, suite_watching):
    assert touches(suite_watching(), [project.path / "README.md"])


def test_a_pattern_that_matches_nothing_is_named():
    assert idle_patterns(["promts/**", "*.py", "!old", "../shared"], ["agent.py"]) == ["promts/**"]


def test_a_skip_corrects_a_red_comment_and_looks_no_baseline_up(repo):
    pull = repo.open_pull({"README.md": "More.", **prompt("refunds")})
    assert repo.check(pull).verdict == "regression"
    step = repo.check(repo.update(pull, prompt()), setup="exit 1")
    assert (step.verdict, step.calls, step.outputs["will-run"]) == ("skipped", 0, "false")
    assert [each.method for each in step.requests] == ["GET", "GET", "PATCH"]
    [comment] = repo.comments(pull)
    assert "evalkit: skipped" in comment
    assert "regression" not in comment


def test_a_file_moved_out_of_watch_a_links_target_and_the_workflow_all_count(repo):
    (repo.path / "agent/shared").symlink_to("../library")
    repo.commit({"agent/tool.py": "print('a tool')", "library/rules.md": "Be kind."})
    linked = repo.open_pull({"library/rules.md": "Be curt."})
    moved = repo.open_pull({"agent/tool.py": None, "attic/tool.py": "print('a tool')"})
    workflow = repo.open_pull({".github/workflows/evalkit.yml": "on: push"})
    for pull, depth in ((moved, 1), (moved, None), (linked, 1), (workflow, 1)):
        step = repo.check(pull, depth=depth, plan_only="true")
        assert (step.verdict, step.outputs["will-run"], step.calls, repo.comments(pull)) == ("", "true", 0, [])


def test_a_list_of_files_that_is_cut_short_or_missing_gives_no_skip(repo, hub):
    pull = repo.open_pull({"README.md": "More."})
    pull["changed_files"] = 3001
    assert repo.check(pull, plan_only="true").outputs["will-run"] == "true"
    pull["changed_files"] = 1
    hub.fail("/files", 403)
    assert repo.check(pull, plan_only="true").outputs["will-run"] == "true"
    repo.commit({f"a/{number}.md": "Docs." for number in range(300)} | prompt("refunds"))
    assert repo.on("push").verdict == "regression"


def test_a_push_whose_run_was_replaced_is_caught_by_the_next_and_stays_red_when_rerun(repo):
    repo.commit(prompt("refunds"))
    repo.commit({"README.md": "More."})
    step = repo.on("push")
    assert (step.verdict, step.baseline["cases"]["refunds"]["open"]) == ("regression", True)
    assert repo.rerun(step).verdict == "regression"


def test_a_rerun_does_not_take_the_files_of_a_later_commit_for_its_own(repo):
    pull = repo.open_pull({"README.md": "More.", **prompt("refunds")})
    step = repo.check(pull, plan_only="true")
    repo.update(pull, prompt())
    assert repo.rerun(step).outputs["will-run"] == "true"


def test_a_submodule_counts_though_git_is_told_to_ignore_it(repo):
    old = repo.commit({".gitmodules": '[submodule "kit"]\npath = kit\nurl = ../kit\nignore = all\n'})
    repo.write("README.md", "More.")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{old},kit", "README.md")
    repo.git("commit", "-q", "-m", "Add the kit")
    assert Commits(Checkout(repo.path), None).changed(old, repo.tip()) == ["README.md", "kit"]


def test_a_push_that_graded_nothing_hides_nothing_from_the_next(repo):
    repo.commit(prompt("refunds"))
    assert repo.on("push", env={"MODEL_KEY": ""}).verdict == "incomplete"
    repo.commit({"README.md": "More."})
    assert repo.on("push").verdict == "regression"


def test_another_model_in_the_input_is_gated_though_no_file_changed(repo):
    step = repo.check(repo.open_pull({"README.md": "More."}), model="small")
    assert (step.verdict, step.report["k"]) == ("regression", 5)


def test_a_changed_skill_brings_its_cases_though_they_are_not_smoke(repo):
    skill = "---\nname: haggle\ndescription: {}\n---\nHaggle.\n"
    case = {"id": "no-haggling", "input": "refunds", "checks": [{"type": "skill_not_loaded", "name": "haggle"}]}
    repo.commit({".claude/skills/haggle/SKILL.md": skill.format("Use for prices."), "cases/skill.json": case})
    repo.on("push")
    step = repo.check(repo.open_pull({".claude/skills/haggle/SKILL.md": skill.format("Use always.")}))
    assert "no-haggling" in [case["id"] for case in step.report["cases"]]
