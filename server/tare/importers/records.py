"""The JSON lines of another agent's transcript, and the shapes that all the formats share."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from tare.schema.text import well_formed

Record = dict[str, Any]

MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
"""What reading a record raises when its fields are not those of its type."""

_SURROGATE = re.compile(r"\\u[dD]")


def parse(lines: Iterable[bytes]) -> Iterator[Record | None]:
    """None for a line that holds no record."""
    for raw in lines:
        line = raw.decode("utf-8-sig", errors="replace")
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if _SURROGATE.search(
                line
            ):  # JavaScript agents cut text between the halves of a character.
                record = json.loads(well_formed(json.dumps(record, ensure_ascii=False)))
        except (ValueError, RecursionError):
            record = None
        yield record if isinstance(record, dict) and isinstance(record.get("type"), str) else None


def time_of(record: Record) -> float | None:
    match record.get("timestamp"):
        case int(milliseconds) | float(milliseconds):
            return milliseconds / 1000
        case str(written):
            try:
                moment = datetime.fromisoformat(written)
            except ValueError:
                return None
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def count_of(usage: Record, key: str) -> int:
    return int(usage.get(key) or 0)


def parts_of(content: Any) -> list[Record]:
    """A message's content as a list of typed parts, which a plain string abbreviates."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def text_of(content: Any) -> str:
    return "\n".join(part["text"] for part in parts_of(content) if part.get("text"))


def arguments_of(given: Any) -> str:
    """A call's arguments as a JSON object; anything else is wrapped in one."""
    if not isinstance(given, dict):
        given = {} if given is None else {"input": given}
    return json.dumps(given, ensure_ascii=False, separators=(",", ":"))
