import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from evalkit.trials.agents.base import AgentFailure, Trouble
from evalkit.trials.agents.replies import parse_reply
from evalkit.trials.agents.wire import parse_json
from evalkit.trials.log import read_trials, write_trials
from evalkit.trials.record import Trial

OPENAI = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": "Where is 7?"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "track", "arguments": '{"id": 7}'}}]},
    {"role": "tool", "tool_call_id": "1", "content": "Leeds"},
    {"role": "assistant", "content": "In Leeds."},
]
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": "Where is 7?"}]},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "track", "input": {"id": 7}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Leeds"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "In Leeds."}]},
]


def test_both_chat_formats_give_the_same_trace():
    openai, anthropic = (parse_reply({"output": "", "messages": messages}) for messages in (OPENAI, ANTHROPIC))
    assert openai == anthropic
    assert openai.steps == 2
    assert [(call.name, call.input, call.output) for call in openai.tool_calls] == [("track", {"id": 7}, "Leeds")]


def test_history_that_the_agent_was_given_is_not_its_doing():
    sent = [*OPENAI, {"role": "user", "content": "Thanks"}]
    reply = parse_reply({"output": "", "messages": [*sent, {"role": "assistant", "content": "Bye"}]}, sent)
    assert (reply.steps, reply.tool_calls) == (1, [])


def test_nor_is_history_that_ends_in_a_tools_result():
    for messages, sent in ((OPENAI, OPENAI[1:-1]), (ANTHROPIC, ANTHROPIC[:-1])):
        reply = parse_reply({"output": "", "messages": messages}, sent)
        assert (reply.steps, reply.tool_calls) == (1, [])


def test_a_trace_of_model_calls_hides_no_tool_and_no_cost():
    calls = [{"type": "custom", "custom": {"name": "pay", "input": "7"}, "usd": 0.25}]
    reply = parse_reply({"output": "", "trace": [{"kind": "model", "usd": 1}], "messages": OPENAI, "tool_calls": calls})
    assert ([call.name for call in reply.tool_calls], reply.steps, reply.usd) == (["track", "pay"], 1, 1.25)


def test_a_call_given_twice_counts_once_and_one_given_once_is_kept():
    trace = [{"kind": "tool", "name": "track"}]
    reply = parse_reply({"output": "", "trace": trace, "tool_calls": [{"name": "track"}, {"name": "pay"}]})
    assert [call.name for call in reply.tool_calls] == ["track", "pay"]
    assert reply.steps is None


WORDS = "trace messages tool_calls steps usd model kind tool name input role assistant user content type tool_use"
words = st.sampled_from([*WORDS.split(), "function", "arguments", "tool_use_id", "text", "usage", "id", "error"])
leaves = st.none() | st.booleans() | st.integers() | st.floats() | words | st.text(st.characters(), max_size=4)
values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4))
roles = st.sampled_from(["assistant", "user", "tool", "model"])
records = st.lists(
    st.builds(lambda a, b: {"kind": a, "role": a, **b}, roles, st.dictionaries(words, values)), max_size=3
)


@given(values, st.dictionaries(words, values | records, max_size=3))
def test_any_json_is_refused_or_can_be_stored_and_read_back(tmp_path_factory, output, rest):
    with suppress(AgentFailure, Trouble):
        reply = parse_reply(parse_json(json.dumps({"output": output, **rest})))
        file = tmp_path_factory.getbasetemp() / "trials.jsonl"
        write_trials(file, [Trial(case_id="a", index=0, outcome="pass", reply=reply)])
        assert read_trials(file)[0].reply == reply
