"""`evalkit init` finds the agent, writes a first case that runs and a workflow that fits, and overwrites nothing."""

import json

import pytest
import yaml

from entrypoint.watch import touches
from evalkit.cases.load import load_suite
from tests.fakes.anthropic import FakeAnthropic, say, tool_results, use
from tests.fakes.loopback import serve
from tests.packaging.tools import call, commit_all, tool

WORKFLOW = ".github/workflows/evalkit.yml"
SKILL = "---\nname: changelog\ndescription: 'Writes release notes: what changed, and why.'\n---\nList the changes.\n"
PYTHON_AGENTS = {
    "function": {"agent.py": "def helper(x): ...\ndef run(prompt): return 'mine'"},
    "async, in a package under src": {
        "src/shop/__init__.py": "",
        "src/shop/words.py": "MINE = 'mine'",
        "src/shop/agent.py": "from shop.words import MINE\nasync def answer(question, depth=1): return MINE",
        "tests/test_agent.py": "def run(prompt): return 'a test'",
    },
    "loose in a folder": {"bot/words.py": "A = 'mine'", "bot/main.py": "from words import A\ndef chat(text): return A"},
    "script": {"my agent.py": "import sys\nsys.stdin.read()\nprint('mine')"},
    "script that opens its prompt": {
        "agent.py": "import json, sys\njson.load(sys.stdin)\nprint(open('prompts/a.md').read())",
        "prompts/a.md": "mine",
    },
    "function with a command line": {
        "agent.py": "import sys\ndef run(prompt): return 'mine'\nif __name__ == '__main__': run(sys.stdin.read())"
    },
    "beside skills and a broken file": {
        "agent.py": "def broken(:",
        "app.py": "\ufeffdef respond(message):\r\n    return 'mine'\r\n",
        ".claude/skills/changelog/SKILL.md": SKILL,
    },
}
NODE_AGENTS = {
    "module": {"src/agent.mjs": "export async function runAgent(text) { console.log('noise'); return 'mine' }"},
    "commonjs": {"agent.js": "function answer(text) { return {output: 'mine'} }\nmodule.exports = { answer }"},
    "module that opens its prompt": {
        "agent.js": "exports.run = () => require('fs').readFileSync('./prompt.txt', 'utf8')",
        "prompt.txt": "mine",
    },
    "default export": {"agent.mjs": "export default async (text) => 'mine'"},
    "script": {"agent.js": "process.stdin.resume().on('end', () => console.log('mine'))"},
}


def init(project, files=(), *arguments, expect=0):
    for name in files:
        project.write(name, files[name])
    return project.evalkit("init", *arguments, input="", expect=expect)


def first_output(project):
    project.evalkit("run", "-k", "1", expect=0)
    return project.trials()[0]["reply"]["output"]


def action_step(project, workflow=WORKFLOW):
    (job,) = yaml.safe_load(project.read(workflow))["jobs"].values()
    return next(step for step in job["steps"] if step.get("id") == "evalkit")


def test_an_empty_folder_gets_a_placeholder_that_runs(project):
    assert "placeholder" in init(project).stdout

    assert first_output(project).startswith("You said")
    workflow = yaml.safe_load(project.read(WORKFLOW))
    assert set(workflow[True]) == {"pull_request", "merge_group", "push", "schedule", "workflow_dispatch"}  # `on`
    assert "/host" not in action_step(project)["uses"]


@pytest.mark.parametrize("kind", PYTHON_AGENTS)
def test_a_python_agent_is_found_and_run(project, kind):
    init(project, PYTHON_AGENTS[kind])

    assert first_output(project) == "mine"


@pytest.mark.parametrize("kind", NODE_AGENTS)
def test_a_node_agent_is_found_and_gets_the_host_action(project, kind):
    tool("node")
    init(project, NODE_AGENTS[kind] | {"package.json": {}, "package-lock.json": {}})

    assert first_output(project) == "mine"
    assert "/host@" in action_step(project)["uses"]
    assert action_step(project)["with"]["setup"] == "npm ci"


def test_skills_get_trigger_cases_that_run_on_claude_code(project):
    pytest.importorskip("claude_agent_sdk")

    def model(body):
        wanted = "I need help with this" in json.dumps(body["messages"]) and not tool_results(body)
        return use("Skill", {"skill": "changelog"}) if wanted else say("Done.")

    init(project, {".claude/skills/changelog/SKILL.md": SKILL})
    with serve(FakeAnthropic(model).app) as url:
        project.evalkit("run", "-k", "1", env={"ANTHROPIC_BASE_URL": url}, expect=0)

    assert [trial["outcome"] for trial in project.trials()] == ["pass", "pass"]
    assert action_step(project)["with"]["setup"] == "uv pip install claude-agent-sdk"
    assert list(action_step(project)["env"]) == ["ANTHROPIC_API_KEY"]


def test_all_that_claude_code_reads_is_watched_before_it_exists(project):
    init(project, {"skills/changelog/SKILL.md": SKILL})

    suite = load_suite(project.path / "evalkit.yaml")
    for name in ("skills/new/SKILL.md", ".claude/settings.json", "CLAUDE.md", "AGENTS.md", ".mcp.json"):
        assert touches(suite, [project.path / name]), name


