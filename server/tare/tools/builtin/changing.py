"""Changes to files: drafts them, checks again, writes or applies them, and reports."""

import asyncio
import io
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tare.disk.writing import write_atomic
from tare.schema.entries import FileChange, Outcome
from tare.schema.errors import TareError
from tare.schema.ports import Diagnostic, Editor
from tare.schema.text import file_digest, head_and_tail, well_formed
from tare.tools.builtin.diagnostics import describe_new
from tare.tools.builtin.syntax import describe_broken
from tare.tools.needs import Change, ToChange, ToRead
from tare.tools.permissions.guards import read_guard
from tare.tools.tool import Action, CallScope
from tare.workspace.files import (
    BOM,
    MAX_FILE_BYTES,
    Missing,
    exact_bytes,
    read_exact,
    resolve,
    stored_path,
)
from tare.workspace.line_changes import hunks

_MAX_FORMATTER_DIFF = 4000
_NOT_SAVED = "Not saved, as the user has unsaved changes: commands still see the old text."


class Version(Struct, frozen=True):
    """A file as the user sees it at one moment."""

    path: Path
    name: str
    exact: str | None
    """None if there is no such file."""
    unsaved: bool

    @property
    def digest(self) -> str:
        return file_digest(view_of(self.exact or ""))

    def existing(self, advice: str = "Check the path.") -> str:
        if self.exact is None:
            raise Missing(self.path, self.name, advice)
        return self.exact


class Draft(Struct, frozen=True):
    exact: str | None
    """None deletes the file."""
    summary: str
    whole: bool = False
    """The model gave all of the text, so it knows the result whatever it knew before."""
    mode: int | None = None
    """The permissions of a file that is moved."""


Drafter = Callable[[Version], Draft]


async def prepare_changes(scope: CallScope, wanted: Sequence[tuple[str, Drafter]]) -> Action:
    """All or none."""
    files: dict[Path, _File] = {}
    for name, draft_from in wanted:
        try:
            await scope.editor.look([resolve(scope.root, name)])
            file = await asyncio.to_thread(_File, scope, name, draft_from)
            file.check_writable()
            if files.setdefault(file.old.path, file) is not file:
                raise TareError(f"{file.old.name} is named twice. Give all its changes together.")
        except TareError as error:
            # Why an edit fails tells what the file holds, so saying why counts as reading it.
            return Action(ToRead(name, resolve(scope.root, name)), partial(_fail, error))
    every = list(files.values())

    async def note_problems() -> None:
        await asyncio.gather(*(file.note_problems() for file in every))
        for file in every:
            await file.check_unchanged()

    async def store() -> Outcome:
        await scope.editor.look(files)
        for file in every:
            await file.check_unchanged()
        # A stop must not leave half of a patch, such as a moved file in neither place.
        storing = asyncio.ensure_future(_store_all(every))
        try:
            await (asyncio.shield(storing) if every[1:] else storing)
        finally:
            await asyncio.wait([storing])
        return Outcome(text="", diff="".join(file.change.diff for file in every))

    async def report(outcome: Outcome) -> Outcome:
        texts, changes = zip(*await asyncio.gather(*(it.report() for it in every)), strict=True)
        return replace(outcome, text="\n".join(texts), changes=changes)

    return Action(ToChange(tuple(file.change for file in every)), store, note_problems, report)


