import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate_worlds import make_case, make_suite
from evalkit.gate.baseline import TrendPoint, parse_baseline, read_baseline, write_baseline
from evalkit.problems import InvalidInput
from tests.gate.scenes import Team, steady


@pytest.fixture
def file(tmp_path):
    write_baseline(tmp_path / "baseline.json", Team(steady(spread=0.3), nights=4).baseline)
    return tmp_path / "baseline.json"


@given(ids=st.lists(st.text(min_size=1), min_size=1, max_size=4, unique=True))
def test_a_baseline_reads_back_as_it_was_written(tmp_path, ids):
    baseline = Team(steady(spread=0.3, ids=ids), suite=make_suite(map(make_case, ids), watch=ids)).baseline
    baseline.trend = [TrendPoint(**dict.fromkeys(TrendPoint.__slots__) | {"ran_at": "", "verdict": "pass"})]
    write_baseline(tmp_path / "baseline.json", baseline)
    assert read_baseline(tmp_path / "baseline.json") == baseline


def test_a_further_night_changes_one_line_of_each_frozen_case(file):
    team, before = Team(steady(spread=0.3), nights=5), file.read_text().splitlines()
    write_baseline(file, team.baseline)
    changed = set(file.read_text().splitlines()) - set(before)
    assert [line.split(":")[0].strip() for line in changed] == ['"latest"'] * 15
    assert file.stat().st_size < 15 * 700


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(file):
    saved = b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n")
    assert parse_baseline(saved, file) == read_baseline(file)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ('"cases"', '"case"', "case"),
        ('"outcomes":"1', '"outcomes":"x', "outcomes"),
        ('"outcomes":"1', '"outcomes":"11', "more than 20"),
        ('"usd":[0', '"usd":[-0', "negative"),
        ('"usd":[', '"usd":[NaN,', "finite"),
        ('"open": []', '"open": ["sweet"]', "open"),
        ('"recorded_at": "', '"recorded_at": "x', "recorded_at"),
        ("\n", "\n<<<<<<< HEAD\n", "line 2"),
    ],
)
def test_a_damaged_baseline_is_refused_with_the_cause(file, old, new, said):
    with pytest.raises(InvalidInput, match=said):
        parse_baseline(file.read_text().replace(old, new, 1).encode(), Path("b.json"))


def test_a_baseline_with_no_case_is_refused(file):
    with pytest.raises(InvalidInput, match="no case"):
        parse_baseline(json.dumps(json.loads(file.read_text()) | {"cases": {}}).encode(), file)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(InvalidInput, match="cannot be read"):
            read_baseline(path)
