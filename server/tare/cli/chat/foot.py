"""What stands above and below the prompt. None of it stays in the transcript."""

import time
from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from tare.cli.chat.scroll import Scroll
from tare.cli.output import SPINNER, Stopwatch
from tare.cli.views import status as views
from tare.cli.views.screen import clipped, plain
from tare.schema.text import one_line
from tare.service.wire.chat import MenuItem


class Foot:
    def __init__(self, scroll: Scroll) -> None:
        self.session = ""
        self.awaited: Counter[str] = Counter()
        """By session: how many answers this client is waiting for."""
        self.watch = Stopwatch()
        self.hint = ""
        """In the footer's place, until the next key."""
        self._scroll = scroll
        self._read: set[str] = set()
        self._button: tuple[tuple[MenuItem, ...], int] = (), 0

    @property
    def busy(self) -> bool:
        return self.awaited[self.session] > 0

    @property
    def buttons(self) -> tuple[MenuItem, ...]:
        status = self._scroll.status
        if self.busy or not status:
            return ()
        return status.welcome.actions if status.welcome else self._scroll.actions

    @property
    def button(self) -> int:
        """The one that Enter presses."""
        return self._button[1] if self._button[0] == self.buttons else 0

    def move(self, step: int) -> None:
        self._button = self.buttons, (self.button + step) % len(self.buttons)

    def shorten_notices(self) -> None:
        """The user has gone on in sight of them."""
        self._read = set(views.holding(self._scroll.status) if self._scroll.status else ())

    def above(self, *, typing: bool, asking: bool) -> Iterator[RenderableType]:
        status = self._scroll.status
        if status and not asking:
            if status.checklist and status.running:
                yield views.checklist(status.checklist)
            if self.busy:
                frame = SPINNER[int(time.monotonic() * 8) % len(SPINNER)]
                activity = one_line(status.activity or "working", 50)
                facts = " · ".join(filter(None, (self.watch.of(status.activity), "Esc stops")))
                yield clipped((frame, "cyan"), f" {activity}", (f"  {facts}", "dim"))
            elif status.running:
                yield plain("A turn is running. Esc stops it.", "dim")
            if notices := views.holding(status):
                yield views.notices(notices, brief=self._read.issuperset(notices))
            if status.welcome and self.buttons:
                yield plain(status.welcome.text + "\n")
            if self.buttons:
                yield views.buttons(self.buttons, None if typing else self.button)
        if self._scroll.queued:
            yield views.queued(list(self._scroll.queued.values()))
        yield views.TitleRule(status.title if status else "")

    def below(self) -> RenderableType:
        if self.hint:
            return clipped((self.hint, "yellow"))
        return views.Footer(self._scroll.status) if self._scroll.status else Text()