class _File:
    def __init__(self, scope: CallScope, name: str, draft_from: Drafter) -> None:
        self.scope, self.old = scope, _look(scope, name)
        self.draft = draft_from(self.old)
        before, after = (
            None if it is None else view_of(it) for it in (self.old.exact, self.draft.exact)
        )
        self.change = Change(
            name, self.old.path, _diff(self.old.name, before, after), before, after
        )
        self.stored = after or ""
        self._problems: list[Diagnostic] = []

    def check_writable(self) -> None:
        old, exact = self.old, self.draft.exact
        if exact is None and old.unsaved:
            raise TareError(f"The user has unsaved changes in {old.name}. Ask them to save it.")
        if exact is None and (self.scope.root / self.change.name).expanduser().is_symlink():
            raise TareError(f"{self.change.name} is a symlink. Move or delete it with bash.")
        _check_writable(old, exact or "", self.scope.editor)

    async def note_problems(self) -> None:
        if self.change.before is not None and self.change.after is not None:
            self._problems = await self.scope.editor.diagnostics(self.old.path) or []

    async def check_unchanged(self) -> None:
        if await asyncio.to_thread(_look, self.scope, self.change.name) != self.old:
            raise TareError(f"Not done: {self.old.name} changed in the meantime. Read it again.")

    async def report(self) -> tuple[str, FileChange]:
        scope, old, before, after = self.scope, self.old, self.change.before, self.change.after
        notes, stored = [self.draft.summary], self.stored
        if after is None:
            scope.seen.pop(old.name, None)
            return notes[0], FileChange(path=old.name, kind="deleted")
        readable = read_guard(scope.root, self.change.name) is None
        if old.unsaved and scope.editor.unsaved(old.path) is not None:
            notes.append(_NOT_SAVED)
            if old.path not in scope.grants.unsaved:
                scope.tell(f"The edit to {old.name} is not saved, as you have changes there too.")
            scope.grants.unsaved.add(old.path)
        if file_digest(stored) != file_digest(after):
            formatting = await asyncio.to_thread(_diff, old.name, after, stored) if readable else ""
            shown = head_and_tail(formatting, _MAX_FORMATTER_DIFF)
            notes.append(f"The editor formatted it.\n{shown}")
        digest = None
        if self.draft.whole or scope.seen.get(old.name) == old.digest:
            digest = scope.seen[old.name] = file_digest(stored)
        elif old.name in scope.seen:
            notes.append("It has also changed in other places since you read it.")
        if readable and (problems := await scope.editor.diagnostics(old.path)):
            notes.append(describe_new(self._problems, problems))
        elif readable:
            notes.append(await asyncio.to_thread(describe_broken, old.path, before, stored))
        change = FileChange(
            path=old.name,
            kind="created" if before is None else "modified",
            digest=digest,
            left=None if digest else file_digest(stored),
        )
        return "\n".join(notes).rstrip(), change


async def _store_all(files: list[_File]) -> None:
    """Deletions come last. After a failure, what was stored is put back."""
    done: list[_File] = []
    try:
        for file in sorted(files, key=lambda it: it.draft.exact is None):
            file.stored = await _store(file.old, file.draft.exact, file.scope.editor)
            done.append(file)
            if file.draft.mode is not None:
                file.old.path.chmod(file.draft.mode)
    except (TareError, OSError):
        for file in done:
            with suppress(TareError, OSError):
                await _store(file.old, file.old.exact, file.scope.editor)
        raise


async def _fail(error: TareError) -> Outcome:
    raise error


def _look(scope: CallScope, name: str) -> Version:
    path = resolve(scope.root, name)
    buffer = scope.editor.unsaved(path)
    if buffer is not None:
        return Version(path, stored_path(scope.root, path), buffer, unsaved=True)
    exact = read_exact(path) if path.exists() else None
    return Version(path, stored_path(scope.root, path), exact, unsaved=False)


def _check_writable(old: Version, exact: str, editor: Editor) -> None:
    if "\0" in exact or len(exact) > MAX_FILE_BYTES:
        raise TareError(f"The text holds a NUL character or is over {MAX_FILE_BYTES:,} bytes.")
    # Replacing a file needs only the folder's permission, which would bypass the file's own.
    if old.path.exists() and not (os.access(old.path, os.W_OK) and old.path.stat().st_mode & 0o222):
        raise TareError(f"{old.name} is read-only. Ask the user whether it may be changed.")
    if editor.is_open(old.path) and well_formed(exact) != exact:
        raise TareError(
            f"{old.name} is not UTF-8, and changing it in the editor would damage its other "
            "characters. Ask the user to close it or to convert it."
        )


async def _store(old: Version, exact: str | None, editor: Editor) -> str:
    """The text that the file ends up with, which a formatter may have changed."""
    if exact is None:
        old.path.unlink()
        return ""
    if editor.is_open(old.path):
        await editor.apply(old.path, view_of(exact))
        if old.unsaved and editor.unsaved(old.path) is not None:  # Some editors save at once.
            return view_of(exact)
        if await editor.save(old.path):
            return view_of(await asyncio.to_thread(read_exact, old.path))
    await asyncio.to_thread(write_atomic, old.path, exact_bytes(exact))
    return view_of(exact)


def view_of(exact: str) -> str:
    return well_formed(exact.removeprefix(BOM))


def _diff(name: str, before: str | None, after: str | None) -> str:
    # Read this way, every kind of line end becomes a line feed.
    old, new = (io.StringIO(text, newline=None).readlines() for text in (before or "", after or ""))
    source = "/dev/null" if before is None else f"a/{name}"
    target = "/dev/null" if after is None else f"b/{name}"
    return f"--- {source}\n+++ {target}\n{hunks(old, new, context=3)}"
