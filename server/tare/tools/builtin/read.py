"""The tool that reads a file."""

import asyncio
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from tare.policy.outline import extent, named, outline_of
from tare.policy.shortening import long_for
from tare.schema.entries import FileCopy, Outcome
from tare.schema.errors import TareError
from tare.schema.text import counted, file_digest, one_line, split_lines
from tare.tools.arguments import ToolArguments
from tare.tools.needs import ToRead
from tare.tools.tool import Action, CallScope, TypedTool
from tare.workspace.files import read_bytes, read_text, stored_path
from tare.workspace.images import is_image, store_image

_ROOM_FOR_NOTES = 400
_LISTED_CHARACTERS = 2000


class ReadArguments(ToolArguments):
    path: str
    offset: Annotated[int, Meta(ge=0, description="First line")] = 1
    limit: Annotated[int, Meta(gt=0)] | None = None
    definition: Annotated[str, Meta(description="Only this function, class or heading")] | None = (
        None
    )


class Read(TypedTool[ReadArguments]):
    name = "read"
    effect = "read"
    description = "Read an image, or a text file with each line after its number and a tab."
    Arguments = ReadArguments

    async def prepare(self, arguments: ReadArguments, scope: CallScope) -> Action:
        need = ToRead.of(scope.root, arguments.path)

        async def run() -> Outcome:
            await scope.editor.look([need.path])
            return await asyncio.to_thread(_read, need.path, arguments, scope)

        return Action(need, run)


def _read(path: Path, arguments: ReadArguments, scope: CallScope) -> Outcome:
    if is_image(path):
        return _image(path, scope)
    name = stored_path(scope.root, path)
    text = read_text(path, scope.editor)
    lines = split_lines(text)
    if not lines[-1]:
        lines.pop()
    start, limit, notes = max(arguments.offset, 1), arguments.limit, []
    room = scope.max_characters - _ROOM_FOR_NOTES
    if arguments.definition:
        span, others = _definition(lines, name, arguments.definition)
        start, limit, notes = span.start + 1, len(span), others
    elif start == 1 and limit is None and len(text) > (long := min(room, long_for(text))):
        outline = outline_of(lines, name, long // 2)
        room = long // 3 if outline else long
        notes = [f"[Outline. Read one with definition, or give a limit:\n{outline}]"] * bool(
            outline
        )
    if start > max(len(lines), 1):
        raise TareError(f"{name} has only {counted(len(lines), 'line')}. Use a smaller offset.")
    shown: list[str] = []
    for number, line in enumerate(lines[start - 1 :][:limit], start):
        row = f"{number}\t{line}"
        room -= len(row) + 1
        if room < 0 and shown:
            break
        shown.append(row)
    end = start + len(shown) - 1
    if not lines:
        shown.append("[The file is empty.]")
    if end < len(lines):
        shown.append(f"[{len(lines):,} lines in all. Continue with offset {end + 1}.]")
    shown += notes
    if scope.editor.unsaved(path) is not None:
        shown.append("[This is the user's unsaved buffer. Commands see the old text.]")
    last = end if end < len(lines) else None
    copy = FileCopy(path=name, digest=file_digest(text), start=start, end=last)
    return Outcome(text="\n".join(shown), file=copy)


def _definition(lines: list[str], name: str, wanted: str) -> tuple[range, list[str]]:
    """The lines of the first with that name, and a note of any others."""
    found = named(lines, name, wanted)
    if not found:
        outline = outline_of(lines, name, _LISTED_CHARACTERS)
        has = f" It has:\n{outline}" if outline else ""
        raise TareError(f"No definition of {one_line(wanted)} was found in {name}. Try grep.{has}")
    others = ", ".join(str(it.index + 1) for it in found[1:21])
    return extent(lines, found[0], name), [f"[Also defined at line {others}.]"] * bool(others)


def _image(path: Path, scope: CallScope) -> Outcome:
    name = stored_path(scope.root, path)
    if not scope.images:
        raise TareError(f"{name} is an image, and this model does not take images.")
    image = store_image(read_bytes(path), scope.blobs)
    return Outcome(text=f"{name} ({image.width}×{image.height})", image=image)
