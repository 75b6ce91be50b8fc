"""Files and line ranges that stay in the context and follow the file as it changes."""

from pathlib import Path

from msgspec.structs import replace

from tare.schema.entries import FileCopy, Source
from tare.schema.errors import TareError
from tare.schema.ports import Blobs, Editor
from tare.schema.text import file_digest
from tare.workspace.excerpts import checked_range, framed, lines_of, withheld_because
from tare.workspace.files import is_inside, read_text, resolve, stored_path
from tare.workspace.line_changes import follow_range, hunks

MAX_CHARACTERS = 400_000
_SHORT_LINES = 20
_FEW_CHARACTERS = 100


def pin(
    root: Path, editor: Editor, blobs: Blobs, path: str, start: int | None, end: int | None
) -> Source:
    """Lines count from 1. `start` alone pins one line; `end` alone, from the top."""
    if reason := withheld_because(root, path):
        raise TareError(f"{path} cannot be pinned, as {reason}. Ask the agent to read it instead.")
    real = resolve(root, path)
    stored, text = stored_path(root, real), read_text(real, editor)
    if start is None and end is None:
        return _version(f"pin:{stored}", stored, text, None, blobs)
    start = 1 if start is None else start
    start, end = checked_range(stored, lines_of(text), start, start if end is None else end)
    return _version(f"pin:{stored}:{start}-{end}", stored, text, (start, end), blobs)


def follow(root: Path, editor: Editor, blobs: Blobs, pinned: Source) -> Source | None:
    """The pin's new version, or None if what it shows is unchanged."""
    assert pinned.file
    try:
        text = _read_again(root, editor, pinned.file.path)
        if file_digest(text) == pinned.file.digest:
            return None
        new = _version(pinned.key, pinned.file.path, text, _range_now(blobs, pinned, text), blobs)
    except TareError as error:
        # The range and the last whole text are kept, so that the pin can find its lines again.
        absent = {
            "text": f"The pin {pinned.label} shows nothing for now: {error}",
            "note": None,
            "file": replace(pinned.file, digest=None),
        }
        return None if absent["text"] == pinned.text else replace(pinned, **absent)
    if new.text == pinned.text:
        return None
    return replace(new, note=_note(pinned, new))


def _read_again(root: Path, editor: Editor, path: str) -> str:
    real = resolve(root, path)
    if reason := withheld_because(root, path):
        raise TareError(f"{reason}.")
    if real != root / path and not is_inside(root, real):
        raise TareError("it now links to another file.")
    if editor.unsaved(real) is None and not real.exists():
        raise TareError("the file was deleted.")
    return read_text(real, editor)


def _range_now(blobs: Blobs, pinned: Source, text: str) -> tuple[int, int] | None:
    if not (pinned.whole and pinned.file and pinned.file.end):
        return None
    old = lines_of(blobs.get(pinned.whole).decode())
    found = follow_range(old, lines_of(text), pinned.file.start - 1, pinned.file.end)
    if found is None:
        raise TareError("its lines were deleted.")
    return found[0] + 1, found[1]


def _version(key: str, path: str, text: str, lines: tuple[int, int] | None, blobs: Blobs) -> Source:
    start, end = lines or (1, None)
    label = f"{path}:{start}-{end}" if lines else path
    body = "".join(lines_of(text)[start - 1 : end])
    if len(body) > MAX_CHARACTERS:
        raise TareError(f"{label} is over {MAX_CHARACTERS:,} characters. Pin fewer lines of it.")
    return Source(
        key=key,
        kind="pin",
        label=label,
        text=framed("pinned", label, body),
        file=FileCopy(path=path, digest=file_digest(text), start=start, end=end),
        whole=blobs.put(text.encode()) if lines else None,
    )


def _note(old: Source, new: Source) -> str:
    assert old.file and new.file
    if old.file.digest is None:
        return new.text
    before, after = lines_of(old.text)[1:-1], lines_of(new.text)[1:-1]
    # Around a change in a short pin, even one line of context would repeat most of it.
    around = 1 if len(before) > _SHORT_LINES else 0
    diff = hunks(before, after, context=around, first=(old.file.start, new.file.start))
    moved = f" is now {new.label}" if new.label != old.label else " changed"
    note = f"The pin {old.label}{moved}" + (f":\n{diff[:-1]}" if diff else ".")
    # The whole text means a rewrite of the cache, which a few characters are not worth.
    return note if len(note) <= len(new.text) + _FEW_CHARACTERS else new.text
