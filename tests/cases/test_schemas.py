import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from evalkit.cases.json_schemas import cases_schema, config_schema, schema_files
from evalkit.documents import read_documents
from evalkit.trials.checks.registry import check_types
from tests.project import ROOT

FORMS = [file for file in (Path(__file__).parent / "forms").rglob("*") if file.suffix in (".json", ".jsonl", ".yaml")]


def validator(name):
    return Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text()))


def test_the_schemas_are_current():
    for name, text in schema_files().items():
        Draft202012Validator.check_schema(json.loads(text))
        is_current = json.loads((ROOT / "schemas" / name).read_text()) == json.loads(text)
        assert is_current, "Run: python -m evalkit.cases.json_schemas schemas"


@pytest.mark.parametrize("file", [*FORMS, *ROOT.glob("cases/*.yaml")], ids=lambda file: file.name)
def test_every_form_of_case_fits(file):
    for document in read_documents(file):
        validator("cases").validate(document.value)


def test_the_example_config_fits():
    validator("evalkit").validate(read_documents(ROOT / "evalkit.yaml")[0].value)


@pytest.mark.parametrize("keys", [{"cheks": []}, {"checks": [{"type": "contians"}]}, {"checks": [{"type": "regex"}]}])
def test_mistakes_do_not_fit(keys):
    assert validator("cases").is_valid({"input": "Hi"})
    assert not validator("cases").is_valid({"input": "Hi", **keys})


def test_the_docs_name_every_key_and_check():
    def unnamed(page, names):
        return set(names) - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / page).read_text()))))

    config = config_schema()
    keys = [key for model in (config, *config["$defs"].values()) for key in model.get("properties", ())]
    assert unnamed("docs/config.md", keys) <= {"$schema"}
    keys = cases_schema()["$defs"]["CaseForm"]["properties"]
    assert unnamed("docs/cases.md", [*keys, *dict(check_types())]) <= {"$schema"}
