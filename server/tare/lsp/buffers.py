"""The editor's open files, as the agent's Editor."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types
from msgspec import Struct
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from tare.disk.saved import Stamp, stamp
from tare.schema.base import parsed
from tare.schema.errors import TareError
from tare.schema.ports import Diagnostic
from tare.service.wire.setup import Diagnostics, DiagnosticsWanted, FileRef, Options
from tare.workspace.files import BOM, read_bytes
from tare.workspace.line_changes import line_changes

_ANSWER_SECONDS = 20


class _Buffer(Struct):
    uri: str
    text: str
    version: int | None
    clean: str | None
    """The text when it last matched the disk. LSP itself does not say what is unsaved."""
    compared: Stamp = None
    last_save: tuple[str, str] | None = None


class Buffers:
    def __init__(self, server: LanguageServer, options: Options) -> None:
        self._server, self._options = server, options
        self._open: dict[Path, _Buffer] = {}
        self._paths: dict[str, Path] = {}

    def opened(self, uri: str) -> None:
        if path := file_of(uri):
            document = self._server.workspace.get_text_document(uri)
            text, disk = document.source, _on_disk(path)
            # In another encoding only the editor can read it, so its word is taken.
            clean = text if disk is None or _same(text, disk) else disk
            self._paths[uri] = path
            self._open[path] = _Buffer(uri, text, document.version, clean, stamp(path))

    def changed(self, uri: str) -> None:
        path = self._paths.get(uri)
        if path and (buffer := self._open.get(path)):
            document = self._server.workspace.get_text_document(uri)
            buffer.text, buffer.version = document.source, document.version
            now = stamp(path)
            if now != buffer.compared and _same(buffer.text, _on_disk(path)):  # A reload.
                buffer.clean, buffer.compared = buffer.text, now

    def saved(self, uri: str) -> None:
        path = self._paths.get(uri)
        if path and (buffer := self._open.get(path)):
            # A change that is reported after the write passes for a reload, and hides the typing.
            base = None if buffer.clean == buffer.text else buffer.clean
            buffer.last_save = None if base is None else (base, buffer.text)
            buffer.clean, buffer.compared = buffer.text, stamp(path)

    def closed(self, uri: str) -> None:
        if path := self._paths.pop(uri, None):
            self._open.pop(path, None)

    async def look(self, paths: Iterable[Path]) -> None:
        """The editor reports each change unasked."""

    def is_open(self, path: Path) -> bool:
        return path in self._open

    def open_paths(self) -> list[Path]:
        return list(self._open)

    def unsaved(self, path: Path) -> str | None:
        buffer = self._open.get(path)
        if buffer is None or (text := buffer.text) == buffer.clean:
            return None
        disk = _on_disk(path)
        return None if disk is not None and _plain(text) == _plain(disk) else text

    def last_save(self, path: Path) -> tuple[str, str] | None:
        return self._open[path].last_save if path in self._open else None

    def shown(self, path: Path) -> str | None:
        """What the positions in a request refer to."""
        return self._open[path].text if path in self._open else None

    async def apply(self, path: Path, text: str) -> None:
        buffer = self._open.get(path)
        if buffer is None:
            raise TareError(f"{path.name} was just closed in the editor. Try again.")
        version, edits = buffer.version, self._edits(buffer.text, text)
        able = self._server.client_capabilities.workspace
        if able and able.workspace_edit and able.workspace_edit.document_changes:
            target = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, version)
            edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(target, edits)])
        else:
            edit = types.WorkspaceEdit(changes={buffer.uri: edits})
        asked = self._server.workspace_apply_edit_async(
            types.ApplyWorkspaceEditParams(edit, "Tare")
        )
        try:
            answer = await asyncio.wait_for(asked, _ANSWER_SECONDS)
        except (JsonRpcException, TimeoutError) as error:
            unable = getattr(error, "code", None) == types.ErrorCodes.MethodNotFound
            if unable and not self._options.save and self.unsaved(path) is None:
                return  # The file is then written on disk, for the editor to reload.
            raise TareError(f"The editor did not apply the edit: {error or 'no answer'}.") from None
        if not answer.applied:
            why = answer.failure_reason or "the user may be typing in it. Read it again"
            raise TareError(f"The editor refused the edit to {path.name}: {why}.")
        if buffer.version == version:  # Editors report changes after a pause.
            buffer.text = text

    async def save(self, path: Path) -> bool:
        buffer = self._open.get(path)
        if buffer is None:
            return False
        if self._options.save:
            try:
                await self._ask("tare/editor/save", FileRef(uri=buffer.uri))
            except (JsonRpcException, TimeoutError) as error:
                told = f"The edit is in the editor, which did not save it: {error or 'no answer'}."
                raise TareError(f"{told} Commands still see the old text.") from None
        buffer.clean = buffer.text
        return self._options.save

    async def diagnostics(self, path: Path | None) -> list[Diagnostic] | None:
        if not self._options.diagnostics:
            return None
        buffer = self._open.get(path) if path else None
        uri = buffer.uri if buffer else from_fs_path(str(path)) if path else None
        try:
            answer = await self._ask("tare/editor/diagnostics", DiagnosticsWanted(uri=uri))
            return list(parsed(Diagnostics, answer).diagnostics)
        except (JsonRpcException, TimeoutError, ValueError):
            return None

    async def _ask(self, method: str, params: object) -> object:
        asked = self._server.protocol.send_request_async(method, params)
        return await asyncio.wait_for(asked, _ANSWER_SECONDS)

    def _edits(self, old: str, new: str) -> list[types.TextEdit]:
        """Only the lines that differ, so that the cursor, folds and marks stay put."""
        before, after = _lines(old), _lines(new)

        def position(line: int) -> types.Position:
            if line == len(before) and before and before[-1][-1] not in "\r\n":
                units = self._server.workspace.position_codec.client_num_units(before[-1])
                return types.Position(line - 1, units)
            return types.Position(line, 0)

        return [
            types.TextEdit(types.Range(position(start), position(end)), "".join(after[first:last]))
            for start, end, first, last in line_changes(before, after)
        ]


def file_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def _on_disk(path: Path) -> str | None:
    """Empty if there is no such file, and None if it is not UTF-8."""
    try:
        return read_bytes(path).decode()
    except TareError:
        return ""
    except UnicodeDecodeError:
        return None


def _plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def _same(shown: str, disk: str | None) -> bool:
    """Neovim shows a last line end that the file may not have."""
    return disk is not None and _plain(shown) in (_plain(disk), _plain(disk) + "\n")
