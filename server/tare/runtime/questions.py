"""Asks the user, one question at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

from msgspec.structs import replace

from tare.runtime.session import Session
from tare.schema.ports import Approval, Approver, Verdict
from tare.store import describe

_numbers = count(1)


class Questions:
    def __init__(self, session: Session, approver: Approver) -> None:
        self._session, self._approver = session, approver
        self._asking = asyncio.Lock()
        self.shown: list[Callable[[], Awaitable[None]]] = []
        """Each returns once its client has all that led up to the question."""

    async def approve(self, approval: Approval) -> Verdict:
        live = self._session.live
        async with self._asking:
            before = live.activity
            live.doing("waiting for you")
            try:
                for shown in [*self.shown]:
                    await shown()
                named = {"id": str(next(_numbers)), "session_id": self._session.id}
                named["session_title"] = describe.title(self._session.history.entries)
                return await self._approver.approve(replace(approval, **named))
            finally:
                live.doing(before)
