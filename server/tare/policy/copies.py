"""The blocks that hold a file's text, by whatever route it came: a read, `cat`, a paste."""

import re
from functools import lru_cache
from heapq import nlargest
from itertools import groupby
from sys import maxsize

from msgspec import Struct
from msgspec.structs import replace

from tare.context.blocks import Block, LoggedBlock
from tare.context.context import Layout
from tare.policy.suggestions import stale_copies
from tare.schema.prompt import CallPiece
from tare.schema.text import file_digest

_SEARCHED = frozenset(
    {"toolResult", "command", "note", "attachment", "user", "assistant", "toolCall"}
)
# What `cat -n`, `nl`, `grep -n` and a diff put before a line.
_LEAD = re.compile(r"\s*\d+(?:[:\t-]|$)|\S+?[:-]\d+[:-]|[^\s:]+\.\w+:|[+>]")
_PRINTS = r"(?:cat|head|tail|sed -n|nl|bat) (?:[^|;&<>]* )?['\"]?(?:\S*/)?{}['\"]?"
_RUN = 3
_SAMPLES = 5
_TELLING_CHARACTERS = 40


class Copy(Struct, frozen=True):
    block: Block
    lines: tuple[int, int] | None = None
    """The first and the last line that it shows, counted from 1; None if that is unknown."""
    share: float = 1.0
    """How much of the block is the file's text."""
    stale: bool = False


class _File(Struct, frozen=True):
    numbers: dict[str, int]
    """Each distinct line that is not blank, stripped, with its first number."""
    size: int
    samples: tuple[str, ...]
    """Its longest lines, which typing seldom changes."""
    digest: str


def copies_in(context: Layout, path: str, text: str) -> list[Copy]:
    """In the order of the request. `text` is the file's as it is now."""
    blocks, name, file = context.blocks, path.rpartition("/")[2], _indexed(text)
    unrelated, copies, digest = _unrelated(name, file.samples), [], file.digest
    for block in blocks:
        logged, shown = block.logged, block.logged.file
        if shown:
            if shown.path == path:
                copies.append(Copy(block, (shown.start, shown.end or maxsize)))
        elif logged.tool == "write":
            if logged.call and logged.outcome:
                for change in (it for it in logged.outcome.changes if it.path == path):
                    call = context.by_id[logged.call.id]
                    copies.append(Copy(call, stale=change.digest != digest))
        elif (key := (logged.content.digest, logged.subject)) not in unrelated:
            held = _text_of(logged) if logged.kind in _SEARCHED else ""
            named = bool(logged.outcome) and (name in logged.subject or name in held)
            if named or any(map(held.__contains__, file.samples)):
                copies += filter(None, [_compare(block, held, file, path, named)])
            elif held:
                unrelated.add(key)
    # A pin or an instruction is never stale: the notes after it bring it up to date.
    stale = stale_copies(context, {path: digest}) if copies else ()
    old = {block for block in stale if not block.logged.source}
    return [replace(copy, stale=True) if copy.block in old else copy for copy in copies]


@lru_cache(maxsize=8)
def _unrelated(name: str, samples: tuple[str, ...]) -> set[tuple[int, str]]:
    """Filled with the texts that hold neither, so that a hover does not search them again."""
    return set()


def _compare(block: Block, held: str, file: _File, path: str, named: bool) -> Copy | None:
    """A block is a copy if it holds half the file, or names it and shows some lines of it."""
    logged = block.logged
    shown = [line for line in held.split("\n")[logged.kind == "command" :] if line.strip()]
    lines = [_as_in(file, line) for line in shown]
    found = {line for line in lines if line}
    size = sum(map(len, found))
    share = sum(len(it) for it, line in zip(shown, lines, strict=True) if line) / max(
        sum(map(len, shown)), 1
    )
    succeeded = logged.outcome is not None and not logged.outcome.is_error
    printed = succeeded and re.fullmatch(_PRINTS.format(re.escape(path)), logged.subject)
    most = 2 * size >= file.size > 0 and (named or size >= _TELLING_CHARACTERS)
    runs = (len(list(run)) for known, run in groupby(lines, bool) if known)
    some = named and (share >= 0.5 or (size >= _TELLING_CHARACTERS and max(runs) >= _RUN))
    if not (printed or most or some):
        return None
    numbers = [file.numbers[line] for line in found]
    span = (min(numbers), max(numbers)) if numbers else None
    return Copy(block, span, 1 if printed else share, bool(printed) and None in lines)


def _as_in(file: _File, line: str) -> str | None:
    """The file's line that this one shows. A numbered blank line shows nothing wrong."""
    if (stripped := line.strip()) not in file.numbers and (lead := _LEAD.match(line)):
        stripped = line[lead.end() :].strip()
    return stripped if stripped in file.numbers else None


def _text_of(logged: LoggedBlock) -> str:
    piece = logged.content.piece
    if isinstance(piece, CallPiece):
        return "\n".join(value for value in piece.input.values() if isinstance(value, str))
    return logged.content.text


@lru_cache(maxsize=2)
def _indexed(text: str) -> _File:
    lines = text.split("\n")
    numbers = dict(zip(map(str.strip, reversed(lines)), range(len(lines), 0, -1), strict=True))
    numbers.setdefault("", 1)
    samples = tuple(filter(None, nlargest(_SAMPLES, numbers, key=len)))
    return _File(numbers, sum(map(len, numbers)), samples, file_digest(text))
