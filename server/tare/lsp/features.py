"""The standard requests, on source files and on the transcript document."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types
from msgspec import to_builtins

from tare.context.exclusion import exclusion_of, inclusion_of
from tare.lsp.buffers import file_of
from tare.lsp.client import Client, parse
from tare.lsp.server import ACTION_KIND
from tare.schema.base import parsed
from tare.schema.errors import TareError
from tare.schema.text import one_line, split_lines
from tare.service import selection
from tare.service.forecasts import forecast
from tare.service.views import files
from tare.service.views.actions import Action, Pin, file_actions, item_actions, priced_actions
from tare.service.views.document import TranscriptDocument, session_of
from tare.service.views.segments import note_of
from tare.service.wire.context import Blocks, Change
from tare.workspace.files import resolve

_QUOTED_OR_BARE = (re.compile(r"""(?<=(["'`]))[^"'`\n]+(?=\1)"""), re.compile(r"[\w./\\~+-]+"))


async def hover(client: Client, params: types.HoverParams) -> types.Hover | None:
    uri, position = params.text_document.uri, params.position
    if document := await _document(client, uri):
        text = await _about_item(client, document, position.line)
    else:
        text = await _about_file(client, uri, position)
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text)) if text else None


async def code_actions(client: Client, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Never on the editor's own initiative, which would keep its lightbulb lit."""
    only, uri = params.context.only, params.text_document.uri
    if only and not any(
        f"{ACTION_KIND}.".startswith(f"{getattr(it, 'value', it)}.") for it in only
    ):
        return []
    if not only and params.context.trigger_kind == types.CodeActionTriggerKind.Automatic:
        return []
    start, end = params.range.start, params.range.end
    last = end.line - (end.character == 0 and end.line > start.line)
    actions: list[Action] = []
    if document := await _document(client, uri):
        agent = await client.app.agent(document.session_id)
        actions = await priced_actions(agent, document.between(start.line, last))
    elif file := file_of(uri):
        # Helix's cursor is a selection of one character.
        selected = end.character - start.character > 1 or last > start.line
        selected = selected or (start.character == 0 and end.line > start.line)
        agent, lines = await client.app.in_view(), (start.line + 1, last + 1)
        try:
            actions = await file_actions(agent, file, lines, selected=selected)
        except TareError:  # An error here would spoil the language's own fixes.
            return []
    return [types.CodeAction(it.title, ACTION_KIND, command=_command(it)) for it in actions]


async def execute(client: Client, command: str, *arguments: Any) -> None:
    given = arguments[0] if arguments else None
    if command in ("tare.exclude", "tare.include"):
        blocks = parse(Blocks, given)
        entry_for = exclusion_of if command == "tare.exclude" else inclusion_of
        agent = await client.app.agent(blocks.session_id)
        await selection.change(agent, blocks.block_ids, entry_for)
        return
    pin = parse(Pin, given)
    agent = await client.app.agent(pin.session_id)
    if command == "tare.pin":
        await selection.pin(agent, pin.path, pin.start, pin.end)
    else:
        await selection.unpin(agent, pin.path)


async def code_lenses(client: Client, params: types.CodeLensParams) -> list[types.CodeLens]:
    document = await _document(client, params.text_document.uri)
    if document is None:
        return []
    return [
        types.CodeLens(_span(line, line), _command(action))
        for segment, line in document.placed()
        for action in item_actions(document.session_id, [segment.item])
    ]


async def folding_ranges(
    client: Client, params: types.FoldingRangeParams
) -> list[types.FoldingRange] | None:
    """None for a source file, which leaves folding to its own server or to indentation."""
    document = await _document(client, params.text_document.uri)
    if document is None:
        return None
    return [
        types.FoldingRange(line, line + len(segment.lines) - 2)
        for segment, line in document.placed()
        if len(segment.lines) > 2
    ]


async def symbols(
    client: Client, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | None:
    document = await _document(client, params.text_document.uri)
    if document is None:
        return None
    return [
        types.DocumentSymbol(
            name=one_line(f"{segment.item.id} {segment.item.role}: {segment.item.label}"),
            kind=types.SymbolKind.String,
            range=_span(line, line + len(segment.lines) - 1),
            selection_range=_span(line, line),
            detail=note_of(segment.item),
        )
        for segment, line in document.placed()
        if segment.item.is_block
    ]


async def _document(client: Client, uri: str) -> TranscriptDocument | None:
    session_id = session_of(uri)
    return await client.document(session_id) if session_id else None


async def _about_item(client: Client, document: TranscriptDocument, line: int) -> str | None:
    item = next((it for it in document.between(line, line) if it.is_block), None)
    if item is None:
        return None
    about = f"Block {item.id} · {note_of(item)} · {item.sent_tokens:,} in the next request"
    if item.state not in ("included", "excluded", "pruned"):
        return about
    verb = "exclude" if item.state == "included" else "include"
    change = parsed(Change, {"sessionId": document.session_id, verb: [item.id]})
    return f"{about}\n{verb.capitalize()}: {(await forecast(client.app, change)).text}"


async def _about_file(client: Client, uri: str, position: types.Position) -> str | None:
    app, file = client.app, file_of(uri)
    try:
        where = client.options.hover or app.bench.settings().config.editor.hover
    except TareError as error:
        return f"Tare: {error}"
    if file is None or where == "off" or (where == "first-line" and position.line > 0):
        return None
    named = _named_file(client, file, position)
    for candidate in filter(None, (named, file)):
        try:
            weight = await files.weigh_file(await app.in_view(), candidate, named=candidate != file)
        except TareError:  # Binary, or too large to weigh.
            continue
        return f"Tare: {weight.text}"
    return None


def _named_file(client: Client, file: Path, position: types.Position) -> Path | None:
    """The other file that the path under the cursor names, from here or from the root."""
    lines = split_lines(client.buffers.shown(file) or "")
    if position.line >= len(lines) or len(line := lines[position.line]) > 2000:
        return None
    codec = client.server.workspace.position_codec
    column = codec.position_from_client_units(
        [line], types.Position(0, position.character)
    ).character
    found = (it for pattern in _QUOTED_OR_BARE for it in pattern.finditer(line))
    for name in (it[0].rstrip(".") for it in found if it.start() <= column < it.end()):
        for folder in (file.parent, client.app.bench.root) if re.search(r"[./\\]", name) else ():
            with suppress(TareError, OSError):
                if (path := resolve(folder, name)) != file and path.is_file():
                    return path
    return None


def _command(action: Action) -> types.Command:
    return types.Command(
        title=action.title, command=action.command, arguments=[to_builtins(action.argument)]
    )


def _span(first: int, last: int) -> types.Range:
    return types.Range(types.Position(first, 0), types.Position(last, 0))
