"""Keeps a client's copy of one transcript current, by sending only what changed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from tare.agent import queue
from tare.agent.agent import Agent
from tare.runtime.events import Event, Reweighed
from tare.runtime.live import Stream
from tare.schema.errors import TareError, explain
from tare.schema.text import well_formed
from tare.service.views.naming import folder_of
from tare.service.views.open_calls import OpenCalls
from tare.service.views.status import status_of
from tare.service.views.transcript import Items, Moment, entry_of
from tare.service.wire.transcript import (
    Item,
    Placed,
    Status,
    TextAppended,
    Transcript,
    TranscriptChanged,
)
from tare.tools.permissions import grants

News = TranscriptChanged | TextAppended

# Text that arrives within one frame is sent together.
_FRAME_SECONDS = 0.02
# Rendering new entries waits, so as not to slow the request or the answer that they belong to.
_ANSWER_SECONDS = 0.04


class Feed:
    def __init__(self, agent: Agent, listener: Callable[[News], None] | None) -> None:
        self._agent, self._listener = agent, listener
        self._session, self._scheduler = session, _ = agent.session, agent.chat.scheduler
        self._items = Items(folder_of(agent))
        self._stored: list[Item] = []
        self._streams: dict[Stream, int] = {}
        """The live items that the client has, and how many chunks of each."""
        self._calls = OpenCalls(session)
        self._status: Status | None = None
        self._version: object = None
        self._outside_changes = 0
        self._context: object = None
        self._due = False
        self._pump: asyncio.Task[None] | None = None
        self._updating = asyncio.Lock()
        self._unsubscribe = session.events.subscribe(self._hear)
        agent.chat.questions.shown.append(self.flush)
        self._known = session.log.entries[-1].id if session.log.entries else 0
        """A client that sends without opening hears only of what comes after this entry."""

    async def transcript(self) -> Transcript:
        """All of it. The news that follows is relative to this."""
        self._outside_changes += 1
        await self._update(opening=self._status is None)
        assert self._status
        live = [_live_item(stream, sent) for stream, sent in self._streams.items()]
        return Transcript(
            session_id=self._session.id, items=(*self._stored, *live), status=self._status
        )

    async def flush(self) -> None:
        """Send what is due now, so that it reaches the client before an answer does."""
        if self._listener:
            await self._update_or_warn()

    def poll(self) -> None:
        with suppress(TareError):  # Deleted elsewhere: the next request says so.
            self._session.refresh()
            if self._calls.now() and self._current_version() != self._version:
                self._poke()  # The process that ran them may have been killed.

    def reconsider(self) -> None:
        self._outside_changes += 1
        self._poke()

    def close(self) -> None:
        self._unsubscribe()
        self._agent.chat.questions.shown.remove(self.flush)
        self._listener = None
        if self._pump:
            self._pump.cancel()

    def _hear(self, event: Event) -> None:
        self._outside_changes += isinstance(event, Reweighed)
        self._poke()

    def _poke(self) -> None:
        self._due = True
        if self._listener and (self._pump is None or self._pump.done()):
            self._pump = asyncio.create_task(self._keep_up())

    async def _keep_up(self) -> None:
        while self._due:
            await asyncio.sleep(_FRAME_SECONDS)
            if self._current_version() != self._version:
                await asyncio.sleep(_ANSWER_SECONDS)
            self._due = False
            await self._update_or_warn()

    async def _update_or_warn(self) -> None:
        try:
            await self._update()
        except Exception as error:  # Such as a config file that was broken in mid-session.
            if self._status:
                warned = replace(self._status, warnings=(explain(error),))
                self._publish(self._stored, warned, context_changed=False)

    async def _update(self, *, opening: bool = False) -> None:
        async with self._updating:
            stored, status, before = self._stored, self._status, self._context
            # Live text goes out only once the stored items before it have.
            while (version := self._current_version()) != self._version or status is None:
                context = self._context = await self._agent.request.glance()
                status = status_of(self._agent, context)
                stored = await asyncio.to_thread(self._items.of, context, self._moment())
                self._version = version
            if opening:
                self._stored, self._status = stored, status
            elif self._status is None:
                self._stored = [item for item in stored if 0 < entry_of(item) <= self._known]
            changed = self._context is not before and not opening
            self._publish(stored, status, context_changed=changed)

    def _current_version(self) -> object:
        return self._session.history, self._moment(), self._outside_changes

    def _moment(self) -> Moment:
        live, scheduler = self._session.live, self._scheduler
        queued = frozenset(message.id for message in queue.waiting(self._session))
        in_turn = scheduler.turn is not None and scheduler.exclusive is scheduler.turn
        if not in_turn:
            self._calls.give_up_unless_running()
        calls = {call: live.calls.get(call) for call in self._calls.now()}
        return Moment(
            running=scheduler.running,
            in_turn=in_turn or bool(calls),
            elsewhere=bool(calls) and not in_turn,
            calls=calls,
            queued=queued,
            commands={**live.queued},
        )

    def _publish(self, stored: list[Item], status: Status, *, context_changed: bool) -> None:
        session = self._session
        now = {"running": self._scheduler.running, "activity": well_formed(session.live.activity)}
        now["grants"] = grants.summary(self._agent.chat.toolbox.grants)
        status = replace(status, **now)
        for stream, sent in self._streams.items():
            if len(stream.chunks) > sent:
                text = well_formed("".join(stream.chunks[sent:]))
                self._streams[stream] = len(stream.chunks)
                self._tell(TextAppended(session_id=session.id, item_id=stream.id, text=text))
        removed, placed = _difference(self._stored, stored)
        ended = [stream for stream in self._streams if stream not in session.live.streams]
        for stream in ended:
            del self._streams[stream]
        after = stored[-1].id if stored else None
        for stream in session.live.streams:
            if stream not in self._streams:
                self._streams[stream] = len(stream.chunks)
                placed.append(Placed(after=after, item=_live_item(stream, len(stream.chunks))))
            after = stream.id
        changed = removed or placed or ended or context_changed or status != self._status
        self._stored, self._status = stored, status
        if changed:
            self._tell(
                TranscriptChanged(
                    session_id=session.id,
                    removed=(*removed, *(stream.id for stream in ended)),
                    placed=tuple(placed),
                    streamed=tuple(block for stream in ended for block in stream.landed),
                    status=status,
                    context_changed=context_changed,
                )
            )

    def _tell(self, news: News) -> None:
        if self._listener:
            self._listener(news)


def _live_item(stream: Stream, chunks: int) -> Item:
    role = "reasoning" if stream.kind == "reasoning" else stream.role
    text = well_formed("".join(stream.chunks[:chunks]))
    return Item(
        id=stream.id,
        kind=stream.kind,
        role=role,
        label=stream.label,
        text=text,
        live=True,
        within=stream.call,
    )


def _difference(old: list[Item], new: list[Item]) -> tuple[list[str], list[Placed]]:
    if old is new:
        return [], []
    known, wanted = {item.id: item for item in old}, {item.id for item in new}
    order = iter([item.id for item in old if item.id in wanted])
    placed, after, moved = [], None, False
    for item in new:
        before = known.get(item.id)
        moved = moved or (before is not None and next(order) != item.id)
        if moved or (before is not item and before != item):
            placed.append(Placed(after=after, item=item))
        after = item.id
    return [item.id for item in old if item.id not in wanted], placed
