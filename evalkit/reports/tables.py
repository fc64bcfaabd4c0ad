"""The tables of a report: metrics, cases, categories, skills and the trend."""

from collections.abc import Callable, Iterator, Sequence

from evalkit.gate.baseline import TrendPoint
from evalkit.gate.words import counted
from evalkit.metrics.record import AtK, Comparison, Difference, Metrics, SkillMetrics
from evalkit.reports.blocks import Line, Span, Table, code, small
from evalkit.reports.figures import UNKNOWN, dollar_places, dollars, marks, percent, signed, steps
from evalkit.reports.run import CaseResult

BARS = "▁▂▃▄▅▆▇█"
TREND_RUNS = 14


def metric_table(metrics: Metrics, title: Line) -> Table:
    """One run's figures, with nothing to hold them against."""
    rows = [[[label], _cell(name, metrics)] for name, label in _labels(metrics)]
    return Table([[], title], rows, "lr")


def comparison_table(comparison: Comparison, before: Line, after: Line, *, with_pass_at_k: bool = False) -> Table:
    old, new = comparison.before, comparison.after
    rows = [
        [[label], _cell(name, old), _cell(name, new), _difference(name, comparison.differences.get(name), new)]
        for name, label in _labels(old, new, with_pass_at_k=with_pass_at_k)
    ]
    return Table([[], before, after, ["Change ", small("95% CI")]], rows, "lrrr")


def _labels(*sides: Metrics, with_pass_at_k: bool = False) -> list[tuple[str, str]]:
    """Rows that no side has a figure for are left out, and so is pass^1, which is pass@1."""
    k = sides[-1].k
    labels = {"pass_at_1": "pass@1"}
    if k > 1:
        labels |= ({"pass_at_k": f"pass@{k}"} if with_pass_at_k else {}) | {"pass_hat_k": f"pass^{k}"}
    labels |= {"steps": "Steps", "usd": "Cost per trial", "usd_per_success": "Cost per success"}
    return [row for row in labels.items() if any(getattr(side, row[0]) is not None for side in sides)]


def _cell(name: str, metrics: Metrics) -> Line:
    value = getattr(metrics, name)
    if name == "pass_at_1" or value is None:
        return [UNKNOWN] if value is None else pass_rate(metrics)
    if name in ("pass_at_k", "pass_hat_k"):
        return [percent(value), " ", small(counted(metrics.k_cases, "case"))]
    text, reported = (steps(value), metrics.steps_trials) if name == "steps" else (dollars(value), metrics.usd_trials)
    return [text] if reported >= metrics.trials else [text, " ", small(counted(reported, "trial"))]


def pass_rate(metrics: Metrics) -> Line:
    return [percent(metrics.pass_at_1), " ", small(pass_basis(metrics))]


def pass_basis(metrics: Metrics) -> str:
    """pass@1 is a mean over cases, so where their trials differ in number the plain count may not match it."""
    rate, plain = percent(metrics.pass_at_1), percent(metrics.passed / metrics.trials if metrics.trials else None)
    return f"{metrics.passed}/{metrics.trials}" if rate == plain else f"mean of {counted(metrics.cases, 'case')}"


def _difference(name: str, difference: Difference | None, after: Metrics) -> Line:
    if difference is None:
        return [UNKNOWN]
    value, low, high = difference.value, difference.low, difference.high
    margin = 0 if low is None or high is None else max(value - low, high - value)
    if name.startswith("pass"):
        scale, places, unit = 100, 0, " pts"
    else:  # no dollar sign: a narrow column would break the line between it and the minus
        scale, places, unit = 1, 1 if name == "steps" else dollar_places(getattr(after, name) or abs(value)), ""
    places += 0 < margin * scale < 10**-places
    change = signed(value * scale, places) + unit
    if name.startswith("pass") and margin >= 1:
        return [change, " ", small("too few cases")]
    return [change, " ", small(f"±{max(margin * scale, 10**-places):,.{places}f}")] if margin else [change]


def trials_change(before: str, after: str) -> Span:
    now = marks(after) or "not run"
    return Span("trials", f"{marks(before)} → {now}" if before else now)


def case_trials(case: CaseResult) -> Span:
    return trials_change(case.before, case.planned + case.extra)


