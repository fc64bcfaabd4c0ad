"""Plays a case's turns to an agent, and joins the replies into one."""

from collections.abc import Sequence
from typing import TypeVar

from evalkit.cases.case import Case, Input, Message
from evalkit.trials.agents.base import Send, Trouble
from evalkit.trials.agents.chat import text_of
from evalkit.trials.record import Event, ModelEvent, Reply, UserEvent, as_text
from evalkit.trials.tally import Spent

Number = TypeVar("Number", int, float)


def as_messages(input: Input) -> list[Message]:
    return [{"role": "user", "content": input}] if isinstance(input, str) else list(input)


def split_system(input: Input) -> tuple[str, list[Message]]:
    """For Anthropic's API, which takes the system prompt apart from the messages."""
    messages = as_messages(input)
    system = [text_of(message.get("content")) for message in messages if message["role"] in ("system", "developer")]
    turns = [message for message in messages if message["role"] not in ("system", "developer")]
    plain = all(turn.keys() == {"role", "content"} and turn["role"] in ("user", "assistant") for turn in turns)
    if not (plain and turns and turns[-1]["role"] == "user"):
        raise Trouble("This agent takes messages in Anthropic's format, with the user's last.", passing=False)
    return "\n\n".join(system), turns


async def converse(send: Send, case: Case, replies: list[Reply]) -> None:
    """Appends to `replies`, so that the turns before a crash or a timeout are kept."""
    replies.append(await send(case.input))
    if not case.turns:
        return
    messages, spent = as_messages(case.input), Spent()
    for turn in case.turns:
        last = replies[-1]
        spent.add(last.steps, last.tokens, last.usd)
        if spent.past(case.budget):
            return
        messages = [*messages, {"role": "assistant", "content": as_text(last.output)}, *as_messages(turn)]
        replies.append(await send(messages))


def join(replies: Sequence[Reply], turns: Sequence[str]) -> Reply:
    if len(replies) < 2:
        return replies[0] if replies else Reply()
    trace: list[Event] = []
    for reply, turn in zip(replies[:-1], turns, strict=False):
        trace += reply.trace
        if not any(isinstance(event, ModelEvent) and event.text for event in reply.trace):
            trace.append(ModelEvent(text=as_text(reply.output)))
        trace.append(UserEvent(text=turn))
    return Reply(
        output=replies[-1].output,
        earlier_outputs=[reply.output for reply in replies[:-1]],
        trace=trace + replies[-1].trace,
        tools_recorded=any(reply.tools_recorded for reply in replies),
        steps=_total([reply.steps for reply in replies]),
        tokens=_total([reply.tokens for reply in replies]),
        usd=_total([reply.usd for reply in replies]),
        model=replies[-1].model,
    )


def _total(figures: list[Number | None]) -> Number | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) if len(known) == len(figures) else None
