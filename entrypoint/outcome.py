"""How a step ended, and how that reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from evalkit.cli import EXIT_CODES, EXIT_INVALID
from evalkit.gate.baseline import Baseline
from evalkit.gate.decision import Verdict
from evalkit.problems import Problem
from evalkit.reports.blocks import Bullets, Heading, Text, Tone, code, prose, some
from evalkit.reports.markdown import render_blocks, render_markdown
from evalkit.reports.run import Run

TONES: dict[str | None, Tone] = {"pass": "good", "regression": "bad", "incomplete": "warning"}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    verdict: Verdict | Literal["skipped"] | None  # None: a shard, or a plan to run
    sentence: str  # plain text, with names in backticks
    run: Run | None = None
    problems: tuple[Problem, ...] = ()  # bad input
    hints: tuple[str, ...] = ()  # what to do on GitHub, which the engine cannot know
    out: Path | None = None
    baseline_path: Path | None = None
    baseline: Baseline | None = None  # that the run was held against
    nightly: bool = False
    repeated: bool = False  # the verdict of an earlier run, whose comment stands

    @property
    def will_run(self) -> bool:
        return not (self.verdict == "skipped" or self.repeated or self.problems)

    @property
    def acceptable(self) -> list[str]:
        """The keys of the findings that block, and that the label would lift."""
        findings = self.run.findings if self.run else []
        return [
            each.key for each in findings if each.status in ("regression", "undecided") and each.kind != "must_pass"
        ]

    @property
    def exit_code(self) -> int:
        return EXIT_INVALID if self.problems else 0 if self.verdict == "skipped" else EXIT_CODES[self.verdict]

    def markdown(self, name: str, limit: int) -> str:
        """At most `limit` bytes."""
        before = render_blocks([Text(["Suite ", code(name[:100])], small=True)] if name else [])
        after = render_blocks(Text(prose(hint)) for hint in self.hints)
        if self.run:
            return f"{before}{render_markdown(self.run, limit - len((before + after).encode()) - 1)}\n{after}"
        heading = Heading([f"evalkit: {self.verdict or 'will run'}"], TONES.get(self.verdict, "plain"), top=True)
        problems = [Bullets(some(self.problems, lambda problem: prose(str(problem)), 10))] if self.problems else []
        return before + render_blocks([heading, Text(prose(self.sentence)), *problems]) + after
