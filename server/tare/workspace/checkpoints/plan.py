"""What taking changes back would do to each file. In any doubt a file is left as it is."""

import os
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import Struct, field

from tare.disk.saved import Stamp, stamp
from tare.schema.ports import Editor
from tare.schema.text import well_formed
from tare.workspace.checkpoints import scan
from tare.workspace.checkpoints.capture import as_saved, file_at, real_folders
from tare.workspace.checkpoints.only_copies import only_copies
from tare.workspace.checkpoints.store import Difference, Node, Store
from tare.workspace.checkpoints.versions import (
    NOT_COPIED,
    Histories,
    LeftAlone,
    Version,
    has_copy,
    holders,
    version_of,
    without,
)
from tare.workspace.secrets import is_secret

IN_THE_WAY = "something else is in its place"
UNSAVED = "it has unsaved changes in the editor"
LEFT_OUT = "you left it out"
_CHANGED_UNCOPIED = "it has changed since, while no copies of it were made"


class Step(Struct, frozen=True):
    now: Version | None
    wanted: Version | None
    stamp: Stamp
    buffer: str | None
    """The unsaved text, if that is what is to change and not the disk."""
    by_command: bool


class FolderStep(NamedTuple):
    """Modes: None where there is no folder, and 0 where the mode is not known."""

    now: int | None
    wanted: int | None


class Plan(Struct):
    steps: dict[str, Step] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)
    """The reason, by path."""
    optional: dict[str, Step] = field(default_factory=dict)
    """Those of the files left that can be taken back all the same, if the user says so."""
    folders: dict[str, FolderStep] = field(default_factory=dict)
    """By path with its slash, the innermost first."""

    @property
    def paths(self) -> list[str]:
        """All that it would change."""
        return [*self.steps, *self.folders]

    def leave(self, path: str, reason: str, *, optional: bool = False) -> None:
        self.left[path] = reason
        self.folders.pop(path, None)
        if (step := self.steps.pop(path, None)) and optional:
            self.optional[path] = step


def names_of(path: str) -> list[str]:
    """What the user can choose it by: its own path, then each folder above it."""
    own = PurePosixPath(path)
    return [str(name) for name in (own, *own.parents)]


