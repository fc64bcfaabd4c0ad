"""`evalkit report` and `evalkit compare`, on runs that the command line stored."""

import pytest
from aiohttp import web

from tests.fakes.loopback import serve
from tests.judge.scripted import scripted_server, verdict

REPORTS = ("report.md", "report.html", "junit.xml")


async def agent(request):
    """The small model is cheaper, and fails every odd case."""
    asked = await request.json()
    small = asked["model"] == "small"
    output = "sorry" if small and int(asked["input"]) % 2 else "refund"
    return web.json_response({"output": output, "steps": 3, "usd": 0.002 if small else 0.02})


def cases(numbers, word="refund"):
    return [{"id": f"c{n}", "input": str(n), "checks": [{"type": "contains", "value": word}]} for n in numbers]


@pytest.fixture
def store(project):
    with serve(agent) as url:

        def run(out, cases, *flags):
            project.suite({"http": url}, cases)
            return project.evalkit("run", "--out", out, *flags)

        yield run


def test_report_renders_the_same_files_again_without_the_project(project, store):
    printed = store("evalkit-out", cases(range(3)), "--model", "small").stdout
    before = {name: project.read(f"evalkit-out/{name}") for name in REPORTS}
    for name in ("evalkit.yaml", *(f"evalkit-out/{name}" for name in REPORTS)):
        (project.path / name).unlink()

    assert project.evalkit("report", "--format", "markdown", expect=0).stdout == before["report.md"]
    assert project.evalkit("report", "--format", "junit", expect=0).stdout == before["junit.xml"]
    assert not (project.path / "evalkit-out" / "report.md").exists()
    assert project.evalkit("report", "evalkit-out/run.json", expect=0).stdout == printed
    assert {name: project.read(f"evalkit-out/{name}") for name in REPORTS} == before


def test_report_says_when_there_is_no_run(project):
    assert "No finished run" in project.evalkit("report", expect=2).stderr


def test_compare_gives_differences_over_the_shared_cases_and_names_the_rest(project, store):
    store("a", cases(range(14)), "--model", "large", "-k", 3)
    store("b", cases(range(12)) + cases([12], "re") + cases([20]), "--model", "small", "-k", 2)

    text = " ".join(project.evalkit("compare", "a", "b", expect=0).stdout.split())

    for wanted in (
        "pass@1 100% (36/36) 50% (12/24) −50 pts (±",
        "Cost per trial $0.020 $0.0020 −0.0180 (±",
        "c1 ✓✓✓ → ✗✗ −100 pts",
        "6 cases fell and 0 rose",
        "1 case that ran only in A: c13",
        "1 case that ran only in B: c20",
        "1 case that had different checks: c12",
        "are at k=2",
        "Over 12 shared cases",
        "B passes less often, beyond chance",
        "Steps: any difference is within chance",
        "B costs less a trial",
    ):
        assert wanted in text


def test_compare_refuses_runs_with_nothing_in_common(project, store):
    store("a", cases([0]))
    store("b", cases([2]))
    assert "no case that ran in both" in project.evalkit("compare", "a", "b", expect=2).stderr


def test_compare_asks_the_judge_about_answers_that_differ(project, store):
    store("a", cases(range(2)), "--model", "large", "-k", 1)
    store("b", cases(range(2)), "--model", "small", "-k", 1)
    with scripted_server() as judge:
        judge.script = [verdict("A")]
        text = project.evalkit("compare", "a", "b", "--judge", expect=0, env={"ANTHROPIC_BASE_URL": judge.url}).stdout
    assert "changed with the order" in text  # this judge prefers whichever answer comes first
    assert text.index("Over 2 shared cases") < text.index("The judge cost")
