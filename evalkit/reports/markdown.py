"""report.md: the pull request's comment and the job summary."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

from evalkit.gate.words import counted
from evalkit.reports.blocks import LONGEST, Block, Bullets, Command, Heading, Line, Outline, Span, Table, Text
from evalkit.reports.escaping import log_text, markdown_code, markdown_text, one_line
from evalkit.reports.outline import outline
from evalkit.reports.run import Run

ICONS = {"good": "✅ ", "bad": "❌ ", "warning": "⚠️ ", "plain": ""}
NO_BREAK = "\u00a0"
FRAME = 200  # bytes kept for what surrounds the table of cases


def render_markdown(run: Run, limit: int = 60_000) -> str:
    """At most `limit` bytes of UTF-8. The table of cases gives way first, then the lists, and never the verdict."""
    for most in (10, 3, 1):
        report = outline(run, most)
        top, breakdown, footer = map(render_blocks, (report.verdict + report.body, report.breakdown, report.footer))
        room = limit - len(f"{top}{breakdown}{footer}".encode()) - FRAME
        if room >= 0:
            return top + _collapsed(report, breakdown, room) + footer.removesuffix("\n")
    kept = ""
    for block in report.verdict + report.footer:
        if len((longer := kept + render_blocks([block])).encode()) <= limit:
            kept = longer
    return kept.removesuffix("\n")


def _collapsed(report: Outline, breakdown: str, room: int) -> str:
    if not report.case_count:
        return ""
    lines = []
    for line in _table(report.cases):
        if (room := room - len(line.encode()) - 1) < 0:
            break
        lines.append(line)
    left = report.case_count - max(len(lines) - 1, 0)
    table = "\n".join(lines) + "\n\n" if len(lines) > 1 else ""
    rest = f"The full report has {counted(left, 'more case')}.\n\n" if left else ""
    return f"<details><summary>Every case ({report.case_count:,})</summary>\n\n{table}{rest}{breakdown}</details>\n\n"


def render_blocks(blocks: Iterable[Block]) -> str:
    return "".join(_block(block) + "\n\n" for block in blocks)


def _block(block: Block) -> str:
    match block:
        case Heading(line, tone, top):
            return f"{'###' if top else '####'} {ICONS[tone]}{_line(line)}"
        case Text(line, small):
            return f"<sub>{_line(line)}</sub>" if small else _line(line)
        case Bullets(lines, None):
            return "\n".join(f"- {_line(line)}" for line in lines)
        case Bullets(lines, alert):
            return "\n> ".join(["> [!WARNING]", f"**{alert}**", *(f"- {_line(line)}" for line in lines)])
        case Command(text):
            return f"```sh\n{log_text(text)}\n```"  # one line that starts with `evalkit` cannot close a fence
        case _:
            return "\n".join(_table(block))


def _table(table: Table) -> Iterator[str]:
    """The header with its rule, then each row."""

    def row(cells: Iterable[Line]) -> str:
        return f"| {' | '.join([_line(cell, in_table=True) for cell in cells])} |"

    yield f"{row(table.header)}\n|{'|'.join(':--' if side == 'l' else '--:' for side in table.align)}|"
    yield from map(row, table.rows)


def _line(line: Line, in_table: bool = False) -> str:
    # Neighbouring strings are escaped as one, since two harmless halves can make a link.
    spans: list[str | Span] = []
    for span in line:
        if isinstance(span, str) and spans and isinstance(spans[-1], str):
            spans[-1] += span
        else:
            spans.append(span)
    text = ""
    for span in spans:
        piece = _text(span, in_table) if isinstance(span, str) else _span(span, in_table)
        text += " " + piece if text.endswith("`") and piece.startswith("`") else piece
    return text.strip()


@lru_cache(maxsize=256)  # a table of cases repeats a few figures
def _text(text: str, in_table: bool) -> str:
    escaped = markdown_text(one_line(text, LONGEST), in_table=in_table)
    return " " * text.startswith(" ") + escaped + " " * (text.endswith(" ") and escaped != "")


def _span(span: Span, in_table: bool) -> str:
    match span.style:
        case "code":
            return markdown_code(one_line(span.text, LONGEST), in_table=in_table)
        case "trials":
            return span.text
        case "small":
            return f"<sub>{span.text.replace(' ', NO_BREAK)}</sub>"
        case "link":
            return f"[{span.text}]({quote(one_line(span.url), safe=':/?#=&%')})"
