import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalkit.cases.build import CaseFile
from evalkit.cases.forms import CaseForm
from evalkit.cases.load import load_config
from evalkit.config import AgentConfig, ClaudeCode, Config
from evalkit.documents import PARSERS
from evalkit.documents.validation import validate
from evalkit.problems import InvalidInput
from evalkit.trials.checks.registry import check_types, spellings

CASE = {"cases/a.yaml": "{input: Hi, must_call: greet}"}


@pytest.mark.parametrize("command", ["validate", "run"])
def test_every_problem_is_listed_with_file_line_and_fix_before_any_agent_call(project, command):
    project.write("evalkit.yaml", "agent:\n  command: touch called\n  cwd: project\nconcurency: 2\n")
    project.write(
        "cases/a.yaml",
        """\
        - id: one
          input: Hi
          cheks: ["true"]
        - id: two
          input: Hi
          checks:
            - type: contians
        - id: three
          input: Hi
        """,
    )
    project.write("cases/b.jsonl", '\n{"id": "one", "input": "Hi", "must_call": "a"}')
    assert project.evalkit(command, expect=2).stderr.splitlines() == [
        "evalkit.yaml:4: `concurency` is not a known key. Did you mean `concurrency`?",
        "cases/a.yaml:3: `cheks` is not a known key. Did you mean `checks`?",
        "cases/a.yaml:7: `contians` is not a type of check. Did you mean `contains`?",
        "cases/a.yaml:8: This case has no required check, so it could never fail. Add `checks`.",
        "cases/b.jsonl:2: The id `one` is also that of the case at cases/a.yaml:1. "
        "Give each case its own `id`, or remove the copy.",
    ]
    assert not (project.path / "called").exists()


def test_validate_counts_what_it_read(project):
    project.suite(
        {"command": "cat"}, [{"input": "a", "must_call": "x"}, {"input": "b", "must_call": "x", "draft": True}]
    )
    assert project.evalkit("validate", expect=0).stdout == "The config and 2 cases (1 in draft) are valid.\n"


def test_validate_knows_the_skills(project):
    project.suite({"claude_code": None}, [{"prompt": "Notes", "expected_skill": "changelg"}])
    project.write(".claude/skills/changelog/SKILL.md", "---\nname: changelog\ndescription: Writes notes.\n---\nBody")
    assert "cases/cases.json:1: There is no skill named `changelg`" in project.evalkit("validate", expect=2).stderr


def test_a_prompt_is_never_a_template(project):
    prompt = "{{ a }} {% if {# ${HOME} %s"
    project.suite(project.script("print(request['input'])"), [{"input": prompt, "must_include": prompt}])
    project.evalkit("run", "-k", 1, expect=0)
    assert project.trials()[0]["reply"]["output"].strip() == prompt


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("", "1: A config is one mapping"),
        ("cases: cases", "1: `agent` is missing"),
        ("agent: python a.py", "1: `agent` should be a mapping"),
        ("agent: {model: m}", "1: `agent` does not say how the agent runs"),
        ("agent:\n  command: a\n  http: http://a", "3: `agent` has both `command` and `http`"),
        ("agent: {comand: a}", "1: `agent.comand` is not a known key. Did you mean `command`?"),
        ("agent: {command: 'a \"b'}", "1: The command cannot be split"),
        ("agent: {command: cd a && b}", "1: The command is not run by a shell"),
        ("agent: {python: agent.py}", "1: `agent.py` does not name a function"),
        ("agent: {http: 'localhost:80'}", "1: `http` is not a web address"),
        ("agent:\n  http:\n    ur: http://a", "3: `agent.http.ur` is not a known key. Did you mean `url`?"),
        ("agent:\n  http: {url: 'http://a', body: {q: $.inpt}}", "2: `agent.http`: The request has no `inpt`"),
        ("agent: {http: 'http://a', cwd: project}", "1: `cwd` has no effect"),
        ("agent: {command: a, timeout: true}", "1: `timeout` should be a number"),
        ("agent: {command: a}\ngate: {policy: stict}", "2: `gate.policy` should be"),
        ("agent: {command: a}\nbudget: {usd: 5}", "2: `budget.usd` should be a mapping"),
        ("agent: {command: a}\nbudget:\n  smok: {usd: 5}", "3: `smok` is not a set, so its budget limits nothing. Did"),
        ("agent: {command: a}\ncases:\n- cases\n- casse", "4: There is no `casse`"),
        ("agent: {command: a}\nwatch: a/**, b/**", "2: `a/**, b/**` is one name"),
        ("agent: {command: a}\ncases: []", "2: No case was found"),
    ],
)
def test_a_bad_config_has_one_problem(problems, config, said):
    (problem,) = problems(CASE | {"evalkit.yaml": config})
    assert problem.startswith(f"evalkit.yaml:{said}")


@pytest.mark.parametrize("options", ["", "{}", "null"])
def test_claude_code_needs_no_options(project, options):
    assert load_config(project.write("e.yaml", f"agent:\n  claude_code: {options}")).agent.claude_code == ClaudeCode()


def test_blank_keys_and_short_forms_in_a_config(project):
    text = """
    agent:
      env:
        # DEBUG: 1
      needs:
      cwd: project
      http: {url: "http://a", headers: , start: [node, my server.js, 8080], reply: $.text}
    """
    agent = load_config(project.write("e.yaml", text)).agent
    assert (agent.env, agent.needs, agent.http.headers) == ({}, [], {})
    assert (agent.http.start, agent.http.reply) == ("node 'my server.js' 8080", {"output": "$.text"})


