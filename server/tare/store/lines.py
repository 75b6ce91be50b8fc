"""One line of a session file, to and from its entry."""

import json
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import astuple

from tare.schema.base import Json, parsed
from tare.schema.entries import Entry
from tare.schema.redaction import KEY_MASK, real_keys, redact
from tare.schema.text import well_formed

_CLASSES = {
    field.default: known
    for known in Entry.__subclasses__()
    for field in msgspec.structs.fields(known)
    if field.name == "type"
}


def encode(record: Json | dict[str, Any], secrets: Iterable[str] = ()) -> bytes:
    line = json.dumps(record, ensure_ascii=False, separators=(",", ":"), default=_without_nulls)
    written = (json.dumps(key, ensure_ascii=False)[1:-1] for key in real_keys(secrets))
    return well_formed(redact(line, written, KEY_MASK)).encode() + b"\n"


def decode(line: bytes) -> tuple[Entry | None, bool]:
    """The entry, and whether it was read whole. A damaged one may still give its place."""
    try:
        fields = fields_in(line)
        if not isinstance(fields["id"], int):
            return None, False
        try:
            return parsed(_CLASSES.get(fields["type"], Entry), fields), True
        except msgspec.ValidationError:
            return parsed(Entry, fields), False
    except (ValueError, LookupError, TypeError, RecursionError):
        return None, False


def fields_in(line: bytes) -> Any:
    """With those that this release does not know."""
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:  # A server's own record or a tool's schema may hold NaN.
        return json.loads(line.decode())


def _without_nulls(record: Json) -> dict[str, Any]:
    tag, fields = record.__struct_config__.tag, record.__struct_encode_fields__
    pairs = ("type", tag), *zip(fields, astuple(record), strict=True)
    return {name: value for name, value in pairs if value is not None}
