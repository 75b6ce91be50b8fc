"""Turns the transcript's changes into lines that scroll away, and the few that are still live."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from tare.cli.views import items as views
from tare.cli.views.markdown import Stream
from tare.cli.views.screen import plain
from tare.service.wire.transcript import Item, Status, TextAppended, Transcript, TranscriptChanged

_RECENT = 30
_OUTPUT_TAIL = 4000
_PROSE = ("assistant", "reasoning")


class Scroll:
    def __init__(self) -> None:
        self.status: Status | None = None
        self.items: dict[str, Item] = {}
        """The stored items that the terminal has heard of."""
        self.diffs_shown: set[str] = set()
        """For approval, so that the result need not repeat them."""
        self._waiting: list[RenderableType] = []
        self._streams: dict[str, tuple[str, Stream]] = {}
        self._outputs: dict[str, str] = {}
        self._echoed = ""
        self._last_kind = ""

    def write(self, view: RenderableType, *, gap: bool = True) -> None:
        self._settle()
        self._waiting += [Text(), view] if gap else [view]

    def echo(self, text: str) -> None:
        """A slash command, which no transcript holds. It may yet prove to be a message."""
        self._echoed = text
        self.write(views.typed(text.partition("\n")[0]))

    def take(self) -> list[RenderableType]:
        """What is ready to be printed for good."""
        self._settle()
        ready, self._waiting = self._waiting, []
        return ready

    def live(self, rows: int) -> Iterator[RenderableType]:
        for kind, stream in self._streams.values():
            if stream.rest.strip():
                yield Text()
                yield views.prose(kind, stream.tail(rows))
        for text in self._outputs.values():
            if text.strip():
                yield views.live_output(text)

    def open(self, transcript: Transcript) -> None:
        for item_id in [*self._streams, *self._outputs]:
            self._end(item_id)
        self.status = None
        self.items = {item.id: item for item in transcript.items if not item.live}
        if (earlier := len(transcript.items) - _RECENT) > 0:
            self.write(plain(f"… {earlier:,} earlier items; /context all lists them.", "dim"))
        for item in transcript.items[-_RECENT:]:
            self._add(item)
        self._hear_status(transcript.status)

    def append(self, news: TextAppended) -> None:
        if news.item_id in self._streams:
            self._streams[news.item_id][1].rest += news.text
        elif news.item_id in self._outputs:
            self._outputs[news.item_id] = (self._outputs[news.item_id] + news.text)[-_OUTPUT_TAIL:]

    def change(self, news: TranscriptChanged) -> None:
        for item_id in news.removed:
            self._end(item_id)
            self.items.pop(item_id, None)
        marked = []
        for item in (placed.item for placed in news.placed):
            before = self.items.get(item.id)
            if not item.live:
                self.items[item.id] = item
            if before:
                if before.state != item.state:
                    marked.append(item)
                if item.detail and item.detail != before.detail:
                    self.write(plain(item.detail, "dim"), gap=False)
            elif item.id in news.streamed and item.kind in _PROSE:
                self.write(Group(*views.under(item)), gap=False)
            else:
                self._add(item)
        if marked:
            self.write(views.marked(marked))
        self._hear_status(news.status)

    def _add(self, item: Item) -> None:
        if item.kind == "user" and item.text == self._echoed and "\n" not in item.text:
            self._echoed = ""
        elif not item.live:
            repeated = item.diff in self.diffs_shown
            self.diffs_shown.discard(item.diff or "")
            joins = item.kind == "toolResult" or item.kind == self._last_kind == "toolCall"
            if item.text.strip() or item.kind not in _PROSE:
                self.write(views.item_view(item, diff=not repeated), gap=not joins)
            self._last_kind = item.kind
        elif item.kind == "output":
            self._outputs[item.id] = item.text[-_OUTPUT_TAIL:]
        elif item.id not in self._streams:
            for earlier in self._streams.values():
                self._put(earlier[0], earlier[1].take())
            stream = Stream()
            stream.rest = item.text
            self._streams[item.id] = item.kind, stream

    def _end(self, item_id: str) -> None:
        self._outputs.pop(item_id, None)
        if item_id in self._streams:
            kind, stream = self._streams.pop(item_id)
            self._put(kind, stream.take())

    def _settle(self) -> None:
        for kind, stream in self._streams.values():
            self._put(kind, stream.settled())

    def _put(self, kind: str, text: str) -> None:
        if text.strip():
            self._waiting += [Text(), views.prose(kind, text)]

    def _hear_status(self, status: Status) -> None:
        told = (self.status.setup, *self.status.warnings) if self.status else ()
        for text in (status.setup, *status.warnings):
            if text and text not in told:
                self.write(plain(text, "yellow"))
        self.status = status
