"""Installed outside the checkout, from a wheel or a git URL, `demo`, `init` and `run` work."""

import shutil
import sys
import sysconfig

import pytest

from tests.packaging.tools import call, commit_all, copy_source


@pytest.fixture(params=["wheel", "git"])
def evalkit(request, tmp_path):
    pytest.importorskip("hatchling")
    source, home = copy_source(tmp_path / "source"), tmp_path / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", home)
    # It borrows the dependencies, to need no network. Python does not follow the .pth files there to the checkout.
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if request.param == "git":
        commit_all(source)
        package = f"git+{source.as_uri()}"
    else:
        call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
        (package,) = source.glob("dist/*.whl")
    flags = ("--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed")
    call(home / "bin/python", "-m", "pip", "install", *flags, package)
    shutil.rmtree(source)
    assert call(home / "bin/python", "-Pc", "import entrypoint; print(entrypoint.__file__)").startswith(str(home))
    return home / "bin/evalkit"


def test_it_works_away_from_the_checkout(evalkit, project):
    shown = call(evalkit, "demo", cwd=project.path)

    harmless, harmful = shown.split("2. A harmless")[1].split("3. A harmful")
    assert "create_refund" not in harmless
    assert "damaged-teapot" in harmful
    assert "create_refund" in harmful
    assert not any(project.path.iterdir())

    call(evalkit, "init", cwd=project.path)
    call(evalkit, "run", cwd=project.path)
    assert project.run_json()["verdict"] == "pass"
    assert project.read("evalkit-out/report.html")


def test_the_demo_never_works_in_a_folder_that_exists(project):
    project.write("mine/evalkit.yaml", "precious")

    assert "exists already" in project.evalkit("demo", "--keep", "mine", expect=2).stderr
    assert project.read("mine/evalkit.yaml") == "precious"
