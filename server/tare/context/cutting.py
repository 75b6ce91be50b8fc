"""Cuts entries into blocks."""

import hashlib
import json
import re
from typing import Any, assert_never

import msgspec
from msgspec.structs import replace

from tare.context.blocks import Content, Kind, LoggedBlock
from tare.schema import entries as e
from tare.schema.arguments import parse_arguments
from tare.schema.endings import NO_RESULT
from tare.schema.prompt import CallPiece, Piece, ReasoningPiece, ResultPiece, TextPiece
from tare.schema.text import one_line

_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SUBJECTS = ("command", "cmd", "pattern", "path", "file_path", "query", "task", "name", "id", "url")
_PATCHED = re.compile(r"^\*\*\* \w+ File: *(.+)", re.MULTILINE)


def as_note(logged: LoggedBlock) -> LoggedBlock:
    """A source as it is told in the conversation."""
    assert logged.source
    if logged.source.note is None:
        return logged
    told = text_content(logged.source.note)
    return replace(logged, content=told, label=f"{logged.label} (changed)")


def renamed(call: LoggedBlock) -> LoggedBlock:
    """A call whose id an earlier one has taken."""
    piece = call.content.piece
    assert isinstance(piece, CallPiece)
    content = replace(call.content, piece=replace(piece, call_id=_own_call_id(call.id)))
    return replace(call, content=content)


def stand_in(logged: LoggedBlock, text: str, for_several: bool = False) -> Content:
    """Other text in a block's place, in a piece of the same sort."""
    piece: Piece | None = logged.content.piece
    if isinstance(piece, CallPiece):
        arguments, parsed = _arguments(text)
        piece = replace(piece, arguments=arguments, input=parsed)
    elif isinstance(piece, ResultPiece):
        piece = ResultPiece(piece.call_id, text, piece.is_error and not for_several)
    else:
        piece = TextPiece(text)
    return Content(text, digest(text), piece)


def digest(text: str, images: tuple[e.Image, ...] = ()) -> int:
    hashed = hashlib.sha256(text.encode(errors="surrogatepass"))
    for image in images:
        hashed.update(image.blob.encode())
    return int.from_bytes(hashed.digest()[:8]) >> 1


def text_content(text: str, images: tuple[e.Image, ...] = ()) -> Content:
    piece = TextPiece(text, images=images) if text.strip() else None
    return Content(text, digest(text, images), piece)


def cut(entry: e.Entry) -> list[LoggedBlock]:
    own = str(entry.id)
    match entry:
        case e.Snapshot():
            return [
                _source(e.part_id(entry.id, index), entry, source)
                for index, source in enumerate(entry.sources)
            ]
        case e.UserMessage():
            found = [
                LoggedBlock(own, entry, "user", one_line(entry.text), text_content(entry.text))
            ]
            for index, item in enumerate(entry.attachments):
                images = (item.image,) if item.image else ()
                content = text_content(item.text if item.text.strip() else item.label, images)
                block_id = e.part_id(entry.id, index)
                label = one_line(item.label)
                found.append(LoggedBlock(block_id, entry, "attachment", label, content, item.file))
            return [logged for logged in found if logged.content.piece]
        case e.Note():
            outcome, label = entry.outcome, one_line(entry.label)
            content = text_content(outcome.text if outcome.text.strip() else "(no output)")
            return [
                LoggedBlock(own, entry, entry.kind, label, content, outcome=outcome, subject=label)
            ]
        case e.Reply():
            parts = (_part(entry, index, part) for index, part in enumerate(entry.parts))
            return [logged for logged in parts if logged]
        case e.Result():
            content = Content(entry.outcome.text, digest(entry.outcome.text), None)
            label = one_line(entry.outcome.text)
            return [LoggedBlock(own, entry, "toolResult", label, content, outcome=entry.outcome)]
        case e.Compaction():
            label = f"summary of {len(entry.covers):,} entries"
            summary = text_content(f"{entry.preface}\n\n{entry.summary}".strip())
            ledger = text_content(entry.ledger)
            found = [
                LoggedBlock(own, entry, "summary", label, summary),
                LoggedBlock(e.part_id(entry.id, 0), entry, "ledger", "ledger of facts", ledger),
            ]
            return [logged for logged in found if logged.content.piece]
        case e.Unlogged():
            label = "system prompt and tools of the imported agent"
            return [LoggedBlock(own, entry, "unlogged", label, Content("", 0, None))]
    return []


