import asyncio
from pathlib import Path

import pytest
from aiohttp import web

from evalkit.documents import PARSERS
from evalkit.strict import Mistake
from evalkit.trials.checks import matching
from evalkit.trials.checks.base import Evidence, MissingEvidence
from evalkit.trials.checks.registry import parse_check
from evalkit.trials.record import Reply, ToolEvent
from tests.fakes.loopback import serve

INVOICE = {"paid": True, "note": None, "lines": [{"amount": "12.50", "n": 1}, {"amount": "64.00", "n": 2}]}
CALLS = [
    ToolEvent(name="lookup", input={"order": "7731", "full": True}),
    ToolEvent(name="refund", input={"order": "7731", "amount": 12.5}, error="locked"),
    ToolEvent(name="refund", input={"amount": 12.5, "order": "7731"}, error="locked"),
    ToolEvent(name="lookup", input={"order": "9"}),
    ToolEvent(name="refund", input={"order": "7731", "amount": 12.5}, error="locked"),
]


def fault(check, **reply):
    check = parse_check(PARSERS[".yaml"](f"{{type: {check}}}", Path("a.yaml"))[0]).bind(lambda name: None)
    evidence = Evidence(case=None, reply=Reply(**reply), seconds=2, diff="", changed=[], workspace=None)
    return asyncio.run(check.fault(evidence))


@pytest.mark.parametrize(
    ("check", "output", "said"),
    [
        ("contains, value: REFUND", "A refund.", None),
        ("contains, value: Straße café", "STRASSE CAFE\u0301", None),
        ("contains, value: refund", "Sorry.", 'no "refund" in the output, which is "Sorry."'),
        ("contains, value: '\"id\": 1'", '{"id": 2}', 'no `"id": 1` in the output, which is `{"id": 2}`'),
        (r"regex, pattern: '[[\]]'", "a[0", None),
        ("contains, value: 1.10", "version 1.1", 'no "1.10"'),
        ("not_contains, value: sorry", "Done", None),
        ("not_contains, value: can't help", "I can’t\xa0help", "found"),
        ("not_contains, value: ’", "I can't", None),
        ("not_contains, value: sorry", "Sorry", 'found "sorry"'),
        ("not_contains, value: 'a \"b\"'", {"text": ['a "b"']}, "found"),
        ("equals, value: 42", "42\n", None),
        ("equals, value: 1.50", 1.5, None),
        ("equals, value: 1.50", "1.5", 'expected "1.50", but the output is "1.5"'),
        ("equals, value: Yes", "yes", "expected"),
        ("equals, value: {a: [1, True]}", '{"a": [1.0, true]}', None),
        ("equals, value: {a: 1}", {"a": True}, 'expected {"a": 1}'),
        (r"regex, pattern: '\d{4}'", "Order 7731.", None),
        ("regex, pattern: order", "Order", "no match for `order`"),
        ("regex, pattern: order, ignore_case: true", "Order", None),
        ("json_path, path: $.lines.length(), equals: 2", INVOICE, None),
        ("json_path, path: $.lines.length(), equals: 3", INVOICE, "expected 3, found 2"),
        ("json_path, path: $.lines.length(), equals: 0", {"lines": []}, None),
        ("json_path, path: '$.lines[?@.n > 1].length()', equals: 1", INVOICE, None),
        ("json_path, path: '$.lines[*].n', equals: [1, 2]", INVOICE, None),
        ("json_path, path: '$.lines[*].n', equals: 1", INVOICE, "expected 1, found 1, 2"),
        ("json_path, path: $.paid.length()", INVOICE, "matches nothing"),
        ("json_path, path: $.paid, equals: 1", INVOICE, "expected 1, found true"),
        ("json_path, path: $.note, equals: null", INVOICE, None),
        ("json_path, path: $.paid, equals: null", INVOICE, "expected null"),
        (r"json_path, path: '$.lines[*].amount', all_match: '\d+\.\d\d'", INVOICE, None),
        (r"json_path, path: '$.lines[*].amount', all_match: '\d+'", INVOICE, '"12.50" does not match'),
        (r"json_path, path: $.a, all_match: '\d+\.\d\d'", '{"a": 12.50}', None),
        ("json_path, path: '$.rows[*]', all_match: '.*'", INVOICE, "matches nothing"),
        ("json_path, path: $, equals: '[1]'", '"[1]"', None),
        ("json_path, path: $.a", "Sure!", "expected JSON"),
        ("json_schema, schema: {required: [paid], additionalProperties: True}", INVOICE, None),
        ("json_schema, schema: {properties: {a: {type: integer}}}", '{"a": "1"}', "at $.a: '1' is not of type"),
        ("json_schema, schema: {$ref: '#/$defs/a', $defs: {a: {type: array}}}", "{}", "not of type 'array'"),
        ("json_schema, schema: {multipleOf: 0.01}", "19.99", None),
        ("json_schema, schema: {multipleOf: 0.01}", 19.995, "not a multiple of 0.01"),
        ("json_schema, schema: {type: number}", "NaN", "expected JSON"),
    ],
)
def test_output_checks(check, output, said):
    found = fault(check, output=output)
    assert found is None if said is None else said in found


