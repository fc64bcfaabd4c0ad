"""Wraps any kind of agent in the meter, and tells whose call is whose by the port that it comes to."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from aiohttp import web

from evalkit import prices
from evalkit.cases.case import Input, Suite
from evalkit.trials.agents.base import Agent, AgentFailure, Request, Send, Trouble
from evalkit.trials.agents.chat import text_of
from evalkit.trials.meter.account import Account, Pricing, RunAccount, TrialAccount
from evalkit.trials.meter.providers import Providers
from evalkit.trials.meter.relay import Relay, read_call, rejection
from evalkit.trials.record import Reply, UserEvent
from evalkit.trials.tally import Ledger

OpenAgent = Callable[[Suite, dict[str, str]], AbstractAsyncContextManager[Agent]]
Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]

DRAIN_SECONDS = 2  # for the end of a stream that the agent did not wait for
OVER = "the trial that made this call has ended"
UNUSED = (
    "The meter saw no model call, so it measured and limited nothing. "
    "It sees only an agent that evalkit starts and that takes its address from ANTHROPIC_BASE_URL or OPENAI_BASE_URL."
)
BLURRED = "one server handled several trials at once, so the meter could not tell their calls apart"


@dataclass(eq=False)
class Line:
    """One running trial's way to the providers."""

    account: TrialAccount
    providers: Providers
    relays: dict["asyncio.Future[web.StreamResponse]", Relay] = field(default_factory=dict)

    async def drain(self) -> None:
        if unbooked := [task for task, relay in self.relays.items() if relay.call]:
            await asyncio.wait(unbooked, timeout=DRAIN_SECONDS)

    async def hang_up(self) -> None:
        unbooked = [task for task, relay in self.relays.items() if relay.call]
        for task in unbooked:
            task.cancel()
        if unbooked:
            await asyncio.wait(unbooked)


@dataclass
class Meter:
    client: aiohttp.ClientSession
    pricing: Pricing
    providers: Providers
    used: bool = False
    lines: set[Line] = field(default_factory=set)
    abandoned: set[str] = field(default_factory=set)  # tool calls of stopped trials, which a server may carry on with

    async def handle(self, own: Line | None, request: web.BaseRequest) -> web.StreamResponse:
        """`own` is the trial whose port this is, or None for the shared port."""
        try:
            body = await request.content.read()
        except (ConnectionError, RuntimeError, web.RequestPayloadError):  # the agent was killed as it sent this
            return rejection(400, "the request could not be read")
        call = read_call(request.method, request.path, body)
        self.used |= bool(call)
        lines = [own] if own else list(self.lines)
        if own and own not in self.lines:
            return rejection(400, OVER)
        if call and not own:
            stale = self.abandoned.intersection(call.results).difference(*(line.account.awaited for line in lines))
            if stale:
                return rejection(400, OVER)
            if len(lines) > 1:
                self._blur(lines)

        line = lines[0] if len(lines) == 1 and not lines[0].account.tally.blurred else None
        account: Account = line.account if line else RunAccount(self.pricing, [each.account for each in lines])
        if call and (refusal := account.refusal(call)):
            return rejection(400, refusal)
        url = (own or self).providers.target(request.raw_path)
        relay = Relay(self.client, request, body, url, account, call)
        return await (_cancellable(relay, line) if line else relay.run())

    def _blur(self, lines: list[Line]) -> None:
        self.pricing.ledger.notes.add(
            f"Measured cost is a total for the run: {BLURRED}. Run with `concurrency: 1` for each trial's figures."
        )
        for line in lines:
            line.account.tally.blur()


async def _cancellable(relay: Relay, line: Line) -> web.StreamResponse:
    task = asyncio.ensure_future(relay.run())
    line.relays[task] = relay
    task.add_done_callback(line.relays.pop)
    await asyncio.wait([task])
    # An SDK does not retry a 400. A dropped connection it would, at the next trial's expense.
    return relay.cut_short(400, OVER) if task.cancelled() else task.result()


