"""One session's file: read to the end, append under a lock, never rewrite."""

import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tare.disk.locks import held
from tare.disk.writing import make_private, write_atomic
from tare.schema.base import checked, parsed
from tare.schema.entries import FORMAT, Entry, EntryT, Header, Snapshot, following
from tare.schema.errors import TareError
from tare.store.blobs import BlobFolder
from tare.store.damage import Damage
from tare.store.lines import decode, encode, fields_in
from tare.store.shown import ShownIds

MAX_BYTES = 2 << 30
_APPEND_WAIT_SECONDS = 10
# Another process that only looks whether a turn is running holds its lock for less than this.
_LOOK_SECONDS = 0.25


class Log:
    """A log starts in memory and becomes a file when it is saved or first appended to."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self.header = header
        self.blobs = BlobFolder(path.with_suffix(".blobs"))
        self.entries: list[Entry] = []
        self.offsets: dict[int, int] = {}
        """Where each entry's line starts."""
        self.warnings: list[str] = []
        self.damage = Damage()
        self._shown = ShownIds(path.with_suffix(".shown"))
        self._read = 0
        self._lines = 1
        self._highest = 0

    @classmethod
    def open(cls, path: Path) -> "Log":
        if _size(path) > MAX_BYTES:
            raise TareError(f"{path} is over the limit of {MAX_BYTES >> 30} GB for a session.")
        with path.open("rb") as file:
            first = file.readline()
        log = cls(path, Header(id=path.stem, time=path.stat().st_mtime, workspace=""))
        try:
            fields = json.loads(first)
            if fields["format"] > FORMAT:
                raise TareError(
                    f"Session {path.stem} has format {fields['format']}, and this Tare reads up "
                    f"to {FORMAT}. Upgrade Tare to open it; the file was not touched."
                )
            log.header = parsed(Header, fields)
        except (ValueError, LookupError, TypeError):
            log.warnings.append("The session file's header is damaged; its entries were read.")
        log._read = len(first)
        log.refresh()
        return log

    @property
    def id(self) -> str:
        return self.path.stem

    @property
    def secrets(self) -> frozenset[str]:
        """Kept out of all that is stored."""
        return self.blobs.secrets

    @secrets.setter
    def secrets(self, secrets: frozenset[str]) -> None:
        self.blobs.secrets = secrets

    @property
    def saved(self) -> bool:
        return self._read > 0

    def save(self, entries: Sequence[Entry | dict[str, Any]] = ()) -> None:
        """Create the file, with entries that already have their ids, parents and times."""
        lines = [encode(self.header), *(encode(entry, self.secrets) for entry in entries)]
        with self._writing():
            make_private(self.path.parent)
            write_atomic(self.path, b"".join(lines), private=True)
        self._read = len(lines[0])
        self.refresh()

    def chained(self, entries: Sequence[Entry]) -> list[dict[str, Any]]:
        """Copies, each the parent of the next, that keep what this release cannot read."""
        if not entries:
            return []
        written: dict[object, dict[str, Any]] = {}
        with self.path.open("rb") as file:
            for line in file:
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    fields = fields_in(line)
                    written.setdefault((fields["id"], fields["type"]), fields)
        copies = [written.get((it.id, it.type)) or fields_in(encode(it)) for it in entries]
        copies[0].pop("parent", None)
        for parent, child in pairwise(copies):
            child["parent"] = parent["id"]
        return copies

    def refresh(self) -> bool:
        """Take in what any process has appended. Returns whether there was something."""
        if not self.saved or _size(self.path) <= self._read:
            return False
        before = self._read
        with self.path.open("rb") as file:
            file.seek(self._read)
            for line in file:
                entry, whole = decode(line)
                if entry is None and not line.endswith(b"\n"):
                    break  # Still being written, or torn: the next writer closes it.
                if line.strip():
                    self._lines += 1
                    self._take(line, entry, whole)
                self._read += len(line)
        return self._read > before

    def append(self, entry: EntryT, *, wait: bool = True) -> EntryT:
        """Returns the entry as stored, once it is on disk.

        Unless told to `wait`, the system has it by then, so it survives Tare's end, and it reaches
        the disk a moment later.
        """
        entry = checked(entry)
        if not self.saved:
            self.save()
        self.refresh()
        lock = held(self.path.with_suffix(".lock"), _APPEND_WAIT_SECONDS, _STUCK.format(self.id))
        with self._writing(), lock:
            # Without O_CREAT, so that a session that was just deleted stays deleted.
            with self.path.open("r+b") as file:
                self.refresh()
                file.seek(-1, os.SEEK_END)
                closing = b"" if file.read(1) == b"\n" else b"\n"  # Of a line that was torn.
                placed = following(entry, self.entries[-1] if self.entries else None, time.time())
                placed = replace(placed, id=self._shown.id_for(entry, self._free))
                file.write(closing + encode(placed, self.secrets))
                file.flush()
                if wait:
                    os.fsync(file.fileno())
                else:
                    threading.Thread(target=_sync, args=[os.dup(file.fileno())]).start()
            self.refresh()
        stored = self.entries[-1]
        assert isinstance(stored, type(entry))
        return stored

    def as_shown(self, snapshot: Snapshot) -> Snapshot:
        """With the id that it will get. The ids of its blocks never come to name others."""
        return self._shown.show(snapshot, self._free, saved=self.saved)

    def arranged(self, snapshot: Snapshot) -> Snapshot:
        """With its sources where they were shown."""
        return self._shown.arranged(snapshot, self._free)

    def require_sound(self) -> None:
        """Nothing may be sent while a line that may have been an exclusion cannot be read."""
        if doubtful := self.damage.doubtful:
            raise TareError(
                f"Nothing was sent: line {min(doubtful)} of this session's file is damaged, and "
                "may have excluded a block. Look at /context, exclude what must stay out, and "
                "then go on with /damage --accept. From a script: "
                f"tare chat --session {self.id} -p '/damage --accept'"
            )

    @property
    def _free(self) -> int:
        """The next id. A damaged line keeps the one that it may have had."""
        return self._highest + len(self.damage.unreadable) + 1

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held while calling a model or moving the head. It dies with its process."""
        if not self.saved:
            self.save()
        with self.idle():
            self.refresh()
            yield

    def idle(self, seconds: float = _LOOK_SECONDS) -> AbstractContextManager[None]:
        """Keeps turns from starting, and refuses if one is running."""
        return held(self.path.with_suffix(".turn"), seconds, _BUSY.format(self.id))

    def in_turn(self) -> bool:
        """In any process."""
        with suppress(TareError), self.idle(0):
            return False
        return True

    def _take(self, line: bytes, entry: Entry | None, whole: bool) -> None:
        if entry is None or entry.id in self.offsets:
            self.warnings.append(f"Line {self._lines} of the session file is damaged; skipped.")
            if entry is None:
                self.damage.unreadable[self._lines] = line
            else:
                self.damage.repeats(self._lines, line, entry)
            return
        orphan = entry.parent is not None and entry.parent not in self.offsets
        self.damage.follow(self._lines, line, entry, entry.id - self._highest - 1, orphan)
        if not whole:
            self.warnings.append(f"Entry {entry.id} is damaged, and is left out.")
        if self.entries and orphan:
            previous = self.entries[-1].id
            self.warnings.append(
                f"The parent of entry {entry.id} cannot be read; it now follows entry {previous}."
            )
            entry = replace(entry, parent=previous)
        self.offsets[entry.id] = self._read
        self._highest = max(self._highest, entry.id)
        self.entries.append(entry)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise TareError(
                f"Cannot write the session in {self.path.parent}: {error.strerror or error}. "
                "Free some space or make the folder writable, then try again."
            ) from error


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        raise TareError(f"Session {path.stem} was deleted. Start a new one.") from None


def _sync(descriptor: int) -> None:
    with suppress(OSError), open(descriptor, "r+b"):  # The next entry's sync reports a failure.
        os.fsync(descriptor)


_BUSY = (
    "Another Tare process is running a turn in session {}. "
    "Wait for it to end, or stop it there, and try again."
)
_STUCK = "Another Tare process holds session {} and does not let go. End it and try again."
