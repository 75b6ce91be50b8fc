"""Token counts on disk, by digest. The file is disposable, so no failure of it is an error."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path


class StoredCounts:
    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self, digests: Iterable[int]) -> dict[int, int]:
        query = "SELECT digest, tokens FROM counts WHERE digest IN (SELECT value FROM json_each(?))"
        with self._forgiving(), self._connect() as database:
            return dict(database.execute(query, [json.dumps(list(digests))]))
        return {}

    def save(self, counts: Mapping[int, int]) -> None:
        with self._forgiving(), self._connect() as database, database:
            database.executemany("INSERT OR REPLACE INTO counts VALUES (?, ?)", counts.items())

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(self._path, timeout=0.2)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS counts(digest INTEGER PRIMARY KEY, tokens)"
            )
            yield database

    @contextlib.contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError):
            pass  # Busy, full or read-only.
        except sqlite3.DatabaseError:
            with contextlib.suppress(OSError):
                self._path.unlink()
