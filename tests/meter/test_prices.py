"""Prices, with cache and batch rates, and the reading of replies that are not what they should be."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit import prices
from evalkit.config import Price
from evalkit.trials.meter.relay import APIS, read_call

CALL = {"input_tokens": 1200, "output_tokens": 120}
CACHED = {
    "input_tokens": 100,
    "cache_read_input_tokens": 10_000,
    "cache_creation_input_tokens": 1000,
    "output_tokens": 0,
}
HOUR = {"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 1000}}
CHAT = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
RESPONSES = {"input_tokens": 1000, "output_tokens": 100, "input_tokens_details": {"cached_tokens": 400}}


@pytest.mark.parametrize(
    ("model", "usage", "millionths"),
    [
        ("claude-haiku-4-5-20251001", CALL, 1800),
        ("claude-opus-5", CALL, 9000),
        ("claude-haiku-4-5", CACHED, 100 + 1000 + 1250),
        ("claude-haiku-4-5", CACHED | HOUR, 100 + 1000 + 2000),
        ("claude-haiku-4-5", CALL | {"inference_geo": "us"}, 1980),
        ("claude-haiku-5-5", {"input_tokens": 200_000, "output_tokens": 0}, 100_000),
        ("anthropic/claude-haiku-4.5", CALL, 1800),
        ("gpt-4o", CHAT, 1500 + 500 + 1000),
        ("gpt-4o", RESPONSES, 1500 + 500 + 1000),
    ],
)
def test_listed_prices(model, usage, millionths):
    assert prices.cost(model, usage, {}) == pytest.approx(millionths / 1e6)


def test_a_batch_costs_half():
    assert prices.cost("claude-haiku-4-5", CALL, {}, batch=True) == pytest.approx(0.0009)


def test_an_override_beats_the_list_and_covers_the_models_snapshots():
    overrides = {"claude-haiku-4-5": Price(input=2, output=10, cache_read=0.5)}
    assert prices.cost("claude-haiku-4-5-20251001", CACHED, overrides) == pytest.approx((200 + 5000 + 2000) / 1e6)


@pytest.mark.parametrize(("model", "usage"), [("sonnet", CALL), ("claude-opus-9", CALL), ("", CALL), ("gpt-4o", {})])
def test_what_is_unknown_is_none(model, usage):
    assert prices.cost(model, usage, {}) is None


def test_cached_tokens_count_once():
    assert [prices.tokens(usage) for usage in (CACHED, CHAT, RESPONSES)] == [11_100, 1100, 1100]


@pytest.mark.parametrize("model", ["sonnet", "claude-haiku-4-5", "claude-3-7-sonnet-latest", "opus[1m]"])
def test_a_floating_alias_is_warned_of(model):
    assert "is an alias" in prices.model_notes(SimpleNamespace(model=model), [])[0]


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "claude-opus-4-6", "claude-haiku-4-5-20251001", None])
def test_a_pinned_model_is_not(model):
    assert prices.model_notes(SimpleNamespace(model=model), []) == []


KEYS = "type usage model content messages input output choices delta index message response input_tokens output_tokens"
KINDS = "message_start message_delta content_block_start content_block_delta response.completed text tool_use user"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(KINDS.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
)


@given(st.sampled_from(list(APIS)), JSON, st.lists(JSON, max_size=4))
def test_any_json_is_passed_on_and_never_gets_a_negative_cost(path, request, replies):
    call = read_call("POST", path, json.dumps(request).encode())
    for reply in replies:
        assert call.take_line(b"data: " + json.dumps(reply).encode())
        call.take_body(json.dumps(reply).encode())
    call.end_stream()
    assert (prices.cost("gpt-4o", call.usage or {}, {}) or 0) >= 0


def test_a_compaction_and_an_advisor_are_billed_on_top_of_the_call():
    parts = [{"type": "compaction"}, {"type": "advisor_message", "model": "claude-opus-5"}, {"type": "message"}]
    usage = CALL | {"iterations": [CALL | part for part in parts]}
    assert prices.cost("claude-haiku-4-5", usage, {}) == pytest.approx(0.0018 + 0.009 + 0.0018)
    assert prices.tokens(usage) == 3 * 1320
