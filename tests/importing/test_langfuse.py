import json

import pytest
import yaml

from tests.fakes.langfuse import KEYS, FakeLangfuse
from tests.fakes.loopback import serve

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def langfuse(monkeypatch):
    fake = FakeLangfuse()
    with serve(fake.handle) as url:
        for name, value in {**KEYS, "LANGFUSE_BASE_URL": f"{url}/"}.items():
            monkeypatch.setenv(name, value)
        yield fake


def add_trace(langfuse, name, input, failed=False, output="Done.", **row):
    langfuse.add(name, isRootObservation=True, input=input, output=output, **row)
    error = {"level": "ERROR", "statusMessage": "no such order"} if failed else {}
    langfuse.add(name, type="TOOL", name="lookup", **error, **row)


def drafts(project):
    read = (yaml.safe_load(file.read_text()) for file in project.path.glob("cases/drafts/*.yaml"))
    return {draft["metadata"]["source"].split()[-1]: draft for draft in read}


def test_every_failed_trace_and_a_sample_are_found_past_empty_pages(project, langfuse):
    for number in range(12):
        add_trace(langfuse, f"t{number}", f"Where is order {number}?", failed=number < 5)
    project.write("evalkit.yaml", "agent: {command: cat}")
    assert "Wrote 8 drafts to cases/drafts, 5 from" in project.evalkit("import", "langfuse", "--sample", 3).stdout
    found = drafts(project)
    assert {found[f"t{number}"]["metadata"]["failure"] for number in range(5)} == {"lookup: no such order"}
    good = [draft for draft in found.values() if "failure" not in draft["metadata"]]
    assert [(draft["must_call"], draft["expected"]) for draft in good] == [(["lookup"], "Done.")] * 3
    assert "8 cases (8 in draft)" in project.evalkit("validate", expect=0).stdout

    langfuse.queries.clear()
    assert "No new trace" in project.evalkit("import", "langfuse", "--sample", 3, expect=0).stdout
    assert not any("traceId" in query for query in langfuse.queries)


def test_raw_strings_become_inputs(project, langfuse):
    chat = [{"role": role, "content": role[0]} for role in ("system", "user", "assistant", "user")]
    raw = {
        TRACE_ID: ("Mail ann@example.com {not json", "Mail [email] {not json"),
        "string": ('"Hello"', "Hello"),
        "number": ("1.10", "1.10"),
        "observed": ('{"args": [], "kwargs": {"question": "Why?"}}', "Why?"),
        "positional": ('{"args": ["How?"], "kwargs": {}}', "How?"),
        "chat": (json.dumps({"messages": chat}), chat[1:]),
        "short": (json.dumps(chat[:3]), "u"),
        "langchain": (
            '{"messages": [{"type": "system", "content": "s"}, {"type": "human", "content": "Who?"}]}',
            "Who?",
        ),
        "otel": ('[{"role": "user", "parts": [{"type": "text", "content": "When?"}]}]', "When?"),
        "other": ('{"order": 7}', '{"order": 7}'),
    }
    for name, (input, _) in raw.items():
        add_trace(langfuse, name, input, output='{"role": "assistant", "content": "Done."}')
    add_trace(langfuse, "silent", None)
    add_trace(langfuse, "inner", None, output=None)
    langfuse.add("inner", type="GENERATION", input="Within", output="Done.")
    assert "Left out 1 " in project.evalkit("import", "langfuse", "--sample", 20, expect=0).stdout
    found = drafts(project)
    assert {name: draft["input"] for name, draft in found.items()} == {"inner": "Within"} | {
        name: input for name, (_, input) in raw.items()
    }
    assert {draft["expected"] for draft in found.values()} == {"Done."}


def test_filters_reach_langfuse(project, langfuse):
    add_trace(langfuse, "old", "a", environment="production", startTime="2025-01-01T00:00:00Z")
    add_trace(langfuse, "staged", "b", failed=True, environment="staging")
    add_trace(langfuse, "wanted", "c", environment="production")
    project.evalkit("import", "langfuse", "--since", "2026-01-01", "--environment", "production", expect=0)
    assert list(drafts(project)) == ["wanted"]


def test_a_named_score_marks_the_traces_that_answered_badly(project, langfuse):
    values = {"false": False, "true": True, "minus": -1, "half": 0.5, "word": "bad"}
    for name, value in values.items():
        add_trace(langfuse, name, "Hi")
        langfuse.scores.append({"name": "thumbs", "value": value, "subject": {"kind": "trace", "id": name}})
    add_trace(langfuse, "inner", "Hi")
    inner = {"kind": "observation", "id": "o1", "traceId": "inner"}
    langfuse.scores += [
        {"name": "thumbs", "value": 0, "subject": inner, "comment": "Ask ann@example.com"},
        {"name": "thumbs", "value": 0, "subject": {"kind": "session", "id": "half"}},
        {"name": "hallucination", "value": False, "subject": {"kind": "trace", "id": "true"}},
    ]
    assert "no score named `thumb`" in project.evalkit("import", "langfuse", "--score", "thumb", expect=2).stderr
    project.evalkit("import", "langfuse", "--score", "thumbs", "--sample", 0, expect=0)
    failures = {name: draft["metadata"]["failure"] for name, draft in drafts(project).items()}
    assert failures == {"false": "thumbs: false.", "minus": "thumbs: -1.", "inner": "thumbs: 0. Ask [email]"}


def test_wrong_or_missing_keys_are_named(project, langfuse):
    said = project.evalkit("import", "langfuse", env={"LANGFUSE_SECRET_KEY": "sk-lf-wrong"}, expect=2).stderr
    assert "401" in said and "LANGFUSE_SECRET_KEY" in said and "sk-lf-wrong" not in said
    assert len(langfuse.queries) == 1
    said = project.evalkit("import", "langfuse", env={"LANGFUSE_PUBLIC_KEY": ""}, expect=2).stderr
    assert "LANGFUSE_PUBLIC_KEY is not set" in said


def test_a_rate_limit_is_waited_out(project, langfuse):
    add_trace(langfuse, "a", "Hi")
    langfuse.status_for = lambda query: 429 if len(langfuse.queries) % 3 else None
    project.evalkit("import", "langfuse", expect=0)
    assert list(drafts(project)) == ["a"]


def test_an_import_that_is_cut_short_keeps_its_drafts_and_goes_on_later(project, langfuse):
    add_trace(langfuse, "failed", "Hi", failed=True)
    add_trace(langfuse, "good", "Ho")
    langfuse.status_for = lambda query: 429 if query.get("traceId") == "good" else None
    assert "HTTP 429" in project.evalkit("import", "langfuse", expect=3).stderr
    assert list(drafts(project)) == ["failed"]
    langfuse.status_for = lambda query: None
    assert "Wrote 1 draft " in project.evalkit("import", "langfuse", expect=0).stdout
