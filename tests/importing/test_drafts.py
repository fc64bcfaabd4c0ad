import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.cases.forms import CaseForm
from evalkit.cases.importing.drafts import render
from evalkit.cases.importing.privacy import redacted
from evalkit.cases.importing.trace import Trace
from evalkit.cases.load import load_suite
from evalkit.documents import PARSERS
from evalkit.documents.validation import validate
from tests.project import DATA

TAU_BENCH = DATA / "tau-bench-gpt-4o-airline.json"


def conversation(text, **keys):
    call = {"type": "tool_use", "id": "1", "name": "lookup", "input": {}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": text}]},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "found"}]},
        {"role": "assistant", "content": "Call 415-555-0132."},
    ]
    return {"messages": messages, **keys}


def write_traces(project, *records):
    project.write("evalkit.yaml", {"agent": project.script("print(json.dumps({'output': '', 'tool_calls': []}))")})
    return project.write("traces.jsonl", "\n".join(map(json.dumps, records)))


def cases(project):
    return {case.input: case for case in load_suite(project.path / "evalkit.yaml").cases}


def test_every_failure_and_a_sample_become_redacted_drafts(project):
    signs = [{"reward": 0.0}, {"passed": False}, {"error": "ann@example.com is unknown"}, {"status": "FAILED"}]
    failed = [conversation(f"bad {number}", **sign) for number, sign in enumerate(signs)]
    good = [conversation(f"good {number}", reward=1, error=None) for number in range(20)]
    project.evalkit(
        "import", "traces", write_traces(project, *failed, *good, good[0]["messages"]), "--sample", 3, expect=0
    )
    found = cases(project)
    assert sorted(input.split()[0] for input in found) == ["bad"] * 4 + ["good"] * 3
    assert all(case.draft for case in found.values())
    suggested = {(input.split()[0], case.checks[0].type, case.expected) for input, case in found.items()}
    assert suggested == {("bad", "judge", None), ("good", "tool_called", "Call [phone].")}
    written = "".join(case.file.read_text() for case in found.values())
    assert "example.com" not in written and "555-" not in written


def test_importing_again_keeps_edits_moves_and_deletions(project):
    records = [conversation(text) for text in ("edited", "moved", "deleted")]
    project.evalkit("import", "traces", write_traces(project, *records), expect=0)
    edited, moved, deleted = (cases(project)[text].file for text in ("edited", "moved", "deleted"))
    edited.write_text(edited.read_text().replace("input: edited", "input: mine"))
    moved.rename(project.path / "cases/kept.yaml")
    deleted.unlink()
    project.evalkit("import", "traces", write_traces(project, conversation("new"), *records), expect=0)
    assert sorted(cases(project)) == ["mine", "moved", "new"]
    project.evalkit("import", "traces", write_traces(project, records[1]), "--out", "cases/other", expect=0)
    assert not (project.path / "cases/other").exists()


def test_no_failure_is_lost_and_no_record_goes_uncounted(project):
    records = [conversation("twice", reward=1), conversation("twice", reward=0), conversation("fine", failed="false")]
    records += [conversation("nested", metadata={"success": False}), conversation(" "), {"messages": []}]
    said = project.evalkit("import", "traces", write_traces(project, *records), "--sample", 0, expect=0).stdout
    assert sorted(cases(project)) == ["nested", "twice"]
    assert "Left out 2 " in said


def test_a_tool_whose_name_looks_like_a_key_keeps_it():
    tools = ["mcp__Salesforce__get_Account_details_v2", "mail ann@example.com"]
    written = render(Trace(id="a", source="b", failure=None, input="c", needed_tools=tools))
    assert f"must_call:\n- {tools[0]}\n- mail [email]\n" in written


def test_a_bad_line_is_named_and_nothing_is_written(project):
    file = write_traces(project, conversation("a"), {"text": "b"})
    assert "traces.jsonl:2: This is not a conversation" in project.evalkit("import", "traces", file, expect=2).stderr
    assert not (project.path / "cases").exists()


def test_a_draft_gates_only_once_it_is_approved(project):
    project.evalkit("import", "traces", write_traces(project, conversation("a"), conversation("b")), expect=0)
    project.write("cases/own.yaml", "{input: Hi, max_tool_calls: 0}")
    project.evalkit("run", "-k", 1, expect=0)
    case = cases(project)["a"]
    saved = b"\xef\xbb\xbf# Mine\r\n" + case.file.read_bytes().replace(b"\n", b"\r\n")
    case.file.write_bytes(saved)
    assert case.id in project.evalkit("import", "approve", expect=0).stdout
    assert "Approved 1 of 2" in project.evalkit("import", "approve", case.id, expect=0).stdout
    assert case.file.read_bytes() == saved.replace(b"draft: true\r\n", b"")
    project.evalkit("run", "-k", 1, expect=1)
    assert project.run_json()["regressed"] == [case.id]


