"""Checkpoints on disk: file contents and folders, named by their hash, in one SQLite file.

Git is not used: it may be absent, does not descend into nested repositories, and converts
what it stores as the user's settings and the project's attributes say.
"""

import hashlib
import json
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import Literal, NamedTuple

from cachetools import LRUCache, cached
from msgspec import Struct
from msgspec.structs import replace

from tare.schema.errors import TareError

KEPT_DAYS = 30
WAIT_SECONDS = 120
_BATCH_BYTES = 500_000
_REMEMBERED_DIFFERENCES = 10_000

Kind = Literal["file", "buffer", "link", "folder", "large", "secret", "unreadable", "ignored"]


class Node(NamedTuple):
    """One name in a folder. A `buffer` is a file's unsaved text in the editor.

    The kinds after `folder` are known to exist but are not copied.
    """

    kind: Kind
    id: str
    """The content's hash. With no copy, `SIZE-MTIME` of a file or `NAMES/MTIME` of a folder."""
    mode: int = 0
    """0 if it is not known."""

    @property
    def copied(self) -> bool:
        return self.kind in ("file", "buffer", "link")


class Difference(Struct, frozen=True):
    path: str
    """It ends in a slash if a folder itself was made, deleted or given another mode."""
    before: Node | None
    after: Node | None
    since: str = ""
    """The tree that `before` is in."""
    step: int = 0
    """Its span's place among those that are looked at, the oldest first."""
    by_command: bool = False
    """It happened while a command ran, so any program may have done it."""
    doubt: str = ""
    """Why some of it is probably not the agent's."""
    between_turns: bool = False
    """Only a background command was running, so it is the user's unless they say otherwise."""

    @property
    def of_folder(self) -> bool:
        return self.path.endswith("/")

    @property
    def ignored(self) -> bool:
        return any(node and node.kind == "ignored" for node in (self.before, self.after))


