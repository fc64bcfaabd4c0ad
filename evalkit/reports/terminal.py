"""The report that a run prints. The verdict comes last, where the eye is when a command ends."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from evalkit.gate.words import counted
from evalkit.reports.blocks import LONGEST, Block, Bullets, Command, Heading, Line, Span, Table, Text
from evalkit.reports.escaping import log_text, one_line
from evalkit.reports.outline import outline
from evalkit.reports.run import Run

ROWS = 30
WIDEST_CELL = 60
TONES = {"good": "1;32", "bad": "1;31", "warning": "1;33", "plain": "1"}
SIGNS = {"good": "✓ ", "bad": "✗ ", "warning": "! "}
MARKS = {"✓": "32", "✗": "31", "!": "33"}
DIM, CYAN = "2", "36"
_PAINT = re.compile(r"\x1b\[[0-9;]*m")


def render_terminal(run: Run, colour: bool = False) -> str:
    report = outline(run)
    cases: list[Block] = [replace(report.cases, rows=islice(report.cases.rows, ROWS))] if report.case_count else []
    if (left := report.case_count - ROWS) > 0:
        cases.append(Text([f"report.html has {counted(left, 'more case')}."], small=True))
    return render_blocks([*cases, *report.breakdown, *report.body, *report.footer, *report.verdict], colour)


def render_blocks(blocks: Iterable[Block], colour: bool) -> str:
    lines: list[str] = []
    previous = None
    for block in blocks:
        if previous and not isinstance(previous, Heading) and not isinstance(block, Command):
            lines.append("")
        lines += _block(block)
        previous = block
    # A line whose harmless parts add up to a workflow command loses its colour and is escaped as a whole.
    safe = [log_text(line) for line in lines]
    if colour:
        safe = [line if _PAINT.sub("", line) == plain else plain for line, plain in zip(lines, safe, strict=True)]
    return "\n".join(safe)


def _block(block: Block) -> list[str]:
    match block:
        case Heading(line, tone):
            return [_paint(SIGNS.get(tone, "") + _PAINT.sub("", _line(line)), TONES[tone])]
        case Text(line, small):
            return [_paint(_PAINT.sub("", _line(line)), DIM) if small else _line(line)]
        case Bullets(lines, alert):
            return ([_paint(alert, TONES["warning"])] if alert else []) + [f"  - {_line(line)}" for line in lines]
        case Command(text):
            return [f"  $ {_paint(log_text(text), CYAN)}"]
        case _:
            return _table(block)


def _table(table: Table) -> list[str]:
    rows = [[_paint(_PAINT.sub("", _line(cell, WIDEST_CELL)), "1") for cell in table.header]]
    rows += [[_line(cell, WIDEST_CELL) for cell in row] for row in table.rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - _width(cell))
        return cell + gap if side == "l" else gap + cell

    return ["   ".join(map(padded, row, widths, table.align)).rstrip() for row in rows]


def _width(cell: str) -> int:
    return len(_PAINT.sub("", cell))


def _line(line: Line, longest: int = LONGEST) -> str:
    return "".join(_text(span) if isinstance(span, str) else _span(span, longest) for span in line)


def _text(text: str) -> str:
    words = one_line(text, LONGEST)
    return " " * text.startswith(" ") + words + " " * (text.endswith(" ") and words != "")


def _span(span: Span, longest: int) -> str:
    match span.style:
        case "code":
            return _paint(one_line(span.text, longest), CYAN)
        case "trials":
            return re.sub(r"✓+|✗+|!+", lambda marks: _paint(marks[0], MARKS[marks[0][0]]), span.text)
        case "small":
            return _paint(f"({span.text})", DIM)
        case "link":
            return f"{span.text}: {one_line(span.url)}"


def _paint(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"
