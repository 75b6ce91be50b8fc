"""The editor at the other end: Tare's own methods, its approvals, and the news it gets."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tare.agent.changes import user_saved
from tare.lsp.buffers import Buffers, file_of
from tare.lsp.inspections import SentInspections
from tare.schema.base import Json, parsed
from tare.schema.entries import Notice
from tare.schema.errors import TareError, TurnFailed, explain
from tare.schema.ports import Approval, Verdict
from tare.schema.text import well_formed
from tare.service import sessions
from tare.service.app import App
from tare.service.protocol import METHODS, Method
from tare.service.views import files, labels
from tare.service.views.document import TranscriptDocument
from tare.service.views.feed import News
from tare.service.wire.base import Empty, SessionRef
from tare.service.wire.chat import Withdrawn
from tare.service.wire.context import Inspection
from tare.service.wire.setup import FileRef, FileWeight, Options
from tare.service.wire.transcript import Document, TextAppended

T = TypeVar("T")
JsonT = TypeVar("JsonT", bound=Json)

_UNANSWERED = "The editor left a question unanswered, so the turn stopped. Send a message to go on."


class Client:
    def __init__(self, server: LanguageServer, params: types.InitializeParams) -> None:
        self.server = server
        self.options = Options()
        try:
            self.options = parse(Options, params.initialization_options)
        except JsonRpcException as error:
            self.show(f"Tare ignores its initializationOptions. {error.message}")
        self.buffers = Buffers(server, self.options)
        self.app = App(_root(params), self.buffers, self, self._hear)
        self.app.on_list_changed = lambda: self._notify("tare/session/listChanged", Empty())
        self._documents: dict[str, TranscriptDocument] = {}
        self._transcripts: set[str] = set()
        self._inspections = SentInspections()
        for method in METHODS:
            if method.sender == "client":
                server.feature(method.name)(self._handler(method))

    async def answer(self, work: Awaitable[T]) -> T:
        """Turn any failure into an error that a user can read."""
        try:
            return await work
        except JsonRpcException:
            raise
        except Exception as error:
            # A stored one is shown by the transcript, which words it for a chat itself.
            stored, told = isinstance(error, TurnFailed), well_formed(explain(error))
            message = told if stored else labels.in_a_chat(told)
            code = types.LSPErrorCodes.RequestFailed
            raise JsonRpcException(message, code, {"stored": stored}) from None

    def show(self, text: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        self.server.window_show_message(types.ShowMessageParams(type=kind, message=text))

    def saved(self, uri: str) -> None:
        self.buffers.saved(uri)
        if file := file_of(uri):
            user_saved(self.app.bench, file)

    async def approve(self, approval: Approval) -> Verdict:
        protocol, request = self.server.protocol, f"approval-{approval.id}"
        asked = protocol.send_request_async("tare/approval/request", approval, request)
        try:
            return parsed(Verdict, await asked)
        except asyncio.CancelledError:
            # Some editors, Neovim among them, do not pass a server's cancellation on.
            self._notify("tare/approval/withdrawn", Withdrawn(id=approval.id))
            self._notify(types.CANCEL_REQUEST, Withdrawn(id=request))
            raise
        except (JsonRpcException, ValueError):
            await self._interrupt(approval.session_id)
            raise TareError("The editor gave no answer, so nothing was done.") from None

    async def document(self, session_id: str, *, afresh: bool = False) -> TranscriptDocument:
        if afresh or session_id not in self._documents:
            transcript = await sessions.open_session(self.app, SessionRef(session_id=session_id))
            self._documents[session_id] = TranscriptDocument(transcript)
        return self._documents[session_id]

    def _handler(self, method: Method) -> Callable[[Any], Awaitable[Any]]:
        async def handle(raw: Any) -> Any:
            params = parse(method.params, raw)
            token = raw.get("workDoneToken") if isinstance(raw, dict) else None
            if token is not None:
                self.server.work_done_progress.begin(token, types.WorkDoneProgressBegin("Tare"))
            try:
                return await self.answer(self._call(method, params))
            finally:
                if token is not None:
                    self.server.work_done_progress.end(token, types.WorkDoneProgressEnd())

        return handle

    async def _call(self, method: Method, params: Any) -> Json:
        if method.name == "tare/file/weight":
            return await self._file_weight(params)
        if method.name == "tare/document/open":
            return await self._open_document(params)
        if method.name == "tare/session/open":
            self._transcripts.add(params.session_id)
        elif method.name == "tare/session/close":
            self._transcripts.discard(params.session_id)
            self._documents.pop(params.session_id, None)
        module, _, function = method.use_case.rpartition(".")
        use_case = getattr(import_module(f"tare.service.{module}"), function)
        result: Json = await use_case(self.app, params)
        if isinstance(result, Inspection):
            return self._inspections.since(getattr(params, "since", None), result)
        return result

    async def _interrupt(self, session_id: str) -> None:
        """Stop the session's turn. That cancels the caller too, if it is part of the turn."""
        agent = await self.app.agent(session_id)
        if agent.chat.scheduler.running:
            agent.session.append(Notice(text=_UNANSWERED))
            await asyncio.shield(agent.chat.scheduler.stop())

    async def _file_weight(self, params: FileRef) -> FileWeight:
        if (file := file_of(params.uri)) is None:
            raise TareError(f"{params.uri} is not a file.")
        return await files.weigh_file(await self.app.in_view(), file)

    async def _open_document(self, params: SessionRef) -> Document:
        return (await self.document(params.session_id, afresh=True)).whole()

    def _hear(self, news: News) -> None:
        document = self._documents.get(news.session_id)
        if document:
            self._notify("tare/document/changed", document.take(news))
        if document is None or news.session_id in self._transcripts:
            what = "appended" if isinstance(news, TextAppended) else "changed"
            self._notify(f"tare/transcript/{what}", news)

    def _notify(self, method: str, params: Json) -> None:
        with suppress(BrokenPipeError):  # The editor has gone; the end of input closes the rest.
            self.server.protocol.notify(method, params)


def parse(model: type[JsonT], raw: Any) -> JsonT:
    try:
        # Lua cannot tell an empty object from an empty list.
        return parsed(model, raw or {})
    except ValueError as error:
        raise JsonRpcInvalidParams(f"Wrong params. {well_formed(str(error))}.") from None


def _root(params: types.InitializeParams) -> Path:
    folders = params.workspace_folders or ()
    uri = params.root_uri or next((folder.uri for folder in folders), None)
    return Path((uri and to_fs_path(uri)) or params.root_path or Path.cwd())
