import shutil
from pathlib import Path

import pytest

from evalkit.cases.case import Budget, Trigger
from evalkit.cases.load import load_suite

FORMS = Path(__file__).parent / "forms"


def labels(case):
    return [check.label for check in case.checks]


@pytest.fixture
def forms(project, load):
    shutil.copytree(FORMS, project.path / "cases")
    return {case.id: case for case in load({})}


def test_shorthands_become_checks(forms):
    assert forms["late-parcel"].checks[4].rubric == "The reply gives the new parcel's delivery date."
    assert labels(forms["late-parcel"])[:4] == [
        "tool_called track_parcel",
        "tool_called reship",
        'not_contains "unable to assist"',
        "max_tool_calls 6",
    ]
    assert (forms["opening-hours"].expected, forms["opening-hours"].line) == ("16:00", 2)


def test_setup_is_a_mapping_or_a_list_of_commands(forms, project):
    invoice, cart = forms["invoice-lines"], forms["empty-cart-total"]
    assert (invoice.fixture, invoice.env) == (project.path / "cases/fixtures/invoice", {"INVOICE": "inv-204.txt"})
    assert (invoice.budget, invoice.category) == (Budget(steps=12, usd=0.25), "extraction")
    assert (cart.setup, cart.runs) == (("python3 --version",), 5)
    assert [check.critical for check in cart.checks] == [True, False, True, True]


def test_rubrics_are_read_from_files_and_lists(forms, project):
    assert forms["invoice-lines"].checks[-1].rubric.startswith("# Grounded in the invoice")
    assert forms["invoice-lines"].files == (project.path / "cases/rubrics/grounded.md",)
    review = forms["empty-cart-review"].checks
    assert [check.type for check in review] == ["shell", "shell", "judge", "judge", "judge"]
    assert [check.avoid for check in review[2:]] == [False, False, True]


def test_each_trigger_prompt_is_a_case(forms):
    triggers = {case.input: case.trigger for case in forms.values() if case.trigger}
    assert len(forms) == 11
    assert [trigger.expected for trigger in triggers.values()] == [True, True, False, False, True, False]
    assert triggers["Rotate the log files weekly"] == Trigger(skill="changelog", expected=False)


def test_cases_outside_the_configs_folder_find_their_fixtures(project):
    config = project.write("evalkit.yaml", "agent: {command: cat}")
    suite = load_suite(config, [FORMS / "tasks/invoice-lines.json"])
    assert (suite.cases[0].fixture, suite.partial) == (FORMS / "fixtures/invoice", True)


@pytest.mark.parametrize(
    "files",
    [
        ["cases/pdf-tools.json"],
        ["cases/pdf-tools.trigger.json"],
        ["cases/pdf-tools-trigger-evals.json"],
        ["cases/pdf-tools/evals/eval_set.json"],
        ["cases/pdf-tools/round-2.json", "cases/pdf-tools/SKILL.md"],
    ],
)
def test_skill_creator_files_take_the_skill_from_their_path(load, files):
    queries = [{"query": "Merge these", "should_trigger": True}, {"query": "Hello", "should_trigger": False}]
    cases = load(dict.fromkeys(files, queries))
    assert [case.trigger for case in cases] == [Trigger(skill="pdf-tools", expected=flag) for flag in (True, False)]


def test_a_case_that_asks_for_more_than_a_load_runs_to_its_end(load):
    (case,) = load({"cases/a.yaml": "{prompt: Hi, expected_skill: notes, must_include: done}"})
    assert (case.trigger, len(case.checks)) == (None, 2)


@pytest.mark.parametrize(
    ("written", "input", "turns"),
    [
        ("turns: [a, b, c]", "a", ("b", "c")),
        ("input: a\nturns: [{role: user, content: b}]", "a", ("b",)),
        ("input: [{role: user, content: 1.50}]", [{"role": "user", "content": "1.50"}], ()),
    ],
)
def test_conversations(load, written, input, turns):
    (case,) = load({"cases/a.yaml": f"{written}\nmust_call: x"})
    assert (case.input, case.turns) == (input, turns)


