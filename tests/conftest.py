"""Keeps every test away from real models, real GitHub and the machine's credentials."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.project import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

OUTSIDE = ("ANTHROPIC_", "OPENAI_", "CLAUDE", "GITHUB_", "GH_", "GIT_", "INPUT_", "ACTIONS_", "RUNNER_", "LANGFUSE_")
OUTSIDE += ("AWS_", "GOOGLE_", "CLOUDSDK_", "SLACK_", "EVALKIT_", "XDG_")
CLOSED_PORT = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def sealed_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(OUTSIDE) or name in ("CI", "PYTHONDONTWRITEBYTECODE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "dummy-key-for-tests")
        monkeypatch.setenv(f"{provider}_BASE_URL", CLOSED_PORT)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
