"""Keeps the ids that were shown for sources that are not logged yet from naming anything else.

Looking at a session logs nothing, so changed instructions, tools and pins are shown under the id
that their entry will get. That id and the order of its keys are noted here, for every process.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tare.disk.writing import write_atomic
from tare.schema.entries import Entry, Snapshot


class ShownIds:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._id, self._keys = 0, list[str]()

    def show(self, snapshot: Snapshot, free: int, *, saved: bool) -> Snapshot:
        """With its id, and its sources in their order. `free` is the first id that is unused."""
        snapshot = self.arranged(snapshot, free)
        noted = self.id_for(snapshot, free), _keys(snapshot)
        if noted != (self._id, self._keys):
            self._id, self._keys = noted
            if saved:
                with suppress(OSError):
                    write_atomic(self._path, json.dumps(noted).encode(), private=True, sync=False)
        return replace(snapshot, id=self._id)

    def arranged(self, snapshot: Snapshot, free: int) -> Snapshot:
        """What was shown keeps its place, and what is new follows it."""
        places = {key: at for at, key in enumerate(self._noted(free))}
        ordered = sorted(snapshot.sources, key=lambda it: places.get(it.key, len(places)))
        return replace(snapshot, sources=tuple(ordered))

    def id_for(self, entry: Entry, free: int) -> int:
        """Any entry but the one that was shown leaves its id unused."""
        if not (keys := self._noted(free)):
            return free
        fits = isinstance(entry, Snapshot) and _keys(entry)[: len(keys)] == keys
        return self._id if fits else self._id + 1

    def _noted(self, free: int) -> Sequence[str]:
        with suppress(OSError, ValueError, TypeError):
            number, keys = json.loads(self._path.read_bytes())
            self._id, self._keys = int(number), list(map(str, keys))
        return self._keys if self._id >= free else ()


def _keys(snapshot: Snapshot) -> list[str]:
    return [source.key for source in snapshot.sources]
