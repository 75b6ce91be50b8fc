"""The agent's changes file by file, beside what the files now hold."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from tare.disk.saved import stamp
from tare.schema.ports import Editor
from tare.schema.text import counted
from tare.workspace.checkpoints.capture import as_saved, file_at
from tare.workspace.checkpoints.comparing import (
    Run,
    as_made,
    changing_runs,
    goes_by_lines,
    hunks_of,
    is_text,
    whole,
)
from tare.workspace.checkpoints.keeping import Verdicts, less_kept
from tare.workspace.checkpoints.plan import Plan, Planner, Step
from tare.workspace.checkpoints.scan import MAX_FILE_BYTES
from tare.workspace.checkpoints.store import Difference, Store
from tare.workspace.checkpoints.versions import Histories, LeftAlone, Version, is_ignored
from tare.workspace.files import exact_bytes
from tare.workspace.hunks import Hunk, reverted


class Changed(Struct):
    path: str
    change: Literal["created", "modified", "deleted"]
    caution: str
    """Why it may not be the agent's alone, or cannot be undone."""
    by_command: bool
    only_copy: str = ""
    """Why it may hold all that is left of something."""
    since_kept: bool = False
    """Its hunks start from a version that the user has kept."""
    hunks: list[Hunk] = field(default_factory=list)
    """A file that can only be undone whole has one."""
    is_text: bool = False
    by_lines: bool = False
    """Its hunks can be undone one by one."""
    present: Step | None = None
    """How it is now, with nothing wanted."""
    modes: tuple[int | None, ...] = ()
    """Before and after, where it existed. None is a symlink's."""
    twin: str = ""
    """Its other name, if it was moved."""
    only_moved: bool = False

    @property
    def lines(self) -> list[str]:
        return self.present.now.lines if self.present and self.present.now else []

    def compare(self, runs: list[Run], now: Version | None) -> None:
        self.by_lines, self.hunks = goes_by_lines(runs, now), hunks_of(self.path, runs, now)

    def step(self, chosen: Sequence[Hunk]) -> Step:
        assert self.present
        now = self.present.now
        assert now
        wanted = Version(exact_bytes("".join(reverted(now.lines, chosen))), now.mode)
        return Step(now, wanted, self.present.stamp, self.present.buffer, by_command=False)


def headline(files: int, added: int, removed: int) -> str:
    return f"{counted(files, 'file')} changed, +{added:,} −{removed:,}"