def test_source_lockfile_prompts_and_tools_are_watched_and_docs_are_not(project):
    init(project, {"agent.py": "import openai\ndef run(prompt): ...", "uv.lock": ""})

    suite = load_suite(project.path / "evalkit.yaml")
    for name in ("agent.py", "uv.lock", "prompts/system.md", "tools/search.py", "added/later.txt"):
        assert touches(suite, [project.path / name]), name
    assert not touches(suite, [project.path / name for name in ("README.md", "docs/use.md", "tests/test_a.py")])
    assert (suite.config.agent.needs, suite.config.agent.meter) == (["OPENAI_API_KEY"], True)
    assert action_step(project)["env"] == {"OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}"}
    assert action_step(project)["with"]["setup"] == "uv sync --frozen"


def test_docs_that_the_agent_reads_are_watched(project):
    init(project, {"agent.py": "def run(prompt): return open('docs/faq.md').read()"})

    assert touches(load_suite(project.path / "evalkit.yaml"), [project.path / "docs/faq.md"])


@pytest.mark.parametrize(
    ("check", "host"),
    [
        ("cd app && CI=1 cargo test", True),
        ("timeout 60 bash -c './gradlew test'", True),
        ("grep make notes.txt", False),
    ],
)
def test_the_commands_of_existing_cases_pick_the_action(project, check, host):
    project.suite({"python": "agent:run"}, [{"id": "a", "input": "make it go", "checks": [check]}])

    init(project)

    assert ("/host@" in action_step(project)["uses"]) == host
    assert not (project.path / "cases/first.yaml").exists()


def test_a_server_on_localhost_gets_the_host_action(project):
    assert "agent.http.start" in init(project, {}, "--http", "http://localhost:8000/chat").stdout
    assert "/host@" in action_step(project)["uses"]


def test_a_pyproject_of_only_settings_is_not_installed(project):
    init(project, {"agent.py": "def run(prompt): ...", "pyproject.toml": "[tool.ruff]\nline-length = 100"})

    assert "setup" not in action_step(project)["with"]


def test_nothing_is_overwritten(project):
    call("git", "init", "--quiet", cwd=project.path)
    case = "{id: mine, input: Hi, checks: [{type: contains, value: Hi}]}"
    mine = dict.fromkeys((WORKFLOW, ".gitignore", ".git/hooks/pre-push", "evalkit_agent.py"), "# mine")
    init(project, mine | {"cases/first.yaml": case}, "--hook")
    config = project.write("evalkit.yaml", project.read("evalkit.yaml") + "# edited").read_text()

    assert "wrote" not in init(project, {}, "--hook").stdout

    assert {name: project.read(name) for name in mine} == mine
    assert (project.read("cases/first.yaml"), project.read("evalkit.yaml")) == (case, config)


def test_a_second_suite_gets_its_own_workflow_at_the_top_of_the_repository(project):
    call("git", "init", "--quiet", "--initial-branch=trunk", cwd=project.path)
    files = {"bots/sales team/agent.py": "def run(prompt): ...", "bots/sales team/requirements.txt": ""}

    init(project, files, "--config", "bots/sales team/evalkit.yaml", "--action", "acme/evalkit@v1")

    workflow = ".github/workflows/evalkit-bots-sales-team.yml"
    step = action_step(project, workflow)
    assert step["uses"] == "acme/evalkit@v1"
    assert (step["with"]["name"], step["with"]["config"]) == ("bots-sales-team", "bots/sales team/evalkit.yaml")
    assert step["with"]["setup"] == "cd 'bots/sales team' && uv pip install -r requirements.txt"
    assert yaml.safe_load(project.read(workflow))[True]["push"]["branches"] == ["trunk"]


def test_a_copy_from_github_pins_the_action_to_its_own_commit(project):
    origin = {"url": "https://github.com/acme/evalkit.git", "vcs_info": {"vcs": "git", "commit_id": "c" * 40}}
    project.write("site/evalkit_action-0.1.0.dist-info/direct_url.json", origin)
    project.write("site/evalkit_action-0.1.0.dist-info/METADATA", "Name: evalkit-action\nVersion: 0.1.0\n")

    project.evalkit("init", env={"PYTHONPATH": str(project.path / "site")}, expect=0)

    assert action_step(project)["uses"] == f"acme/evalkit@{'c' * 40}"
    assert "zizmor" not in project.read(WORKFLOW)


def test_the_hook_stops_a_push_that_breaks_the_agent(project, tmp_path):
    call("git", "init", "--quiet", "--bare", tmp_path / "remote")
    project.write("agent.py", "def run(prompt): return 'Hello'")
    commit_all(project.path)
    init(project, {}, "--hook")
    call("git", "push", tmp_path / "remote", "main", cwd=project.path)

    project.write("agent.py", "def run(prompt): return ''")
    commit_all(project.path)

    assert "answers" in call("git", "push", tmp_path / "remote", "main", cwd=project.path, expect=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--action", "evalkit"], "does not name an action"),
        (["--python", "a:b", "--command", "c"], "Give one"),
        (["--python", "no function"], "module:function"),
        (["--skills", "nowhere"], "SKILL.md"),
        (["--hook"], "git init"),
        (["--config", "nowhere/evalkit.yaml"], "no such folder"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(project, arguments, cause):
    assert cause in init(project, {}, *arguments, expect=2).stderr
    assert not any(project.path.iterdir())
