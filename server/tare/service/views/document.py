"""The transcript as a Markdown document, kept current line by line."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, chain

from msgspec.structs import replace

from tare.service.views.feed import News
from tare.service.views.segments import Segment, group_of, segment_of
from tare.service.wire.transcript import (
    Document,
    DocumentChanged,
    Item,
    LineEdit,
    Mark,
    TextAppended,
    Transcript,
    TranscriptChanged,
)
from tare.workspace.line_changes import line_changes

_LIVE_OUTPUT_CHARACTERS = 8000


def uri_of(session_id: str) -> str:
    return f"tare://session/{session_id}.md"


def session_of(uri: str) -> str | None:
    named = re.fullmatch(r"tare://session/([\w-]+)\.md", uri)
    return named[1] if named else None


class TranscriptDocument:
    def __init__(self, transcript: Transcript) -> None:
        self.session_id, self.uri = transcript.session_id, uri_of(transcript.session_id)
        self.status = transcript.status
        self._items = {item.id: item for item in transcript.items}
        self._drawn: dict[str, tuple[Item, Item | None, Segment]] = {}
        """By a row's id: its item, what is within that, and the segment made of the two."""
        self._groups: dict[str, Segment] = {}
        self.segments = self._laid_out()

    def whole(self) -> Document:
        lines = tuple(chain.from_iterable(segment.lines for segment in self.segments))
        marks = tuple(_mark(segment, line) for segment, line in self.placed())
        return Document(
            session_id=self.session_id, uri=self.uri, status=self.status, lines=lines, marks=marks
        )

    def placed(self) -> list[tuple[Segment, int]]:
        """Each segment with its first line."""
        return list(zip(self.segments, _starts(self.segments), strict=False))

    def between(self, first: int, last: int) -> list[Item]:
        """The heading of reads in a row stands for them all."""
        starts = _starts(self.segments)
        low, high = bisect_right(starts, first) - 1, bisect_right(starts, last)
        found: dict[str, Item] = {}
        for segment in self.segments[max(low, 0) : high]:
            calls = [it for it in segment.members if it.mark["status"]]
            found |= {it.item.id: it.item for it in calls or [segment]}
        return list(found.values())

    def take(self, news: News) -> DocumentChanged:
        old = self.segments
        if isinstance(news, TextAppended):
            self._grow(news)
        else:
            self._rearrange(news)
        known = set(old)
        # A group's folds are nested, so a client makes them all anew or none.
        fresh = {it for new in self.segments if new not in known for it in (new, *new.members)}
        gone = known.difference(self.segments)
        gone |= {member for segment in gone for member in segment.members}
        fresh |= gone.intersection(self.segments)
        return DocumentChanged(
            session_id=self.session_id,
            uri=self.uri,
            edits=tuple(_edits(old, self.segments)),
            removed=tuple(sorted(_ids(gone) - _ids(fresh))),
            marks=tuple(_mark(it, line) for it, line in self.placed() if it in fresh),
            status=self.status,
            context_changed=not isinstance(news, TextAppended) and news.context_changed,
        )

    def _grow(self, news: TextAppended) -> None:
        if (item := self._items.get(news.item_id)) is None:
            return
        text = item.text + news.text
        if item.kind == "output" and len(text) > _LIVE_OUTPUT_CHARACTERS:
            tail = text[-_LIVE_OUTPUT_CHARACTERS:]
            text = tail.partition("\n")[2] or tail
        item = self._items[item.id] = replace(item, text=text)
        if item.within:
            self.segments = self._laid_out()
        else:
            old, new = self._drawn[item.id][2], segment_of(item, None)
            self._drawn[item.id] = item, None, new
            self.segments = [new if it is old else it for it in self.segments]

    def _rearrange(self, news: TranscriptChanged) -> None:
        self.status = news.status
        if not (news.removed or news.placed):
            return
        moved = {*news.removed, *(placed.item.id for placed in news.placed)}
        following = {placed.after: placed.item for placed in news.placed}
        old, self._items = self._items, {}
        for kept in (None, *(item for name, item in old.items() if name not in moved)):
            item = kept or following.pop(None, None)
            while item:
                self._items[item.id] = item
                item = following.pop(item.id, None)
        self.segments = self._laid_out()

    def _laid_out(self) -> list[Segment]:
        """A row whose items have not changed keeps its segment."""
        items, inner = self._items, dict[str, Item]()
        rows: list[Item] = []
        for item in items.values():
            if item.within in items and item.within and items[item.within].call:
                if item.is_block or item.within not in inner:
                    inner[item.within] = item
            else:
                rows.append(item)
        if queued := {it.id.partition(".")[0] for it in rows if it.queued}:
            rows.sort(key=lambda it: it.id.partition(".")[0] in queued)  # With their attachments.
        before, self._drawn = self._drawn, {}
        for item in rows:
            drawn, within = before.get(item.id), inner.get(item.id)
            if drawn is None or drawn[0] is not item or drawn[1] is not within:
                drawn = item, within, segment_of(item, within)
            self._drawn[item.id] = drawn
        return self._grouped(rows)

    def _grouped(self, rows: list[Item]) -> list[Segment]:
        segments: list[Segment] = []
        before, self._groups = self._groups, {}
        for at, item in enumerate(rows):
            if item.call and item.call.group_title and len(run := _run(rows, at)) > 1:
                members, known = [self._drawn[it.id][2] for it in run], before.get(item.id)
                group = known if known and known.members == members else group_of(item, members)
                self._groups[item.id] = group
                segments.append(group)
            segments.append(self._drawn[item.id][2])
        return segments


def _run(rows: list[Item], first: int) -> list[Item]:
    """A group's calls and the reasoning between them, short of anything that must be seen."""
    last = first
    for at in range(first, len(rows)):
        item = rows[at]
        if item.call and item.call.group == rows[first].id:
            last = at
        elif item.kind != "reasoning":
            break
        if item.detail:
            break
    return rows[first : last + 1]


def _ids(segments: Iterable[Segment]) -> set[str]:
    return {segment.mark["id"] for segment in segments}


def _starts(segments: list[Segment]) -> list[int]:
    return list(accumulate((len(segment.lines) for segment in segments), initial=0))


def _edits(old: list[Segment], new: list[Segment]) -> list[LineEdit]:
    """Top to bottom, each in the lines as the edits before it left them."""
    kept = set(old) & set(new)
    edits: list[LineEdit] = []
    line = at_old = at_new = 0
    while at_old < len(old) or at_new < len(new):
        before, after = [], []
        while at_old < len(old) and old[at_old] not in kept:
            before += old[at_old].lines
            at_old += 1
        while at_new < len(new) and new[at_new] not in kept:
            after += new[at_new].lines
            at_new += 1
        for start, end, new_start, new_end in (
            line_changes(before, after) if before or after else ()
        ):
            first, lines = line + new_start, tuple(after[new_start:new_end])
            edits.append(LineEdit(start=first, end=first + end - start, lines=lines))
        line += len(after) + (len(new[at_new].lines) if at_new < len(new) else 0)
        at_old, at_new = at_old + 1, at_new + 1
    return edits


def _mark(segment: Segment, line: int) -> Mark:
    return Mark(line=line, end_line=line + len(segment.lines), **segment.mark)
