"""Signing in to each provider. Every address is loopback, and every credential a dummy."""

import pytest
from aiohttp import web

from evalkit.config import JudgeConfig
from evalkit.judge import clients
from evalkit.trials.tally import Ledger
from tests.fakes.anthropic import FakeAnthropic, message
from tests.fakes.loopback import serve
from tests.judge.scripted import fair, grade


@pytest.mark.parametrize(
    ("provider", "model", "path"),
    [
        ("bedrock", "global.anthropic.claude-haiku-4-5-20251001-v1:0", "/model/{}/invoke"),
        (
            "vertex",
            "claude-haiku-4-5@20251001",
            "/projects/shop/locations/r1/publishers/anthropic/models/{}:rawPredict",
        ),
    ],
)
def test_a_cloud_judge_is_asked_directly_in_a_batched_run_and_says_so(project, monkeypatch, provider, model, path):
    fake, calls, ledger = FakeAnthropic(fair), [], Ledger()

    async def cloud(request):
        calls.append((request.path, request.headers["Authorization"]))
        body = await request.json() | {"model": model}
        return web.json_response(message(body, await fake.answer(body)))

    monkeypatch.setenv("CLOUD_TOKEN", "dummy-token")
    with serve(cloud) as url:
        judge = {"provider": provider, "model": model, "region": "r1", "project": "shop", "key_env": "CLOUD_TOKEN"}
        (trial,) = grade(project, ["At 16:00."], batch=True, ledger=ledger, base_url=url, **judge)
    assert calls == [(path.format(model), "Bearer dummy-token")]
    assert (trial.outcome, trial.judge_usd) == ("pass", pytest.approx(0.0018))
    assert "at full price" in "".join(ledger.notes)


def test_a_bearer_token_serves_in_place_of_a_key(project, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy-token")
    assert grade(project, ["At 16:00."])[0].outcome == "pass"
    assert (server.headers[0]["Authorization"], server.headers[0].get("x-api-key")) == ("Bearer dummy-token", None)


@pytest.mark.parametrize(
    ("config", "why"),
    [
        ({"key_env": "JUDGE_KEY"}, "`JUDGE_KEY` is not set"),
        ({"key_env": "GITHUB_TOKEN"}, "`GITHUB_TOKEN` is not set"),
        ({"provider": "bedrock"}, "`AWS_REGION`"),
        ({"provider": "vertex", "region": "r1"}, "anthropic[vertex]"),
    ],
)
def test_what_is_missing_is_known_before_any_call(monkeypatch, config, why):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy-token")
    monkeypatch.setattr(clients, "find_spec", lambda _: None)
    assert why in clients.Endpoint(JudgeConfig(**config)).gap()
