"""Two clients with one face: `tare` calls the service in-process, `connect()` a real server.

Both make their session on first use, and answer approvals with `answer`: a decision, or a
function of the approval that returns a verdict, at once or when awaited.
"""

import asyncio
import inspect
import json
import sys
from importlib import import_module
from pathlib import Path

import msgspec
import pytest
import pytest_lsp
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from tare.lsp.connection import plain_converter
from tare.schema.base import parsed
from tare.schema.errors import TareError
from tare.schema.ports import NoEditor, Verdict
from tare.service.app import App
from tare.service.protocol import METHODS
from tare.service.wire.transcript import Status, TextAppended

REFUSED = (TareError, JsonRpcException)
SERVE = (sys.executable, "-m", "tare", "serve", "--stdio")


class Client:
    def __init__(self, root):
        self.root = root
        self.session = None
        self.answer = "once"
        self.approvals = []
        self.news = []
        """`(method, params)` of each notification."""
        self.items = []
        """The transcript, as the notifications alone have kept it."""
        self.status = None
        self._heard = asyncio.Event()

    async def new(self):
        return await self.open((await self.request("tare/session/new", {}))["sessionId"])

    async def open(self, session):
        self.session = None
        transcript = await self.request("tare/session/open", {"sessionId": session})
        self.session = session
        self.items, self.status = list(transcript["items"]), transcript["status"]
        return session

    async def call(self, method, **params):
        session = self.session or await self.new()
        return await self.request(method, {"sessionId": session, **params})

    async def send(self, text, **params):
        return await self.call("tare/chat/send", text=text, **params)

    async def start(self, text):
        """Send without waiting for the turn's end."""
        self.session or await self.new()
        return asyncio.ensure_future(self.send(text))

    async def cancel(self):
        await self.call("tare/chat/cancel")

    async def inspect(self):
        return await self.call("tare/context/inspect")

    async def exclude(self, *ids):
        return await self.call("tare/context/exclude", blockIds=list(ids))

    async def include(self, *ids):
        return await self.call("tare/context/include", blockIds=list(ids))

    async def compact(self, **params):
        return await self.call("tare/context/compact", **params)

    async def blocks(self, kind=None, label=""):
        blocks = (await self.inspect())["blocks"]
        return [it for it in blocks if kind in (None, it["kind"]) and label in it["label"]]

    async def block(self, kind=None, label=""):
        """The last one that matches."""
        return (await self.blocks(kind, label))[-1]

    async def text_of(self, block):
        return await self.call("tare/context/block", blockId=block["id"])

    async def until(self, condition):
        """Wait for the notification that makes this true."""
        async with asyncio.timeout(60):
            while not condition():
                self._heard.clear()
                await self._heard.wait()

    def texts(self, *kinds):
        return [item["text"] for item in self.items if item["kind"] in kinds]

    def hear(self, method, params):
        self.news.append((method, params))
        self._heard.set()
        if params.get("sessionId") != self.session:
            return
        if method == "tare/transcript/appended":
            at = [item["id"] for item in self.items].index(params["itemId"])
            self.items[at] = {**self.items[at], "text": self.items[at]["text"] + params["text"]}
        elif method == "tare/transcript/changed":
            self.status = params["status"]
            self.items = [item for item in self.items if item["id"] not in params["removed"]]
            for placed in params["placed"]:
                self.items = [item for item in self.items if item["id"] != placed["item"]["id"]]
                ids = [None, *(item["id"] for item in self.items)]
                self.items.insert(ids.index(placed["after"]), placed["item"])

    async def decide(self, approval):
        self.approvals.append(approval)
        self._heard.set()
        verdict = self.answer(approval) if callable(self.answer) else self.answer
        verdict = await verdict if inspect.isawaitable(verdict) else verdict
        return {"decision": verdict} if isinstance(verdict, str) else verdict


class InProcess(Client):
    def __init__(self, root):
        super().__init__(root)
        self.app = App(root, NoEditor(), self, self._listen)

    async def request(self, name, params):
        method = next(method for method in METHODS if method.name == name)
        module, _, function = method.use_case.rpartition(".")
        use_case = getattr(import_module(f"tare.service.{module}"), function)
        result = await use_case(self.app, parsed(method.params, params))
        return as_json(result)

    async def approve(self, approval):
        return parsed(Verdict, await self.decide(as_json(approval)))

    async def restart(self):
        await self.app.close()
        self.app = App(self.root, NoEditor(), self, self._listen)
        await self.open(self.session)

    @property
    def log(self):
        """The session as it is on disk."""
        return self.app.bench.archive.open(self.session)

    def _listen(self, news):
        what = "appended" if isinstance(news, TextAppended) else "changed"
        self.hear(f"tare/transcript/{what}", as_json(news))


