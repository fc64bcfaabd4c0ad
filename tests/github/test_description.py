"""The check that holds the fake to GitHub's description, which every test of it runs at its end, can fail."""

import pytest

from tests.fakes.github import Exchange
from tests.fakes.github_description import DESCRIPTION, departures


@pytest.mark.skipif(not DESCRIPTION, reason="OPENAPI_DESCRIPTION names no file")
def test_an_invented_parameter_field_or_type_is_found():
    reply = {"total_count": "1", "artifacts": [{"id": 1, "event": "push"}]}
    exchange = Exchange("GET", "", "/repos/{owner}/{repo}/actions/artifacts", {"branch": "main"}, None, reply=reply)
    assert {each.split(": ", 1)[1] for each in departures(exchange)} == {
        "the parameter branch=main",
        "reply.total_count: '1' is not of type 'integer'",
        "reply.artifacts[].event is unknown",
    }
