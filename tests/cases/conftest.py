import pytest

from evalkit.cases.load import load_suite
from evalkit.problems import InvalidInput


@pytest.fixture
def load(project, monkeypatch):
    """Writes the files into a project, with a config unless one is given, and returns its cases."""
    monkeypatch.chdir(project.path)

    def load(files):
        for name, content in {"evalkit.yaml": "agent: {command: cat}", **files}.items():
            project.write(name, content)
        return load_suite(project.path / "evalkit.yaml").cases

    return load


@pytest.fixture
def problems(load):
    def problems(files):
        with pytest.raises(InvalidInput) as raised:
            load(files)
        return [str(problem) for problem in raised.value.problems]

    return problems
