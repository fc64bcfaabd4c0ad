"""What a judge sees of a case and a trial: fenced off as data, and with no word of the model or version."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalkit.cases.case import Case
from evalkit.judge.cutting import fit
from evalkit.judge.fixture_files import MOST_FILES, file_text, relevant_files
from evalkit.trials.record import Event, ModelEvent, ToolEvent, Trial, as_text

# Characters. Seldom are several full, so a prompt stays under the 100,000 tokens past which its price may jump.
ROOM = {
    "task": 30_000,
    "reference": 10_000,
    "fixture": 40_000,
    "trace": 70_000,
    "diff": 50_000,
    "conversation": 20_000,
    "answer": 50_000,
    "skill": 40_000,
    "catalogue": 20_000,
}


@dataclass(frozen=True, slots=True)
class Exhibit:
    text: str = ""
    cut: tuple[str, ...] = ()  # the names of the parts that did not fit

    def __add__(self, other: "Exhibit") -> "Exhibit":
        return Exhibit(self.text + other.text, self.cut + other.cut)


def fence(name: str, text: str) -> str:
    """The tag holds a hash of the text, so the text cannot hold the tag and needs no escaping."""
    text = text.encode(errors="replace").decode()  # half of a surrogate pair cannot be sent
    tag = f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:20]}"
    return f"<{tag}>\n{text}\n</{tag}>\n"


@dataclass(frozen=True)
class Clerk:
    """Prepares exhibits. Secrets go before anything is cut, so that half of one cannot remain."""

    redact: Callable[[str], str]

    def exhibit(self, name: str, pieces: Sequence[str]) -> Exhibit:
        if not pieces:
            return Exhibit()
        kept, cut = fit([self.redact(piece) for piece in pieces], ROOM[name])
        notice = f"Part of the {name} above was cut to fit.\n" if cut else ""
        return Exhibit(fence(name, "\n".join(kept)) + notice, (name,) if cut else ())

    def task(self, case: Case, trials: Sequence[Trial]) -> Exhibit:
        """The same for most trials of a case, so the provider can cache it."""
        asked = [case.input] if isinstance(case.input, str) else [as_text(message) for message in case.input]
        asked += [f"Next user message: {turn}" for turn in case.turns]
        reference = [case.expected] if case.expected else []
        return self.exhibit("task", asked) + self.exhibit("reference", reference) + self._fixture(case, asked, trials)

    def work(self, trial: Trial) -> Exhibit:
        reply = trial.reply
        answer = as_text(reply.output)
        steps = [step for event in reply.trace if (step := _step(event, answer))]
        if not reply.tool_calls:
            steps.append("No tool was called." if reply.tools_recorded else "Tool calls were not recorded.")
        files = [_readable(part) for part in re.split(r"^(?=diff --git )", trial.diff, flags=re.MULTILINE) if part]
        earlier = [as_text({"turn": turn, "answer": said}) for turn, said in enumerate(reply.earlier_outputs, 1)]
        parts = {"trace": steps, "diff": files, "conversation": earlier, "answer": [answer]}
        return sum((self.exhibit(name, pieces) for name, pieces in parts.items()), Exhibit())

    def _fixture(self, case: Case, asked: list[str], trials: Sequence[Trial]) -> Exhibit:
        if case.fixture is None:
            return Exhibit()
        mentions = [*asked, *case.env.values(), *(getattr(check, "rubric", "") for check in case.checks)]
        for trial in trials:
            mentions += [as_text(call.input) for call in trial.reply.tool_calls]
            mentions += re.findall(r"^diff --git .*", trial.diff, flags=re.MULTILINE)
        names = relevant_files(case.fixture, "\n".join(mentions))
        files = [f"==> {name} <==\n{file_text(case.fixture / name, self.redact)}" for name in names[:MOST_FILES]]
        shown = self.exhibit("fixture", files)
        if len(names) <= MOST_FILES:
            return shown
        return Exhibit(f"{shown.text}{len(names) - MOST_FILES} more files of the fixture were cut.\n", ("fixture",))


def _step(event: Event, answer: str) -> str | None:
    """One line of JSON, so that a tool's output cannot pose as another step."""
    if isinstance(event, ToolEvent):
        parts = {"tool": event.name, "input": event.input, "output": event.output, "error": event.error}
        return as_text({name: part for name, part in parts.items() if part is not None})
    if isinstance(event, ModelEvent):
        return as_text({"agent": event.text}) if event.text and event.text != answer else None
    return as_text({"user": event.text})


def _readable(file_diff: str) -> str:
    head, binary, _ = file_diff.partition("\nGIT binary patch\n")
    return f"{head}\n[a binary file]" if binary else file_diff.removesuffix("\n")
