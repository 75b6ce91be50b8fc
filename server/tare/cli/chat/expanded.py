"""Ctrl-O: a turn with nothing folded or cut."""

import sys

from msgspec.structs import replace
from rich.console import RenderableType
from rich.text import Text

from tare.cli.chat.panel import Reader
from tare.cli.chat.scroll import Scroll
from tare.cli.views import items as views
from tare.cli.views import status
from tare.cli.views.screen import Screen
from tare.schema.text import head_and_tail
from tare.service import inspecting
from tare.service.app import App
from tare.service.views.outcomes import file_lines, for_the_user
from tare.service.wire.base import SessionRef
from tare.service.wire.context import BlockRef
from tare.service.wire.transcript import Item

_LIVE_CHARACTERS = 20_000
_MOST_CHARACTERS = 100_000
"""Of one output. Laying out more would be a wait, and `/show` hands it all to the pager."""


class Expanded(Reader):
    def __init__(self, app: App, session: SessionRef, scroll: Scroll) -> None:
        super().__init__("", self._turn_lines)
        self.hints.append(("←→", "other turns"))
        self.top = sys.maxsize  # It follows the end until the user scrolls.
        self._app, self._session, self._scroll = app, session, scroll
        self._turn: int | None = None
        self._count = 0
        self._items: dict[str, Item] = {}
        self._uncut: dict[str, str] = {}
        self._drawn: dict[str, tuple[object, list[str]]] = {}

    async def load(self) -> None:
        turns: list[list[Item]] = [[]]
        for item in self._scroll.items.values():
            if item.kind == "user" and any(it.kind == "user" for it in turns[-1]):
                turns.append([])
            turns[-1].append(item)
        self._count = len(turns)
        self._turn = self._count - 1 if self._turn is None else min(self._turn, self._count - 1)
        for item in turns[self._turn]:
            if item.cut and item.id not in self._uncut:
                self._uncut[item.id] = await self._whole_text(item)
        self._items = {item.id: item for item in turns[self._turn]}
        self.title = f"Turn {self._turn + 1:,} of {self._count:,}, expanded"

    async def _whole_text(self, item: Item) -> str:
        wanted = BlockRef(session_id=self._session.session_id, block_id=item.id)
        found = await inspecting.block_text(self._app, wanted)
        unframed = file_lines if item.within and item.line else for_the_user
        text = unframed(found.whole or found.text)
        return head_and_tail(text, _MOST_CHARACTERS, f"/show {item.id} has it all")

    async def act(self, key: str) -> None:
        turn = (self._turn or 0) + {"left": -1, "right": 1}.get(key, 0)
        if turn != self._turn and 0 <= turn < self._count:
            self._turn, self.top = turn, 0
            await self.load()
        else:
            await super().act(key)

    def _turn_lines(self, screen: Screen) -> list[str]:
        lines: list[str] = []
        for item in self._items.values():
            if not (item.within or views.is_blank(item)):
                result = self._scroll.items.get((item.call and item.call.result) or "")
                version = item, result, screen.width
                if self._drawn.get(item.id, (None,))[0] != version:
                    self._drawn[item.id] = version, screen.lines(Text(), self._view(item, result))
                lines += self._drawn[item.id][1]
        if self._turn == self._count - 1:
            lines += screen.lines(*self._present())
        return lines[1:]

    def _view(self, item: Item, result: Item | None) -> RenderableType:
        if item.call:
            return views.call_view(self._whole(item), result and self._whole(result), whole=True)
        return views.item_view(self._whole(item), whole=True)

    def _whole(self, item: Item) -> Item:
        return replace(item, text=self._uncut.get(item.id, item.text))

    def _present(self) -> list[RenderableType]:
        found: list[RenderableType] = []
        for item in self._scroll.tails.values():
            latest = replace(item, text=item.text[-_LIVE_CHARACTERS:])
            found += [Text(), views.item_view(latest, whole=True)]
        if now := self._scroll.status:
            found += [Text(), status.notices(status.holding(now), brief=False)]
        return found
