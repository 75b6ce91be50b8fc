"""Takes the user's messages in the order typed, and sees each one answered."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from tare.agent import queue
from tare.agent.acts import newest
from tare.agent.agent import Agent
from tare.agent.changes import sum_up
from tare.agent.turn import Turn, awaits_answer
from tare.runtime.scheduler import Stopped, StopReason
from tare.schema.entries import Notice, UserMessage
from tare.schema.errors import TareError, TurnFailed, explain
from tare.schema.events import ProviderError

Writer = Callable[[], Awaitable[UserMessage]]
_OnLogged = Callable[[UserMessage], None]


async def deliver(agent: Agent, write: Writer | None) -> StopReason:
    """`write` makes the message. Even if this is cancelled, the message is logged."""
    logged: list[UserMessage] = []
    try:
        return await _see_answered(agent, write, logged.append)
    except Stopped:
        if not logged or agent.chat.scheduler.closed:
            raise
        raise Stopped(queue.retract(agent.session, logged[0].id)) from None


async def _see_answered(agent: Agent, write: Writer | None, on_logged: _OnLogged) -> StopReason:
    while True:
        stops = agent.chat.scheduler.stops
        admission = asyncio.ensure_future(_admit(agent, write, stops, on_logged))
        try:
            turn = await asyncio.shield(admission)
        except asyncio.CancelledError:
            await agent.chat.scheduler.stop()
            await asyncio.wait([await admission])
            raise Stopped from None
        ended, write = await agent.chat.scheduler.outcome(turn), None
        # A message can arrive just as a turn has decided to end.
        if ended == "limit" or not awaits_answer(agent.session.refresh()):
            return ended


async def _admit(
    agent: Agent, write: Writer | None, stops: int, on_logged: _OnLogged
) -> asyncio.Task[StopReason]:
    session, scheduler = agent.session, agent.chat.scheduler
    async with scheduler.admitting:
        message = await write() if write else None
        with suppress(TareError):  # Such as a broken config: the turn reports it.
            await agent.request.commit()
        while running := scheduler.exclusive:
            joins = running is scheduler.turn and not running.cancelling() and not running.done()
            # A turn that is stopping still has results to log, and a rewind moves the head.
            if message and (joins or (running is not scheduler.turn and not scheduler.moves_head)):
                on_logged(session.append(replace(message, queued=True)))
                message = None
            if joins:
                return running
            await asyncio.wait([running])
        # It takes the lock against other processes now, and runs once the message is in.
        turn = scheduler.turn = scheduler.start(lambda: _run(agent))
        try:
            if message:
                session.append(message)
        except BaseException:
            turn.cancel()
            raise
        if scheduler.stops != stops:  # The user pressed stop after sending this.
            turn.cancel()
        return turn


async def _run(agent: Agent) -> StopReason:
    since = newest(agent.session)
    try:
        try:
            return await Turn(agent).run()
        finally:
            await sum_up(agent, since)
    except Exception as error:
        notice = Notice(kind="error", text=explain(error))
        if isinstance(error, ProviderError):
            cause = {"key_of": error.key_of, "overflow": error.kind == "overflow"}
            notice = replace(notice, **cause)
        with suppress(TareError):
            agent.session.append(notice)
        raise TurnFailed(notice.text) from error
