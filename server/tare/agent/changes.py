"""Checkpoints around whatever may change the workspace's files."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from tare.agent.session import Session
from tare.schema.entries import Checkpoint, Entry, Notice
from tare.schema.errors import TareError
from tare.schema.ports import Approval, Verdict

if TYPE_CHECKING:
    from tare.workspace.checkpoints import Restored


class Watch:
    """Logs what changes while it is open.

    It covers one tool call and starts over after an approval, so that what the user edits while
    the model thinks or a question waits is never taken for the agent's work.
    """

    def __init__(self, session: Session, *, enabled: bool = True) -> None:
        self._session, self._enabled = session, enabled
        self._before: str | None = None

    async def __aenter__(self) -> Self:
        self._before = await self._take()
        return self

    async def __aexit__(self, *_: object) -> None:
        before = self._before
        if before is None or (after := await self._take()) in (before, None):
            return
        assert after
        session = self._session
        changes = await asyncio.to_thread(session.bench.checkpoints.changes, (before, after))
        for keeper in {session, session.top}:
            keeper.append(Checkpoint(before=before, after=after, changes=changes))

    async def approve(self, approval: Approval) -> Verdict:
        self._before = None
        verdict = await self._session.approve(approval)
        if verdict.decision != "deny":
            self._before = await self._take()
        return verdict

    async def _take(self) -> str | None:
        if not self._enabled:
            return None
        top = self._session.top
        try:
            return await asyncio.to_thread(top.bench.checkpoints.take)
        except TareError as error:
            self._enabled = False
            text = f"/diff and /rewind cannot cover these changes. {error}"
            if not any(isinstance(it, Notice) and it.text == text for it in top.log.entries):
                top.append(Notice(text=text))
            return None


def spans_of(entries: Iterable[Entry]) -> list[tuple[str, str]]:
    return [(entry.before, entry.after) for entry in entries if isinstance(entry, Checkpoint)]


async def take_back(session: Session, entries: Iterable[Entry]) -> "Restored":
    """Undo the changes among these entries. That is a change too, so it can be undone in turn."""
    bench = session.bench
    async with Watch(session):
        return await asyncio.to_thread(bench.checkpoints.restore, spans_of(entries), bench.editor)
