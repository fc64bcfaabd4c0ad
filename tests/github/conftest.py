import pytest

from tests.fakes.github import FakeGitHub
from tests.fakes.github_description import DESCRIPTION, departures
from tests.fakes.loopback import serve
from tests.github.repository import Repository

RECORDED = {}


@pytest.fixture
def hub(tmp_path):
    hub = FakeGitHub(tmp_path / "origin")
    with serve(hub.handle) as hub.url:
        yield hub
    if DESCRIPTION:
        assert not {each for exchange in hub.exchanges for each in departures(exchange)}


@pytest.fixture
def empty(hub, tmp_path):
    """A repository that does not use evalkit yet."""
    repository = Repository(hub, tmp_path)
    with serve(repository.agent) as repository.agent_url:
        yield repository


@pytest.fixture
def repo(empty):
    """One whose main branch has a suite of four cases and a baseline."""
    empty.commit(empty.files(needs=["MODEL_KEY"]))
    if not RECORDED:  # once for all tests
        RECORDED.update(empty.on("push").baseline)
        empty.hub.artifacts.clear()
    empty.baseline = RECORDED
    empty.upload(empty.tip())
    return empty