def test_a_key_beside_the_list_of_cases_is_named(problems):
    (problem,) = problems({"cases/a.yaml": "cases: [{input: Hi, must_call: a}]\ndefaults: {runs: 3}"})
    assert problem.startswith("cases/a.yaml:2: `defaults` has no effect beside `cases`")


def test_a_python_check_that_its_file_lacks_is_named(problems):
    case = "input: Hi\nchecks: [{type: python, function: 'checks:polit'}]"
    (problem,) = problems({"cases/a.yaml": case, "checks.py": "def polite(output): ..."})
    assert problem == "cases/a.yaml:2: checks.py has no `polit`. Did you mean `polite`?"


def test_variables_are_left_for_the_run_and_a_body_keeps_its_types(project, monkeypatch):
    monkeypatch.setenv("URL", "http://a")
    text = "agent:\n  http:\n    url: ${URL}\n    headers: {V: 1.10}\n    body: {stream: False, t: 0.70, at: 16:00}"
    http = load_config(project.write("e.yaml", text)).agent.http
    assert (http.url, http.headers) == ("${URL}", {"V": "1.10"})
    assert json.dumps(http.body) == '{"stream": false, "t": 0.7, "at": "16:00"}'


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("checks: [{type: contains, value: a, critical: false}]", "no required check"),
        ("checks: [{contains: a}]", "no `type`"),
        ("checks: [{type: contains, value: ''}]", "`value` is empty"),
        ("checks: [{type: regex, value: (a}]", "not a valid regex"),
        ("checks: [{type: regex, value: '[[:digit:]]'}]", "not a valid regex"),
        ("checks: [{type: json_path, path: '$.a[', equals: 1}]", "not a valid JSONPath"),
        ("checks: [{type: json_schema, schema: {type: objct}}]", "schema is not valid at $.type"),
        ("checks: [{type: json_schema, schema: {pattern: (}}]", "schema is not valid at $.pattern"),
        ("checks: [{type: json_schema, schema: {items: {requird: [a]}}}]", "Did you mean `required`?"),
        ("checks: [{type: json_schema, schema: {$ref: '#/type', type: array}}]", "names nothing within"),
        ("checks: [{type: json_schema, schema: absent.json}]", "names no file"),
        ("checks: [{type: file_exists, path: a/../../b}]", "not a path within the workspace"),
        ("checks: [{type: unchanged, paths: [/etc]}]", "not a path within the workspace"),
        ("checks: [{type: unchanged, paths: ['*.{js,ts}']}]", "braces are not expanded"),
        ("checks: [{type: file_contains, path: a}]", "either `value` or `pattern`"),
        ("checks: [{type: tool_called, name: a, min: 0}]", "can never fail"),
        ("checks: [{type: python, function: a}]", "does not name a function"),
        ("rubric: rubrics/absent.md", "names no file"),
        ("must_call: a\nprompt: Ho", "`input` and `prompt` mean the same"),
        ("must_call: a\nfixture: absent", "names no folder"),
        ("must_call: a\nfixture: .", "the agent would see its checks"),
        ("must_call: a\nsetup: {fixtur: a}", "Did you mean `fixture`?"),
        ("must_call: a\nenv: {A=B: c}", "cannot be put in the environment"),
        ("must_not_call: a, b", "For several, write `[a, b]`"),
        ("must_call: a\ntags: smoke, billing", "For several"),
        ("max_steps: n/a", "`max_steps` should be a whole number"),
        ("max_usd: -1", "`max_usd` should be greater"),
        (r'checks: [{type: forbidden, pattern: "\beval"}]', "is a backspace"),
        ("must_call: a\nruns: 0", "greater than 0"),
        ("must_call: a\nskill: notes", "Add `should_trigger`"),
    ],
)
def test_a_bad_case_has_one_problem(problems, keys, said):
    (problem,) = problems({"cases/a.yaml": f"input: Hi\n{keys}"})
    assert problem.startswith("cases/a.yaml:")
    assert said in problem


def mappings(keys, values):
    return st.dictionaries(st.sampled_from(sorted(keys)), values, max_size=4)


words = st.sampled_from(["", " ", "a", "a:b", "(", "$.a", "$[", "\0", "\ud800", "..", "a.md", "user", "x" * 300])
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.just(1.5) | words,
    lambda inner: st.lists(inner, max_size=2) | mappings({"role", "content", "fixture", "env", "url", "$ref"}, inner),
    max_leaves=4,
)
checks = st.sampled_from(sorted(check_types())).flatmap(
    lambda known: mappings({*known[1].model_fields, *spellings(known[1])}, anything).map(
        lambda keys: keys | {"type": known[0]}
    )
)


@settings(max_examples=300)
@given(mappings(CaseForm.model_fields, anything), st.lists(checks, max_size=2))
def test_any_case_is_loaded_or_has_a_placed_problem(tmp_path, keys, checks):
    file = tmp_path / "a.json"
    file.write_text(json.dumps({"input": "Hi", "must_call": "a", "checks": checks} | keys))
    read = CaseFile(file, tmp_path, {})
    assert read.cases or read.problems
    assert all(problem.line == 1 for problem in read.problems)


@settings(max_examples=150)
@given(mappings(Config.model_fields, anything), mappings(AgentConfig.model_fields, anything))
def test_any_config_is_loaded_or_has_a_placed_problem(keys, agent):
    (document,) = PARSERS[".json"](json.dumps({"agent": agent} | keys), Path("e.json"))
    try:
        assert validate(Config, document).agent
    except InvalidInput as invalid:
        assert {problem.line for problem in invalid.problems} == {1}
