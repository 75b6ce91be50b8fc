"""What a message carries besides its text: mentioned files, and the editor's active one."""

import os
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from tare.schema.entries import Attachment, FileCopy
from tare.schema.errors import TareError
from tare.schema.ports import Blobs, Editor
from tare.schema.text import file_digest, head_and_tail, one_line, well_formed
from tare.workspace.completion import complete_path
from tare.workspace.excerpts import checked_range, framed, lines_of, withheld_because
from tare.workspace.files import BOM, read_bytes, read_text, resolve, stored_path
from tare.workspace.images import is_image, store_image
from tare.workspace.listing import list_files
from tare.workspace.mentions import Mention, mentions, missing_files
from tare.workspace.nearest import suggestion

__all__ = ["active_file", "complete_path", "embedded", "mentioned", "unmatched"]

_MAX_LISTED = 500
_MOST_POINTED_OUT = 3


def mentioned(
    root: Path, editor: Editor, blobs: Blobs, text: str, max_characters: int
) -> list[Attachment]:
    """They share `max_characters`. What cannot be attached gives a line that says why."""
    exists = partial(_exists, root, editor)
    unique = {(resolve(root, m.path), m.start, m.end): m for _, m in mentions(text, exists)}
    attachments: list[Attachment] = []
    for mention in unique.values():
        share = max(max_characters, 0) // (len(unique) - len(attachments))
        try:
            attachments.append(_attach(root, editor, blobs, mention, share))
        except TareError as error:
            attachments.append(_left_out(mention, "not attached", str(error)))
        max_characters -= len(attachments[-1].text)
    return attachments


def embedded(
    root: Path,
    editor: Editor,
    blobs: Blobs,
    name: str,
    text: str | None,
    lines: tuple[int, int] | None,
    max_characters: int,
) -> Attachment:
    """Text that is just what the file holds counts as a copy of it, like a mention's."""
    mention = Mention(name, *lines or ())
    try:
        if text is None or withheld_because(root, name) or _holds(root, editor, mention, text):
            return _attach(root, editor, blobs, mention, max_characters)
    except TareError as error:
        return _left_out(mention, "not attached", str(error))
    label, body = one_line(name, 200), head_and_tail("".join(lines_of(text)), max_characters)
    return Attachment(kind="file", label=label, text=well_formed(framed("file", label, body)))


def _holds(root: Path, editor: Editor, mention: Mention, text: str) -> bool:
    with suppress(TareError):
        held = lines_of(read_text(resolve(root, mention.path), editor))
        return held[(mention.start or 1) - 1 : mention.end] == lines_of(text.removeprefix(BOM))
    return False


def unmatched(root: Path, editor: Editor, text: str) -> str:
    """What to tell the user of mentions that look like a file and match none."""
    exists, told = partial(_exists, root, editor), []
    for path in islice(dict.fromkeys(missing_files(text, exists)), _MOST_POINTED_OUT):
        with suppress(TareError):
            near = suggestion(root, resolve(root, path))
            told.append(f"@{one_line(path)} matches no file, so it is not attached. {near}".strip())
    return "\n".join(told)


def _exists(root: Path, editor: Editor, path: str) -> bool:
    try:
        real = resolve(root, path)
    except TareError:
        return False
    return os.path.lexists(real) or editor.unsaved(real) is not None


def active_file(
    root: Path,
    editor: Editor,
    path: str,
    line: int | None,
    selection: tuple[int, int] | None,
    max_characters: int,
) -> Attachment | None:
    """Lines count from 1, and a selection includes its last."""
    if withheld_because(root, path):
        return None
    real = resolve(root, path)
    stored = stored_path(root, real)
    label = f"{stored}:{line}" if line else stored
    where = f"The user's editor shows {label}."
    if selection:
        try:
            lines = min(selection), max(selection)
            shown = _excerpt(stored, read_text(real, editor), lines, max_characters)
        except TareError as error:
            where += f" The selection is not attached: {error}"
        else:
            text = f"{where} Selected:\n{shown.text}"
            return replace(shown, kind="selection", text=text)
    return Attachment(kind="selection", label=label, text=where)


def _attach(root: Path, editor: Editor, blobs: Blobs, mention: Mention, limit: int) -> Attachment:
    if reason := withheld_because(root, mention.path):
        return _left_out(mention, "withheld", f"{reason}. You may ask to `read` it.")
    real = resolve(root, mention.path)
    stored = stored_path(root, real)
    if os.path.isdir(real):  # noqa: PTH112 (Path.is_dir raises where a folder is forbidden)
        return _listing(root, real, limit)
    if is_image(real):
        image = store_image(read_bytes(real), blobs)
        return Attachment(kind="image", label=stored, text=f"The image {stored}:", image=image)
    lines = None if mention.start is None else (mention.start, mention.end or 0)
    return _excerpt(stored, read_text(real, editor), lines, limit)


def _left_out(mention: Mention, how: str, why: str) -> Attachment:
    path = well_formed(mention.path)
    return Attachment(kind="file", label=f"{path} ({how})", text=f"{path} was {how}: {why}")


def _listing(root: Path, folder: Path, limit: int) -> Attachment:
    label = f"{stored_path(root, folder)}/"
    names = [f"{well_formed(name)}\n" for name in islice(list_files(root, folder), _MAX_LISTED + 1)]
    kept = _fitting(names[:_MAX_LISTED], limit)
    more = "\n[The listing is cut; `find` gives the rest.]" if len(kept) < len(names) else ""
    return Attachment(kind="file", label=label, text=framed("folder", label, "".join(kept)) + more)


def _excerpt(path: str, text: str, asked: tuple[int, int] | None, limit: int) -> Attachment:
    lines = lines_of(text)
    start, end = checked_range(path, lines, *asked) if asked else (1, len(lines))
    kept = _fitting(lines[start - 1 : end], limit)
    last = start + len(kept) - 1
    if last < end and not kept:
        raise TareError(f"line {start} of {path} is too long to fit. Use `read` or `grep`.")
    partial = bool(asked) or last < end
    label = f"{path}:{start}-{last}" if partial else path
    more = f"\n[Lines {last + 1}-{end} did not fit; `read` gives them.]" if last < end else ""
    return Attachment(
        kind="file",
        label=label,
        text=framed("file", label, "".join(kept)) + more,
        file=FileCopy(
            path=path, digest=file_digest(text), start=start, end=last if partial else None
        ),
    )


def _fitting(lines: list[str], limit: int) -> list[str]:
    for count, line in enumerate(lines):
        if (limit := limit - len(line)) < 0:
            return lines[:count]
    return lines
