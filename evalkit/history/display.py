"""The trend and the suite's health as text for a terminal."""

from collections.abc import Callable, Sequence
from textwrap import fill

from tabulate import tabulate

from evalkit.gate.baseline import TrendPoint
from evalkit.gate.words import counted
from evalkit.history.case_health import SMOKE_SIZE, flaky, never_passing, suggested_smoke
from evalkit.history.health import trend_warnings
from evalkit.history.queries import CaseRecord
from evalkit.history.trend import holdout_gap, mean
from evalkit.reports import figures
from evalkit.reports.escaping import one_line

BLOCKS = " ▁▂▃▄▅▆▇█"
HEIGHT = 3
WIDTH = 66
GUTTER = 11
MOST_NAMED = 10


def gap_points(gap: float | None) -> str:
    return figures.UNKNOWN if gap is None else f"{figures.signed(gap * 100, 0)} pts"


def render_trend(trend: Sequence[TrendPoint], last: int, outcomes: Sequence[str] = ()) -> str:
    """Charts of every run, then a table of the last ones. With `outcomes`, the trend is of one case."""
    measures: list[tuple[str, Callable[[TrendPoint], float | None], Callable[[float | None], str]]] = [
        ("pass@1", lambda point: point.pass_at_1, figures.percent),
        ("mean steps" if outcomes else "median steps", lambda point: point.steps, figures.steps),
        ("cost per success", lambda point: point.usd_per_success, figures.dollars),
    ]
    if any(holdout_gap(point) is not None for point in trend):
        measures.append(("holdout gap", holdout_gap, gap_points))
    # An incomplete run counts its errors as not passed, which would draw an outage as a fall.
    complete = [point for point in trend if point.verdict != "incomplete"]
    charts = [_chart(name, [pick(point) for point in complete], show) for name, pick, show in measures]
    if charts := [chart for chart in charts if chart]:
        charts[-1] += f"\n{' ' * GUTTER} {complete[0].ran_at[:10]} to {complete[-1].ran_at[:10]}"
    shown = trend[-last:]
    columns = {
        "ran at (UTC)": [one_line(point.ran_at[:16].replace("T", " ")) for point in shown],
        "commit": [one_line((point.commit or figures.UNKNOWN)[:7]) for point in shown],
        "model": [one_line(point.model or figures.UNKNOWN, 40) for point in shown],
    }
    if outcomes:
        columns["trials"] = [figures.marks(trials) for trials in outcomes[-last:]]
    else:
        columns["verdict"] = [one_line(point.verdict) for point in shown]
        columns["cases"] = [str(point.cases or figures.UNKNOWN) for point in shown]
    columns |= {name: [show(pick(point)) for point in shown] for name, pick, show in measures}
    align = ["left"] * 4 + ["right"] * (len(columns) - 4)
    table = tabulate(columns, headers="keys", disable_numparse=True, colalign=align)
    earlier = f"\n{counted(len(trend) - last, 'earlier run')} not listed: raise --last." * (len(trend) > last)
    return "\n\n".join([*charts, table + earlier])


def _chart(name: str, values: Sequence[float | None], show: Callable[[float | None], str]) -> str:
    """Bars, oldest first. Past the width, each bar is the mean of neighbouring runs."""
    if sum(value is not None for value in values) < 2:
        return ""
    total, width = len(values), min(len(values), WIDTH)
    bars = [mean(values[total * i // width : total * (i + 1) // width]) for i in range(width)]
    low, high = (pick(bar for bar in bars if bar is not None) for pick in (min, max))
    flat = show(low) == show(high)
    low = low if flat else min(low, high - abs(high) / 4)  # so that noise does not look like a cliff
    rows = 1 if flat else HEIGHT
    eighths = [
        0 if bar is None else 4 if flat else 1 + round((bar - low) / (high - low) * (8 * rows - 1)) for bar in bars
    ]
    labels = {0: show(low), rows - 1: show(high)}
    lines = [
        f"{labels.get(row, ''):>{GUTTER - 1}} │"
        + "".join(BLOCKS[min(max(level - 8 * row, 0), 8)] * min(WIDTH // width, 3) for level in eighths)
        for row in reversed(range(rows))
    ]
    return "\n".join([name, *map(str.rstrip, lines)])


def render_health(trend: Sequence[TrendPoint], records: Sequence[CaseRecord]) -> str:
    notes = trend_warnings(trend)
    if found := flaky(records):
        notes.append(f"Flaky: {_named(found)}. Tighten the prompt, or a check that is too literal.")
    if found := never_passing(records):
        notes.append(f"Never passing: {_named(found)}. Read a trace: the case may be wrong, and it guards nothing.")
    notes = notes or ["No warnings."]
    if len(records) > SMOKE_SIZE and (smoke := suggested_smoke(records)):
        notes.append(f"Suggested smoke set: {', '.join(sorted(record.id for record in smoke))}.")
    wrapped = (
        fill(one_line(note), 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False) for note in notes
    )
    return "\n".join(["Suite health", *wrapped])


def _named(records: Sequence[CaseRecord]) -> str:
    names = [f"{r.id} ({r.outcomes.count('1')}/{len(r.outcomes)} passed)" for r in records[:MOST_NAMED]]
    return ", ".join(names) + f" and {len(records) - MOST_NAMED} more" * (len(records) > MOST_NAMED)
