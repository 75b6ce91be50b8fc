"""A disposable index beside each session, for listing and searching without loading any.

Its first line is a Listing. The rest holds, for each entry, its offset in the log and its words,
case-folded and without white space. One pass of `find` over the mapped file then gives the entries
that may hold a phrase, and only those are read from the log and checked.
"""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tare.disk.writing import write_atomic
from tare.schema.base import Json
from tare.schema.entries import FORMAT, Entry, Header
from tare.schema.errors import TareError
from tare.schema.text import one_line, well_formed
from tare.store import describe
from tare.store.blobs import BlobFolder
from tare.store.lines import decode
from tare.store.log import MAX_BYTES, Log
from tare.store.words import skim

# UTF-8 uses neither byte, so no text can pass for a boundary.
_ENTRY, _WORDS = b"\xff", b"\xfe"
# Dropping bytes is much quicker than folding runs of them. Other letters share some bytes with the
# wide spaces, but the phrase loses those too, so no match is missed.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001)))).encode()
_ASCII = bytes(range(128))
_LOWER = bytes(range(256)).lower()


class Listing(Json):
    log_size: int
    """When the index was made. A log only grows, so this names its version."""
    title: str
    messages: int = 0
    origin: str = "new"


class Match(Struct, frozen=True):
    entry: Entry
    snippet: str


def listing(path: Path) -> Listing:
    with _index(path) as (found, _):
        return found


def search(path: Path, query: str) -> Iterator[tuple[Listing, Match]]:
    """Entries that hold the phrase, whatever its case and spacing, newest first."""
    query = well_formed(query)
    with _index(path) as (found, index):
        if not (offsets := _candidates(index, _squeezed(query))):
            return
    phrase = re.compile(r"\s+".join(map(re.escape, query.casefold().split())))
    blobs = BlobFolder(path.with_suffix(".blobs"))
    with path.open("rb") as file:
        for offset in reversed(offsets):
            file.seek(offset)
            words = skim(line := file.readline(), blobs)[1]
            if phrase.search(words.casefold()) and (entry := decode(line)[0]):
                yield found, Match(entry, _snippet(words, phrase))


def _candidates(index: bytes | mmap.mmap, needle: bytes) -> list[int]:
    offsets = []
    at = index.find(_WORDS, 0)
    while at >= 0 and (at := index.find(needle, at)) >= 0:
        start = index.rfind(_ENTRY, 0, at) + 1
        offsets.append(int(index[start : index.find(_WORDS, start)]))
        at = index.find(_WORDS, max(at, index.find(_WORDS, start)) + 1)
    return offsets


@contextmanager
def _index(path: Path) -> Iterator[tuple[Listing, bytes | mmap.mmap]]:
    size, place = path.stat().st_size, path.with_suffix(".index")
    mapped = None
    with suppress(OSError, ValueError), place.open("rb") as file:
        found = msgspec.json.decode(file.readline(), type=Listing)
        if found.log_size == size:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if mapped is not None:
        with mapped:
            yield found, mapped
        return
    try:
        found, rows = _read(path, size)
    except TareError as error:
        yield Listing(log_size=size, title=one_line(str(error), 200)), b""
        return
    data = b"".join([msgspec.json.encode(found), b"\n", *rows])
    with suppress(OSError):  # A read-only archive can still be searched.
        write_atomic(place, data, private=True, sync=False)
    yield found, data


def _read(path: Path, size: int) -> tuple[Listing, list[bytes]]:
    blobs = BlobFolder(path.with_suffix(".blobs"))
    rows: list[bytes] = []
    titling: dict[str, list[bytes]] = {"user": [], "choice": []}
    with path.open("rb", buffering=1 << 18) as file:
        first = file.readline(MAX_BYTES)
        origin, offset = _origin(path, first, size), len(first)
        for line in file:
            kind, words = skim(line, blobs)
            if words:
                rows += _ENTRY, b"%d" % offset, _WORDS, _squeezed(words)
            if kind in titling:
                titling[kind].append(line)
            offset += len(line)
    # The first few messages nearly always give the title, and decoding all takes time.
    choices, messages = titling["choice"], titling["user"]
    for some in (messages[:3], messages):
        title = describe.title([it for line in some + choices if (it := decode(line)[0])])
        if title != describe.title([]):
            break
    found = Listing(log_size=size, title=title, messages=len(messages), origin=origin)
    return found, rows


def _squeezed(text: str) -> bytes:
    data = text.encode()
    if not text.isascii():
        # Case-folding is slow beyond ASCII, where most text has only marks that have no case.
        wide = data.translate(None, _ASCII).decode()
        data = data if wide == wide.casefold() else text.casefold().encode()
    return data.translate(_LOWER, _SPACES)


def _origin(path: Path, first_line: bytes, size: int) -> str:
    with suppress(ValueError):
        header = msgspec.json.decode(first_line, type=Header)
        if header.format <= FORMAT and size <= MAX_BYTES:
            return header.origin
    return Log.open(path).header.origin  # It says why, if the session cannot be opened.


def _snippet(words: str, phrase: re.Pattern[str]) -> str:
    spaced = " ".join(words.split())
    found = phrase.search(spaced.casefold())
    start = max(0, found.start() - 30) if found else 0
    return ("…" if start else "") + one_line(spaced[start:], 120)