def _source(block_id: str, entry: e.Entry, source: e.Source) -> LoggedBlock:
    if source.tool:
        text = msgspec.json.encode(source.tool).decode()
        content = Content(text, digest(text), None)
    else:
        content = text_content(source.text)
    label = one_line(source.label)
    return LoggedBlock(block_id, entry, source.kind, label, content, source.file, source)


def _part(entry: e.Reply, index: int, part: e.Part) -> LoggedBlock | None:
    block_id = e.part_id(entry.id, index)
    kind: Kind
    piece: Piece | None
    match part:
        case e.Text():
            if not part.text.strip():
                return None
            kind, piece = "assistant", TextPiece(part.text, part.native)
        case e.Reasoning():
            if part.native is None and not part.text.strip():
                return None
            kind = "reasoning"
            piece = None if part.native is None else ReasoningPiece(part.text, part.native)
        case e.ToolCall():
            return _call(block_id, entry, part)
        case _:
            assert_never(part)
    label = one_line(part.text) or "(hidden by the provider)"
    return LoggedBlock(block_id, entry, kind, label, Content(part.text, digest(part.text), piece))


def _call(block_id: str, entry: e.Reply, part: e.ToolCall) -> LoggedBlock:
    arguments, parsed = _arguments(part.arguments)
    call_id = part.call_id if _CALL_ID.fullmatch(part.call_id) else _own_call_id(block_id)
    name = re.sub(r"[^A-Za-z0-9_-]", "_", part.name)[:64] or "unnamed"
    named = (parsed[key] for key in _SUBJECTS if parsed.get(key))
    found = next(named, "") or _PATCHED.findall(str(parsed.get("input", "")))
    subject = one_line(" ".join(map(str, found)) if isinstance(found, list) else str(found), 200)
    piece = CallPiece(call_id, name, arguments, parsed, part.native)
    content = Content(arguments, digest(arguments), piece)
    label = one_line(f"{name} {subject}")
    return LoggedBlock(block_id, entry, "toolCall", label, content, tool=name, subject=subject)


def result_of(call: LoggedBlock, entry: e.Result | None) -> LoggedBlock:
    """A call's result, or the stand-in for one that has not come."""
    piece = call.content.piece
    assert isinstance(piece, CallPiece)
    outcome = entry.outcome if entry else e.Outcome(text=NO_RESULT, is_error=True)
    text = outcome.text if outcome.text.strip() else "(no output)"
    sent = ResultPiece(piece.call_id, text, outcome.is_error, outcome.images)
    return LoggedBlock(
        str(entry.id) if entry else e.awaited_id(call.id),
        entry or call.entry,
        "toolResult",
        call.label,
        Content(text, digest(text, outcome.images), sent),
        outcome.file,
        outcome=outcome,
        tool=call.tool,
        subject=call.subject,
        call=call,
    )


def _own_call_id(block_id: str) -> str:
    return f"tare_{block_id.replace('.', '_')}"


def _arguments(written: str) -> tuple[str, dict[str, Any]]:
    """A JSON object that every provider takes, as close to what was written as can be."""
    try:
        parsed = parse_arguments(written, strict=True)
    except ValueError:
        parsed = {"malformed_arguments": written}
        return json.dumps(parsed, ensure_ascii=False), parsed
    # Blank arguments, and those with an escaped lone surrogate, were mended in parsing.
    mended = not written.strip() or (
        _SURROGATE_ESCAPE.search(written) and parsed != json.loads(written)
    )
    return json.dumps(parsed, ensure_ascii=False) if mended else written, parsed
