import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evalkit.documents import PARSERS, read_documents, read_text
from evalkit.documents.scalars import as_data
from evalkit.problems import InvalidInput

SAMPLES = {
    "a.yaml": "- id: a\n  input: |\n    one\n    two\n- id: b\n",
    "a.json": '[{"id": "a",\n"input": "one\\ntwo\\n"},\n{"id": "b"}]\n',
    "a.jsonl": '{"id": "a", "input": "one\\ntwo\\n"}\n{"id": "b"}\n',
}
SAVED = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: f"\n \n{text}\n\n",
    "no final newline": str.rstrip,
}
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e90, 1e90).filter(lambda x: abs(x) > 1e-90) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=8), inner, max_size=4),
    max_leaves=12,
)


def parse(text, ending=".yaml"):
    return PARSERS[ending](text, Path(f"file{ending}"))


def refusal(text, ending=".yaml"):
    with pytest.raises(InvalidInput) as raised:
        parse(text, ending)
    return raised.value.problems[0]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, name, saved):
    (tmp_path / name).write_bytes(SAVED[saved](SAMPLES[name]).encode())
    entries = [entry.value for document in read_documents(tmp_path / name) for entry in document.entries()]
    assert entries == [{"id": "a", "input": "one\ntwo\n"}, {"id": "b"}]


def test_each_yaml_document_is_read_and_empty_ones_are_not():
    documents = parse("---\na: 1\n---\n# nothing\n---\nb: 2\n...\n")
    assert [(document.value, document.line) for document in documents] == [({"a": 1}, 2), ({"b": 2}, 6)]


@pytest.mark.parametrize("text", ["16:00", "no", "on", "Yes", "007", "0x1F", "1_000", "2024-05-20", ".inf", "+44", "="])
def test_what_only_looks_like_another_type_is_text(text):
    assert parse(f"a: {text}")[0].value == {"a": text}


@pytest.mark.parametrize(("text", "meaning"), [("1.10", 1.1), ("1e3", 1000), (".5", 0.5), ("True", True), ("-3", -3)])
def test_numbers_and_flags_keep_both_their_text_and_their_meaning(text, meaning):
    value = parse(f"a: {text}")[0].value["a"]
    assert (str(value), as_data(value)) == (text, meaning)


def test_merges_yield_to_own_keys_and_keep_their_lines():
    document = parse("a: &a\n  x: 1\n  y: 2\nb:\n  y: 3\n  <<: *a\n")[0]["b"]
    assert (document.value, document["x"].line, document["y"].line) == ({"x": 1, "y": 3}, 2, 5)


@pytest.mark.parametrize(
    ("ending", "text", "line", "said"),
    [
        (".yaml", "a: 1\nb: 2\na: 3", 3, "`a` appears twice"),
        (".json", '{"a": "}{\\"b\\":",\n"b": {"a": 1},\n"b": 2}', 3, "`b` appears twice"),
        (".jsonl", '{}\n\n{"a": 1, "a": 2}', 3, "`a` appears twice"),
        (".yaml", "id: a\ninput: Refund order #123 please", 2, "ends this text at the `#`"),
        (".yaml", "input: Post it in #général", 1, "ends this text at the `#`"),
        (".yaml", "cmd: ! grep -q TODO a.py", 1, "as a tag"),
        (".yaml", "a: !!python/object/apply:os.getcwd []", 1, "as a tag"),
        (".yaml", "input: {{ name }}", 1, "key is not text"),
        (".yaml", "a: &a [*a]", 1, "no finished anchor"),
        (".yaml", 'a: 1\nb: "open\nc: 2\n', 2, "not valid YAML"),
        (".yaml", "a:\n\tb: 1", 2, "not valid YAML"),
        (".yaml", "é: é\nb: \0", 2, "control character"),
        (".json", '{"a": 1,\n}', 2, "not valid JSON"),
        (".json", '{"a": NaN}', 1, "not a number"),
        (".json", '{"a": 1e999}', 1, "not a number"),
    ],
)
def test_what_would_be_misread_is_refused_on_its_line(ending, text, line, said):
    problem = refusal(text, ending)
    assert said in problem.message
    assert problem.line == line
    assert problem.fix


def test_comments_are_still_comments():
    assert parse("a: two words #note\nb: one two three # 4\nc: 'x #1' #2")[0].value == {
        "a": "two words",
        "b": "one two three",
        "c": "x #1",
    }


@pytest.mark.parametrize(
    "line",
    [
        "timeout: 300 #5min",
        "must_pass: true #1234",
        "id: late-parcel #1234",
        "command: python agent.py --fast #quick",
        "command: uv run agent.py #local",
        "cmd: python3 -m unittest #slow",
        "input: Where is my parcel? #todo",
    ],
)
def test_a_comment_after_a_number_name_command_or_whole_sentence_needs_no_space(line):
    assert parse(line)[0].value == parse(line.partition(" #")[0])[0].value


