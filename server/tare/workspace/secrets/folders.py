"""Finds the secret files and repositories under a folder, ignored ones too."""

import os
import time
from pathlib import Path

from msgspec import Struct, field

from tare.disk.saved import stamp
from tare.workspace.secrets import (
    SOURCE_SUFFIXES,
    has_secret_name,
    holds_private_key,
    in_secret_place,
    records_folder,
)

MAX_FOLDERS = 20_000
CLOCK_TICK_NS = 20_000_000
# Keys in these are test data that came with a package.
_INSTALLED = frozenset(
    {"node_modules", "site-packages", "__pycache__", "_deps", ".cache", ".cargo", ".rustup", ".npm"}
)
_OWN = frozenset({".git", ".tare"})


class _Folder(Struct):
    changed: int | None = None
    """Its time of change when it was listed. None if a later change could have the same time."""
    folders: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    own: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    """A key may yet be saved into these, which would not change the folder."""


class Folders:
    """A second look costs one `stat` a folder, as only those that have changed are listed again."""

    def __init__(self, top: Path) -> None:
        self.secrets: list[str] = []
        self.own: list[str] = []
        """Each `.git` and `.tare`."""
        self._top = str(top)
        self._listed: dict[str, _Folder] = {}

    def look(self) -> "Folders":
        """The shallowest first, which matters in a tree that is larger than `MAX_FOLDERS`."""
        secrets, own, listed = [], [], {}
        records = str(records_folder())
        pending = [] if Path(self._top).name in _INSTALLED else [self._top]
        for path in pending:
            try:
                changed = os.stat(path).st_mtime_ns  # noqa: PTH116
                folder = self._listed.get(path)
                if folder is None or folder.changed != changed or any(map(_size, folder.empty)):
                    folder = _list(path, changed, records)
            except OSError:
                continue
            listed[path] = folder
            secrets += folder.secrets
            own += folder.own
            if len(pending) < MAX_FOLDERS:
                pending += folder.folders
        self.secrets, self.own, self._listed = secrets, own, listed
        return self


def _list(path: str, changed: int, records: str) -> _Folder:
    folder = _Folder(changed if abs(time.time_ns() - changed) > CLOCK_TICK_NS else None)
    with os.scandir(path) as entries:
        for entry in entries:
            name = entry.name
            if name in _OWN:
                folder.own.append(entry.path)
            elif entry.is_dir(follow_symlinks=False):
                if name not in _INSTALLED and entry.path != records:
                    folder.folders.append(entry.path)
            elif name[0] == "." or not name.endswith(SOURCE_SUFFIXES):
                file = entry.path.replace(os.sep, "/")
                if has_secret_name(file) or in_secret_place(file) or holds_private_key(file):
                    folder.secrets.append(entry.path)
                elif "." not in name and not _size(file):
                    folder.empty.append(file)
    return folder


def _size(file: str) -> int:
    found = stamp(file)
    return found[2] if found else 0
