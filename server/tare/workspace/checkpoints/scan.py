"""Looking at every file's stat. This is most of what a checkpoint costs, so it does little else."""

import os
import stat
from collections.abc import Callable, Collection
from operator import attrgetter
from pathlib import Path

from msgspec import Struct, field

from tare.disk import places
from tare.schema.errors import TareError
from tare.workspace.checkpoints.store import Node
from tare.workspace.listing import VERSION_CONTROL, Rules, inherited_rules, is_ignored, rules_inside

MAX_FILES = 200_000
MAX_FILE_BYTES = 10_000_000
MAX_REPLACED_BYTES = 200_000_000
"""A rewind copies a file of up to this size in order to put an earlier version in its place."""
MAX_TOTAL_BYTES = 2_000_000_000
REBUILT = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "node_modules"}
"""Ignored folders that tools fill, in which nothing is anybody's only copy."""

# An ignored folder's names are noted one by one up to the first limit, and then only counted.
_MAX_IGNORED_NAMES = 200
_MAX_COUNTED_FOLDERS = 2000
_SECOND = 10**9
_UNKNOWN = Node("ignored", "")
_BY_HANDLE = os.stat in os.supports_dir_fd

FileStamp = tuple[int, int, int, int, int]
stamp_of: Callable[[os.stat_result], FileStamp] = attrgetter(
    "st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino"
)


def written_before(changed: int, moment: int) -> bool:
    """Surely so: some file systems count in two seconds."""
    return changed + (0 if changed % _SECOND else 2 * _SECOND) < moment


class Folder(Struct):
    prefix: str
    """Its stored path and a slash; empty for the workspace."""
    ignored: dict[str, Node]
    """Noted so that a file that stops being ignored does not look newly made."""
    mode: int
    folders: dict[str, "Folder"] = field(default_factory=dict)
    files: Collection[str] = ()
    stamps: int = 0
    """Their stamps' hash, which for numbers is the same in every process."""
    newest: int = 0
    """Their latest mtime."""


class _Names(Struct):
    """What a folder holds, for as long as its own stamp stays the same."""

    stamp: FileStamp | None
    mode: int
    files: list[str]
    folders: list[str]
    rules: Rules | None = None
    ignored: frozenset[str] = frozenset()
    """By those rules."""