def test_approval_changes_nothing_unless_it_can_change_everything(project):
    project.suite({"command": "cat"}, [{"id": "a", "input": "a", "must_call": "x", "draft": True}])
    project.write("cases/b.yaml", "input: b\nmust_call: x\ndraft: true\n")
    assert "cases.json:1: `draft` shares its line" in project.evalkit("import", "approve", "--all", expect=2).stderr
    assert all(case.draft for case in cases(project).values())


@pytest.mark.skipif(not TAU_BENCH.exists(), reason="needs τ-bench's conversations")
def test_a_tau_bench_conversation_runs_as_a_case(project):
    agent = """
        said = request["input"]
        calls = [{"name": "book_reservation"}] if len(said) > 8 and isinstance(said, list) else []
        print(json.dumps({"output": "Go on.", "tool_calls": calls}))
    """
    project.write("evalkit.yaml", {"agent": project.script(agent)})
    assert "126 drafts to cases/drafts, 116 from a failed" in project.evalkit("import", "traces", TAU_BENCH).stdout
    drafts = load_suite(project.path / "evalkit.yaml").cases
    (case,) = [case for case in drafts if "task_id 0, trial 0" in case.file.read_text()]
    record = json.loads(TAU_BENCH.read_text())[0]
    said = [message["content"] for message in record["traj"] if message["role"] == "user"]
    assert [case.input, *case.turns] == said[:-1]
    project.evalkit("import", "approve", case.id, expect=0)
    project.evalkit("run", "-k", 1, expect=0)
    (trial,) = project.trials()
    assert [(check["label"], check["outcome"]) for check in trial["checks"]] == [
        ("tool_called book_reservation", "pass")
    ]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Ann.O'Neil+x@mail.example.co.uk, bo%40example.com", "[email], [email]"),
        ("+44 20 7946 0958 or (415) 555-0132 or 415.555.0132", "[phone] or [phone] or [phone]"),
        ("tel:07700900123, 555-0132, 2024-05-20 4155550132", "tel:[phone], [phone], 2024-05-20 [phone]"),
        ("电话13800138000", "电话[phone]"),
        ("030/12345678, +49 (0)30 / 1234-567, 415/555-0132", "[phone], [phone], [phone]"),
        ("use wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY.", "use [key]."),
        ("sk-ant-" + "api03-abcdefghijklmnop and ghp_" + "a" * 36, "[key] and [key]"),
        ("AKIA" + "IOSFODNN7EXAMPLE eyJhbGciOiJ9.eyJzdWIiOiJ9.c2ln", "[key] [key]"),
        ('{"api_key": "plainword"} Bearer abc123def456ghi', '{"api_key": "[key]"} Bearer [key]'),
        ("my password is hunter22 ok", "my password is [key] ok"),
        ("a -----BEGIN RSA PRIVATE" + " KEY-----\nabc\n-----END RSA PRIVATE KEY----- b", "a [key] b"),
    ],
)
def test_private_text_is_redacted(text, left):
    assert redacted(text) == left


@pytest.mark.parametrize(
    "text",
    [
        "Order 7731 of 2024-05-20 15:00 cost $1,250.50, flight HAT136",
        "mia_li_3668 paid with credit_card_4421486 for ORD-2024-000123",
        "From 05/20/24 - 05/25/24, see /orders/12345/67890",
        "My password is forgotten, and the basic economy task-list is long",
    ],
)
def test_what_a_case_needs_is_kept(text):
    assert redacted(text) == text


@pytest.mark.parametrize("piece", ["a", "a.", "a@", "a'", "1 ", "1-", "eyJ", "key=", "://a:", "-----BEGIN PRIVATE KEY"])
def test_long_text_does_not_stall_redaction(piece):
    assert redacted(piece * 50_000 + " ann@example.com").endswith(("[email]", "[key]"))


@given(st.text(min_size=1) | st.sampled_from(["1e3", "True", "null", "a #1", " a\n\nb \n\n", "a\x85b\r\n", "<<"]))
def test_any_text_survives_being_written_as_a_draft(text):
    written = render(Trace(id="a", source="b", failure=None, input=text, turns=[text]))
    form = validate(CaseForm, PARSERS[".yaml"](written, Path("a.yaml"))[0])
    assert [form.input, *form.turns] == [redacted(text)] * 2


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (r'{"note": "Call\n415 555 0132"}', r'{"note": "Call\n[phone]"}'),
        (r'{"note": "Use\nsk-ant-abcdefghijklmnop"}', r'{"note": "Use\n[key]"}'),
        ("phone-555-123-4567", "phone-[phone]"),
        ("Bearer abcdefghijklmnopqrstuvwxyz", "Bearer [key]"),
    ],
)
def test_what_touches_the_word_before_it_is_redacted_too(text, left):
    assert redacted(text) == left
