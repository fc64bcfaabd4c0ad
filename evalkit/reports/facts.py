"""The small print of a report: what ran, against what, and at what cost."""

from collections.abc import Iterator

from evalkit.gate.words import counted
from evalkit.reports import tables
from evalkit.reports.blocks import Line, Span, code, joined
from evalkit.reports.figures import days_between, dollars, duration, percent, signed, steps
from evalkit.reports.run import Run


def setting(run: Run) -> Line:
    return joined([_commits(run), _models(run), _size(run)])


def _commits(run: Run) -> Line:
    this = [code(run.context.commit[:7])] if run.context.commit else []
    if not (baseline := run.baseline):
        return [*this, ", no baseline"] if this else ["No baseline"]
    age = days_between(baseline.recorded_at, run.context.ran_at)
    facts = [] if age is None else [f"{counted(age, 'day')} old" if age else "under a day old"]
    facts.append(f"{counted(baseline.depth, 'trial')} a case" if baseline.depth else "with none of these cases")
    name = [code(baseline.commit[:7])] if baseline.commit else []
    source = [f" from {baseline.source}"] if baseline.source else []
    against = joined([this, ["against baseline" if this else "Baseline"], name], " ")
    return [*against, *source, f" ({', '.join(facts)})"]


def _models(run: Run) -> Line:
    old = run.baseline.model if run.baseline and run.baseline.model != run.model else None
    return joined([[code(model)] for model in (old, run.model) if model and run.model], " → ")


def _size(run: Run) -> Line:
    planned = [len(case.planned) for case in run.cases]
    ks = sorted(set(filter(None, planned))) or [run.k]
    size = f"{len(run.cases):,} of {counted(run.suite_size, 'case')} × {ks[0]}" + f" to {ks[-1]}" * (len(ks) > 1)
    extra, shard = run.trials_run - sum(planned), run.context.shard
    remarks = [
        f"{planned.count(0):,} not run" * (0 in planned and not shard),
        counted(extra, "extra trial") * (extra > 0),
        counted(run.retries, "retry", "retries") * (run.retries > 0),
        f"shard {shard[0]} of {shard[1]}" if shard else "",
    ]
    return [", ".join(filter(None, [f"{run.set}: {size}", *remarks]))]


def caveats(run: Run) -> Iterator[str]:
    """How to read the table of metrics, and what it would otherwise hide."""
    whole, shown = run.metrics, run.compared_metrics or run.metrics
    every = "two in a row" if shown.k == 2 else f"all {shown.k}"
    yield "pass@1 is how often one try passes" + f", pass^{shown.k} how often {every} do" * (shown.k > 1) + "."
    if run.differences:
        yield "± is how far luck can move these averages."
        if run.regressed:
            yield "Each case is also tested on its own."
    if shown.cases < whole.cases:
        yield f"The table is over the {counted(shown.cases, 'case')} that the baseline has."
        yield f"Over all {whole.cases:,}, pass@1 is {percent(whole.pass_at_1)} ({tables.pass_basis(whole)})."
    if shown.errors:
        yield "An error (!) counts as not passed."
    if any(0 < reported < shown.trials for reported in (shown.steps_trials, shown.usd_trials)):
        yield "Steps and cost are over the trials that reported them."
    alone = {
        f"pass^{whole.k} is {percent(whole.pass_hat_k)}": (whole.pass_hat_k, shown.pass_hat_k),
        f"steps are {steps(whole.steps)}": (whole.steps, shown.steps),
        f"a trial costs {dollars(whole.usd)}": (whole.usd, shown.usd),
    }
    if unmatched := [text for text, (own, paired) in alone.items() if own is not None and paired is None]:
        yield f"With nothing in the baseline to compare: {', '.join(unmatched)}."


def holdout(run: Run) -> Line:
    assert run.holdout
    line = [f"Holdout ({counted(run.holdout.cases, 'case')}): ", *tables.pass_rate(run.holdout)]
    if run.tuned and run.tuned.pass_at_1 is not None and run.holdout.pass_at_1 is not None:
        gap = signed((run.holdout.pass_at_1 - run.tuned.pass_at_1) * 100, 0)
        line += [f", a gap of {gap} pts to the other cases' ", *tables.pass_rate(run.tuned)]
    return line


def spending(run: Run) -> Line:
    agent = "Agent cost not reported" if run.agent_usd is None else f"Agent {dollars(run.agent_usd)}"
    if run.agent_usd is not None and run.unpriced_trials and run.context.unattributed_usd is None:
        agent += f" or more ({counted(run.unpriced_trials, 'trial')} reported no cost)"
    parts: list[Line] = [[agent] if run.trials_run or run.agent_usd else []]
    if run.judge_usd is not None:
        parts.append([f"judge {dollars(run.judge_usd)}"])
    parts.append([f"{counted(run.trials_run, 'trial')} in {duration(run.context.seconds)}"])
    if run.context.run_url:
        parts.append([Span("link", "Full report", run.context.run_url)])
    return joined(parts)