_TABLES = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS objects (id TEXT PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS trees (id TEXT PRIMARY KEY, taken INTEGER);
    CREATE TABLE IF NOT EXISTS stamps (folder BLOB PRIMARY KEY, seen TEXT, id TEXT, files TEXT);
    CREATE TABLE IF NOT EXISTS arrivals (path BLOB, id TEXT, PRIMARY KEY (path, id));
    CREATE TABLE IF NOT EXISTS scanned (one INTEGER PRIMARY KEY, started INTEGER);
    CREATE TABLE IF NOT EXISTS acts (
        id TEXT PRIMARY KEY, kind TEXT, session TEXT, since INTEGER, paths TEXT,
        started REAL, ended REAL, before TEXT, after TEXT
    );
    CREATE TABLE IF NOT EXISTS last_copies (
        path BLOB, mark TEXT, kind TEXT, id TEXT, mode INTEGER, PRIMARY KEY (path, mark)
    );
"""


@contextmanager
def opened(path: Path) -> Iterator["Store"]:
    try:
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database:
            if not database.execute("PRAGMA table_info(last_copies)").fetchone():
                database.executescript(_TABLES)
            yield (store := Store(database))
            store.flush()
    except (sqlite3.Error, zlib.error) as error:
        raise TareError(
            f"The checkpoints in {path} cannot be used: {error}. Free some disk space, or "
            "delete that file to start afresh."
        ) from None


def content_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Store:
    """Writes go in batches, so that a long copy never keeps others out of the file for long."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.sql = database, database.execute
        self._copies: str | None = None
        self._writes: list[tuple[str, tuple[object, ...]]] = []
        self._unwritten: dict[str, bytes] = {}
        self._bytes = 0

    def write(self, statement: str, *values: object) -> None:
        self._writes.append((statement, values))

    def flush(self) -> None:
        with self._database:
            for row in self._unwritten.items():
                self.sql("INSERT OR IGNORE INTO objects VALUES (?, ?)", row)
            for statement, values in self._writes:
                self.sql(statement, values)
        self._writes, self._unwritten, self._bytes, self._copies = [], {}, 0, None

    def put(self, data: bytes) -> str:
        if self._bytes > _BATCH_BYTES:
            self.flush()
        name = content_id(data)
        self._unwritten[name] = packed = zlib.compress(data, 1)
        self._bytes += len(packed)
        return name

    def get(self, name: str) -> bytes:
        if name in self._unwritten:
            return zlib.decompress(self._unwritten[name])
        row = self.sql("SELECT data FROM objects WHERE id = ?", (name,)).fetchone()
        if row is None:
            raise TareError(
                f"That turn's checkpoint is gone: they are kept for {KEPT_DAYS} days. "
                "Rewind without the files, or use version control."
            )
        return zlib.decompress(row[0])

    def put_folder(self, nodes: dict[str, Node]) -> str:
        return self.put(json.dumps(nodes, sort_keys=True).encode())

    def folder(self, name: str) -> dict[str, Node]:
        return {child: Node(*node) for child, node in json.loads(self.get(name)).items()}

    def node(self, tree: str, path: str) -> Node | None:
        node: Node | None = Node("folder", tree)
        for name in path.split("/"):
            node = self.folder(node.id).get(name) if node and node.kind == "folder" else None
        return node

    def put_tree(
        self, leaves: Mapping[str, Node | None], folders: Mapping[str, int] | None = None
    ) -> str:
        """A tree of just these paths, and of these `folders` with their modes, even if empty."""
        modes = folders or {}
        held: dict[str, dict[str, Node]] = {folder: {} for folder in ("", *modes)}
        for path, node in leaves.items():
            if node:
                folder, _, name = path.rpartition("/")
                held.setdefault(folder, {})[name] = node
        for folder in list(held):
            while folder := folder.rpartition("/")[0]:
                held.setdefault(folder, {})
        for folder in sorted(held, key=len, reverse=True)[:-1]:
            parent, _, name = folder.rpartition("/")
            held[parent][name] = Node("folder", self.put_folder(held[folder]), modes.get(folder, 0))
        return self.put_folder(held[""])

    @cached(
        LRUCache(_REMEMBERED_DIFFERENCES, lambda found: 1 + len(found)),
        key=lambda self, *trees: (self._last_copies(), *trees),
        lock=Lock(),
    )
    def differences(self, before: str, after: str) -> tuple[Difference, ...]:
        """Each click in a review asks this of all the session's checkpoints."""
        found = self._compare("", Node("folder", before), Node("folder", after))
        return tuple(replace(difference, since=before) for difference in found)

    def _compare(self, path: str, old: Node | None, new: Node | None) -> Iterator[Difference]:
        if old == new:
            return
        copies = self._last_copy(path, old), self._last_copy(path, new)
        old, new = (
            copy if copy and copy.copied else node
            for copy, node in zip(copies, (old, new), strict=True)
        )
        if old == new:
            return
        yield from _of_folder(path, old, new)
        leaves = [None if node and node.kind == "folder" else node for node in (old, new)]
        if leaves[0] and leaves[0].kind == "ignored" and new and new.kind == "folder":
            leaves[1] = Node("ignored", f"{self._count(new.id)}/")
        if any(leaves):
            yield Difference(path, leaves[0], leaves[1])
        # An ignored name may be a folder of which nothing is known: any file may have been in it.
        if old and old.kind == "ignored":
            if copies[0] and new is None:
                yield from self._compare(path, copies[0], None)
            return
        unknown = new if new and new.kind == "ignored" else None
        olds, news = (self.folder(n.id) if n and n.kind == "folder" else {} for n in (old, new))
        for name in sorted(it for it in olds | news if olds.get(it) != news.get(it, unknown)):
            yield from self._compare(
                f"{path}/{name}" if path else name, olds.get(name), news.get(name, unknown)
            )

    def _last_copies(self) -> str:
        """Names their state, the one thing besides the trees that differences depend on."""
        if self._copies is None:
            self._copies = content_id(repr([*self.sql("SELECT * FROM last_copies")]).encode())
        return self._copies

    def _last_copy(self, path: str, node: Node | None) -> Node | None:
        """What was copied before it became ignored, if it looks unchanged since."""
        if node is None or node.kind != "ignored":
            return None
        query = "SELECT kind, id, mode FROM last_copies WHERE path = ? AND mark = ?"
        row = self.sql(query, (os.fsencode(path), node.id)).fetchone()
        return Node(*row) if row else None

    def leaves(self, tree: str, prefix: str = "") -> Iterator[tuple[str, Node]]:
        for name, node in self.folder(tree).items():
            if node.kind == "folder":
                yield from self.leaves(node.id, f"{prefix}{name}/")
            else:
                yield prefix + name, node

    def _count(self, folder: str) -> int:
        nodes = self.folder(folder).values()
        return len(nodes) + sum(self._count(it.id) for it in nodes if it.kind == "folder")

    def reachable(self, trees: list[str]) -> set[str]:
        """The ids of all that these trees hold."""
        found, pending, walked = set(trees), list(trees), set(trees)
        while pending:
            for node in self.folder(pending.pop()).values():
                found.add(node.id)
                if node.kind == "folder" and node.id not in walked:
                    walked.add(node.id)
                    pending.append(node.id)
        return found

    def keep(self, tree: str) -> str:
        self.write("REPLACE INTO trees VALUES (?, ?)", tree, time.time_ns())
        return tree

    def expire(self) -> None:
        """About once a week, drop the checkpoints that are too old."""
        day = 86_400 * 10**9
        edge = time.time_ns() - KEPT_DAYS * day
        if not self.sql("SELECT 1 FROM trees WHERE taken < ?", (edge - 7 * day,)).fetchone():
            return
        with self._database:
            self.sql("DELETE FROM trees WHERE taken < ?", (edge,))
            self.sql("DELETE FROM acts WHERE started < ?", (edge / 10**9,))
            roots = self.sql("SELECT id FROM trees UNION SELECT id FROM stamps")
            needed = self.reachable([row[0] for row in roots])
            for table in ("objects", "arrivals", "last_copies"):
                for name in {row[0] for row in self.sql(f"SELECT id FROM {table}")} - needed:
                    self.sql(f"DELETE FROM {table} WHERE id = ?", (name,))


def _of_folder(path: str, old: Node | None, new: Node | None) -> Iterator[Difference]:
    if any(node and node.kind == "ignored" for node in (old, new)):
        return
    old, new = (it._replace(id="") if it and it.kind == "folder" else None for it in (old, new))
    if old and new and not (old.mode and new.mode):
        return
    if old != new:
        yield Difference(f"{path}/", old, new)