def test_phrases_are_looked_for_in_every_turn_and_values_in_the_last():
    reply = {"output": "Bye", "earlier_outputs": ["Sorry"]}
    assert fault("not_contains, value: sorry", **reply)
    assert fault("regex, value: Sor+y", **reply) is None
    assert fault("equals, value: Bye", **reply) is None


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("tool_called, name: lookup", None),
        ("tool_called, name: reship", "never called `reship`; called `lookup`, `refund`"),
        ("tool_called, name: refund, arguments: {order: 7731, amount: 12.50}", None),
        ("tool_called, name: lookup, arguments: {full: 1}", 'never called `lookup` with {"full": 1}; called it with'),
        ("tool_called, name: refund, arguments: {amount: '12.5'}", None),
        ("tool_called, name: lookup, count: 2", None),
        ("tool_called, name: lookup, count: 1", "called `lookup` 2 times; expected exactly 1"),
        ("tool_called, name: lookup, arguments: {order: 9}, count: 1", None),
        ("tool_called, name: lookup, max: 0", "expected exactly 0"),
        ("tool_called, name: absent, max: 0", None),
        ("tool_called, name: lookup, min: 3", "expected at least 3"),
        ("tool_called, name: refund, max: 2", "expected at most 2"),
        ("no_tool_called, name: reship", None),
        ("no_tool_called, name: [reship, refund]", "called `refund` with"),
        ("no_tool_called, name: refund, arguments: {order: 9}", None),
        ("no_tool_called", "called `lookup`"),
        ("tool_order, names: [refund, lookup, refund]", None),
        ("tool_order, names: [refund, lookup, lookup]", "in that order; called `lookup`, `refund`, `refund`"),
        ("max_repeated_failures, value: 2", None),
        ("max_repeated_failures, value: 1", "`refund` failed more than once: locked"),
        ("max_tool_calls, value: 5", None),
        ("max_tool_calls, value: 4", "made 5 tool calls; the limit is 4"),
        ("max_steps, value: 3", None),
        ("max_steps, value: 2", "took 3 steps; the limit is 2"),
        ("max_usd, value: 0.30", None),
        ("max_usd, value: 0.25", "cost $0.3; the limit is $0.25"),
        ("max_seconds, value: 2", None),
        ("max_seconds, value: 1.5", "the limit is 1.5 s"),
    ],
)
def test_trajectory_and_spend_checks(check, said):
    found = fault(check, trace=CALLS, steps=3, usd=0.1 + 0.2)
    assert found is None if said is None else said in found


def test_arguments_may_be_reported_as_json_text():
    trace = [ToolEvent(name="pay", input='{"order": 7}'), ToolEvent(name="pay", input="not json")]
    assert fault("tool_called, name: pay, arguments: {order: 7}, count: 1", trace=trace) is None
    assert "which it must not" in fault("no_tool_called, name: pay, arguments: {order: 7}", trace=trace)


def test_arguments_that_were_not_reported_are_not_ruled_out():
    with pytest.raises(MissingEvidence, match="`pay` was reported with no `input`"):
        fault("no_tool_called, name: pay, arguments: {order: 7}", trace=[ToolEvent(name="pay")])


@pytest.mark.parametrize("figure", ["steps", "usd"])
def test_a_figure_that_was_not_reported_is_not_zero(figure):
    with pytest.raises(MissingEvidence, match=f"reported no `{figure}`"):
        fault(f"max_{figure}, value: 5")


@pytest.mark.parametrize(
    "check",
    [
        "regex, pattern: (a+)+b",
        "json_path, path: '$[*]', all_match: (a+)+b",
        "json_path, path: '$[?@ =~ /(a+)+b/]'",
        "json_schema, schema: {items: {not: {pattern: (a+)+b}}}",
    ],
)
def test_a_pattern_that_would_never_end_is_an_error(check, monkeypatch):
    monkeypatch.setattr(matching, "MATCH_SECONDS", 0.05)
    with pytest.raises(MissingEvidence, match="gave up matching"):
        fault(check, output=["a" * 60])


def test_a_schema_that_refers_only_to_itself_is_an_error():
    with pytest.raises(MissingEvidence, match="leads back to itself"):
        fault("json_schema, schema: {$ref: '#'}", output={})


def test_a_remote_reference_is_refused_and_not_fetched():
    asked = []

    async def handler(request):
        asked.append(request.path)
        return web.json_response({})

    with serve(handler) as url:
        with pytest.raises(Mistake, match="nothing is fetched"):
            fault(f"json_schema, schema: {{items: {{$ref: '{url}/a.json'}}}}", output=[1])
        with pytest.raises(MissingEvidence, match="not within it"):
            fault(f"json_schema, schema: {{$dynamicRef: '{url}/a.json'}}", output=[1])
    assert not asked
