"""A log written again, with a policy's own entries between the recorded ones."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from tare.context.history import History
from tare.schema import entries as e


class Retelling:
    """Recorded ids leave no room, so every entry gets a new one, and its references follow."""

    def __init__(self) -> None:
        self.history = History()
        self.own: set[int] = set()
        """The entries that the policy added."""
        self._ids: dict[int, int] = {}
        self._followers: dict[int, int] = {}
        """For an entry that the policy's own followed: the last of those."""

    def copy(self, recorded: Iterable[e.Entry]) -> None:
        copies = []
        for new, entry in enumerate(recorded, len(self.history.entries) + 1):
            self._ids[entry.id] = new
            parent = None if entry.parent is None else self.id_of(entry.parent)
            while parent in self._followers:
                parent = self._followers[parent]
            place = {"id": new, "parent": parent}
            copies.append(replace(entry, **place | self._references(entry)))
        if copies:
            self.history = self.history.plus(copies)

    def add(self, entry: e.EntryT, time: float) -> e.EntryT:
        last = self.history.entries[-1] if self.history.entries else None
        entry = e.following(entry, last, time)
        if last:
            self._followers[last.id] = entry.id
        self.own.add(entry.id)
        self.history = self.history.plus([entry])
        return entry

    def id_of(self, recorded: int) -> int:
        return self._ids.get(recorded, 0)

    def _block(self, name: str) -> str:
        """A source's key stays as it is."""
        entry, dot, part = name.partition(".")
        return f"{self.id_of(int(entry))}{dot}{part}" if entry.isdecimal() else name

    def _references(self, entry: e.Entry) -> dict[str, Any]:
        block = self._block
        match entry:
            case e.Result():
                quotes = {"quotes": tuple(map(block, entry.outcome.quotes))}
                outcome = replace(entry.outcome, **quotes)
                return {"call": block(entry.call), "outcome": outcome}
            case e.Exclusion():
                return {"stubs": {block(name): stub for name, stub in entry.stubs.items()}}
            case e.Inclusion():
                return {"blocks": tuple(map(block, entry.blocks))}
            case e.Undo():
                return {"targets": tuple(map(self.id_of, entry.targets))}
            case e.Compaction():
                covers = set(map(self.id_of, entry.covers))
                last = max(covers, default=0)
                return {
                    "covers": tuple(sorted(covers | {it for it in self.own if it < last})),
                    "sources": tuple(map(block, entry.sources)),
                    "omitted": tuple(map(block, entry.omitted)),
                    "cuts": {block(name): stub for name, stub in entry.cuts.items()},
                }
        return {}
