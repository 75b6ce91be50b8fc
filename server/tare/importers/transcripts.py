"""Finds other agents' transcripts, and turns one into the entries of a session."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from tare.importers import claude_code, codex, pi
from tare.importers.draft import Draft
from tare.importers.places import candidates
from tare.importers.records import Record, parse, time_of
from tare.schema.entries import Choice, Entry, Note, Reply, UserMessage
from tare.schema.errors import TareError
from tare.schema.ports import Blobs
from tare.schema.text import one_line

_HEAD_BYTES = 256 << 10
_TAIL_BYTES = 64 << 10


class Format(Protocol):
    def recognises(self, record: Record) -> bool: ...

    def folder(self, records: Sequence[Record]) -> str | None: ...

    def title(self, records: Sequence[Record]) -> str | None: ...

    def read(self, records: Sequence[Record], draft: Draft) -> None: ...


_FORMATS: dict[str, Format] = {"Claude Code": claude_code, "Codex": codex, "pi": pi}


class Transcript(Struct, frozen=True):
    entries: list[Entry]
    """With their ids, parents and times. The last is the source's leaf."""
    agent: str
    unknown: Counter[str]
    """Records and parts that were left out, by type."""
    torn: int


class Found(Struct, frozen=True):
    path: Path
    agent: str
    updated: float
    title: str


def read_transcript(path: Path, root: Path, blobs: Blobs | None) -> Transcript:
    """`root` stands in for the working folder of a transcript that names none."""
    try:
        with path.open("rb") as file:
            lines = list(parse(file))
        changed = path.stat().st_mtime
    except OSError as error:
        raise TareError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    records = [record for record in lines if record]
    if (agent := _agent(records)) is None:
        raise TareError(
            f"{path} is no transcript of Claude Code, Codex or pi. Name the .jsonl file as that "
            "agent wrote it: UTF-8, with one JSON record on each line."
        )
    form = _FORMATS[agent]
    began = next(filter(None, map(time_of, records)), changed)
    draft = Draft(str(form.folder(records) or root), blobs, began)
    if title := form.title(records):
        draft.add(Choice(title=one_line(str(title))))
    form.read(records, draft)
    if not any(isinstance(entry, UserMessage | Reply | Note) for entry in draft.entries):
        raise TareError(f"{path} is a transcript of {agent}, but holds no messages to import.")
    return Transcript(draft.finish(), agent, draft.unknown, draft.torn + len(lines) - len(records))


def find_transcripts(root: Path, limit: int = 100) -> list[Found]:
    """This workspace's latest transcripts, the newest first. Only the ends of a file are read."""
    dated = []
    for path in candidates(root):
        with suppress(OSError):
            dated.append((path.stat().st_mtime, path))
    dated.sort(key=lambda it: it[0], reverse=True)
    return list(islice(filter(None, (_describe(*it, root) for it in dated)), limit))


def _describe(updated: float, path: Path, root: Path) -> Found | None:
    try:
        with path.open("rb") as file:
            # Codex keeps every workspace's transcripts together: most end here, at one line.
            head = _records([file.readline(_HEAD_BYTES)])
            if _is_elsewhere(head, root):
                return None
            head += _records(file.read(_HEAD_BYTES).splitlines())
            file.seek(max(file.tell(), file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            records = head + _records(file)
    except OSError:
        return None
    if (agent := _agent(records)) is None or _is_elsewhere(head, root):
        return None
    title = _FORMATS[agent].title(records)
    if not title:
        draft = Draft(str(root), None, updated)
        _FORMATS[agent].read(records, draft)
        title = next((it.text for it in draft.entries if isinstance(it, UserMessage)), "")
    return Found(path, agent, updated, one_line(str(title), 60) or path.stem)


def _records(lines: Iterable[bytes]) -> list[Record]:
    return [record for record in parse(lines) if record]


def _agent(records: Sequence[Record]) -> str | None:
    return next(
        (name for it in records for name in _FORMATS if _FORMATS[name].recognises(it)), None
    )


def _is_elsewhere(records: Sequence[Record], root: Path) -> bool:
    agent = _agent(records)
    folder = agent and _FORMATS[agent].folder(records)
    return bool(folder) and Path(str(folder)) != root
