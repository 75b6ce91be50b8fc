"""Checkpoints on disk: file contents and folders, named by their hash, in one SQLite file.

Git is not used: it may be absent, does not descend into nested repositories, and converts
what it stores as the user's settings and the project's attributes say.
"""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from tare.schema.errors import TareError

KEPT_DAYS = 30
WAIT_SECONDS = 120

Kind = Literal["file", "link", "folder", "large", "secret", "unreadable", "ignored"]


class Node(NamedTuple):
    """One name in a folder. The kinds after `folder` are known to exist but are not copied."""

    kind: Kind
    id: str
    """The hash of the content, or a stamp that changes with it if there is no copy."""
    mode: int = 0

    @property
    def copied(self) -> bool:
        return self.kind in ("file", "link")


class Difference(NamedTuple):
    path: str
    before: Node | None
    after: Node | None
    since: str = ""
    """The tree that `before` is in."""

    @property
    def ignored(self) -> bool:
        return any(node and node.kind == "ignored" for node in (self.before, self.after))


_TABLES = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS objects (id TEXT PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS trees (id TEXT PRIMARY KEY, taken INTEGER);
    CREATE TABLE IF NOT EXISTS stamps (folder BLOB PRIMARY KEY, seen TEXT, id TEXT, files TEXT);
    CREATE TABLE IF NOT EXISTS arrivals (path BLOB, id TEXT, PRIMARY KEY (path, id));
"""


@contextmanager
def opened(path: Path) -> Iterator["Store"]:
    """One transaction."""
    try:
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database, database:
            database.executescript(_TABLES)
            yield Store(database)
    except (sqlite3.Error, zlib.error) as error:
        raise TareError(
            f"The checkpoints in {path} cannot be used: {error}. Free some disk space, or "
            "delete that file to start afresh."
        ) from None


def content_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.sql = database.execute

    def put(self, data: bytes) -> str:
        name = content_id(data)
        if not self.sql("SELECT 1 FROM objects WHERE id = ?", (name,)).fetchone():
            self.sql("INSERT INTO objects VALUES (?, ?)", (name, zlib.compress(data, 1)))
        return name

    def get(self, name: str) -> bytes:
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

    def has(self, tree: str, path: str) -> bool:
        node: Node | None = Node("folder", tree)
        for name in path.split("/"):
            node = self.folder(node.id).get(name) if node and node.kind == "folder" else None
        return node is not None

    def grafted(self, tree: str | None, donor: str | None, path: str) -> str:
        """The tree, but with the donor's version of one path."""
        name, _, rest = path.partition("/")
        nodes = self.folder(tree) if tree else {}
        node = self.folder(donor).get(name) if donor else None
        if rest:
            inner = (
                it.id if it and it.kind == "folder" else None for it in (nodes.get(name), node)
            )
            below, given = inner
            if below is None and given is None:
                return self.put_folder(nodes)
            node = Node("folder", self.grafted(below, given, rest))
        nodes.pop(name, None)
        return self.put_folder(nodes | ({name: node} if node else {}))

    def differences(self, before: str, after: str) -> list[Difference]:
        found = self._compare("", Node("folder", before), Node("folder", after))
        return [difference._replace(since=before) for difference in found]

    def _compare(self, path: str, old: Node | None, new: Node | None) -> Iterator[Difference]:
        if old == new:
            return
        leaves = [None if node and node.kind == "folder" else node for node in (old, new)]
        if any(leaves):
            yield Difference(path, leaves[0], leaves[1])
        # An ignored name may be a folder of which nothing is known: any file may have been in it.
        if old and old.kind == "ignored":
            return
        unknown = new if new and new.kind == "ignored" else None
        olds, news = (self.folder(n.id) if n and n.kind == "folder" else {} for n in (old, new))
        for name in sorted(olds.keys() | news.keys()):
            yield from self._compare(
                f"{path}/{name}" if path else name, olds.get(name), news.get(name, unknown)
            )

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

    def last_taken(self) -> int:
        """By the file system's clock, in nanoseconds; 0 before the first."""
        return int(self.sql("SELECT max(taken) FROM trees").fetchone()[0] or 0)

    def record(self, tree: str, taken: int) -> None:
        """Note a new checkpoint and, about once a week, drop those that have expired."""
        day = 86_400 * 10**9
        self.sql("REPLACE INTO trees VALUES (?, ?)", (tree, taken))
        if self.sql("SELECT min(taken) FROM trees").fetchone()[0] > taken - (KEPT_DAYS + 7) * day:
            return
        self.sql("DELETE FROM trees WHERE taken < ?", (taken - KEPT_DAYS * day,))
        needed = self.reachable([row[0] for row in self.sql("SELECT id FROM trees")])
        for table in ("objects", "arrivals"):
            for name in {row[0] for row in self.sql(f"SELECT id FROM {table}")} - needed:
                self.sql(f"DELETE FROM {table} WHERE id = ?", (name,))
