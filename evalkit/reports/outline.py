"""What the comment and the terminal report say, and in which order."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from evalkit.gate.decision import Finding, Verdict
from evalkit.metrics.record import Comparison
from evalkit.reports import tables
from evalkit.reports.blocks import Block, Bullets, Command, Heading, Line, Outline, Span, Text, Tone, code, joined
from evalkit.reports.figures import count, days_between, dollars, duration, percent, signed, steps
from evalkit.reports.run import CaseResult, Run

Item = TypeVar("Item")

VERDICTS: dict[Verdict | None, tuple[str, Tone]] = {
    "pass": ("pass", "good"),
    "regression": ("regression", "bad"),
    "incomplete": ("incomplete", "warning"),
    None: ("no verdict yet", "plain"),
}
SECTIONS = {
    "accepted": "Accepted",
    "open": "Already failing on main",
    "unconfirmed": "Drops seen but not confirmed",
    "improvement": "Improvements",
}
LONGEST_COMMAND = LONGEST_SENTENCE = 1000
EXAMPLES = 3  # cases shown in full when no one case is to blame


def outline(run: Run, most: int = 10) -> Outline:
    """No list in it but the table of cases holds more than `most` items."""
    writer = _Writer(run, most)
    title, tone = VERDICTS[run.verdict]
    if run.verdict == "pass" and writer.findings("accepted"):
        title = "pass, with an accepted change"
    return Outline(
        verdict=[Heading([f"evalkit: {title}"], tone, top=True), Text(writer.sentence(run.headline))],
        body=[*writer.setting(), *writer.figures(), *writer.regressions(), *writer.remarks(), *writer.trend()],
        breakdown=list(writer.breakdown()),
        cases=tables.case_table(list(writer.named.values()), set(run.regressed)),
        case_count=len(writer.named),
        footer=[Text(_spending(run), small=True)],
    )


def without_holdout(sentence: str, held_out: set[str]) -> str:
    """Withholds the names of holdout cases, so that nobody tunes the agent to them."""
    return re.sub("`([^`]*)`", lambda name: "(a holdout case)" if name[1] in held_out else name[0], sentence)


class _Writer:
    def __init__(self, run: Run, most: int) -> None:
        self.run, self.most = run, most
        self.named = {case.id: case for case in run.cases if "holdout" not in case.tags}
        self.held_out = {case.id for case in run.cases} - self.named.keys()
        self.skills_fell = any(skill.no_longer_load or skill.now_load for skill in run.skills)

    def findings(self, *statuses: str) -> list[Finding]:
        return [finding for finding in self.run.findings if finding.status in statuses]

    def sentence(self, text: str) -> Line:
        """Names in backticks become code."""
        parts = re.split("`([^`]*)`", without_holdout(text, self.held_out)[:LONGEST_SENTENCE])
        return [code(part) if position % 2 else part for position, part in enumerate(parts)]

    def some(self, items: Sequence[Item], write: Callable[[Item], Line], most: int | None = None) -> list[Line]:
        lines = [write(item) for item in items[: min(most or self.most, self.most)]]
        return lines + [[f"and {len(items) - len(lines):,} more"]] * (len(items) > len(lines))

    def names(self, names: Sequence[str]) -> Line:
        return joined(self.some(names, lambda name: [code(name)]), ", ")

    def section(self, title: str, lines: list[Line]) -> list[Block]:
        return [Heading([title]), Bullets(lines)] if lines else []

    def unsaid(self, sentences: Sequence[str]) -> list[Line]:
        """Those that the headline has not said already."""
        return self.some([text for text in sentences if text not in self.run.headline], self.sentence)

    def setting(self) -> Iterator[Block]:
        run = self.run
        if run.weakenings:
            yield Bullets(self.some(run.weakenings, self.sentence), alert="This change weakens the suite")
        yield Text(joined([_commits(run), _models(run), _size(run)]), small=True)

    def figures(self) -> Iterator[Block]:
        run = self.run
        if not run.metrics.trials:
            return
        if run.baseline and run.baseline_metrics and (compared := run.compared_metrics):
            before: Line = ["Baseline"]
            after: Line = ["This change"]
            if run.model_gate and run.baseline.model and run.model:
                before, after = ["Old: ", code(run.baseline.model)], ["New: ", code(run.model)]
            both = Comparison(before=run.baseline_metrics, after=compared, differences=run.differences)
            yield tables.comparison_table(both, before, after)
            if caveats := _caveats(run, both):
                yield Text(caveats, small=True)
        else:
            yield tables.metric_table(run.metrics, ["This run"])
        if run.holdout and run.holdout.trials:
            yield Text(_holdout(run))

    def regressions(self) -> Iterator[Block]:
        blocking = self.findings("regression", "undecided")
        single = {f.case_id: f for f in blocking if f.case_id is not None and f.case_id in self.named}
        if general := self.unsaid([f.sentence for f in blocking if f.case_id not in single]):
            yield Bullets(general)
        ids = list(single)
        for id in ids[: self.most]:
            yield from self.case(self.named[id], "bad", self.unsaid([single[id].sentence]))
        if rest := ids[self.most :]:
            yield Text([f"{count(len(rest), 'more case')} regressed: ", *self.names(rest)])
        if not single and any(finding.kind in ("suite", "model") for finding in blocking):
            fallen = sorted((c for c in self.named.values() if tables.fall(c) > 0), key=tables.fall, reverse=True)
            if fallen:
                yield Text(["No one case is proved worse. These fell furthest:"])
            for case in fallen[: min(EXAMPLES, self.most)]:
                yield from self.case(case, "plain", [])
        if self.skills_fell:
            yield from self.skills()

    def case(self, case: CaseResult, tone: Tone, said: list[Line]) -> Iterator[Block]:
        yield Heading([code(case.id), *([f" ({case.change})"] if case.change else [])], tone)
        lines = [joined([[tables.trials_change(case.before, case.planned + case.extra)], *said], " "), _reason(case)]
        changes = {"no longer calls ": case.tools_lost, "now calls ": case.tools_gained}
        if tools := joined(([verb, *self.names(names)] for verb, names in changes.items() if names), "; it "):
            lines.append(["The agent ", *tools])
        yield Bullets([line for line in lines if line])
        if case.reproduce and len(case.reproduce) <= LONGEST_COMMAND:
            yield Command(case.reproduce)

    def remarks(self) -> Iterator[Block]:
        run, cases = self.run, list(self.named.values())
        errored = [case for case in cases if "E" in case.planned + case.extra]
        yield from self.section("Missing evidence", self.unsaid(run.gaps) + self.some(errored, _brief, 5))
        for status, title in SECTIONS.items():
            yield from self.section(title, self.some(self.findings(status), self.finding))
        told = {finding.case_id for finding in run.findings} | {case.id for case in errored}
        if new := [case for case in cases if case.change == "new"]:
            new.sort(key=lambda case: case.metrics.pass_at_1 or 0)
            yield from self.section("New cases", self.some(new, _brief, 5))
        elif run.baseline is None:
            failing = [case for case in cases if case.reason and case.id not in told and not case.draft]
            failing.sort(key=lambda case: case.metrics.pass_at_1 or 0)
            yield from self.section("Did not always pass", self.some(failing, _brief, 5))
        yield from self.section("Drafts, which never gate", self.some([c for c in cases if c.draft], _brief, 5))
        notes = self.unsaid([*run.notes, *(finding.sentence for finding in self.findings("note"))])
        yield from self.section("Notes", notes)

    def finding(self, finding: Finding) -> Line:
        case = self.named.get(finding.case_id or "")
        if case is None:
            return self.sentence(finding.sentence)
        return [*self.sentence(finding.sentence), " ", tables.trials_change(case.before, case.planned + case.extra)]

    def skills(self) -> Iterator[Block]:
        skills = sorted(self.run.skills, key=lambda skill: -len(skill.no_longer_load) - len(skill.now_load))
        yield tables.skill_table(skills[: 5 * self.most])
        hidden = {str(case.input) for case in self.run.cases if case.id in self.held_out}
        for skill in skills[: self.most]:
            changes = {
                " no longer loads for:": skill.no_longer_load,
                " now loads, and should not, for:": skill.now_load,
            }
            for what, prompts in changes.items():
                if shown := self.some([p for p in prompts if p not in hidden], lambda prompt: [f"“{prompt}”"]):
                    yield Text([code(skill.skill), what])
                    yield Bullets(shown)

    def breakdown(self) -> Iterator[Block]:
        if categories := list(self.run.categories.items())[: 5 * self.most]:
            yield tables.category_table(categories)
        if self.run.skills and not self.skills_fell:
            yield from self.skills()

    def trend(self) -> Iterator[Block]:
        if not self.run.trend:
            return
        from evalkit.history.health import trend_warnings

        if len(self.run.trend) > 1:
            yield tables.trend_table(self.run.trend)
        yield from self.section("Suite health", self.some(trend_warnings(self.run.trend), self.sentence))


def _reason(case: CaseResult) -> Line:
    if case.check is None:
        return [case.reason] if case.reason else []
    return [code(case.check), case.reason.removeprefix(case.check)]


def _brief(case: CaseResult) -> Line:
    return joined([[code(case.id)], [tables.trials_change("", case.planned + case.extra)], _reason(case)], " ")


def _commits(run: Run) -> Line:
    this = [code(run.context.commit[:7])] if run.context.commit else []
    if not (baseline := run.baseline):
        return joined([this, ["no baseline"]], ", ")
    age = days_between(baseline.recorded_at, run.context.ran_at)
    facts = [] if age is None else [f"{count(age, 'day')} old" if age else "under a day old"]
    facts.append(f"{count(baseline.depth, 'trial')} a case")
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
    size = f"{len(run.cases):,} of {count(run.suite_size, 'case')} × {ks[0]}" + f" to {ks[-1]}" * (len(ks) > 1)
    extra, shard = run.trials_run - sum(planned), run.context.shard
    remarks = [
        f"{planned.count(0):,} not run" * (0 in planned and not shard),
        count(extra, "extra trial") * (extra > 0),
        count(run.retries, "retry", "retries") * (run.retries > 0),
        f"shard {shard[0]} of {shard[1]}" if shard else "",
    ]
    return [", ".join(filter(None, [f"{run.set}: {size}", *remarks]))]


def _caveats(run: Run, both: Comparison) -> Line:
    """What the table leaves out to stay like for like."""
    whole, said = run.metrics, []
    if both.after.cases < whole.cases:
        said.append(
            f"The table is over the {count(both.after.cases, 'case')} that the baseline has. "
            f"Over all {whole.cases:,}, pass@1 is {percent(whole.pass_at_1)} ({whole.passed}/{whole.trials})."
        )
    alone = {
        f"pass^{whole.k} is {percent(whole.pass_hat_k)}": (whole.pass_hat_k, both.after.pass_hat_k),
        f"steps are {steps(whole.steps)}": (whole.steps, both.after.steps),
        f"a trial costs {dollars(whole.usd)}": (whole.usd, both.after.usd),
    }
    if unmatched := [text for text, (own, paired) in alone.items() if own is not None and paired is None]:
        said.append(f"With nothing in the baseline to compare: {', '.join(unmatched)}.")
    return [" ".join(said)] if said else []


def _holdout(run: Run) -> Line:
    assert run.holdout
    line = [f"Holdout ({count(run.holdout.cases, 'case')}): ", *tables.pass_rate(run.holdout)]
    if run.tuned and run.tuned.pass_at_1 is not None and run.holdout.pass_at_1 is not None:
        gap = signed((run.holdout.pass_at_1 - run.tuned.pass_at_1) * 100, 0)
        line += [f", a gap of {gap} pts to the other cases' ", *tables.pass_rate(run.tuned)]
    return line


def _spending(run: Run) -> Line:
    agent = "Agent cost not reported" if run.agent_usd is None else f"Agent {dollars(run.agent_usd)}"
    if run.agent_usd is not None and run.unpriced_trials and run.context.unattributed_usd is None:
        agent += f" or more ({count(run.unpriced_trials, 'trial')} reported no cost)"
    parts: list[Line] = [[agent] if run.trials_run else []]
    if run.judge_usd is not None:
        parts.append([f"judge {dollars(run.judge_usd)}"])
    parts.append([f"{count(run.trials_run, 'trial')} in {duration(run.context.seconds)}"])
    if run.context.run_url:
        parts.append([Span("link", "Full report", run.context.run_url)])
    return joined(parts)
