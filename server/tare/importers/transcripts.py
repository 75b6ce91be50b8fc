"""Turns another agent's transcript into the entries of a session."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tare.importers import claude_code, codex, pi
from tare.importers.draft import Draft
from tare.importers.records import Record, parse, time_of
from tare.schema.entries import Choice, Entry, Note, Reply, UserMessage
from tare.schema.errors import TareError
from tare.schema.ports import Blobs
from tare.schema.text import one_line


class Format(Protocol):
    def recognises(self, record: Record) -> bool: ...

    def folder(self, records: Sequence[Record]) -> str | None: ...

    def title(self, records: Sequence[Record]) -> str | None: ...

    def read(self, records: Sequence[Record], draft: Draft) -> None: ...


FORMATS: dict[str, Format] = {"Claude Code": claude_code, "Codex": codex, "pi": pi}


@dataclass(frozen=True, slots=True)
class Transcript:
    entries: list[Entry]
    """With their ids, parents and times. The last is the source's leaf."""
    agent: str
    unknown: Counter[str]
    """Records and parts that were left out, by type."""
    torn: int


def read_transcript(path: Path, root: Path, blobs: Blobs) -> Transcript:
    """`root` stands in for the working folder of a transcript that names none."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = list(parse(file))
        changed = path.stat().st_mtime
    except OSError as error:
        raise TareError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    records = [record for record in lines if record]
    agent = next((name for it in records for name in FORMATS if FORMATS[name].recognises(it)), None)
    if agent is None:
        raise TareError(
            f"{path} is no transcript of Claude Code, Codex or pi. Name the .jsonl file as that "
            "agent wrote it: UTF-8, with one JSON record on each line."
        )
    draft = draft_of(records, FORMATS[agent], root, blobs, changed)
    if not any(isinstance(entry, UserMessage | Reply | Note) for entry in draft.entries):
        raise TareError(f"{path} is a transcript of {agent}, but holds no messages to import.")
    return Transcript(draft.finish(), agent, draft.unknown, draft.torn + len(lines) - len(records))


def draft_of(records: list[Record], form: Format, root: Path, blobs: Blobs, time: float) -> Draft:
    began = next(filter(None, map(time_of, records)), time)
    draft = Draft(str(form.folder(records) or root), blobs, began)
    if title := form.title(records):
        draft.add(Choice(title=one_line(str(title))))
    form.read(records, draft)
    return draft
