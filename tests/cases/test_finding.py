import os
import shutil

import pytest

from evalkit.cases import build
from evalkit.cases.load import load_suite

CASE = {"id": "a", "input": "Hi", "must_call": "greet"}
WITH_FIXTURE = {"cases/a.yaml": CASE | {"fixture": "repo"}, "cases/repo/main.py": "print(1)\nprint(2)\n"}


def test_what_a_case_names_is_never_a_case(load):
    case = CASE | {"fixture": "a-repo", "checks": [{"type": "json_schema", "schema": "reply.json"}]}
    files = {"cases/z/a.yaml": case, "cases/reply.json": {"type": "object"}}
    files |= {"cases/a-repo/package.json": "{ broken", "cases/a-repo/deep/case.yaml": CASE}
    assert [case.id for case in load(files)] == ["a"]


def test_the_projects_own_folder_can_hold_the_cases(load):
    noise = ["baselines/baseline.json", ".github/ci.yml", "fixtures/unused/a.json", "out/trials.jsonl", "out/run.json"]
    files = {"evalkit.yaml": "agent: {command: cat}\ncases: .", "a.yaml": {"cases": [CASE]}}
    assert [case.id for case in load(files | dict.fromkeys(noise, "{}"))] == ["a"]


def test_globs_overlaps_and_link_loops_find_each_case_once(load, project):
    project.write("cases/b.yml", CASE | {"id": "b"})
    os.symlink(".", project.path / "cases/again")
    cases = load({"evalkit.yaml": "agent: {command: cat}\ncases: [cases/*.yaml, cases]", "cases/a.yaml": CASE})
    assert [case.id for case in cases] == ["a", "b"]


def test_the_nearest_fixture_wins(load, project):
    (case,) = load({"cases/x/a.yaml": CASE | {"fixture": "repo"}, "cases/repo/a": "near", "repo/a": "far"})
    assert case.fixture == project.path / "cases/repo"


def test_the_hash_is_the_same_for_every_spelling(load):
    files = {
        "cases/a.json": {"id": "a", "prompt": "Hi", "max_steps": 3, "must_call": ["x"], "budget": {"usd": 1}},
        "cases/b.yaml": """
            graders: [{type: tool_called, name: x, critical: true}, {value: 3, type: max_steps, message: Too slow}]
            budget: {usd: 1.00}
            input: Hi
            tags: [smoke]
            runs: 9
            id: b
        """,
    }
    first, second = load(files)
    assert (first.hash, first.task_hash) == (second.hash, second.task_hash)


def test_hashes_and_derived_ids_never_move(load):
    """Stored baselines hold them, so a change here makes an edit of every user's cases."""
    files = WITH_FIXTURE | {"cases/b.yaml": {"prompt": "Draft the release notes", "expected_skill": "changelog"}}
    assert [(case.id, case.hash) for case in load(files)] == [
        ("a", "396fb090a72cc3b0"),
        ("changelog-draft-the-release-notes-a48add6f", "f3c8fb07a60fc2ee"),
    ]


@pytest.mark.parametrize(
    ("change", "same_task"),
    [
        ({"input": "Ho"}, False),
        ({"turns": ["More"]}, False),
        ({"env": {"A": "1"}}, False),
        ({"setup": ["ls"]}, False),
        ({"prepare": ["ls"]}, False),
        ({"budget": {"steps": 1}}, False),
        ({"timeout": 9}, False),
        ({"must_call": "other"}, True),
        ({"expected": "Hello"}, True),
        ({"checks": [{"type": "json_path", "path": "$.a", "equals": None}]}, True),
    ],
)
def test_an_edit_moves_the_hash(load, change, same_task):
    case = CASE | {"checks": [{"type": "json_path", "path": "$.a"}]}
    first, second = load({"cases/a.json": [case, case | change | {"id": "b"}]})
    assert first.hash != second.hash
    assert (first.task_hash == second.task_hash) == same_task


def test_cases_with_one_hash_have_their_checks_in_one_order(load):
    first, second = load({"cases/a.json": [CASE | {"id": tools, "must_call": list(tools)} for tools in ("ab", "ba")]})
    assert first.hash != second.hash


def test_the_contents_of_fixtures_and_rubrics_are_part_of_the_hash(load):
    files = WITH_FIXTURE | {"cases/a.yaml": CASE | {"fixture": "repo", "rubric": "r.md"}, "r.md": "Kind."}
    edits = [{}, {"r.md": "Brief."}, {"cases/repo/main.py": "print(3)"}, {"cases/repo/new.py": ""}]
    assert len({load(files | edit)[0].hash for edit in edits}) == 4


def test_another_checkout_has_the_same_hash(load, project, tmp_path):
    (case,) = load(WITH_FIXTURE)
    other = shutil.copytree(project.path, tmp_path / "elsewhere")
    for name in WITH_FIXTURE:
        (other / name).write_bytes((other / name).read_bytes().replace(b"\n", b"\r\n"))
    for litter in ("__pycache__", ".git"):
        (other / "cases/repo" / litter).mkdir()
        (other / "cases/repo" / litter / "a").write_text("litter")
    os.mkfifo(other / "cases/repo/pipe")
    assert load_suite(other / "evalkit.yaml").cases[0].hash == case.hash


def test_a_shared_fixture_is_read_once(load, monkeypatch):
    read = []
    monkeypatch.setattr(build, "fixture_digest", lambda folder: read.append(folder) or "digest")
    assert len(load(WITH_FIXTURE | {"cases/b.yaml": CASE | {"id": "b", "fixture": "./repo/"}})) == 2
    assert len(read) == 1


def test_a_derived_id_does_not_depend_on_the_spelling_or_the_neighbours(load):
    (alone,) = load({"cases/a.yaml": {"prompt": "Notes, please", "expected_skill": "notes"}})
    among = load({"cases/a.yaml": {"skill": "notes", "positives": ["Notes please", "Notes, please"]}})
    assert (among[1].id, among[1].hash) == (alone.id, alone.hash)
    assert among[0].id != alone.id
