"""No text breaks or escapes Markdown, XML, a log or a command."""

import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from evalkit.reports.escaping import log_text, markdown_code, markdown_text, one_line, shell_word, xml_text
from tests.reports.hostile import PIECES, Page, assert_safe_to_log, hostile

many = settings(max_examples=300)


def visible(text):
    return "".join(text.replace("`", "").split())


@many
@given(hostile)
@pytest.mark.parametrize("escape", [markdown_text, markdown_code])
def test_markdown_stays_in_its_cell_and_shows_as_written(escape, text):
    page = Page(f"| a | b |\n|---|---|\n| {escape(text)} | z |\n")
    assert page.structure == ["table", "thead", "tr", "th", "th", "tbody", "tr", "td", "td"]
    assert not page.live
    assert visible(page.text) == visible(f"ab{one_line(text)}z")


@many
@given(hostile.filter(one_line))
@pytest.mark.parametrize("escape", [markdown_text, markdown_code])
def test_markdown_starts_no_block(escape, text):
    markdown = escape(text, in_table=False)
    page = Page(f"{markdown}\n\n- {markdown}\n")
    assert page.structure == ["p", "ul", "li"]
    assert not page.live
    assert visible(page.text) == visible(one_line(text)) * 2
    assert_safe_to_log(markdown)


def test_ordinary_text_is_left_alone():
    text = "pass@1 fell: create_refund (for order 12) cost $0.02, not $0.01, in late-parcel."
    assert markdown_text(text) == log_text(text) == text


@many
@given(hostile)
def test_a_log_gets_no_control_character_or_workflow_command(text):
    assert_safe_to_log(log_text(text))
    assert_safe_to_log(one_line(text, 20))
    assert log_text(log_text(text)) == log_text(text)


@many
@given(hostile)
def test_xml_reads_back_as_the_text(text):
    element = ElementTree.fromstring(f'<a b="{xml_text(text)}">{xml_text(text)}</a>'.encode())
    assert element.get("b") == (element.text or "") == log_text(text)


def test_a_shell_reads_a_word_back_exactly():
    words = [f"{piece}x{piece}" for piece in PIECES if piece not in "\x00\ud800"] + ["$(echo no)", "a; echo no", ""]
    command = log_text("printf '%s\\0' " + " ".join(map(shell_word, words)))
    printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == words


@pytest.mark.parametrize("piece", ["#", "`", ":a", "_", "a", "\u200b", "#é", "\n ", "pass@1."])
def test_a_long_repetition_is_no_trap_for_the_patterns(piece):
    """With any pattern that is quadratic, this would not end."""
    assert len(markdown_text(piece * 200_000) + log_text(piece * 200_000)) < 20 * 200_000