class Reviewer:
    def __init__(
        self,
        root: Path,
        store: Store,
        histories: Histories,
        editor: Editor,
        said: Verdicts,
        only_copies: Mapping[str, str],
    ) -> None:
        self._root, self._store, self._editor = root, store, editor
        rest = {path: less_kept(store, changes, said) for path, changes in histories.items()}
        self._histories = {path: it.changes for path, it in rest.items() if it.changes}
        self._since_kept = {path for path, it in rest.items() if it.since_kept}
        self._only_copies = only_copies
        self._planner = Planner(root, store, self._histories, editor)

    def summary(self) -> str:
        """What was done, whatever has become of it. Empty if that is nothing."""
        files = [(file.path, runs) for file, runs, _ in self._changed(None)]
        hunks = [hunk for path, runs in files for run in runs for hunk in as_made(path, run)]
        added, removed = sum(it.added for it in hunks), sum(it.removed for it in hunks)
        return headline(len(files), added, removed) if files else ""

    def files(self, only: Collection[str] | None, undone: Collection[str]) -> list[Changed]:
        """`undone` has the files in which a review has undone something, perhaps in a buffer."""
        files = [self._compared(*it, it[0].path in undone) for it in self._changed(only)]
        twins = self._twins()
        for file in files:
            file.twin, file.only_moved = twins.get(file.path, ("", False))
            file.since_kept = file.path in self._since_kept
            if file.present and file.present.now:
                file.only_copy = self._only_copies.get(file.path, "")
        return files

    def plan(
        self, chosen: Sequence[tuple[Changed, list[Hunk]]], *, named: bool, anyway: bool
    ) -> Plan:
        """How to undo these hunks. What comes or goes whole is planned as for a rewind.

        A file that the user has named is undone though the change may be theirs, as its row says.
        A possible only copy is undone only `anyway`.
        """
        files = {file.path: file for file, _ in chosen}
        reasons = {
            path: "" if anyway else file.only_copy or file.caution * (not named)
            for path, file in files.items()
        }
        held = {path: why for path, why in reasons.items() if why}
        others = [it for it in self._histories if it not in files and not it.endswith("/")]
        insist = [path for path, file in files.items() if anyway or (named and file.caution)]
        in_one = any(not file.by_lines for file in files.values())
        plan = self._planner.plan([*others, *held], insist) if in_one else Plan()
        plan.left = {path: why for path, why in plan.left.items() if path in files}
        plan.folders = {
            folder: step
            for folder, step in plan.folders.items()
            if any(path.startswith(folder) for path in files)
        }
        for file, hunks in chosen:
            if file.by_lines:
                plan.left.pop(file.path, None)
                plan.steps[file.path] = file.step(hunks)
            if file.path in held and (file.by_lines or file.path in plan.optional):
                plan.leave(file.path, held[file.path], optional=True)
        return plan

    def _twins(self) -> dict[str, tuple[str, bool]]:
        """Both ways, for content that has left just one path and come to just one.

        With each goes whether the content is still the same.
        """
        gone, come = defaultdict[object, list[str]](list), defaultdict[object, list[str]](list)
        for path, changes in self._histories.items():
            first, last = changes[-1].before, changes[0].after
            if bool(first) != bool(last) and not is_ignored(changes):
                nodes = ((it.before if first else it.after, it.step) for it in changes)
                copies = [(node.id, step) for node, step in nodes if node and node.copied]
                # Where several have held it, the step tells which two belong together.
                for content in {*copies, *(name for name, _ in copies)}:
                    (gone if first else come)[content].append(path)
        pairs = {(*old, *come[it]) for it, old in gone.items() if len(old) == len(come[it]) == 1}
        uses = Counter(path for pair in pairs for path in pair)
        twins = {}
        for old, new in (pair for pair in pairs if uses[pair[0]] == uses[pair[1]] == 1):
            first, last = self._histories[old][-1].before, self._histories[new][0].after
            same = bool(first and last and first.id == last.id)
            twins[old], twins[new] = (new, same), (old, same)
        return twins

    def _changed(self, only: Collection[str] | None) -> Iterator[tuple[Changed, list[Run], str]]:
        """Each with its old and new versions, or with the reason for having none."""
        for path, changes in self._histories.items():
            if changes[0].of_folder or is_ignored(changes) or (only and path not in only):
                continue
            first, last = changes[-1].before, changes[0].after
            try:
                runs, why = changing_runs(self._store, changes), ""
            except LeftAlone as reason:
                runs, why = [], str(reason) * (first != last)
            if runs or why:
                yield _described(path, changes), runs, why

    def _compared(self, file: Changed, runs: list[Run], why: str, undone: bool) -> Changed:
        path = file_at(self._root, file.path)
        was, buffer, now = stamp(path), self._editor.unsaved(path), None
        try:
            now = None if why else self._planner.read(file.path, MAX_FILE_BYTES)
        except LeftAlone as reason:
            why = str(reason)
        except OSError as error:
            why = f"it cannot be read: {error.strerror}"
        if why:
            file.caution, file.hunks = why, [whole(file.path, (None, None), "overwritten")]
            return file
        file.modes = tuple(it.mode for it in (runs[-1][0], runs[0][1]) if it)
        file.is_text = is_text(now, *(version for run in runs for version in run))
        if buffer is not None and file.is_text:
            # Text typed over a version from before a command's change does not hold that change.
            typed = Version(as_saved(path, buffer), now.mode if now else 0o644)
            in_buffer = (it.after.kind == "buffer" for it in self._histories[file.path] if it.after)
            file.compare(runs, typed)
            if undone or any(in_buffer) or any(it.standing == "open" for it in file.hunks):
                file.present = Step(typed, None, was, buffer, by_command=False)
                return file
        file.compare(runs, now)
        file.present = Step(now, None, was, None, by_command=False)
        return file


def _described(path: str, changes: Sequence[Difference]) -> Changed:
    doubt = next((it.doubt for it in changes if it.doubt), "")
    by_command = any(it.by_command for it in changes)
    if not changes[0].after:
        return Changed(path, "deleted", doubt, by_command)
    return Changed(path, "modified" if changes[-1].before else "created", doubt, by_command)