@dataclass
class MeteredAgent:
    inner: Agent
    meter: Meter
    environ: Mapping[str, str]
    shared_port: int

    @asynccontextmanager
    async def session(self, request: Request) -> AsyncIterator[Send]:
        limit = asyncio.timeout(None)  # the handle by which a cap that cannot be kept ends the trial
        account = TrialAccount(request.tally, self.meter.pricing, partial(_expire, limit))
        line = Line(account, Providers.of({**self.environ, **request.env}))
        replies: list[Reply] = []
        try:
            async with limit, self._connected(line, request), self.inner.session(request) as send:
                yield partial(_watched, send, line, replies)
        except (TimeoutError, AgentFailure):
            if not limit.expired():
                raise
        if account.fault:
            raise account.fault
        _require_figures(request, replies)

    @asynccontextmanager
    async def _connected(self, line: Line, request: Request) -> AsyncIterator[None]:
        async with _listening(partial(self.meter.handle, line)) as port:
            request.process_env |= line.providers.variables(port)
            request.port_swaps[self.shared_port] = port
            self.meter.lines.add(line)
            try:
                yield
            except BaseException:
                self.meter.abandoned.update(line.account.awaited)
                raise
            finally:
                self.meter.lines.remove(line)
                line.account.interrupt = lambda: None  # a call cut short now must not hide how the trial ended
                await line.hang_up()


def _expire(limit: asyncio.Timeout) -> None:
    with suppress(RuntimeError):  # it has ended already
        limit.reschedule(0)


async def _watched(send: Send, line: Line, replies: list[Reply], input: Input) -> Reply:
    """One turn. If its last model call met an outage, what the agent made of that is no evidence, good or bad."""
    if replies and not isinstance(input, str):
        line.account.tally.trace.append(UserEvent(text=text_of(input[-1]["content"])))
    try:
        replies.append(await send(input))
    except (AgentFailure, Trouble):
        if not line.account.last_outage:
            raise
    await line.drain()
    if line.account.last_outage:
        raise line.account.last_outage
    return replies[-1]


def _require_figures(request: Request, replies: list[Reply]) -> None:
    """A budget that neither the meter nor the agent could hold the trial against must not pass for kept."""
    tally, budget = request.tally, request.budget
    if not budget or tally.spent.steps or tally.stop:
        return
    for name in ("steps", "tokens", "usd") if tally.blurred else ("usd",):
        if getattr(budget, name) and all(getattr(reply, name) is None for reply in replies):
            why = f"{BLURRED}; run with `concurrency: 1`" if tally.blurred else "the meter saw no model call"
            raise Trouble(f"the budget for `{name}` cannot be kept: {why}", passing=False)


@asynccontextmanager
async def _listening(handler: Handler) -> AsyncIterator[int]:
    server = web.Server(handler, access_log=None)
    listener = await asyncio.get_running_loop().create_server(server, "127.0.0.1", 0)
    try:
        yield listener.sockets[0].getsockname()[1]
    finally:
        listener.close()
        for connection in server.connections:
            connection.force_close()


@asynccontextmanager
async def open_metered(
    suite: Suite, environ: dict[str, str], ledger: Ledger, open_inner: OpenAgent
) -> AsyncIterator[Agent]:
    providers = Providers.of(environ)
    prices.is_priced(suite.config.judge.model, {})  # loads the prices now, and not while a reply waits
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),  # the trial's own timeout is the limit
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as client:
        pricing = Pricing(suite.config.prices, ledger, agent_picks_model=not environ.get("EVALKIT_MODEL"))
        meter = Meter(client, pricing, providers)
        async with (
            _listening(partial(meter.handle, None)) as port,
            open_inner(suite, environ | providers.variables(port)) as inner,
        ):
            yield MeteredAgent(inner, meter, environ, port)
        if suite.config.agent.meter and not meter.used:
            ledger.notes.add(UNUSED)
