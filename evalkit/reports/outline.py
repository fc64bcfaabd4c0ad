"""What the comment and the terminal report say, and in which order."""

import re
from collections.abc import Iterator, Sequence

from evalkit.gate.decision import Finding, Verdict
from evalkit.gate.words import counted
from evalkit.metrics.record import Comparison
from evalkit.reports import facts, tables
from evalkit.reports.blocks import (
    LONGEST,
    Block,
    Bullets,
    Command,
    Heading,
    Line,
    Outline,
    Text,
    Tone,
    code,
    joined,
    prose,
    small,
    some,
)
from evalkit.reports.run import CaseResult, Run

VERDICTS: dict[Verdict | None, tuple[str, Tone]] = {
    "pass": ("pass", "good"),
    "regression": ("regression", "bad"),
    "incomplete": ("incomplete", "warning"),
    None: ("no verdict yet", "plain"),
}
SECTIONS = {
    "accepted": "Accepted",
    "open": "Not blocking: already failing on main",
    "unconfirmed": "Drops seen but not confirmed",
    "improvement": "Improvements",
}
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
        footer=[Text(facts.spending(run), small=True)],
    )


def without_holdout(sentence: str, held_out: set[str]) -> str:
    """Withholds the names of holdout cases, so that nobody tunes the agent to them."""
    return re.sub("`([^`]*)`", lambda name: "(a holdout case)" if name[1] in held_out else name[0], sentence)


