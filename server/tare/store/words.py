"""The words in a line of a session file, read several times quicker than its whole entry."""

from contextlib import suppress
from typing import TypedDict

import msgspec

from tare.schema.errors import TareError
from tare.store.blobs import BlobFolder
from tare.store.lines import fields_in


class _Part(TypedDict, total=False):
    text: str
    name: str
    arguments: str
    whole: str


class _Line(TypedDict, total=False):
    """The fields of any entry that hold words. All others are passed over."""

    type: str
    text: str
    summary: str
    title: str
    parts: list[_Part]
    attachments: list[_Part]
    outcome: _Part


_DECODER = msgspec.json.Decoder(_Line)


def _fields(line: bytes) -> _Line:
    try:
        return _DECODER.decode(line)
    except ValueError:
        return msgspec.convert(fields_in(line), _Line)


def skim(line: bytes, blobs: BlobFolder) -> tuple[str, str]:
    """The entry's type and what it said, with a cut output whole. Empty for a damaged line."""
    try:
        fields = _fields(line)
    except (ValueError, RecursionError):
        return "", ""
    kind = fields.get("type", "")
    if outcome := fields.get("outcome"):
        if "whole" in outcome:
            with suppress(TareError):
                return kind, blobs.get(outcome["whole"]).decode(errors="replace")
        return kind, outcome.get("text", "")
    own = fields.get("text") or fields.get("summary") or fields.get("title")
    said = [own] if own else []
    for part in fields.get("parts") or fields.get("attachments") or ():
        said.append(part.get("text") or f"{part.get('name', '')} {part.get('arguments', '')}")
    return kind, "\n".join(said)