@pytest.mark.parametrize(
    ("text", "cause"), [("a:\n\tb: 1", "tabs"), ("a:\xa01\nb: 2", "no-break"), ("```\na: 1", "fence")]
)
def test_what_pasting_leaves_behind_is_named(text, cause):
    assert cause in refusal(text).fix


def test_json_lines_may_be_pretty_printed():
    assert [(each.value, each.line) for each in parse('{\n"a": 1\n}\n[\n2]', ".jsonl")] == [({"a": 1}, 1), ([2], 4)]


def test_every_bad_json_line_is_listed():
    with pytest.raises(InvalidInput) as raised:
        parse('{"a": "x\u2028y"}\n{\n{}\noops', ".jsonl")
    assert [problem.line for problem in raised.value.problems] == [2, 4]


def test_another_encoding_is_refused_on_its_line(tmp_path):
    (tmp_path / "a").write_bytes("one\ncafé".encode("latin-1"))
    with pytest.raises(InvalidInput, match=r"a:2: This is not UTF-8"):
        read_text(tmp_path / "a")


def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "a.yaml")
    with pytest.raises(InvalidInput, match="not a regular file"):
        read_documents(tmp_path / "a.yaml")


@given(values)
def test_any_value_survives_each_format(value):
    assert parse(json.dumps([value], indent=1), ".json")[0].value == [value]
    assert parse(json.dumps([value], ensure_ascii=False), ".jsonl")[0].value == [value]
    assert as_data(parse(yaml.safe_dump([value]))[0].value) == [value]


@given(st.lists(values, min_size=1, max_size=5))
def test_json_lines_are_where_the_items_start(items):
    parts = [json.dumps(item, indent=1) for item in items]
    starts = [2 + sum(part.count("\n") + 1 for part in parts[:index]) for index in range(len(parts))]
    assert [entry.line for entry in parse("[\n" + ",\n".join(parts) + "]", ".json")[0].entries()] == starts


@given(
    st.lists(st.sampled_from([*"[]{}:,-?&*!|>#'\"\n\t a1\x85\ufeff", ": ", "- ", "<<", "&a ", "*a", " #1", "---\n"]))
)
def test_any_text_is_read_or_refused(pieces):
    for ending in PARSERS:
        try:
            assert all(document.line >= 1 for document in parse("".join(pieces), ending))
        except InvalidInput as invalid:
            assert invalid.problems


@pytest.mark.parametrize("ending", [".yaml", ".json"])
def test_nesting_is_allowed_up_to_its_limit(ending):
    assert parse("[" * 100 + "]" * 100, ending)
    assert "100 levels" in refusal("[" * 101 + "]" * 101, ending).message


def aliases(first, repeat, levels):
    rows = [f"a{level}: &a{level} {repeat.replace('*', f'*a{level - 1}')}" for level in range(1, levels)]
    return "\n".join([f"a0: &a0 {first}", *rows])


HOSTILE = {
    "deep.yaml": (lambda: "[" * 5_000_000, "100 levels"),
    "deep-block.yaml": (lambda: "- " * 2_000_000, "100 levels"),
    "deep.json": (lambda: '{"a":' * 2_000_000, "100 levels"),
    "deep-aliases.yaml": (lambda: aliases("[]", "[*]", 500), "100 levels"),
    "laughs.yaml": (lambda: aliases("[]", "[*, *, *, *, *, *, *, *, *]", 30), "Aliases expand"),
    "long-laughs.yaml": (lambda: aliases("x" * 1_000_000, "[*, *, *, *]", 8), "Aliases expand"),
    "merges.yaml": (lambda: aliases("{x: 1}", "{l: {<<: *}, r: {<<: *}}", 60), "Aliases expand"),
    "wide.yaml": (lambda: "- 1\n" * 8_000_000, "more than 1,000,000 values"),
    "wrong.json": (lambda: json.dumps([1] * 300_000), "The rest of this file was not read"),
    "large.jsonl": (lambda: " " * (32 * 2**20 + 1), "larger than 32 MiB"),
    "digits.json": (lambda: "1" * 1_000_000, "not valid JSON"),
}
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from evalkit.cli import main
main()
"""


def test_files_past_a_limit_are_refused_within_little_memory_and_time(project):
    project.write("evalkit.yaml", "agent: {command: cat}")
    (project.path / "cases").mkdir()
    for name, (text, _) in HOSTILE.items():
        (project.path / "cases" / name).write_text(text())
    done = subprocess.run([sys.executable, "-c", CAPPED, "validate"], cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    said = {line.partition(":")[0]: line for line in done.stderr.splitlines()}
    for name, (_, reason) in HOSTILE.items():
        assert reason in said[f"cases/{name}"]
