import pytest

from tests.judge.scripted import scripted_server


@pytest.fixture
def server(monkeypatch, sealed_environment):
    """A fair judge until the test sets its `script`."""
    with scripted_server() as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        yield fake
