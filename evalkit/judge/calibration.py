"""How far a judge agrees with the team's labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.gate.decision import Verdict
from evalkit.gate.words import counted
from evalkit.judge.calls import total
from evalkit.judge.ladder import Ruling
from evalkit.judge.samples import Labelled
from evalkit.reports.escaping import one_line
from evalkit.reports.figures import dollars, percent

FEW_LABELS = 30


@dataclass(frozen=True)
class Agreement:
    """Counts of labels: what the team said, then what the judge said."""

    both_pass: int
    false_fails: int
    false_passes: int
    both_fail: int
    errors: int = 0

    @classmethod
    def of(cls, labels: Sequence[Labelled], rulings: Sequence[Ruling]) -> "Agreement":
        seen = Counter((label.passed, ruling.outcome) for label, ruling in zip(labels, rulings, strict=True))
        errors = seen[True, "error"] + seen[False, "error"]
        return cls(seen[True, "pass"], seen[True, "fail"], seen[False, "pass"], seen[False, "fail"], errors)

    @property
    def agreed(self) -> int:
        return self.both_pass + self.both_fail

    @property
    def judged(self) -> int:
        return self.agreed + self.false_passes + self.false_fails

    @property
    def kappa(self) -> float | None:
        """Cohen's. Undefined when both sides always give the same one verdict."""
        team, judge, n = self.both_pass + self.false_fails, self.both_pass + self.false_passes, self.judged
        by_chance = team * judge + (n - team) * (n - judge)
        return None if by_chance == n * n else (self.agreed * n - by_chance) / (n * n - by_chance)

    def verdict(self, least_percent: float) -> Verdict:
        """It fails only if it would have, however the missing verdicts had fallen."""
        if 100 * (self.agreed + self.errors) < least_percent * (self.judged + self.errors):
            return "regression"
        return "incomplete" if self.errors else "pass"


def describe(labels: Sequence[Labelled], runs: dict[str, list[Ruling]], least_percent: float) -> str:
    """`runs` holds each judge's rulings by its name. The first is the one that is held to the bar."""
    from tabulate import tabulate

    rulings = next(iter(runs.values()))
    first = Agreement.of(labels, rulings)
    rate = f"{first.agreed} of {counted(first.judged, 'label')} ({percent(_rate(first))})"
    lines = [
        {
            "pass": f"The judge is calibrated: it agrees with {rate}.",
            "regression": f"The judge is not calibrated: it agrees with {rate}, and {least_percent:g}% is needed.",
            "incomplete": f"Incomplete: {first.errors} of {counted(len(labels), 'label')} got no verdict.",
        }[first.verdict(least_percent)]
    ]
    rows = [_row(name, Agreement.of(labels, found), found) for name, found in runs.items()]
    headers = ["Judge", "Agreement", "Kappa", "False passes", "False fails", "No verdict", "Cost"]
    lines += ["", tabulate(rows, headers, disable_numparse=True), "", *_cautions(first)]
    for kind, passed, outcome in (("False pass", False, "pass"), ("False fail", True, "fail")):
        for label, ruling in zip(labels, rulings, strict=True):
            if (label.passed, ruling.outcome) == (passed, outcome):
                lines += ["", f"{kind}: {one_line(label.name)} ({one_line(label.item.check.label)})"]
                lines.append("  " + one_line(f"By {ruling.graded_by}: {ruling.message}", 400))
                lines += [f"  Quoting: {one_line(ruling.evidence, 300)}"] if ruling.evidence else []
    errors = Counter(ruling.message for found in runs.values() for ruling in found if ruling.outcome == "error")
    lines += ["", *(f"{counted(number, 'label')}: {one_line(why, 400)}" for why, number in errors.most_common(5))]
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip()


def _rate(agreement: Agreement) -> float | None:
    return agreement.agreed / agreement.judged if agreement.judged else None


def _row(name: str, agreement: Agreement, rulings: Sequence[Ruling]) -> list[str]:
    return [
        one_line(name),
        f"{percent(_rate(agreement))} ({agreement.agreed}/{agreement.judged})",
        "undefined" if agreement.kappa is None else f"{agreement.kappa:.2f}",
        f"{agreement.false_passes}/{agreement.false_passes + agreement.both_fail}",
        f"{agreement.false_fails}/{agreement.false_fails + agreement.both_pass}",
        str(agreement.errors),
        dollars(total(ruling.price for ruling in rulings)),
    ]


def _cautions(agreement: Agreement) -> list[str]:
    cautions = []
    if 0 < agreement.judged < FEW_LABELS:
        cautions.append(f"With fewer than {FEW_LABELS} labels these figures are rough.")
    if agreement.judged and not agreement.false_passes + agreement.both_fail:
        cautions.append("No label is a failure, so a judge that passes everything would do as well. Add some.")
    elif agreement.false_passes > agreement.both_fail:
        cautions.append("The judge passed most of the answers that you failed.")
    return cautions
