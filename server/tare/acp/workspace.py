"""One folder of the client's, with the sessions that it has open there."""

from collections.abc import Sequence
from pathlib import Path

from acp import Client, RequestError
from acp import schema as s

from tare.acp.abilities import Abilities
from tare.acp.buffers import Buffers
from tare.acp.errors import INVALID, NOT_FOUND
from tare.acp.thread import Thread
from tare.config.launch import Launch
from tare.schema.errors import TareError
from tare.schema.mcp import McpServerConfig
from tare.schema.ports import Approval, Verdict
from tare.service import sessions
from tare.service.app import App
from tare.service.views.feed import News
from tare.service.wire.sessions import NewSession

McpServer = s.McpServerStdio | s.HttpMcpServer | s.SseMcpServer | s.AcpMcpServer


class Workspace:
    def __init__(
        self,
        client: Client,
        able: Abilities,
        folder: Path,
        servers: Sequence[McpServer],
    ) -> None:
        self._client, self._able, self._buffers = client, able, Buffers(client, able, folder)
        self.app = App(folder, self._buffers, self, self._hear)
        self.app.hears_mid_turn = False
        self.app.bench.launch = Launch({it.name: _server(it) for it in servers})
        self.threads: dict[str, Thread] = {}

    async def draft(self) -> str:
        """Editors open a thread unasked, so it is stored only once something happens in it."""
        return (await sessions.new(self.app, NewSession(draft=True))).session_id

    async def open(self, session_id: str, *, replay: bool) -> Thread:
        if not self.app.is_draft(session_id):
            try:
                self.app.bench.archive.path(session_id)
            except TareError as error:
                raise RequestError(NOT_FOUND, str(error)) from None
        thread = self.threads.get(session_id) or Thread(
            self._client, self._able, self.app, self._buffers, await self.app.agent(session_id)
        )
        self.threads[session_id] = thread
        try:
            await thread.open(replay=replay)
        except BaseException:
            del self.threads[session_id]
            raise
        return thread

    async def leave(self, session_id: str) -> None:
        await self.threads[session_id].stop()
        self.threads.pop(session_id, None)
        await self.app.forget(session_id)
        if not self.threads:
            self.app.bench.mcp.sync({}, self.app.bench.root, frozenset())

    async def approve(self, approval: Approval) -> Verdict:
        thread = self.threads.get(approval.session_id)
        return await thread.approve(approval) if thread else Verdict(decision="deny")

    def _hear(self, news: News) -> None:
        if thread := self.threads.get(news.session_id):
            thread.hear(news)


def _server(given: McpServer) -> McpServerConfig:
    if isinstance(given, s.AcpMcpServer):
        raise RequestError(INVALID, f"The MCP server {given.name} must use stdio, HTTP or SSE.")
    if isinstance(given, s.McpServerStdio):
        variables = {it.name: it.value for it in given.env}
        return McpServerConfig(command=given.command, args=tuple(given.args), env=variables)
    headers = {it.name: it.value for it in given.headers}
    return McpServerConfig(type=given.type, url=given.url, headers=headers)
