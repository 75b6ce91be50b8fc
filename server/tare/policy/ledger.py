"""The facts that summarisers lose, kept by code. It is rebuilt from the log at each compaction."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from tare.context.blocks import Block, LoggedBlock
from tare.context.readable import text_of
from tare.policy.failures import LIKELY_FAILURE, SURE_FAILURE, ran
from tare.schema.entries import Checkpoint, Entry, FileChange, Result
from tare.schema.errors import TareError
from tare.schema.ports import Blobs
from tare.schema.prompt import CallPiece
from tare.schema.text import head_and_tail, one_line

LEDGER_TOKENS = 10_000
_SHORT_MESSAGE = 500
_CUT_MESSAGE = 1500
_LEAD = "[Ledger: facts from the compacted history, kept by code. #N is an id for recall.]"
_HEADINGS = {
    "user": "The user's messages, verbatim, oldest first; their rules still hold",
    "changed": "Files changed",
    "checklist": "Checklist",
    "decision": "Recorded decisions",
    "failure": "Failed commands",
    "read": "Files read",
}


class _Fact(Struct, frozen=True):
    rank: int
    """Lower ranks get the budget first."""
    heading: str
    entry: int
    line: str
    shorter: str = ""
    """For when the line does not fit."""


def ledger(
    blocks: Sequence[Block],
    events: Sequence[Entry],
    budget: int,
    count: Callable[[str], int],
    blobs: Blobs | None = None,
) -> str:
    """`blocks` hold nothing excluded; `events` are the covered entries.

    With `blobs`, it reads all of an output that was shortened.
    """
    stored = [block.logged for block in blocks]
    facts = [*_said(stored), *_files(stored, events), *_done(blocks, blobs)]
    if not facts:
        return ""
    left = budget - count(_LEAD) - min(budget // 5, 400)  # For headings and pointers.
    kept: dict[_Fact, str] = {}
    # The first message usually sets the task; after it, the newest matter most.
    first = min(fact.entry for fact in facts)
    for fact in sorted(facts, key=lambda it: (it.rank, it.entry != first, -it.entry)):
        for line in filter(None, (fact.line, fact.shorter)):
            # No token is that long, so a huge message need not be counted to be turned down.
            if len(line) < 20 * left and (weight := count(line) + 1) <= left:
                kept[fact] = line
                left -= weight
                break
    sections = [_LEAD]
    for name, heading in _HEADINGS.items():
        own = sorted((fact for fact in facts if fact.heading == name), key=lambda it: it.entry)
        lines = [kept[fact] for fact in own if fact in kept]
        if missing := [fact.entry for fact in own if fact not in kept]:
            lines.append(_pointer(missing, most=max(3, budget // 500)))
        if lines:
            sections.append("\n".join([f"## {heading}", *lines]))
    return "\n\n".join(sections)


def _pointer(entries: list[int], most: int) -> str:
    ids = list(dict.fromkeys(entries))
    named = ", ".join(f"#{entry}" for entry in ids[-most:])
    earlier = f", and others from #{ids[0]} on" if len(ids) > most else ""
    return f"- {len(entries)} more: recall {named}{earlier}"


def _said(stored: list[LoggedBlock]) -> Iterator[_Fact]:
    shown = _whole_steps(stored)
    latest = max((logged.entry.id for logged in stored if logged.kind == "user"), default=0)
    for logged in stored:
        text, entry = logged.content.text, logged.entry.id
        if logged.kind == "user":
            rank = 0 if len(text) < _SHORT_MESSAGE else 1 if entry == latest else 2
            cut = f"- #{entry}: {head_and_tail(text, _CUT_MESSAGE, f'recall #{entry}')}"
            yield _Fact(rank, "user", entry, f"- #{entry}: {text}", cut)
        elif logged.tool == "remember" and entry in shown and logged.call and logged.outcome:
            piece = logged.call.content.piece
            assert isinstance(piece, CallPiece)
            if piece.input.get("kind") == "decision" and not logged.outcome.is_error:
                yield _Fact(1, "decision", entry, f"- {piece.input.get('text')}")


def _files(stored: list[LoggedBlock], events: Sequence[Entry]) -> Iterator[_Fact]:
    shown, here = _whole_steps(stored), {logged.id for logged in stored}
    changes: dict[str, tuple[int, int, str]] = {}

    def note(change: FileChange, entry: int, rank: int) -> None:
        known_rank, _, known = changes.get(change.path, (rank, 0, ""))
        kind = "created" if (known, change.kind) == ("created", "modified") else change.kind
        changes[change.path] = min(rank, known_rank), entry, kind

    for event in events:
        # A file tool's call and its result each name the path, so either will do.
        if isinstance(event, Result) and not here.isdisjoint((str(event.id), event.call)):
            for change in event.outcome.changes:
                note(change, event.id, 0)
        elif isinstance(event, Checkpoint) and event.parent and event.parent in shown:
            for change in event.changes:  # A command can change thousands, so they come later.
                note(change, event.parent, 3)
    for path, (rank, entry, kind) in changes.items():
        yield _Fact(rank, "changed", entry, f"- {path} ({kind})")
    whole = (it for it in stored if it.call is None or it.entry.id in shown)
    read = {it.file.path: it.entry.id for it in whole if it.file and it.file.path not in changes}
    for path, entry in read.items():
        yield _Fact(5, "read", entry, f"- {path}")


def _done(blocks: Sequence[Block], blobs: Blobs | None) -> Iterator[_Fact]:
    shown = _whole_steps([block.logged for block in blocks])
    checklist = None
    for block in blocks:
        logged = block.logged
        outcome, entry = logged.outcome, logged.entry.id
        if outcome is None or (logged.call and entry not in shown):
            continue
        if logged.tool == "todo" and not outcome.is_error:
            checklist = _Fact(1, "checklist", entry, outcome.text)
        elif lines := _failure(block, blobs):
            status = f" (exit {outcome.exit_code})" if outcome.exit_code else ""
            told = "".join(f"\n    {line}" for line in lines)
            yield _Fact(4, "failure", entry, f"- #{entry} {logged.subject}{status}{told}")
    if checklist:
        yield checklist


def _whole_steps(stored: list[LoggedBlock]) -> set[int]:
    """Results whose call is here too: their paths and commands come from it."""
    here = {logged.id for logged in stored}
    return {logged.entry.id for logged in stored if logged.call and logged.call.id in here}


def _failure(block: Block, blobs: Blobs | None) -> list[str]:
    """Up to five error lines if this is a command that failed."""
    logged, outcome = block.logged, block.logged.outcome
    assert outcome
    if not ran(logged):
        return []
    failed = bool(outcome.exit_code) or outcome.is_error
    command = logged.call.content.text if logged.call else logged.subject
    if not failed and not re.search(r"[|;]", command):
        return []
    text = outcome.text
    with suppress(TareError, OSError):  # A lost blob must not stop a compaction.
        text = text_of(block, blobs) if outcome.whole else text
    lines = [line[:400] for line in text.split("\n") if line.strip()]
    found = [line for line in lines if SURE_FAILURE.search(line)]
    if failed and not found:
        found = (
            [line for line in lines if LIKELY_FAILURE.search(line)] or lines[-3:] or ["(no output)"]
        )
    distinct = list(dict.fromkeys(one_line(line, 200) for line in found))
    return distinct if len(distinct) <= 5 else [*distinct[:3], *distinct[-2:]]
