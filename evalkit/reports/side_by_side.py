"""Two stored runs, held against each other over the cases that they share."""

from collections.abc import Iterator, Sequence

from evalkit.gate.words import counted
from evalkit.metrics.differences import compare
from evalkit.metrics.measure import observe_trials
from evalkit.metrics.record import Comparison
from evalkit.problems import InvalidInput, Problem
from evalkit.reports import tables
from evalkit.reports.blocks import Block, Bullets, Heading, Line, Table, Text, code, joined, some
from evalkit.reports.figures import signed
from evalkit.reports.run import CaseResult, Run
from evalkit.reports.summary import trials_by_case
from evalkit.trials.record import Trial

Stored = tuple[Run, Sequence[Trial]]
Pair = tuple[CaseResult, CaseResult]
MOVED_ROWS = 30
NAMES = 5


def shared_cases(a: Run, b: Run) -> list[Pair]:
    """Those that ran on both sides with one definition. Else a changed case would pass for a changed agent."""
    in_a = {case.id: case for case in a.cases if case.planned}
    return [(old, case) for case in b.cases if case.planned and (old := in_a.get(case.id)) and old.hash == case.hash]


def side_by_side(a: Stored, b: Stored, names: tuple[str, str]) -> list[Block]:
    pairs = shared_cases(a[0], b[0])
    sides = trials_by_case(a[1]), trials_by_case(b[1])
    observed = []
    for old, new in pairs:
        k = min(old.metrics.k, new.metrics.k)
        before, after = (observe_trials([t for t in side[new.id] if t.purpose == "planned"], k) for side in sides)
        observed.append((before, after))
    if not (both := compare(observed)):
        message = f"{names[0]} and {names[1]} have no case that ran in both with the same definition."
        raise InvalidInput(Problem(message, "Run the same cases for both, or `evalkit regrade` the older run."))
    blocks: list[Block] = [
        Bullets([_about("A", names[0], a[0]), _about("B", names[1], b[0])]),
        tables.comparison_table(both, ["A"], ["B"], with_pass_at_k=True),
        *_moved([pair for pair in pairs if "holdout" not in pair[0].tags + pair[1].tags]),
    ]
    if caveats := list(_not_comparable(a[0], b[0], both)):
        blocks += [Heading(["Not comparable"]), Bullets(caveats)]
    return [*blocks, Heading([f"Over {counted(both.after.cases, 'shared case')}"]), Bullets(list(_conclusions(both)))]


def _about(letter: str, name: str, run: Run) -> Line:
    model, commit = run.model, run.context.commit
    parts: list[Line] = [[f"{letter}: ", code(name)], [model] if model else [], [commit[:7]] if commit else []]
    return joined([*parts, [f"{run.set}, k={run.k}"], [run.context.ran_at[:16].replace("T", " ")]])


def _moved(pairs: list[Pair]) -> Iterator[Block]:
    changes = [((new.metrics.pass_at_1 or 0) - (old.metrics.pass_at_1 or 0), old, new) for old, new in pairs]
    moved = sorted((change for change in changes if change[0]), key=lambda change: -abs(change[0]))
    if not moved:
        return
    rows: list[list[Line]] = [
        [[code(new.id)], [tables.trials_change(old.planned, new.planned)], [f"{signed(change * 100, 0)} pts"]]
        for change, old, new in sorted(moved[:MOVED_ROWS], key=lambda change: change[0])
    ]
    yield Table([["Case"], ["A → B"], ["pass@1"]], rows, "llr")
    fell = sum(change < 0 for change, _, _ in moved)
    shown = f"; these are the {MOVED_ROWS} that moved most" * (len(moved) > MOVED_ROWS)
    tally = f"{counted(fell, 'case')} fell and {len(moved) - fell:,} rose{shown}."
    yield Text([f"{tally} With few trials, one case can move by chance."], small=True)


def _not_comparable(a: Run, b: Run, both: Comparison) -> Iterator[Line]:
    in_a, in_b = ({case.id: case for case in run.cases if case.planned} for run in (a, b))
    edited = [case for id, case in in_b.items() if id in in_a and in_a[id].hash != case.hash]
    left_out = {
        "ran only in A": [case for id, case in in_a.items() if id not in in_b],
        "ran only in B": [case for id, case in in_b.items() if id not in in_a],
        "gave the agent a different task": [case for case in edited if case.task_hash != in_a[case.id].task_hash],
        "had different checks": [case for case in edited if case.task_hash == in_a[case.id].task_hash],
    }
    for why, cases in left_out.items():
        named = some([case.id for case in cases if "holdout" not in case.tags], lambda id: [code(id)], NAMES)
        if cases:
            yield joined([[f"Left out {counted(len(cases), 'case')} that {why}"], joined(named, ", ")], ": ")
    if a.judge and b.judge and a.judge != b.judge:
        yield [
            "A was judged by ",
            code(a.judge),
            " and B by ",
            code(b.judge),
            ". `evalkit regrade` gives both one judge.",
        ]
    if a.k != b.k:
        yield [f"A ran at k={a.k} and B at k={b.k}, so pass@k and pass^k are at k={both.after.k}."]
    for letter, run, side in (("A", a, both.before), ("B", b, both.after)):
        if side.errors:
            yield [f"{letter} has {counted(side.errors, 'error')}, counted as not passed though not the agent's doing."]
        for name, what in (("steps", "Steps"), ("usd", "Cost")):
            if getattr(run.metrics, name) is not None and getattr(side, name) is None:
                yield [f"{what}: only {letter} reported any for these cases."]


def _conclusions(both: Comparison) -> Iterator[Line]:
    wording = {
        "pass_at_1": (
            "Quality, errors included" if both.before.errors or both.after.errors else "Quality",
            "passes less often",
            "passes more often",
        ),
        "steps": ("Steps", "takes fewer", "takes more"),
        "usd": ("Cost", "costs less a trial", "costs more a trial"),
    }
    for name, (topic, less, more) in wording.items():
        if not (difference := both.differences.get(name)):
            continue
        if difference.low is None or difference.high is None:
            yield [f"{topic}: too little to tell a difference from chance."]
        elif difference.low <= 0 <= difference.high:
            yield [f"{topic}: any difference is within chance."]
        else:
            yield [f"{topic}: B {more if difference.value > 0 else less}, beyond chance."]
