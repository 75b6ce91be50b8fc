"""Turns the transcript's changes into lines that scroll away, and the few that are still live."""

from collections.abc import Iterator

from msgspec.structs import replace
from rich.console import Group, RenderableType
from rich.text import Text

from tare.cli.views import items as views
from tare.cli.views.markdown import Stream
from tare.cli.views.screen import Hints, plain
from tare.service.wire.chat import MenuItem
from tare.service.wire.transcript import Item, Status, TextAppended, Transcript, TranscriptChanged

_RECENT = 30
_SORTS = {"toolCall": "work", "reasoning": "work", "event": "event"}
"""Rows of one sort follow each other with no gap."""
_OPEN = ("waiting", "asking", "running")
_TOLD_OF = ("pruned", "compacted")
"""A line of the transcript's own says when blocks come into these states."""


class Scroll:
    """A printed line cannot change, so a row is held back until it is final and its turn comes."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.items: dict[str, Item] = {}
        """The stored items that the terminal has heard of."""
        self.queued: dict[str, Item] = {}
        self.tails: dict[str, Item] = {}
        """Reasoning and output that are still arriving, of which only the end is shown."""
        self.diffs_shown: set[str] = set()
        """For approval, so that the result need not repeat them."""
        self._held: list[str] = []
        self._waiting: list[RenderableType] = []
        self._streams: dict[str, Stream] = {}
        self._offering: dict[str, str] = {}
        """Since the last message: by kind, the latest item that has had buttons."""
        self._passing = ""
        """The notice of a new mode. The next Shift-Tab would replace it."""
        self._echoed = ""
        self._last_sort = ""
        self._thought_shown = False

    @property
    def running(self) -> bool:
        return bool(self.status and self.status.running)

    @property
    def actions(self) -> tuple[MenuItem, ...]:
        """What the latest turn ended by offering."""
        items = (self.items.get(self._offering.get(kind, "")) for kind in ("error", "event"))
        return tuple(it for item in items if item and not self.running for it in item.actions)

    @property
    def command_actions(self) -> tuple[MenuItem, ...]:
        """Those of the command that is running."""
        calls = (self.items[name] for name in self._held)
        return next((item.actions for item in calls if item.call and item.actions), ())

    def write(self, view: RenderableType, *, gap: bool = True) -> None:
        self._passing = ""
        self._settle()
        self._print(view, gap=gap)

    def echo(self, text: str) -> None:
        """A slash command, which no transcript holds. It may yet prove to be a message."""
        self._echoed = text
        self.write(views.typed(text.partition("\n")[0]))

    def take(self) -> list[RenderableType]:
        """What is ready to be printed for good."""
        self._settle()
        ready, self._waiting = self._waiting, []
        return ready

    def live(self, rows: int, *, hints: bool) -> Iterator[RenderableType]:
        held = self._held[:rows]
        if held and self._last_sort != "work":
            yield Text()
        while held:
            row = self._first_row(held)
            yield self._view(row)
            held = held[len(row) :]
            for item in row:
                yield from (views.live_output(it.text) for it in self._outputs(item.id))
                if item.call and item.actions and hints:
                    yield Hints(*(("  Ctrl-B", it.label.lower()) for it in item.actions[:1]))
        for stream in self._streams.values():
            if stream.rest.strip():
                yield Text()
                yield views.prose("assistant", stream.tail(rows))
        for item in self.tails.values():
            if item.kind == "reasoning":
                yield Text()
                yield views.LiveThought(item.text)
            elif item.within not in self._held and item.text.strip():
                yield views.live_output(item.text)

    def whole(self, item: Item) -> RenderableType:
        call = self.items.get(item.within or "", item)
        if not call.call:
            return views.item_view(item, whole=True)
        return views.call_view(call, self.items.get(call.call.result or ""), whole=True)

    def close(self) -> None:
        """Print all that is held, as it stands."""
        self._put(*self._streams.values())
        self._streams.clear()
        self._passing = ""
        self._release(everything=True)

    def open(self, transcript: Transcript) -> None:
        self.status, self._offering = transcript.status, {}
        self.tails.clear()
        self.queued = {item.id: item for item in transcript.items if item.queued}
        self.items = {it.id: it for it in transcript.items if not (it.live or it.queued)}
        shown = [it for it in transcript.items if it.live or not (it.within or it.queued)]
        if (earlier := len(shown) - _RECENT) > 0:
            self.write(plain(f"… {earlier:,} earlier items: Ctrl-O, then ←", "dim"))
        for item in shown[-_RECENT:]:
            self._add(item)

    def append(self, news: TextAppended) -> None:
        if stream := self._streams.get(news.item_id):
            stream.rest += news.text
        elif item := self.tails.get(news.item_id):
            self.tails[item.id] = replace(item, text=item.text + news.text)

    def change(self, news: TranscriptChanged) -> None:
        ended = {name: self._streams.pop(name) for name in news.removed if name in self._streams}
        for name in news.removed:
            for known in (self.items, self.queued, self.tails):
                known.pop(name, None)
        self._held = [name for name in self._held if name in self.items]
        marked = []
        moded = self.status is not None and self.status.mode != news.status.mode
        was_open = self._first_open() if moded else None
        for item in (placed.item for placed in news.placed):
            if item.queued:
                self.queued[item.id] = item
                continue
            was_queued = self.queued.pop(item.id, None)
            before = self.items.get(item.id)
            thought = item.kind == "reasoning" and self._thought_shown
            if not item.live:
                self.items[item.id] = item
            if before and item.id not in self._held:
                marked += [item] * (before.state != item.state and item.state not in _TOLD_OF)
                if item.detail and item.detail != before.detail and not item.within:
                    self._release(everything=not (news.status.running or self._awaits_a_call()))
                    self._print(plain(item.detail, "dim"), gap=False)
            elif item.id in news.streamed and item.kind == "assistant":
                self._put(*ended.values())
                self._print(Group(*views.under(item)), gap=False)
            elif not before and not (item.id in news.streamed and thought):
                if item.kind != "reasoning":
                    self._put(*ended.values())
                self._add(item)
                if was_queued:
                    self._held += (it for it in self.items if it.startswith(f"{item.id}."))
        self._put(*ended.values())
        self._thought_shown &= bool(self._streams)
        if moded:
            notice = next((it.item.id for it in news.placed if it.item.kind == "event"), "")
            if not news.status.running:
                self._passing = notice
            elif notice in self._held and was_open in self._held:
                # The transcript has a reply's calls together, though these end under the new mode.
                self._held.remove(notice)
                self._held.insert(self._held.index(was_open), notice)
        self.status = news.status
        if marked:
            self.write(views.marked(marked))

    def _awaits_a_call(self) -> bool:
        """Outside a turn of its own, that is one that another process runs."""
        return any((call := self.items[it].call) and call.status in _OPEN for it in self._held)

    def _first_open(self) -> str | None:
        rest = [*self._held]
        while rest and self._is_final(row := self._first_row(rest)):
            del rest[: len(row)]
        return next(iter(rest), None)

    def _add(self, item: Item) -> None:
        if item.kind == "user":
            self._offering = {}
        elif item.actions or item.kind == "error":  # An error gets them when its turn has ended.
            self._offering[item.kind] = item.id
        if item.kind == "user" and item.text == self._echoed and "\n" not in item.text:
            self._echoed = ""
        elif item.live and item.kind != "assistant":
            self.tails.setdefault(item.id, item)
        elif item.live and item.id not in self._streams:
            self._put(*self._streams.values())
            for thought in [it for it in self.tails.values() if it.kind == "reasoning"]:
                self._release(everything=True)  # It is stored only with the answer that follows it.
                self._print(views.item_view(self.tails.pop(thought.id)))
                self._thought_shown = True
            self._streams[item.id] = Stream()
            self._streams[item.id].rest = item.text
        elif item.id.partition(".")[0] in self.queued:
            pass  # An attachment is printed with its message, which may yet be taken back.
        elif not (item.live or item.within or views.is_blank(item)):
            self._held.append(item.id)

    def _outputs(self, call: str) -> list[Item]:
        return [it for it in self.tails.values() if it.within == call and it.text.strip()]

    def _settle(self) -> None:
        writing = any(stream.rest.strip() for stream in self._streams.values())
        self._release(everything=writing or not (self.running or self._awaits_a_call()))
        for stream in self._streams.values():
            self._prose(stream.settled())

    def _put(self, *streams: Stream) -> None:
        for stream in streams:
            self._prose(stream.take())

    def _prose(self, text: str) -> None:
        if text.strip():
            self._release(everything=True)
            self._print(views.prose("assistant", text))

    def _release(self, *, everything: bool) -> None:
        while self._held and (self._held != [self._passing] or self.running):
            row = self._first_row(self._held)
            if not (everything or self._is_final(row)):
                return
            del self._held[: len(row)]
            sort = _SORTS.get(row[0].kind, "")
            joins = (sort and sort == self._last_sort) or row[0].kind == "attachment"
            self._print(self._view(row), gap=not joins)
            self._last_sort = sort

    def _is_final(self, row: list[Item]) -> bool:
        calls = [item.call for item in row if item.call]
        if any(call.status in _OPEN for call in calls):
            return False
        if calls and calls[0].work in ("read", "search") and calls[0].status == "done":
            later = (self.items[name] for name in self._held[len(row) :])
            return any(item.kind != "reasoning" for item in later)  # Else more may join it.
        return True

    def _first_row(self, names: list[str]) -> list[Item]:
        """One item, or a group with any reasoning between its calls."""
        first = self.items[names[0]]
        if not (first.call and first.call.group == first.id):
            return [first]
        items = [self.items[name] for name in names]
        last = max(at for at, it in enumerate(items) if it.call and it.call.group == first.id)
        return items[: last + 1]

    def _view(self, row: list[Item]) -> RenderableType:
        item = row[0]
        if len(row) > 1:
            members = [it for it in row if it.call and it.call.group == item.id]
            others = (it for it in row if it not in members and it.kind != "reasoning")
            return Group(views.group_view(members), *(self._view([it]) for it in others))
        if not item.call:
            return views.item_view(item)
        result = self.items.get(item.call.result or "")
        return views.call_view(item, result, diff=not result or result.diff not in self.diffs_shown)

    def _print(self, view: RenderableType, *, gap: bool = True) -> None:
        self._waiting += [Text(), view] if gap else [view]
        self._last_sort = ""