def case_table(cases: Sequence[CaseResult], regressed: set[str]) -> Table:
    def worst_first(case: CaseResult) -> tuple[bool, bool, float, float]:
        return case.id not in regressed, "E" not in case.planned, min(-fall(case), 0), case.metrics.pass_at_1 or 0

    has_steps, has_cost = any(c.metrics.steps_trials for c in cases), any(c.metrics.usd_trials for c in cases)

    def rows() -> Iterator[list[Line]]:
        for case in sorted(cases, key=worst_first):
            label = "draft" if case.draft else case.change
            row: list[Line] = [[code(case.id), " ", small(label)] if label else [code(case.id)]]
            row.append([case_trials(case)])
            row += [[steps(case.metrics.steps)]] * has_steps + [[dollars(case.metrics.usd)]] * has_cost
            yield row

    header = [["Case"], ["Trials"]] + [["Steps"]] * has_steps + [["Cost"]] * has_cost
    return Table(header, rows(), "llrr"[: len(header)])


def fall(case: CaseResult) -> float:
    """How far the case's graded trials are below its baseline's pass rate."""
    graded = (case.planned + case.extra).replace("E", "")
    if not graded or not case.before:
        return 0
    return case.before.count("1") / len(case.before) - graded.count("1") / len(graded)


def k_table(by_k: Sequence[AtK]) -> Table:
    rows: list[list[Line]] = [
        [["pass@k ", small("any passes")], *([percent(at.pass_at_k)] for at in by_k)],
        [["pass^k ", small("all pass")], *([percent(at.pass_hat_k)] for at in by_k)],
    ]
    return Table([["Of k tries"], *([f"k={at.k}"] for at in by_k)], rows, "l" + "r" * len(by_k))


def category_table(categories: Sequence[tuple[str, Metrics]]) -> Table:
    shown = _labels(*sorted((metrics for _, metrics in categories), key=lambda metrics: metrics.k))[:4]
    rows = [[[code(category)], *(_cell(name, metrics) for name, _ in shown)] for category, metrics in categories]
    return Table([["Category"], *([label] for _, label in shown)], rows, "l" + "r" * len(shown))


def skill_table(skills: Sequence[SkillMetrics]) -> Table:
    def rate(before: float | None, now: float | None, hits: int, misses: int) -> Line:
        rates = percent(now) if before is None else f"{percent(before)} → {percent(now)}"
        return [rates, " ", small(f"{hits}/{hits + misses}")]

    rows = [
        [
            [code(skill.skill)],
            rate(skill.baseline_recall, skill.recall, skill.true_positives, skill.false_negatives),
            rate(skill.baseline_precision, skill.precision, skill.true_positives, skill.false_positives),
            [f"{skill.false_positives}/{skill.false_positives + skill.true_negatives}"],
        ]
        for skill in skills
    ]
    return Table([["Skill"], ["Recall"], ["Precision"], ["False loads"]], rows, "lrrr")


def trend_table(trend: Sequence[TrendPoint]) -> Table:
    points = trend[-TREND_RUNS:]
    series: list[tuple[str, list[float | None], Callable[[float | None], str]]] = [
        ("pass@1", [point.pass_at_1 for point in points], percent),
        ("Holdout pass@1", [point.holdout_pass_at_1 for point in points], percent),
        ("Median steps", [point.steps for point in points], steps),
        ("Cost per success", [point.usd_per_success for point in points], dollars),
    ]
    rows: list[list[Line]] = [
        [[label], [write(values[0])], [code(sparkline(values))], [write(values[-1])]]
        for label, values, write in series
        if any(value is not None for value in values)
    ]
    return Table([[], [points[0].ran_at[:10]], [counted(len(points), "full run")], ["Now"]], rows, "lrlr")


def sparkline(values: Sequence[float | None]) -> str:
    """Spans at least a quarter of the highest value, so that noise does not look like a cliff."""
    known = [value for value in values if value is not None]
    span = max(max(known) - min(known), max(known) / 4) or 1
    floor = (max(known) + min(known) - span) / 2
    return "".join("·" if v is None else BARS[round((v - floor) / span * (len(BARS) - 1))] for v in values)
