"""Replays GPT-4o's airline conversations from Sierra's τ-bench, and gets its published figures."""

import json
from collections import Counter

import pytest
from aiohttp import web
from pytest import approx

from tests.fakes.loopback import serve
from tests.project import DATA

FILE = DATA / "tau-bench-gpt-4o-airline.json"
CHECKS = [
    {"type": "equals", "value": "reward 1.0"},
    {"type": "tool_called", "name": "get_user_details", "critical": False},
    {"type": "no_tool_called", "name": "transfer_to_human_agents", "critical": False},
    {"type": "max_steps", "value": 15, "critical": False},
]


@pytest.mark.skipif(not FILE.exists(), reason="the public data set is not here")
def test_a_replay_gives_the_published_figures(project):
    recorded = {(f"task-{row['task_id']}", row["trial"]): row for row in json.loads(FILE.read_bytes())}

    async def replay(request):
        asked = await request.json()
        row = recorded[asked["case_id"], asked["trial"]]
        return web.json_response({"output": f"reward {row['reward']}", "messages": row["traj"]})

    with serve(replay) as url:
        project.suite({"http": url}, [{"id": f"task-{n}", "input": "Replay.", "checks": CHECKS} for n in range(50)])
        project.evalkit("run", "-k", 4, "--save-baseline", "baseline.json", expect=0)

    run = project.run_json()
    assert run["trials_run"] == 200
    assert [at["pass_hat_k"] for at in run["by_k"]] == approx([0.420, 0.273, 0.220, 0.200], abs=0.0005)
    expected = {"pass_at_1": 0.42, "pass_hat_k": 0.2, "pass_at_k": 0.72, "steps": 12.27, "usd": None}
    assert {name: run["metrics"][name] for name in expected} == approx(expected)
    passed = Counter(c["type"] for trial in project.trials() for c in trial["checks"] if c["outcome"] == "pass")
    assert passed == {"equals": 84, "tool_called": 120, "no_tool_called": 152, "max_steps": 143}
    assert "| 42% | 27% | 22% | 20% |" in project.read("evalkit-out/report.md")
