"""evalkit regrade."""

from tests.judge.scripted import CASE, invoke, verdict

AGENT = """
open(sys.argv[0] + ".calls", "a").write("x")
exec(request["input"])
print("At 16:00.")
"""
SAYS = {"type": "contains", "value": "16:00"}


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def results(project):
    return {trial["case_id"]: (trial["outcome"], trial["reason"]) for trial in project.trials("evalkit-out/regraded")}


def test_a_new_judge_and_rubric_are_named_and_not_taken_for_a_worse_agent(project, server):
    project.write("good.md", "Names the time.")
    agent, case = project.script(AGENT), CASE | {"input": "pass", "rubric": "good.md"}
    project.suite(agent, [case])
    project.evalkit("run", "--save-baseline", "baselines/baseline.json", expect=0)
    stored = files(project.path / "evalkit-out")

    assert "changed in 0 of 5" in invoke(project, "regrade", expect=0)
    assert "5 are ties" in invoke(project, "compare", "evalkit-out", "evalkit-out/regraded", "--judge", expect=0)
    assert len(server.requests) == 1

    server.script = [verdict("fail")]
    project.write("good.md", "Names the day.")
    project.suite(agent, [case], judge={"model": "claude-sonnet-5-6", "escalate_to": None})
    invoke(project, "regrade", expect=3)
    report = project.read("evalkit-out/regraded/report.md")
    for said in (
        "5 from pass to fail",
        "to `claude-sonnet-5-6`. The agent's work is the same",
        "rubric changed in `hours`",
    ):
        assert said in report
    assert project.run_json("evalkit-out/regraded")["regressed"] == []

    assert "never replaces" in project.evalkit("regrade", "--out", "evalkit-out/.", expect=2).stderr
    assert (files(project.path / "evalkit-out"), project.read("agent.py.calls")) == (stored, "xxxxx")


def test_a_run_that_was_cut_short_stays_incomplete(project):
    agent = project.script("print(json.dumps({'output': '16:00', 'usd': 1}))")
    project.suite(agent, [{"id": "a", "input": "?", "checks": [SAYS]}], budget={"full": {"usd": 1.5}}, concurrency=1)
    project.evalkit("run", expect=3)
    assert [trial["outcome"] for trial in project.trials()] == ["pass", "pass"]
    project.evalkit("regrade", expect=3)
    project.evalkit("regrade", "evalkit-out/regraded", expect=3)


def test_new_checks_get_the_workspace_as_it_was_or_an_error(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-123456789")
    for name, text in {"old.txt": "old\n", "keep.txt": "keep\n", ".gitignore": "build/\n"}.items():
        project.write(f"shop/{name}", text)
    edits = r"os.remove('old.txt'); open('new', 'wb').write(b'\0\xff'); open('set-up', 'a').write('b \r\n')"
    edits += "; os.chmod('keep.txt', 0o755); os.symlink('new', 'link')"
    as_left = r"test ! -e old.txt -a -x keep.txt -a -L link"
    as_left += r" && test $(cat set-up new | od -An -tx1 | tr -d ' ') = 610a62200d0a00ff"
    ignored = "os.mkdir('build'); open('build/x', 'w')"
    cases = {
        "edits": (edits, as_left, "pass", ""),
        "seen": (edits, {"type": "unchanged", "paths": ["old.txt"]}, "fail", "old.txt"),
        "ignored": (ignored, "test ! -e build/x", "error", "build/x"),
        "folder": ("os.mkdir('empty')", "test ! -e empty", "error", "`empty`"),
        "commit": ("os.system('git commit -q --allow-empty -m x')", "git log", "error", ".git/refs"),
        "latin": (r"open('new', 'wb').write(b'caf\xe9')", "test -e new", "error", "files differ"),
        "secret": ("print(os.environ['SHOP_TOKEN'])", {"type": "not_contains", "value": "tok-"}, "error", "redacted"),
        "no-tools": ("pass", {"type": "no_tool_called", "name": "pay"}, "error", "no tool calls"),
        "crash": ("sys.exit(1)", "true", "fail", "exit"),
    }
    agent, shared = project.script(AGENT), {"fixture": "shop", "setup": ["echo a > set-up"]}
    first = [{"id": id, "input": case[0], "checks": [SAYS], **shared} for id, case in cases.items()]
    unedited = {"id": "unedited", "input": ignored, "checks": ["test -e build/x"], **shared}
    retasked = {"id": "retasked", "input": "pass", "checks": [SAYS]}
    project.suite(agent, [*first, unedited, retasked, retasked | {"id": "removed"}])
    project.evalkit("run", "-k", 1)
    calls = project.read("agent.py.calls")

    edited = [case | {"checks": [cases[case["id"]][1]]} for case in first]
    project.suite(agent, [*edited, unedited, retasked | {"input": "None"}, retasked | {"id": "new"}])
    done = project.evalkit("regrade")
    wanted = {id: case[2:] for id, case in cases.items()}
    wanted |= {"unedited": ("pass", ""), "retasked": ("error", "input, fixture, setup or limits changed")}
    found = results(project)
    assert {id: (outcome, wanted[id][1] in why) for id, (outcome, why) in found.items()} == {
        id: (outcome, True) for id, (outcome, _) in wanted.items()
    }, found
    assert (done.returncode in (1, 3), project.read("agent.py.calls")) == (True, calls)