class Scanner:
    """Remembers each folder's names from one scan to the next."""

    def __init__(self, root: Path, check: Callable[[], None]) -> None:
        """`check` is called between folders, and may raise to end the scan."""
        self._root, self._top, self._check = root, root.as_posix().rstrip("/") + "/", check
        data = places.data_folder()
        own = data / "workspaces", data / "locks", places.cache_folder()
        self._own = {folder.as_posix() for folder in own}
        self._known: dict[str, _Names] = {}
        self._earlier: dict[str, _Names] = {}
        self._started = self._files = self._bytes = self._most_bytes = 0

    def scan(self, started: int, most_bytes: int | None = None) -> Folder:
        """`started` is the time now, by the file system's clock."""
        self._earlier, self._known = self._known, {}
        self._started, self._files, self._bytes = started, 0, 0
        self._most_bytes = most_bytes or MAX_TOTAL_BYTES
        try:
            return self._folder("", inherited_rules(self._root, self._root))
        finally:
            self._earlier = {}

    def _folder(self, prefix: str, above: Rules) -> Folder:
        self._check()
        path, names = self._top + prefix, self._names(prefix)
        rules = rules_inside(path, names.files, above)
        if rules != names.rules:
            kinds = (names.files, False), (names.folders, True)
            names.rules = rules
            names.ignored = frozenset(
                name
                for group, is_folder in kinds
                for name in group
                if name in VERSION_CONTROL or is_ignored(rules, path + name, name, is_folder)
            )
        stamps, found = stamps_in(path, names.files), Folder(prefix, {}, names.mode)
        for name in names.ignored & stamps.keys() if names.ignored else ():
            found.ignored[name] = _uncopied(stamps.pop(name))
        if stamps:
            _, sizes, changed, _, _ = columns = tuple(zip(*stamps.values(), strict=True))
            found.files, found.stamps, found.newest = tuple(stamps), hash(columns), max(changed)
            self._add_up(sizes)
        for name in names.folders:
            try:
                if name in VERSION_CONTROL or path + name in self._own:
                    found.ignored[name] = _UNKNOWN
                elif name in names.ignored:
                    self._add_ignored(found, name)
                else:
                    found.folders[name] = self._folder(f"{prefix}{name}/", rules)
            except FileNotFoundError:
                continue
            except OSError:
                found.ignored[name] = _UNKNOWN
        return found

    def _add_ignored(self, parent: Folder, name: str) -> None:
        top = f"{parent.prefix}{name}/"
        if name in REBUILT:
            parent.ignored[name] = _UNKNOWN
            return
        inside, count = [top], 0
        for prefix in inside:
            names = self._names(prefix)
            count += len(names.files) + len(names.folders)
            if len(inside) < _MAX_COUNTED_FOLDERS:
                inside += (f"{prefix}{it}/" for it in names.folders if it not in VERSION_CONTROL)
        if count > _MAX_IGNORED_NAMES:
            changed = os.lstat(self._top + top).st_mtime_ns
            parent.ignored[name] = Node("ignored", f"{count}/{changed}")
            return
        made = {parent.prefix: parent}
        for prefix in inside:
            names = self._known[prefix]
            stamps = stamps_in(self._top + prefix, names.files)
            made[prefix] = Folder(prefix, {it: _uncopied(stamps[it]) for it in stamps}, names.mode)
            own = prefix[:-1].rpartition("/")[2]
            made[prefix.removesuffix(f"{own}/")].folders[own] = made[prefix]

    def _names(self, prefix: str) -> _Names:
        stamp, names = stamp_of(os.lstat(self._top + prefix)), self._earlier.get(prefix)
        if names is None or names.stamp != stamp:
            # A name added within the same tick of the clock would leave the stamp as it is.
            settled = stamp if written_before(stamp[3], self._started) else None
            names = _Names(settled, stat.S_IMODE(stamp[0]), [], [])
            with os.scandir(self._top + prefix) as scan:
                for entry in scan:
                    is_folder = entry.is_dir(follow_symlinks=False)
                    (names.folders if is_folder else names.files).append(entry.name)
        self._known[prefix] = names
        return names

    def _add_up(self, sizes: tuple[int, ...]) -> None:
        self._files += len(sizes)
        self._bytes += sum([size for size in sizes if size <= MAX_FILE_BYTES])
        if self._files > MAX_FILES or self._bytes > self._most_bytes:
            many = self._files > MAX_FILES
            limit = f"{MAX_FILES:,} files" if many else f"{self._most_bytes:,} bytes"
            self._known = {}
            raise TareError(
                f"{self._root} holds more than {limit}, too much to checkpoint. Start Tare in a "
                "project's own folder, or name what is bulky in .gitignore."
            )

    @property
    def files(self) -> int:
        """How many the last scan found."""
        return self._files


def stamps_in(folder: str, names: Collection[str]) -> dict[str, FileStamp]:
    """Through a handle where there are such, as the path is then looked up once for all."""
    handle = os.open(folder, os.O_RDONLY) if _BY_HANDLE and names else None
    start, found = folder if handle is None else "", {}
    try:
        for name in names:
            try:
                found[name] = stamp_of(os.lstat(start + name, dir_fd=handle))
            except FileNotFoundError:
                continue
    finally:
        if handle is not None:
            os.close(handle)
    return found


def mark_of(stamp: FileStamp) -> str:
    """All that is noted of a file that is not copied."""
    return f"{stamp[1]}-{stamp[2]}"


def _uncopied(stamp: FileStamp) -> Node:
    return Node("ignored", mark_of(stamp))
