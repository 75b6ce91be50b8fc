"""The one reader of a tool call's arguments, for the request and for the tool alike."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from tare.schema.text import well_formed

_SOUND = msgspec.json.Decoder(dict[str, Any])


def parse_arguments(written: str, *, strict: bool = False) -> dict[str, Any]:
    """Raises ValueError with the cause. Unless `strict`, a string may hold a raw newline."""
    with suppress(ValueError, RecursionError):  # Nearly all are sound, and a session has thousands.
        return _SOUND.decode(written)
    try:
        parsed = json.loads(written if written.strip() else "{}", strict=strict)
        # An escaped lone surrogate or a NaN parses, but no provider, file or pipe takes it.
        plain = json.dumps(parsed, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"The arguments are not valid JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise ValueError("The arguments are not an object")
    mended = well_formed(plain)
    return parsed if mended is plain else dict(json.loads(mended))


def as_strict_json(written: str) -> str:
    """How a call is logged: what the tool will accept must also be fit to send back."""
    try:
        parse_arguments(written, strict=True)
    except ValueError:
        with suppress(ValueError):
            return json.dumps(parse_arguments(written), ensure_ascii=False)
    return written