class Connected(Client):
    """`lsp` is the pytest-lsp client. It plays an editor, whose open files are `buffers`."""

    def __init__(self, root):
        super().__init__(root)
        self.buffers, self.versions = {}, {}
        self.lsp = pytest_lsp.LanguageClient(converter_factory=_converter)
        for method in METHODS:
            if method.sender == "server" and method.result is None:
                self.lsp.feature(method.name)(self._listener(method.name))

        @self.lsp.feature("tare/approval/request")
        async def approve(params):
            return await self.decide(params)

        @self.lsp.feature(types.WORKSPACE_APPLY_EDIT)
        def apply_edit(params):
            for uri, edits in params.edit.changes.items():
                self.type(uri, _edited(self.buffers[uri], edits))
            return types.ApplyWorkspaceEditResult(applied=True)

    async def launch(self, options=None, capabilities=None, command=SERVE):
        await self.lsp.start_io(*command, cwd=self.root)
        self.process = self.lsp._server
        self.initialized = await self.lsp.initialize_session(
            types.InitializeParams(
                capabilities=capabilities or types.ClientCapabilities(),
                root_uri=self.root.as_uri(),
                initialization_options=options,
            )
        )

    async def request(self, method, params):
        return await self.lsp.protocol.send_request_async(method, params)

    async def close(self):
        for unanswered in list(self.lsp.protocol._request_futures.values()):
            unanswered.cancel()
        if self.process.returncode is None:
            await self.lsp.shutdown_session()
        await self.lsp.stop()

    def edit_file(self, name, text=None):
        """Open a file, with unsaved text if that is given. Returns its URI."""
        path = self.root / name
        uri = path.as_uri()
        self.buffers[uri] = path.read_bytes().decode("utf-8-sig") if text is None else text
        self.versions[uri] = 1
        item = types.TextDocumentItem(uri, "python", 1, self.buffers[uri])
        self.lsp.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def type(self, uri, text):
        self.buffers[uri] = text
        self.versions[uri] += 1
        self.lsp.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(version=self.versions[uri], uri=uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def save(self, uri):
        Path(to_fs_path(uri)).write_bytes(self.buffers[uri].encode())
        saved = types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri))
        self.lsp.text_document_did_save(saved)

    async def hover(self, uri, line=0, character=0):
        place = types.TextDocumentIdentifier(uri), types.Position(line, character)
        found = await self.lsp.text_document_hover_async(types.HoverParams(*place))
        return found and found.contents.value

    async def actions(self, uri, start=(0, 0), end=None, **context):
        """By title."""
        found = await self.lsp.text_document_code_action_async(
            types.CodeActionParams(
                types.TextDocumentIdentifier(uri),
                types.Range(types.Position(*start), types.Position(*(end or start))),
                types.CodeActionContext([], **context),
            )
        )
        return {action.title: action for action in found}

    async def act(self, uri, words, *where):
        """Run the code action whose title holds these words."""
        (action,) = (
            it for title, it in (await self.actions(uri, *where)).items() if words in title
        )
        await self.lsp.workspace_execute_command_async(
            types.ExecuteCommandParams(action.command.command, action.command.arguments)
        )

    def _listener(self, method):
        return lambda params: self.hear(method, params)


def _converter():
    """lsprotocol takes any code action that has a command for a bare command."""
    converter = plain_converter()
    converter.register_structure_hook(
        types.Command | types.CodeAction, lambda it, _: converter.structure(it, types.CodeAction)
    )
    return converter


def _edited(text, edits):
    """Positions are UTF-16 code units, in lines that end only at LF."""
    data = text.encode("utf-16-le")
    lines = [len((line + "\n").encode("utf-16-le")) for line in text.split("\n")]
    for edit in reversed(edits):
        ends = edit.range.start, edit.range.end
        start, end = (sum(lines[: at.line]) + 2 * at.character for at in ends)
        data = data[:start] + edit.new_text.encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")


@pytest.fixture
async def tare(root, home, fake):
    """In-process, on the fake's Claude. Call `fake.configure` again for anything else."""
    fake.configure(home)
    client = InProcess(root)
    yield client
    await client.app.close()


@pytest.fixture
async def connect(root):
    """Starts a real server, with the environment as it is then."""
    clients = []

    async def start(options=None, capabilities=None):
        clients.append(Connected(root))
        await clients[-1].launch(options, capabilities)
        return clients[-1]

    yield start
    for client in clients:
        await client.close()


def as_json(record):
    return json.loads(json.dumps(msgspec.to_builtins(record)))


def status_with(**fields):
    """For a test that looks at none of the others."""
    return Status(**dict.fromkeys(Status.__struct_fields__) | {"grants": ""} | fields)
