"""Checkpoints around whatever may change the workspace's files."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from tare.agent.session import Session
from tare.schema.entries import Checkpoint, Entry
from tare.schema.errors import TareError

if TYPE_CHECKING:
    from tare.workspace.checkpoints import Restored


class Watch:
    """Logs what changes between `start` and its end.

    It covers one tool call from the moment that is permitted, so that what the user edits while
    the model thinks or a question waits is never taken for the agent's work.
    """

    def __init__(self, session: Session, *, enabled: bool = True) -> None:
        self._session, self._enabled = session, enabled
        self._before: str | None = None

    async def start(self) -> None:
        self._before = await self._take()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        session, before = self._session, self._before
        if before and (after := await self._take()) and after != before:
            changes = await asyncio.to_thread(session.bench.checkpoints.changes, (before, after))
            for keeper in {session, session.top}:
                keeper.append(Checkpoint(before=before, after=after, changes=changes))

    async def _take(self) -> str | None:
        if not self._enabled:
            return None
        top = self._session.top
        try:
            return await asyncio.to_thread(top.bench.checkpoints.take)
        except TareError as error:
            top.tell_once(f"/diff and /rewind cannot cover these changes. {error}")
            return None


def spans_of(entries: Iterable[Entry]) -> list[tuple[str, str]]:
    return [(entry.before, entry.after) for entry in entries if isinstance(entry, Checkpoint)]


async def take_back(session: Session, entries: Iterable[Entry]) -> "Restored":
    """Undo the changes among these entries. That is a change too, so it can be undone in turn."""
    bench = session.bench
    async with Watch(session) as watch:
        await watch.start()
        return await asyncio.to_thread(bench.checkpoints.restore, spans_of(entries), bench.editor)