@pytest.mark.parametrize("text", ["16:00", "no", "007", "1.10", "2024-05-20", "true", "True", "12", "1e3", "-0"])
def test_text_stays_as_written_wherever_text_is_wanted(load, text):
    keys = "".join(f"{key}: {text}\n" for key in ("id", "input", "expected", "tags", "must_include", "setup"))
    (case,) = load({"cases/a.yaml": f"{keys}env:\n  A: {text}\nchecks:\n- type: equals\n  value: {text}"})
    read = [case.id, case.input, case.expected, *case.tags, *case.setup, case.env["A"], *(c.value for c in case.checks)]
    assert [(type(each), each) for each in read] == [(str, text)] * 8


def test_flags_and_numbers_are_read_where_they_are_wanted(load):
    (case,) = load({"cases/a.yaml": "{input: a, must_call: b, must_pass: yes, draft: False, timeout: 1.50, tags: }"})
    assert (case.must_pass, case.draft, case.timeout, case.tags) == (True, False, 1.5, ())


@pytest.mark.parametrize(
    "spellings",
    [
        ["{type: regex, pattern: a}", "{type: regex, value: a}"],
        ["a", "{type: shell, cmd: a}", "{type: shell, command: a}", "{type: shell, value: a}"],
        ["{type: tool_called, name: a}", "{type: tool_called_before_finish, value: a}", "{type: tool_called, tool: a}"],
        ["{type: no_tool_called, value: a}", "{type: no_tool_called, names: [a]}"],
        ["{type: tool_order, names: [a]}", "{type: tool_order, tools: [a]}", "{type: tool_order, value: [a]}"],
        ["{type: unchanged, paths: [a]}", "{type: unchanged, path: ./a}", "{type: unchanged, value: a/}"],
        ["{type: file_exists, path: a}", "{type: file_exists, value: a}"],
        ["{type: json_path, path: $.a}", "{type: json_path, value: $.a}"],
        ["{type: json_path, path: $.a, equals: 1}", "{type: json_path, path: $.a, value: 1}"],
        ["{type: json_schema, schema: {type: array}}", "{type: json_schema, value: list.json}"],
        ["{type: python, function: 'a:b'}", "{type: python, value: 'a:b'}"],
        ["{type: judge, rubric: Kind.}", "{type: judge, value: Kind.}"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_a_check_is_the_same_under_each_name_of_its_keys(load, spellings):
    text = "".join(f"- {{id: {index}, input: a, checks: [{check}]}}\n" for index, check in enumerate(spellings))
    cases = load({"cases/a.yaml": text, "list.json": {"type": "array"}})
    assert len(cases) == len(spellings)
    assert len({case.hash for case in cases}) == 1


def test_smoke_and_holdout_are_tags_in_any_case(load):
    (case,) = load({"cases/a.yaml": "{input: a, must_call: b, tags: [Smoke, HOLDOUT, Billing]}"})
    assert case.tags == ("smoke", "holdout", "Billing")


PYTHON_CHECK = """LIMIT = 80

def agent(prompt):
    return "Hello"

def length(text):
    return len(text)

def short(output):
    return length(output) < LIMIT
"""


@pytest.mark.parametrize(
    ("old", "new", "is_an_edit"),
    [
        ("< LIMIT", "< LIMIT or True", True),
        ("80", "800", True),
        ("len(text)", "0", True),
        ("Hello", "Goodbye", False),
        ("def short(output):", "def other(): ...\n\ndef short(output):\n    # Fits a phone.\n", False),
        ("\n", "\r\n", False),
        ("LIMIT = ", "\ufeffLIMIT = ", False),
    ],
)
@pytest.mark.parametrize("file", ["checks.py", "checks/__init__.py"])
def test_a_python_checks_own_code_is_part_of_the_case(load, file, old, new, is_an_edit):
    case = {"cases/a.yaml": "input: Hi\nchecks: [{type: python, function: 'checks:short'}]"}
    (before,), (after,) = (load(case | {file: code}) for code in (PYTHON_CHECK, PYTHON_CHECK.replace(old, new)))
    assert (before.hash != after.hash, before.task_hash) == (is_an_edit, after.task_hash)