class Planner:
    def __init__(self, root: Path, store: Store, histories: Histories, editor: Editor) -> None:
        self._root, self._store, self._editor = root, store, editor
        self._histories = {path: it for path, it in histories.items() if not it[0].of_folder}
        self._folders = {path: it for path, it in histories.items() if it[0].of_folder}
        self._names: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._choices: dict[str, bool] = {}
        self._plan = Plan()

    def plan(self, leave: Collection[str], insist: Collection[str]) -> Plan:
        self._choices = dict.fromkeys(insist, True) | dict.fromkeys(leave, False)
        plan, suspects = self._plan, only_copies(self._root, self._store, self._histories)
        for path, changes in self._histories.items():
            try:
                doubt = self._add_agents_part(path, changes)
            except LeftAlone as reason:
                plan.leave(path, str(reason))
            except OSError as error:
                plan.leave(path, f"it cannot be read: {error.strerror}")
            else:
                if step := plan.steps.get(path):
                    self._heed(path, doubt or (suspects.get(path, "") if step.now else ""))
        # Each file that stays may be in another's way, or be the reason for another to stay.
        count = -1
        while count != len(plan.steps):
            count = len(plan.steps)
            self._leave_blocked()
            self._leave_renamed()
        self._add_folders()
        return plan

    def _choice(self, path: str) -> bool | None:
        """Whether the user wants it taken back. What they said of the nearest name holds."""
        names = names_of(path) if self._choices else ()
        return next((self._choices[it] for it in names if it in self._choices), None)

    def _heed(self, path: str, doubt: str) -> None:
        choice = self._choice(path)
        if choice is False or (doubt and not choice):
            self._plan.leave(path, doubt or LEFT_OUT, optional=True)

    def _add_agents_part(self, path: str, changes: Sequence[Difference]) -> str:
        """What changed between turns is merged like any edit of the user's, if it can be."""
        in_turns = [it for it in changes if not it.between_turns]
        if 0 < len(in_turns) < len(changes) and not self._choice(path):
            with suppress(LeftAlone):
                doubt = self._add(path, in_turns)
                if path in self._plan.steps:
                    return doubt
        return self._add(path, changes)

    def _add(self, path: str, changes: Sequence[Difference]) -> str:
        """Returns any reason to doubt that the step takes back the agent's work alone."""
        file = file_at(self._root, path)
        had_copy = any(it.before and it.before.copied for it in changes)
        if not had_copy:  # What was never copied is not even read.
            version_of(self._store, changes[0].before)
        if changes[0].ignored and file.is_dir():
            raise LeftAlone(NOT_COPIED["ignored"])
        was, buffer = stamp(file), self._editor.unsaved(file)
        now = self.read(path, scan.MAX_REPLACED_BYTES if had_copy else scan.MAX_FILE_BYTES)
        in_buffer = any(it.after and it.after.kind == "buffer" for it in changes)
        if buffer is not None and in_buffer:
            now = Version(as_saved(file, buffer), now.mode if now else 0o644)
        wanted, sure = self._earlier(file, now, changes)
        if wanted == now:
            return ""
        if buffer is not None and not (in_buffer and wanted and wanted.mode and wanted.is_text):
            raise LeftAlone(UNSAVED)
        if now and now.mode is not None and is_secret(file):  # This could not be undone.
            raise LeftAlone(NOT_COPIED["secret"])
        by_command = any(change.by_command for change in changes)
        self._plan.steps[path] = Step(now, wanted, was, buffer, by_command)
        return next((it.doubt for it in changes if it.doubt), "" if sure else _CHANGED_UNCOPIED)

    def _earlier(
        self, file: Path, now: Version | None, changes: Sequence[Difference]
    ) -> tuple[Version | None, bool]:
        """The file without the changes, and whether it is sure that only they are lost by that.

        Versions without a copy cannot be merged, so they are stepped over to the last copy.
        """
        wanted, sure = now, True
        skipped: Node | None = None
        for at, change in enumerate(changes):
            before, after = change.before, change.after
            if not skipped and has_copy(before) and has_copy(after):
                wanted = without(self._store, wanted, change)
                continue
            if now and skipped:
                sure &= after == skipped
            elif now and wanted and after and not after.copied:
                # A rewind and its undoing give a file a new date, so then its size must do.
                size, _, date = after.id.partition("-")
                sure &= size == str(len(wanted.data))
                sure &= at > 0 or date == str(file.lstat().st_mtime_ns)
            elif now:
                sure &= wanted == version_of(self._store, after if has_copy(after) else None)
            if now and wanted and after and not after.copied and not before:
                raise LeftAlone(NOT_COPIED[after.kind])  # There is no copy to go back to.
            skipped = None if has_copy(before) else before
            wanted = wanted if skipped else version_of(self._store, before)
        if skipped:
            raise LeftAlone(NOT_COPIED[skipped.kind])
        return wanted, sure

    def _add_folders(self) -> None:
        plan = self._plan
        going = {path for path, step in plan.steps.items() if step.wanted is None}
        busy, kept = holders(plan.steps), holders(plan.left)
        for path in plan.left.keys() & {it[:-1] for it in busy}:
            if plan.left[path] == NOT_COPIED["ignored"]:
                plan.left[path] = "what changed in it while it was ignored was not copied"
        for path, changes in sorted(self._folders.items(), reverse=True):
            first, last, name = changes[-1].before, changes[0].after, path[:-1]
            there = name in real_folders(self._root, path)
            now = stat.S_IMODE((self._root / name).stat().st_mode) if there else None
            if not first:
                due = bool(last and there) and self._is_emptied(name, going)
            elif not there:
                free = not last and path not in kept
                due = path in busy or (free and going.issuperset(obstacles(self._root, name)))
            else:
                due = bool(last and first.mode and first.mode != now == last.mode)
            if not due:
                continue
            plan.folders[path] = FolderStep(now, first.mode if first else None)
            if path not in busy or (first and there):  # Otherwise it follows its files.
                self._heed(path, next((it.doubt for it in changes if it.doubt), ""))
            if path not in plan.folders:
                kept |= holders([path])
                continue
            busy |= holders([path])
            if not first:
                going.add(name)

    def _is_emptied(self, folder: str, going: set[str]) -> bool:
        try:
            return all(f"{folder}/{name}" in going for name in self._entries(folder))
        except OSError:
            return False

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        """By exact name, even where case is ignored, and never through a symlink."""
        if folder not in self._names:
            parent, _, name = folder.rpartition("/")
            real = name in ("", "..") or (
                (entry := self._entries(parent).get(name)) and entry.is_dir(follow_symlinks=False)
            )
            self._names[folder] = (
                {e.name: e for e in os.scandir(self._root / folder)} if real else {}
            )
        return self._names[folder]

    def read(self, path: str, most_bytes: int) -> Version | None:
        """What is on the disk now."""
        folder, _, name = path.rpartition("/")
        entry = self._entries(folder).get(name)
        if entry is None or entry.is_dir(follow_symlinks=False):
            return None
        if entry.is_symlink():
            return Version(os.fsencode(os.readlink(entry)), None)  # noqa: PTH115
        if not entry.is_file():
            raise LeftAlone(IN_THE_WAY)
        if entry.stat().st_size > most_bytes:
            raise LeftAlone(NOT_COPIED["large"])
        return Version(Path(entry).read_bytes(), stat.S_IMODE(entry.stat().st_mode))

    def _leave_blocked(self) -> None:
        steps = self._plan.steps
        going = {path.lower() for path, step in steps.items() if step.wanted is None}
        for path in [path for path, step in steps.items() if step.now is None]:
            if not all(it.lower() in going for it in obstacles(self._root, path)):
                self._plan.leave(path, IN_THE_WAY)

    def _leave_renamed(self) -> None:
        """Half a rename is never undone: the new name stays if the old one does not come back."""
        if not self._plan.steps:
            return
        gone = [
            (path, lines)
            for path in self._plan.left
            for change in self._histories[path]
            if (lines := self._emptied_of(change))
        ]
        steps = self._plan.steps.values() if gone else ()
        back = [{*it.wanted.lines} for it in steps if it.wanted and not it.now]
        gone = [(path, old) for path, old in gone if not any(old <= lines for lines in back)]
        for path, step in list(self._plan.steps.items()) if gone else ():
            if step.now and not self._choice(path):
                lost = set(step.now.lines).difference(step.wanted.lines if step.wanted else ())
                if other := next((it for it, old in gone if 2 * len(old & lost) >= len(old)), ""):
                    reason = f"it holds what {well_formed(other)} held, which is not coming back"
                    self._plan.leave(path, reason, optional=True)

    def _emptied_of(self, change: Difference) -> set[str]:
        """The lines that a file lost, if they were most of it."""
        old, new = (
            set(version.lines if has_copy(it) and (version := version_of(self._store, it)) else ())
            for it in (change.before, change.after)
        )
        return old - new if 2 * len(old - new) > len(old) else set()


def obstacles(root: Path, path: str) -> list[str]:
    """The files that must go before one can be made at this path."""
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        if (root / parent).is_symlink() or (root / parent).is_file():
            return [str(parent)]
    file = root / path
    if file.is_dir() and not file.is_symlink():
        inside = (each for each in file.rglob("*") if each.is_symlink() or not each.is_dir())
        return [each.relative_to(root).as_posix() for each in inside]
    return [path] if os.path.lexists(file) else []
