"""Takes the user's messages in the order typed, and sees each one answered."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from tare.agent.allowance import Allowance
from tare.agent.jobs import Stopped
from tare.agent.session import Session, StopReason
from tare.agent.turn import Turn, awaits_answer
from tare.schema.entries import Notice, UserMessage
from tare.schema.errors import TareError, TurnFailed, explain


async def deliver(session: Session, write: Callable[[], UserMessage] | None) -> StopReason:
    """`write` makes the message, in a thread. Even if this is cancelled, the message is logged."""
    while True:
        admission = asyncio.ensure_future(_admit(session, write, session.jobs.stops))
        try:
            turn = await asyncio.shield(admission)
        except asyncio.CancelledError:
            await session.jobs.stop()
            await asyncio.wait([await admission])
            raise Stopped from None
        ended, write = await session.jobs.outcome(turn), None
        # A message can arrive just as a turn has decided to end.
        if ended == "limit" or not awaits_answer(session):
            return ended


async def _admit(
    session: Session, write: Callable[[], UserMessage] | None, stops: int
) -> asyncio.Task[StopReason]:
    jobs = session.jobs
    async with session.admitting:
        message = await asyncio.to_thread(write) if write else None
        with suppress(TareError):  # Such as a broken config: the turn reports it.
            await session.commit_sources()
        while running := jobs.exclusive:
            joins = running is session.turn and not running.cancelling() and not running.done()
            # A turn that is stopping still has results to log, and a rewind moves the head.
            if message and (joins or (running is not session.turn and not jobs.moves_head)):
                session.append(message)
                message = None
            if joins:
                return running
            await asyncio.wait([running])
        # It takes the lock against other processes now, and runs once the message is in.
        turn = session.turn = jobs.start(lambda: _run(session))
        try:
            if message:
                session.append(message)
        except BaseException:
            turn.cancel()
            raise
        if jobs.stops != stops:  # The user pressed stop after sending this.
            turn.cancel()
        return turn


async def _run(session: Session) -> StopReason:
    try:
        calls = session.bench.settings().config.permissions.turn_calls
        return await Turn(session, Allowance(session, calls)).run()
    except Exception as error:
        failure = explain(error)
        with suppress(TareError):
            session.append(Notice(kind="error", text=failure))
        raise TurnFailed(failure) from error
