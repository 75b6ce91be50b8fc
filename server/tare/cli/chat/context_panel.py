"""`/context`: the next request as a list to move in and toggle."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial

from msgspec import Struct
from rich.console import RenderableType

from tare.cli.chat.panel import Panel, Show, following
from tare.cli.views import inspector as views
from tare.cli.views.screen import Hints, Screen, clipped, plain
from tare.schema.base import parsed
from tare.schema.errors import TareError
from tare.service import chat, forecasts, inspecting, selection
from tare.service.app import App
from tare.service.wire.base import SessionRef
from tare.service.wire.chat import Send
from tare.service.wire.context import BlockRef, Blocks, Change, Inspection, Row, Total

_GROUPINGS = ("in order", "by weight", "by file", "by turn")
_DETAIL_ROWS = 3
_REST_SECONDS = 0.15
"""A row that is only passed over is not priced."""


class _Group(Struct, frozen=True):
    total: Total
    rows: list[Row]
    key: str
    open: bool


class ContextPanel(Panel):
    _seen: Inspection

    def __init__(self, app: App, session: SessionRef, show: Show, everything: bool) -> None:
        super().__init__()
        self._app, self._session, self._show = app, session, show
        self._everything = everything
        self._grouping = 0
        self._opened: dict[str, bool] = {}
        self._lines: list[_Group | Row] = []
        self._at = self._top = 0
        self._forecast = ""
        self._pricing: asyncio.Task[None] | None = None

    async def load(self) -> None:
        self._seen = await inspecting.inspect(self._app, self._session)
        self._arrange()

    def close(self) -> None:
        super().close()
        if self._pricing:
            self._pricing.cancel()

    async def act(self, key: str) -> None:
        line = self._lines[self._at] if self._lines else None
        if key in ("escape", "q"):
            self.close()
        elif key in ("tab", "g", "s-tab"):
            self._grouping = (self._grouping + (-1 if key == "s-tab" else 1)) % len(_GROUPINGS)
            self._lines, self._at = [], 0
            self._arrange()
        elif key == "u" and self._seen.undo:
            self.confirm(self._seen.undo.label, partial(self._send, self._seen.undo.send))
        elif key == "t" and self._seen.suggestions:
            self.confirm("Exclude all that is marked ◀", partial(self._send, "/trim"))
        elif key == "p" and isinstance(line, Row) and line.unpin:
            await self._send(line.unpin)
        elif key == " " and line:
            await self._toggle(line)
        elif key in ("enter", "right", "left") and line:
            await self._unfold(line, key)
        else:
            key = {"j": "down", "k": "up"}.get(key, key)
            self._at = self.moved(key, self._at, len(self._lines))
            self._price()

    async def _send(self, text: str) -> None:
        sent = await chat.send(self._app, Send(session_id=self._session.session_id, text=text))
        self.message = sent.message or ""
        await self.load()

    async def _toggle(self, line: _Group | Row) -> None:
        change = self._change(line)
        if ids := change.exclude or change.include:
            act = selection.exclude if change.exclude else selection.include
            self._seen = await act(self._app, Blocks(session_id=change.session_id, block_ids=ids))
            self._arrange()

    def _change(self, line: _Group | Row) -> Change:
        """A group is left out while any of it can be, and otherwise brought back."""
        session = self._session.session_id
        if isinstance(line, _Group) and line.key.startswith("server"):
            return parsed(Change, {"sessionId": session, line.total.toggle: [line.total.id]})
        rows = [line] if isinstance(line, Row) else line.rows * line.key.startswith("by ")
        rows = [row for row in rows if row.toggle_label]
        out = tuple(row.id for row in rows if row.toggle == "exclude")
        back = () if out else tuple(row.id for row in rows)
        return Change(session_id=session, exclude=out, include=back)

    async def _unfold(self, line: _Group | Row, key: str) -> None:
        if isinstance(line, Row) and key != "left":
            wanted = BlockRef(session_id=self._session.session_id, block_id=line.id)
            block = await inspecting.block_text(self._app, wanted)
            await self._show(f"#{line.id} {block.label}", block.whole or block.text)
            return
        above = [it for it in self._lines[: self._at + 1] if isinstance(it, _Group)]
        if above:
            self._at = self._lines.index(above[-1])
            self._opened[above[-1].key] = {"right": True, "left": False}.get(
                key, not above[-1].open
            )
            self._arrange()

    def _arrange(self) -> None:
        """The cursor stays on its line, and no exclusion moves a line."""
        chosen = _key(self._lines[self._at]) if self._lines else None
        self._lines = []
        if _GROUPINGS[self._grouping] == "by weight":
            self._lines += sorted(self._seen.blocks, key=lambda row: -row.tokens)
        for group in self._groups():
            self._lines += [group, *group.rows * group.open]
        keys = [_key(line) for line in self._lines]
        self._at = keys.index(chosen) if chosen in keys else max(min(self._at, len(keys) - 1), 0)
        self._price()

    def _groups(self) -> list[_Group]:
        seen, grouping = self._seen, _GROUPINGS[self._grouping]
        field, totals = {
            "in order": ("section", seen.sections),
            "by weight": ("section", ()),
            "by file": ("path", seen.files),
            "by turn": ("turn", seen.turns),
        }[grouping]
        members: defaultdict[str, list[Row]] = defaultdict(list)
        for row in seen.blocks:
            members[getattr(row, field)].append(row)
        groups = []
        for total in totals:
            key, usual = f"{grouping} {total.id}", field == "section" and total.id != "tools"
            if rows := members[total.id]:
                groups.append(
                    _Group(total, rows, key, self._opened.get(key, usual or self._everything))
                )
            if field == "section" and total.id == "tools":
                groups += (_Group(it, [], f"server {it.id}", False) for it in seen.servers)
        return groups

    def _price(self) -> None:
        async def price(change: Change) -> None:
            await asyncio.sleep(_REST_SECONDS)
            with suppress(TareError):
                self._forecast = (await forecasts.forecast(self._app, change)).text
                self.redraw()

        if self._pricing:
            self._pricing.cancel()
        self._forecast = ""
        change = self._change(self._lines[self._at]) if self._lines else None
        if change and (change.exclude or change.include):
            self._pricing = asyncio.create_task(price(change))

    def draw(self, screen: Screen, height: int) -> list[str]:
        seen = self._seen
        tabs = (
            part
            for at, name in enumerate(_GROUPINGS)
            for part in ((f" {name} ", "reverse" if at == self._grouping else "dim"), " ")
        )
        head: list[RenderableType] = [
            clipped((seen.title, "bold")),
            views.Gauge(seen, brief=height < 30),
            clipped(*tabs),
        ]
        advice = {each.block_id: each.reason for each in seen.suggestions}

        def body(rows: int) -> list[str]:
            self._top = following(self._top, self._at, len(self._lines), rows)
            shown = enumerate(self._lines[self._top : self._top + rows], self._top)
            layout = views.Columns(seen, screen.width)
            drawn = [
                layout.row(line, chosen=at == self._at, advised=line.id in advice)
                if isinstance(line, Row)
                else layout.group(line.total, chosen=at == self._at, opened=line.open)
                for at, line in shown
            ]
            return screen.lines(
                *drawn or [plain("  There is nothing to group in this way.", "dim")]
            )

        return self.framed(screen, height, head, body, self._foot(screen, advice))

    def _foot(self, screen: Screen, advice: dict[str, str]) -> list[RenderableType]:
        """Always as tall, so that the list keeps still."""
        seen, line = self._seen, self._lines[self._at] if self._lines else None
        row = line if isinstance(line, Row) else None
        change = self._change(line) if line else None
        toggle = (
            "exclude" if change and change.exclude else "include" * bool(change and change.include)
        )
        said = [row.tag * (row.tag != row.state), advice.get(row.id, "")] if row else []
        said.append(f"If you {toggle} it — {self._forecast}" * bool(self._forecast))
        about = self.message or "\n".join(filter(None, (*seen.notices, *said)))
        rest = row.label if row else seen.limit_text
        detail = plain(about, "yellow" if self.message else "").append("\n" * bool(about))
        hints = [("Space", toggle)] * bool(toggle)
        hints += [("Enter", "fold" if isinstance(line, _Group) and line.open else "open")]
        hints += [("p", "unpin")] * bool(row and row.unpin)
        hints += [("Tab", "group"), ("Esc", "close")]
        more = [("u", seen.undo.label)] if seen.undo else []
        hints[-2:-2] = [("t", "trim all ◀")] * bool(seen.suggestions)
        return [
            views.Rows(detail.append(plain(rest, "dim")), _DETAIL_ROWS),
            views.Rows(Hints(*hints), 1 if screen.width >= 80 else 2),
            views.Rows(Hints(*more), 1),
        ]


def _key(line: _Group | Row) -> str:
    return line.id if isinstance(line, Row) else line.key
