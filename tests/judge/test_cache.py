"""Who may supply a cached verdict. Damaged entries are in test_ladder.py."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.judge.scripted import CASE, invoke


@pytest.mark.parametrize("linked", [None, ".evalkit", ".evalkit/verdicts"])
def test_committed_verdicts_are_not_trusted(project, server, linked):
    subprocess.run(["git", "init", "-q"], cwd=project.path, check=True)
    project.suite(project.script("print('Late.')"), [CASE])
    invoke(project, "run", expect=1)
    for entry in project.path.glob(".evalkit/verdicts/*.json"):
        entry.write_text(entry.read_text().replace('"fail"', '"pass"'))
    invoke(project, "run", expect=0)  # so the edit does forge a pass

    if linked:
        (project.path / linked).symlink_to((project.path / linked).rename(project.path / "elsewhere"))
    subprocess.run(["git", "add", "--force", "."], cwd=project.path, check=True)
    invoke(project, "run", "--concurrency", 1, expect=1)
    assert any("is committed" in note for note in project.run_json()["notes"])
    assert len(server.requests) == 4  # each model, once a run


def test_two_processes_share_the_cache(project, server):
    agent = project.script("print('At 16:00.' if request['trial'] % 2 else 'Late.', request['trial'])")
    project.suite(agent, [CASE])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda out: project.evalkit("run", "-k", 12, "--out", out, expect=0), "ab"))
    for out in "ab":
        assert {trial["index"] % 2 for trial in project.trials(out) if trial["outcome"] == "pass"} == {1}
        assert project.run_json(out)["metrics"]["pass_at_1"] == 0.5
    server.requests.clear()
    invoke(project, "run", "-k", 12, expect=0)
    assert server.requests == []