class _Writer:
    def __init__(self, run: Run, most: int) -> None:
        self.run, self.most, self.few = run, most, min(most, 5)
        self.named = {case.id: case for case in run.cases if "holdout" not in case.tags}
        self.held_out = {case.id for case in run.cases} - self.named.keys()
        # A few failures are expected beside a baseline. Without one, or in an incomplete run, they are the news.
        self.failures_matter = run.baseline is None or run.verdict == "incomplete"
        self.skills_fell = any(skill.no_longer_load or skill.now_load for skill in run.skills)

    def findings(self, *statuses: str) -> list[Finding]:
        return [finding for finding in self.run.findings if finding.status in statuses]

    def sentence(self, text: str) -> Line:
        return prose(without_holdout(text, self.held_out))

    def names(self, names: Sequence[str]) -> Line:
        return joined(some(names, lambda name: [code(name)], self.most), ", ")

    def section(self, title: str, lines: list[Line]) -> list[Block]:
        return [Heading([title]), Bullets(lines)] if lines else []

    def unsaid(self, sentences: Sequence[str]) -> list[Line]:
        """Those that the headline has not said already."""
        return some([text for text in sentences if text[1:] not in self.run.headline], self.sentence, self.most)

    def setting(self) -> Iterator[Block]:
        run = self.run
        if run.weakenings:
            yield Bullets(some(run.weakenings, self.sentence, self.most), alert="This change weakens the suite")
        yield Text(facts.setting(run), small=True)

    def figures(self) -> Iterator[Block]:
        run = self.run
        if not run.metrics.trials:
            return
        if run.baseline and run.baseline_metrics and (compared := run.compared_metrics):
            before: Line = ["Baseline"]
            after: Line = ["Now"]
            if run.model_gate and run.baseline.model and run.model:
                before, after = ["Old: ", code(run.baseline.model)], ["New: ", code(run.model)]
            both = Comparison(before=run.baseline_metrics, after=compared, differences=run.differences)
            yield tables.comparison_table(both, before, after)
        else:
            yield tables.metric_table(run.metrics, ["This run"])
        yield Text([" ".join(facts.caveats(run))], small=True)
        if run.holdout and run.holdout.trials:
            yield Text(facts.holdout(run))

    def regressions(self) -> Iterator[Block]:
        blocking = self.findings("regression", "undecided")
        single = {f.case_id: f for f in blocking if f.case_id is not None and f.case_id in self.named}
        if general := self.unsaid([f.sentence for f in blocking if f.case_id not in single]):
            yield Bullets(general)
        if self.skills_fell:
            yield from self.skills()
        ids = list(single)
        for id in ids[: self.most]:
            yield from self.case(self.named[id], single[id])
        if rest := ids[self.most :]:
            yield Text([f"{counted(len(rest), 'more case')} regressed: ", *self.names(rest)])
        if not single and any(finding.kind in ("suite", "model") for finding in blocking):
            fallen = sorted((c for c in self.named.values() if tables.fall(c) > 0), key=tables.fall, reverse=True)
            if fallen:
                yield Text(["No one case is proved worse. These fell furthest:"])
            for case in fallen[: min(EXAMPLES, self.most)]:
                yield from self.case(case)

    def case(self, case: CaseResult, finding: Finding | None = None) -> Iterator[Block]:
        tone: Tone = "plain" if finding is None else "bad" if finding.status == "regression" else "warning"
        yield Heading([code(case.id), *([f" ({case.change})"] if case.change else [])], tone)
        trials = joined([[tables.case_trials(case)], [small("baseline → now")] if case.before else []], " ")
        lines = [trials, _reason(case)]
        # Several plain convictions share one headline; any other finding has more to say than its trials.
        if finding and (finding.kind != "case" or case.change):
            lines += self.unsaid([finding.sentence])
        changes = {"no longer calls ": case.tools_lost, "now calls ": case.tools_gained}
        if tools := joined(([verb, *self.names(names)] for verb, names in changes.items() if names), "; it "):
            lines.append(["When it fails, the agent " if "1" in case.planned + case.extra else "The agent ", *tools])
        yield Bullets([line for line in lines if line])
        if case.reproduce and len(case.reproduce) <= LONGEST:  # a command cannot be shortened
            yield Command(case.reproduce)

    def remarks(self) -> Iterator[Block]:
        run, cases = self.run, list(self.named.values())
        errored = [case for case in cases if "E" in case.planned + case.extra]
        yield from self.section("Missing evidence", self.unsaid(run.gaps) + some(errored, _brief, self.few))
        for status, title in SECTIONS.items():
            found = [f for f in self.findings(status) if f.case_id or f.sentence[1:] not in run.headline]
            yield from self.section(title, some(found, self.finding, self.most))
        new = sorted((case for case in cases if case.change == "new"), key=_pass_rate)
        yield from self.section("New cases", some(new, _brief, self.few))
        if self.failures_matter:
            yield from self.failures()
        yield from self.section("Drafts, which never gate", some([c for c in cases if c.draft], _brief, self.few))
        notes = self.unsaid([*run.notes, *(finding.sentence for finding in self.findings("note"))])
        yield from self.section("Notes", notes)

    def failures(self) -> list[Block]:
        """Why trials failed, in the cases that no other section explains."""
        told = set(self.run.regressed)
        cases = [c for c in self.named.values() if c.id not in told and c.change != "new" and not c.draft]
        failing = sorted((case for case in cases if "0" in case.planned + case.extra), key=_pass_rate)
        return self.section("Did not always pass", some(failing, _brief, self.most))

    def finding(self, finding: Finding) -> Line:
        case = self.named.get(finding.case_id or "")
        if case is None:
            return self.sentence(finding.sentence)
        return [*self.sentence(finding.sentence), " ", tables.case_trials(case)]

    def skills(self) -> Iterator[Block]:
        skills = sorted(self.run.skills, key=lambda skill: -len(skill.no_longer_load) - len(skill.now_load))
        yield tables.skill_table(skills[: 5 * self.most])
        for skill in skills[: self.most]:
            changes = {
                " no longer loads for:": skill.no_longer_load,
                " now loads, and should not, for:": skill.now_load,
            }
            for what, prompts in changes.items():
                if shown := some(prompts, lambda prompt: [f"“{prompt}”"], self.most):
                    yield Text([code(skill.skill), what])
                    yield Bullets(shown)

    def breakdown(self) -> Iterator[Block]:
        if len(self.run.by_k) > 1:
            yield tables.k_table(self.run.by_k)
        if categories := list(self.run.categories.items())[: 5 * self.most]:
            yield tables.category_table(categories)
        if self.run.skills and not self.skills_fell:
            yield from self.skills()
        if not self.failures_matter:
            yield from self.failures()
        optional = [(case.id, miss) for case in self.named.values() for miss in case.optional_misses]
        yield from self.section("Checks that failed but are not required", some(optional, _miss, self.most))

    def trend(self) -> Iterator[Block]:
        if not self.run.trend:
            return
        from evalkit.history.health import trend_warnings

        if len(self.run.trend) > 1:
            yield Heading(["Trend"])
            yield tables.trend_table(self.run.trend)
        yield from self.section("Suite health", some(trend_warnings(self.run.trend), self.sentence, self.most))


def _reason(case: CaseResult) -> Line:
    if case.check is None:
        return prose(case.reason)
    return [code(case.check), *prose(case.reason.removeprefix(case.check))]


def _miss(miss: tuple[str, str]) -> Line:
    return [code(miss[0]), " · ", *prose(miss[1])]


def _brief(case: CaseResult) -> Line:
    return joined([[code(case.id), " ", tables.trials_change("", case.planned + case.extra)], _reason(case)])


def _pass_rate(case: CaseResult) -> float:
    return case.metrics.pass_at_1 or 0
