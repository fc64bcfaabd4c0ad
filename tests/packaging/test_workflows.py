"""The actions and every workflow, committed or written by `init`, pass the linters and agree with each other."""

import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evalkit.cases.load import load_suite
from evalkit.init.workflow import ACTION, render_workflow
from tests.packaging.tools import call, tool
from tests.project import ROOT

ACTIONS = [ROOT / "action.yml", ROOT / "host/action.yml"]
CONTAINER, HOST = (yaml.safe_load(file.read_text(encoding="utf-8")) for file in ACTIONS)
VARIANTS = {
    "plain": ("evalkit.yaml", "", ACTION, False),
    "pinned": ("examples/python-agent/evalkit.yaml", "python", f"some/evalkit@{'a' * 40}", False),
    "host": ("examples/node-agent/evalkit.yaml", "node", ACTION, True),
    "image": ("examples/support/anthropic.yaml", "real", "docker://example.com/some/evalkit:0.1.0", False),
}


@pytest.fixture(scope="module")
def workflows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written") / ".github/workflows"
    folder.mkdir(parents=True)
    for variant, (config, name, action, host) in VARIANTS.items():
        text = render_workflow(load_suite(ROOT / config), ROOT, name=name, action=action, host=host, branch="main")
        (folder / f"{variant}.yml").write_text(text, encoding="utf-8")
    return [*folder.iterdir(), *ROOT.glob(".github/workflows/*"), *ROOT.glob("examples/*/.github/workflows/*")]


def test_actionlint(workflows):
    call(tool("actionlint"), *workflows, cwd=ROOT)


def test_the_readmes_workflow(tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    text = re.search(r"```yaml\n(# \.github/workflows/.*?)```", readme, re.DOTALL)[1]
    [step] = [step for step in yaml.safe_load(text)["jobs"]["evalkit"]["steps"] if "id" in step]
    assert (step["uses"], step["with"].keys() - CONTAINER["inputs"].keys()) == (ACTION, set())
    (tmp_path / "evalkit.yml").write_text(text, encoding="utf-8")
    call(tool("actionlint"), tmp_path / "evalkit.yml")


def test_zizmor(workflows):
    call(tool("zizmor"), "--offline", "--strict-collection", *workflows, *ACTIONS)


def test_the_schemas(workflows):
    call(tool("check-jsonschema"), "--builtin-schema", "vendor.github-workflows", *workflows)
    call(tool("check-jsonschema"), "--builtin-schema", "vendor.github-actions", *ACTIONS)


def test_shellcheck():
    call(tool("shellcheck"), ROOT / "host/install.sh", *ROOT.glob(".ci/*"))


def test_workflows_name_only_inputs_and_outputs_that_exist(workflows):
    inputs, outputs = set(), set()
    for file in workflows:
        text = file.read_text(encoding="utf-8")
        steps = [step for job in yaml.safe_load(text)["jobs"].values() for step in job["steps"]]
        inputs.update(*(step.get("with", {}) for step in steps if step.get("id") in ("evalkit", "plan")))
        outputs.update(re.findall(r"steps\.(?:evalkit|plan)\.outputs\.([\w-]+)", text))

    assert {"setup", "shard", "merge", "commit"} < inputs <= CONTAINER["inputs"].keys()
    assert {"baseline-path", "will-run"} < outputs <= CONTAINER["outputs"].keys()


def test_the_host_action_is_the_container_action_without_the_container():
    assert HOST["inputs"] == CONTAINER["inputs"]
    assert HOST["runs"]["steps"][-1]["env"] == {
        f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in CONTAINER["inputs"]
    }
    assert HOST["runs"]["steps"][-1]["run"].endswith(" -E -P -m entrypoint")
    assert HOST["outputs"] == {
        name: output | {"value": f"${{{{ steps.evalkit.outputs.{name} }}}}"}
        for name, output in CONTAINER["outputs"].items()
    }


def test_the_pins_cover_the_dependencies_and_hold_no_url():
    text = (ROOT / "requirements.txt").read_text(encoding="utf-8")
    pins = dict(re.findall(r"^([\w-]+)==(\S+).*\n +--hash=", text, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["action"]):
        assert pins[canonicalize_name(wanted.name)] in wanted.specifier, "run `make requirements`"
    assert "://" not in text
    assert ACTION.endswith(f"@v{project['version']}")
