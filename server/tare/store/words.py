"""The words in a line of a session file, read several times quicker than its whole entry."""

from contextlib import suppress

import msgspec

from tare.schema.errors import TareError
from tare.store.blobs import BlobFolder
from tare.store.lines import fields_in


class _Part(msgspec.Struct):
    text: str = ""
    name: str = ""
    arguments: str = ""
    whole: str | None = None


class _Line(msgspec.Struct):
    """The fields of any entry that hold words. All others are passed over."""

    type: str = ""
    text: str = ""
    summary: str = ""
    title: str = ""
    parts: tuple[_Part, ...] = ()
    attachments: tuple[_Part, ...] = ()
    outcome: _Part | None = None


_DECODER = msgspec.json.Decoder(_Line)


def skim(line: bytes, blobs: BlobFolder) -> tuple[str, str]:
    """The entry's type and what it said, with a cut output whole. Empty for a damaged line."""
    try:
        entry = _DECODER.decode(line)
    except (ValueError, RecursionError):
        try:
            entry = msgspec.convert(fields_in(line), _Line)
        except (ValueError, RecursionError):
            return "", ""
    if outcome := entry.outcome:
        if outcome.whole:
            with suppress(TareError):
                return entry.type, blobs.get(outcome.whole).decode(errors="replace")
        return entry.type, outcome.text
    own = entry.text or entry.summary or entry.title
    said = [own] if own else []
    for part in entry.parts or entry.attachments:
        said.append(part.text or f"{part.name} {part.arguments}")
    return entry.type, "\n".join(said)
