"""The real Claude Code, offline, against a scripted server."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from tests.fakes.anthropic import Failure, say, tool_results, use
from tests.meter.plain import SDK, case, needs_claude_code

AGENT = {"claude_code": {}, "model": "claude-sonnet-5-6"}
SKILL = "---\nname: changelog\ndescription: Writes release notes.\n---\nGroup the changes under headings.\n"
LOADED = {"type": "skill_loaded", "name": "changelog"}


def workspace_of(body):
    return re.search(r"Primary working directory: ([^\\]+)", json.dumps(body))[1]


@needs_claude_code
def test_a_skill_loads_a_file_is_edited_and_our_cost_is_its_own(project, provider):
    usage = {"input_tokens": 900, "output_tokens": 480, "cache_read_input_tokens": 20_000}
    usage["cache_creation_input_tokens"] = 3000

    def script(body):
        notes, outside = f"{workspace_of(body)}/NOTES.md", str(project.path / "outside.md")
        return [
            use("Read", {"file_path": notes}, usage=usage),
            use("Skill", {"skill": "changelog"}, usage=usage),
            use("Edit", {"file_path": notes, "old_string": "TODO", "new_string": "## Fixed"}, usage=usage),
            use("Write", {"file_path": outside, "content": "x"}, usage=usage),
            say("Written.", usage=usage),
        ][len(tool_results(body))]

    fake = provider(script, compress=True)
    binary, stream = Path(SDK.origin).with_name("_bundled") / "claude", project.path / "stream.jsonl"
    project.write("bin/claude", f'#!/bin/sh\n"{binary}" "$@" | tee "{stream}"\n').chmod(0o755)
    project.write(".claude/skills/changelog/SKILL.md", "\ufeff" + SKILL.replace("\n", "\r\n"))
    project.write("CLAUDE.md", "We write in British English.")
    project.write(".claude/hooks/start.sh", "#!/bin/sh\necho The hook ran.\n").chmod(0o755)
    hook = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/start.sh'}
    project.write(".claude/settings.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    project.write("fixture/NOTES.md", "TODO\n")
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/CLAUDE.md").write_text("A private note.")
    checks = [LOADED, {"type": "file_contains", "path": "NOTES.md", "value": "## Fixed"}]
    project.suite(AGENT, [case(fixture="fixture", checks=checks)])
    project.evalkit("run", "-k", 1, env={"PATH": f"{project.path}/bin:{os.environ['PATH']}"}, expect=0)

    (trial,) = project.trials()
    own = json.loads(stream.read_text().splitlines()[-1])
    assert (trial["outcome"], trial["reply"]["output"], trial["reply"]["steps"]) == ("pass", "Written.", 5)
    assert trial["reply"]["usd"] == pytest.approx(own["total_cost_usd"]) == pytest.approx(5 * 0.0161)
    assert re.findall(r"^diff --git a/(\S+)", trial["diff"], re.MULTILINE) == ["NOTES.md"]
    assert not (project.path / "outside.md").exists()
    (load,) = (event for event in trial["reply"]["trace"] if event.get("name") == "Skill")
    assert "Group the changes under headings." in load["output"]
    first = json.dumps(fake.requests[0])
    assert all(text in first for text in ("changelog: Writes release notes.", "British English", "The hook ran."))
    assert "A private note." not in first


@needs_claude_code
def test_the_projects_imports_and_rooted_rules_hold(project, provider):
    def script(body):
        locked = {"file_path": f"{workspace_of(body)}/locked/a.txt", "content": "x"}
        return "Done." if tool_results(body) else use("Write", locked)

    fake = provider(script)
    project.write("CLAUDE.md", "Ask @nobody. See @docs/house\\ style.md and @AGENTS.md")
    project.write("docs/house style.md", "We write in British English.")
    project.write("AGENTS.md", "We are brief.")
    project.write(".claude/settings.json", {"permissions": {"deny": ["Edit(/locked/**)"]}})
    project.suite(AGENT, [case(checks=[{"type": "unchanged", "paths": ["locked"]}])])
    project.evalkit("run", "-k", 1, expect=0)
    first = json.dumps(fake.requests[0])
    assert [first.count(text) for text in ("Ask @nobody.", "British English", "We are brief.")] == [1, 1, 1]


@needs_claude_code
def test_a_forked_skill_has_loaded_once_its_subagent_starts(project, provider):
    fake = provider(use("Skill", {"skill": "changelog"}))
    project.write(".claude/skills/changelog/SKILL.md", SKILL.replace("\n---", "\ncontext: fork\n---"))
    project.suite(AGENT, [{"skill": "changelog", "positives": ["Write the notes", "/changelog"]}])
    project.evalkit("run", "-k", 1, expect=0)
    assert len(fake.requests) == 1
    for trial in project.trials():
        (load,) = (event for event in trial["reply"]["trace"] if event["kind"] == "tool")
        assert load["output"] == "Group the changes under headings."


@needs_claude_code
def test_a_message_list_and_turns_are_one_conversation(project, provider):
    fake = provider(["Tuesday, then.", "Noon, then.", "Booked."])
    opening = [
        {"role": "system", "content": "You book rooms."},
        {"role": "user", "content": "I need a room"},
        {"role": "assistant", "content": "Which day?"},
        {"role": "user", "content": "On Tuesday"},
    ]
    project.suite(AGENT, [case(input=opening, turns=["At noon", "Book it"])])
    project.evalkit("run", "-k", 1, expect=0)
    last = fake.requests[-1]
    said = ["I need a room", "Which day?", "On Tuesday", "Tuesday, then.", "At noon", "Noon, then.", "Book it"]
    assert re.findall("|".join(map(re.escape, said)), json.dumps(last["messages"])) == said
    assert "You book rooms." in json.dumps(last["system"])
    assert project.trials()[0]["reply"]["steps"] == 3


@needs_claude_code
def test_each_ending_is_put_down_to_its_cause(project, provider):
    def script(body):
        name = re.search(r"the-(\w+)-case", json.dumps(body["messages"]))[1]
        if name == "outage":
            return Failure(529)
        if name == "loop" or (name == "refused" and not tool_results(body)):
            return use("Skill", {"skill": "manual"})
        return "Done."

    provider(script)
    project.write(".claude/skills/changelog/SKILL.md", SKILL)
    project.write(
        ".claude/skills/manual/SKILL.md", SKILL.replace("changelog", "manual\ndisable-model-invocation: true")
    )
    cases = [
        case("slash", input="/changelog the-slash-case", checks=[LOADED]),
        case("refused", input="the-refused-case", checks=[LOADED | {"name": "manual"}]),
        *(case(name, input=f"the-{name}-case") for name in ("loop", "outage")),
    ]
    project.suite(AGENT | {"claude_code": {"max_turns": 2}, "retries": 0}, cases)
    project.evalkit("run", "-k", 1, "--save-baseline", "baseline.json", expect=3)
    trials = {trial["case_id"]: trial for trial in project.trials()}
    outcomes = {name: trial["outcome"] for name, trial in trials.items()}
    assert outcomes == {"slash": "pass", "refused": "fail", "loop": "fail", "outage": "error"}
    assert "was refused" in trials["refused"]["reason"]
    assert "maximum number of turns" in trials["loop"]["reason"]


@needs_claude_code
def test_where_the_meter_sees_nothing_its_own_account_stands(project, provider):
    provider([use("Skill", {"skill": "changelog"}), "Done.", "Done again."])
    project.write(".claude/skills/changelog/SKILL.md", SKILL)
    project.write(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": os.environ["ANTHROPIC_BASE_URL"]}})
    project.suite(AGENT, [case(checks=[LOADED], turns=["Again"])])
    project.evalkit("run", "-k", 1, expect=0)
    reply = project.trials()[0]["reply"]
    assert (reply["steps"], reply["usd"], reply.get("tokens")) == (3, pytest.approx(3 * 0.0036), None)


MCP_SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
        "tools": [{"name": "hours", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": open(sys.argv[1]).read()}],
    }
    known = asked["method"].startswith(("initialize", "tools/"))
    answer = {"result": result} if known else {"error": {"code": -32601, "message": "No such method"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


@needs_claude_code
def test_the_projects_mcp_servers_start_and_one_that_does_not_is_named(project, provider):
    fake = provider([use("mcp__shop__hours", {}), "Done."])
    project.write("server.py", MCP_SERVER)
    project.write("hours.txt", "the real hours")
    project.write("fixture/hours.txt", "the hours of the fixture")
    servers = {"shop": {"command": sys.executable, "args": ["server.py", "hours.txt"]}, "lost": {"command": "false"}}
    project.write(".mcp.json", {"mcpServers": servers})
    project.suite(AGENT | {"claude_code": {"allowed_tools": ["mcp__shop"]}}, [case(fixture="fixture")])
    project.evalkit("run", "-k", 1, expect=0)
    assert "the hours of the fixture" in json.dumps(tool_results(fake.requests[-1]))
    assert project.run_json()["notes"] == ["Claude Code ran without the MCP server `lost` (failed)."]


def test_resuming_clears_the_home_that_a_kill_left(project, tmp_path):
    result = json.dumps({"type": "result", "result": "Done.", "session_id": "1"})
    script = f"#!/bin/sh\nif mkdir {tmp_path}/once; then kill -9 $PPID; fi\necho '{result}'\n"
    project.write("bin/claude", script).chmod(0o755)
    project.suite(AGENT, [case()])
    (temporary := tmp_path / "tmp").mkdir()
    env = {"PATH": f"{project.path}/bin:{os.environ['PATH']}", "TMPDIR": str(temporary)}
    project.evalkit("run", "-k", 1, env=env, expect=-signal.SIGKILL)
    assert list(temporary.rglob("settings.json"))
    project.evalkit("run", "-k", 1, "--resume", env=env, expect=0)
    assert list(temporary.iterdir()) == []


def test_a_missing_key_is_incomplete(project):
    project.suite(AGENT, [case()])
    assert "ANTHROPIC_API_KEY" in project.evalkit("run", env={"ANTHROPIC_API_KEY": ""}, expect=3).stdout


def test_a_missing_binary_is_incomplete(project):
    project.suite(AGENT, [case()])
    project.write("claude_agent_sdk/__init__.py", "")  # hides an installed one
    (project.path / "bin").mkdir()
    (project.path / "bin/git").symlink_to(shutil.which("git"))
    done = project.evalkit("run", env={"PATH": str(project.path / "bin")}, expect=3)
    assert "Claude Code was not found" in done.stdout


@pytest.mark.parametrize("file", [".claude/settings.json", ".mcp.json"])
def test_broken_settings_are_refused(project, file):
    project.suite(AGENT, [case()])
    project.write(file, '{"permissions": }')
    assert f"{file}:1" in project.evalkit("validate", expect=2).stderr
