"""What a log adds up to, whatever the model: its branch, its choices, and what is held back."""

from collections.abc import Iterable, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from tare.context.blocks import LoggedBlock
from tare.context.cutting import cut, renamed, result_of
from tare.context.standing import CHANGES_STANDING, Standing, standing_of
from tare.context.totals import Totals
from tare.schema import entries as e
from tare.schema.models import Effort
from tare.schema.prompt import CallPiece


class Choices(Struct, frozen=True):
    """None where the session has chosen nothing, and the config decides."""

    model: str | None = None
    effort: Effort | None = None
    mode: e.Mode | None = None
    cache_seconds: int | None = None

    def plus(self, choice: e.Choice) -> "Choices":
        effort = None if choice.effort == "default" else choice.effort or self.effort
        lifetime = choice.cache_seconds or self.cache_seconds
        return Choices(choice.model or self.model, effort, choice.mode or self.mode, lifetime)


class Trail(Struct, eq=False):
    """What follows from the entries of one branch."""

    entries: list[e.Entry] = field(default_factory=list)
    sources: dict[str, e.Source] = field(default_factory=dict)
    """The newest version of each instruction, tool and pin that is not gone, by key."""
    visited: dict[str, None] = field(default_factory=dict)
    """The paths that the agent has worked on, in order."""
    known: dict[str, str | None] = field(default_factory=dict)
    """By path, the digest of the version last read, edited or told of, in that order."""
    unanswered: dict[str, LoggedBlock] = field(default_factory=dict)
    call_ids: set[str] = field(default_factory=set)
    first_seen: int | None = None
    """The last entry that Tare's first call saw."""
    fold: int = 0
    checklist: str | None = None
    """The id of the latest result of `todo`."""

    def copy(self) -> "Trail":
        return replace(
            self,
            entries=[*self.entries],
            sources={**self.sources},
            visited={**self.visited},
            known={**self.known},
            unanswered={**self.unanswered},
            call_ids={*self.call_ids},
        )

    def blocks_of(self, entry: e.Entry) -> Sequence[LoggedBlock]:
        """Of an entry that follows this branch. Only its ancestors matter, so they hold."""
        if type(entry) is e.Result and (call := self.unanswered.get(entry.call)):
            return [result_of(call, entry)]
        found = cut(entry)
        if type(entry) is e.Reply:
            for at, logged in enumerate(found):
                if isinstance(piece := logged.content.piece, CallPiece):
                    if piece.call_id in self.call_ids:
                        found[at] = renamed(logged)
                    self.call_ids.add(piece.call_id)
        return found

    def open_calls(self) -> list[str]:
        """Those that a turn may still answer. A new turn does not take up an earlier one's."""
        for entry in reversed(self.entries if self.unanswered else ()):
            if type(entry) is e.Reply or (type(entry) is e.UserMessage and not entry.queued):
                return [name for name, it in self.unanswered.items() if it.entry.id == entry.id]
        return []

    def take(self, entry: e.Entry, blocks: Sequence[LoggedBlock]) -> None:
        self.entries.append(entry)
        if type(entry) is e.Reply:
            if self.first_seen is None and not entry.call.imported:
                self.first_seen = entry.call.seen
            for logged in blocks:
                if isinstance(piece := logged.content.piece, CallPiece):
                    self.unanswered[logged.id] = logged
                    self.call_ids.add(piece.call_id)
        elif type(entry) is e.Result:
            call = self.unanswered.pop(entry.call, None)
            if call and call.tool == "todo" and not entry.outcome.is_error:
                self.checklist = str(entry.id)
            if entry.outcome.file:
                self._visit(entry.outcome.file.path, entry.outcome.file.digest)
            for change in entry.outcome.changes:
                self._visit(change.path, change.digest or change.left)
                if change.kind == "deleted":
                    self.known.pop(change.path, None)
        elif type(entry) is e.UserMessage:
            for copy in (it.file for it in entry.attachments if it.file):
                self._visit(copy.path, copy.digest)
        elif type(entry) is e.Note:
            self.known.update((copy.path, copy.digest) for copy in entry.changed)
        elif type(entry) is e.Snapshot:
            for source in entry.sources:
                self.sources[source.key] = source
                if source.gone:
                    del self.sources[source.key]
        elif type(entry) is e.Fold:
            self.fold = entry.id
        elif type(entry) is e.Retraction:
            self.entries = [it for it in self.entries if it.id != entry.message]

    def _visit(self, path: str, digest: str | None) -> None:
        self.visited[path] = None
        if digest:
            self.known.pop(path, None)
            self.known[path] = digest


class History(Struct, eq=False):
    """It never changes: `plus` gives a longer one, so any thread may read it."""

    entries: list[e.Entry] = field(default_factory=list)
    """Every branch, in the order of the log."""
    blocks: dict[int, Sequence[LoggedBlock]] = field(default_factory=dict)
    """Each entry's blocks, by its id."""
    trail: Trail = field(default_factory=Trail)
    standing: Standing = field(default_factory=Standing)
    choices: Choices = field(default_factory=Choices)
    totals: Totals = field(default_factory=Totals)

    @property
    def branch(self) -> list[e.Entry]:
        return self.trail.entries

    def plus(self, entries: Iterable[e.Entry]) -> "History":
        longer = History(
            [*self.entries], {**self.blocks}, self.trail.copy(), self.standing, self.choices
        )
        return longer._taking(entries, self.totals)

    def after(self, entry: e.Entry) -> "History":
        """As it would be if this entry were logged now."""
        last = self.entries[-1] if self.entries else None
        return self.plus([e.following(entry, last, last.time if last else 0)])

    def up_to(self, last: int) -> "History":
        """As it stood when that entry was its newest."""
        if not self.entries or self.entries[-1].id <= last:
            return self
        kept = {entry: blocks for entry, blocks in self.blocks.items() if entry <= last}
        return History(blocks=kept).plus(it for it in self.entries if it.id <= last)

    def _taking(self, entries: Iterable[e.Entry], totals: Totals) -> "History":
        first, stale = len(self.entries), False
        for entry in entries:
            if entry.parent != (self.branch[-1].id if self.branch else None):
                self.trail, stale = Trail(), True
                gone = {it.message for it in self.entries if type(it) is e.Retraction}
                for earlier in branch_of([*self.entries, entry])[:-1]:
                    if earlier.id not in gone:
                        self.trail.take(earlier, self.blocks.get(earlier.id, ()))
            if blocks := self.blocks.get(entry.id) or self.trail.blocks_of(entry):
                self.blocks[entry.id] = blocks
            self.trail.take(entry, blocks)
            self.entries.append(entry)
            stale = stale or type(entry) in CHANGES_STANDING
            if type(entry) is e.Choice:
                self.choices = self.choices.plus(entry)
        self.totals = totals.plus(self.entries[first:])
        if stale:
            self.standing = standing_of(self.entries, self.branch)
        return self


def branch_of(entries: Sequence[e.Entry]) -> list[e.Entry]:
    """The path from the first entry to the head."""
    wanted = entries[-1].id if entries else None
    path = []
    for entry in reversed(entries):
        if entry.id == wanted:
            path.append(entry)
            wanted = entry.parent
    path.reverse()
    return path


def last_reply(entries: Sequence[e.Entry]) -> e.Reply | None:
    """The latest call that the provider accounted for."""
    replies = (entry for entry in reversed(entries) if isinstance(entry, e.Reply))
    return next((reply for reply in replies if reply.usage and reply.usage.input), None)
