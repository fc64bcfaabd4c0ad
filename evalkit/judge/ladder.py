"""The small model first; the strong one only on a fail or a doubtful pass."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Self

from evalkit.cases.case import Case, Suite
from evalkit.judge.asking import Answer, Asker
from evalkit.judge.calls import total
from evalkit.judge.evidence import Clerk, Exhibit
from evalkit.judge.questions import SKILL_APPROPRIATE, SKILL_FOLLOWED, Question, criterion_of, scale_of
from evalkit.judge.verdicts import NoVerdict, Verdict
from evalkit.problems import InvalidInput
from evalkit.skills.library import read_skill, skill_files, skill_folders
from evalkit.skills.loads import skill_loads
from evalkit.trials.checks.judged import Judged, JudgedCheck, SkillFollowed, SkillJudged
from evalkit.trials.record import Outcome, Reply, Trial
from evalkit.trials.redaction import Redactor


@dataclass(frozen=True, slots=True)
class Item:
    case: Case
    trial: Trial
    check: JudgedCheck


@dataclass(frozen=True, slots=True)
class Ruling:
    outcome: Outcome
    message: str
    graded_by: str = "code"
    evidence: str | None = None
    score: float | None = None
    paid: float | None = 0
    price: float | None = 0  # with no cache


@dataclass(frozen=True)
class Ladder:
    asker: Asker
    clerk: Clerk
    model: str
    escalate_to: str | None
    skills: dict[str, Path]

    @classmethod
    def of(cls, suite: Suite, asker: Asker) -> Self:
        config = asker.endpoint.config
        strong = None if config.escalate_to == config.model else config.escalate_to
        secrets, key = Redactor.for_suite(suite), Redactor([asker.endpoint.key or ""])  # its name may not look secret
        clerk = Clerk(lambda text: key.text(secrets.text(text)))
        return cls(asker, clerk, config.model, strong, skill_files(*skill_folders(suite)))

    async def rule(self, items: Sequence[Item]) -> list[Ruling]:
        posed = self._pose(items)
        questions = {place: question for place, question in enumerate(posed) if isinstance(question, Question)}
        first = await self.asker.ask(self.model, list(questions.values()))
        answers = {place: [answer] for place, answer in zip(questions, first, strict=True)}
        if self.escalate_to:
            doubted = [place for place in answers if _needs_second_look(items[place].check, answers[place][0].result)]
            second = await self.asker.ask(self.escalate_to, [questions[place] for place in doubted])
            for place, answer in zip(doubted, second, strict=True):
                answers[place].append(answer)
        return [
            self._ruling(items[place].check, question, answers[place]) if isinstance(question, Question) else question
            for place, question in enumerate(posed)
        ]

    def _pose(self, items: Sequence[Item]) -> list[Question | Ruling]:
        """A question for each item, or the ruling where there is nothing to ask."""
        posed: list[Question | Ruling] = []
        for _, group in groupby(items, lambda item: id(item.trial)):
            same_trial = list(group)
            case, trial = same_trial[0].case, same_trial[0].trial
            task, work = self.clerk.task(case, [trial]), self.clerk.work(trial)
            scales = [scale_of(item.check) for item in same_trial if isinstance(item.check, Judged)]
            for check in (item.check for item in same_trial):
                if isinstance(check, Judged):
                    criterion, scale = self.clerk.redact(criterion_of(check)), scale_of(check)
                    posed.append(Question(task, work, criterion, scale, scales.count(scale) > 1))
                elif isinstance(skill := self._skill(check, trial.reply), Ruling):
                    posed.append(skill)
                elif isinstance(check, SkillFollowed):
                    posed.append(Question(task + skill, work, SKILL_FOLLOWED, "levels"))
                else:
                    posed.append(Question(task + self._catalogue + skill, work, SKILL_APPROPRIATE, "binary"))
        return posed

    @cached_property
    def _catalogue(self) -> Exhibit:
        """What the agent chose from. A loaded body seldom says what its skill is for."""
        entries = []
        for name, file in self.skills.items():
            with suppress(InvalidInput):  # the agent was not offered it either
                entries.append(f"{name}: {read_skill(file).fields.get('description', '')}")
        return self.clerk.exhibit("catalogue", entries)

    def _skill(self, check: SkillJudged, reply: Reply) -> Exhibit | Ruling:
        if not reply.tools_recorded and not reply.tool_calls:
            return Ruling("error", "The agent gave no record of its tool calls, so no load can be seen.")
        tries = [load for load in skill_loads(reply.trace) if check.name is None or load.is_of(check.name)]
        bodies = {load.name: load.body for load in tries if load.status == "loaded"}
        if not bodies and any(load.status == "unresolved" for load in tries):
            return Ruling("error", "The agent asked for the skill, and the result was not recorded.")
        if not bodies:
            missing = f"`{check.name}` was not loaded" if check.name else "No skill was loaded"
            return Ruling("fail", missing + (f": the load was refused ({tries[-1].error})." if tries else "."))
        if bare := [name for name, body in bodies.items() if not body]:
            return Ruling("error", f"The instructions of `{bare[0]}` were not recorded as the output of its load.")
        return self.clerk.exhibit("skill", [f"==> {name} <==\n{body}" for name, body in bodies.items()])

    def _ruling(self, check: JudgedCheck, question: Question, answers: list[Answer]) -> Ruling:
        model, verdict = answers[-1].model, answers[-1].result
        paid, price = total(answer.paid for answer in answers), total(answer.price for answer in answers)
        if isinstance(verdict, NoVerdict):
            return Ruling("error", self.clerk.redact(no_verdict(model, verdict)), model, paid=paid, price=price)
        outcome: Outcome = "pass" if _passes(check, verdict) else "fail"
        score = None if isinstance(verdict.result, str) else verdict.result
        # What the reader must know comes before the judge's words, since long messages are shortened.
        said = [] if score is None else [f"Scored {score:g}, and {_least(check):g} passes."]
        if question.cut:
            said.append(f"Part of the {' and the '.join(question.cut)} was cut to fit.")
        if outcome == "pass" and not verdict.confident and question.cut:
            outcome = "error"
            said.append("The judge could not be sure of a pass without it.")
        elif not verdict.confident:
            said.append("Low confidence.")
        if not _is_quoted(verdict.evidence, question):
            said.append("The judge's quotation is not in what it was shown.")
        message, evidence = self.clerk.redact(" ".join([*said, verdict.reason])), self.clerk.redact(verdict.evidence)
        return Ruling(outcome, message, model, evidence or None, score, paid, price)


def no_verdict(model: str, none: NoVerdict) -> str:
    return f"No verdict from `{model}`: {none}"


def _least(check: JudgedCheck) -> float:
    return getattr(check, "min_score", None) or getattr(check, "threshold", None) or 0


def _passes(check: JudgedCheck, verdict: Verdict) -> bool:
    return verdict.result == "pass" if isinstance(verdict.result, str) else verdict.result >= _least(check)


def _needs_second_look(check: JudgedCheck, result: Verdict | NoVerdict) -> bool:
    return isinstance(result, Verdict) and not (_passes(check, result) and result.confident)


def _is_quoted(quotation: str, question: Question) -> bool:
    """By its letters and digits alone, so that a line break or a JSON escape makes no difference."""

    def letters(text: str) -> str:
        return re.sub(r"\\[nrt]|\W", "", text).casefold()

    shown = letters(question.task.text + question.work.text)
    return all(letters(piece) in shown for piece in re.split(r"\.\.\.|…|\n", quotation))
