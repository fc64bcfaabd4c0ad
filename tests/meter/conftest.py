"""A scripted provider for the agents that evalkit starts."""

from contextlib import ExitStack

import pytest

from tests.fakes.loopback import serve
from tests.fakes.openai import FakeOpenAI


@pytest.fixture
def provider(monkeypatch):
    def start(script="Done.", routes=(), **options):
        fake = FakeOpenAI(script, **options)
        fake.app.add_routes(routes)
        url = stack.enter_context(serve(fake.app))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        return fake

    with ExitStack() as stack:
        yield start
