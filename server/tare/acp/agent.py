"""The protocol's methods. Tare's service is imported only once `initialize` has been answered."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from acp import PROTOCOL_VERSION, Client, RequestError
from acp import schema as s

from tare import VERSION
from tare.acp import login
from tare.acp.abilities import Abilities, abilities
from tare.acp.errors import AUTH_REQUIRED, FAILED, INVALID, NOT_FOUND
from tare.schema.errors import explain
from tare.schema.text import one_line, well_formed

if TYPE_CHECKING:
    from tare.acp.prompts import Block
    from tare.acp.thread import Thread
    from tare.acp.workspace import McpServer, Workspace

P = ParamSpec("P")
T = TypeVar("T")
Initial = Sequence[s.InitialSessionConfigOption1 | s.InitialSessionConfigOption2]


def _explained(
    method: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    """Turn any failure into an error that a user can read."""

    @functools.wraps(method)
    async def answer(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return await method(*arguments, **named)
        except RequestError:
            raise
        except Exception as error:
            from tare.acp.labels import prose

            raise RequestError(FAILED, prose(well_formed(explain(error)))) from None

    return answer


class TareAgent:
    _client: Client

    def __init__(self) -> None:
        self._able = Abilities()
        self._workspaces: dict[tuple[Path, str], Workspace] = {}
        """Sessions share one if they have the same folder and the same servers."""

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(
        self,
        client_capabilities: s.ClientCapabilities | None = None,
        client_info: s.Implementation | None = None,
        **_: Any,
    ) -> s.InitializeResponse:
        able = client_capabilities or s.ClientCapabilities()
        self._able = abilities(able, client_info)
        return s.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_info=s.Implementation(name="tare", title="Tare", version=VERSION),
            auth_methods=login.methods(able),
            agent_capabilities=s.AgentCapabilities(
                load_session=True,
                prompt_capabilities=s.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=s.McpCapabilities(http=True, sse=True),
                session_capabilities=s.SessionCapabilities(
                    list=s.SessionListCapabilities(),
                    resume=s.SessionResumeCapabilities(),
                    close=s.SessionCloseCapabilities(),
                    delete=s.SessionDeleteCapabilities(),
                    title=s.SessionTitleCapabilities(),
                ),
            ),
        )

    @_explained
    async def authenticate(self, method_id: str, **_: Any) -> s.AuthenticateResponse:
        """Keys are stored outside the protocol, so this only checks that there is one."""
        from tare.service import prompt_box

        if method_id not in login.IDS:
            raise RequestError(INVALID, f"There is no way to sign in named {one_line(method_id)}.")
        known = [*self._workspaces.values()] or [self._workspace(str(Path.cwd()), ())]
        lacking = [await prompt_box.lacking_anew(it.app) for it in known]
        if all(lacking):
            raise RequestError(AUTH_REQUIRED, str(lacking[-1]))
        return s.AuthenticateResponse()

    @_explained
    async def new_session(
        self,
        cwd: str,
        mcp_servers: "Sequence[McpServer] | None" = None,
        config_options: Initial | None = None,
        **_: Any,
    ) -> s.NewSessionResponse:
        workspace = self._workspace(cwd, mcp_servers or ())
        thread = await self._open(workspace, await workspace.draft(), config_options, replay=False)
        return s.NewSessionResponse(session_id=thread.id, **thread.choices())

    @_explained
    async def load_session(
        self,
        cwd: str,
        session_id: str,
        mcp_servers: "Sequence[McpServer] | None" = None,
        config_options: Initial | None = None,
        **_: Any,
    ) -> s.LoadSessionResponse:
        workspace = self._workspace(cwd, mcp_servers or ())
        thread = await self._open(workspace, session_id, config_options, replay=True)
        return s.LoadSessionResponse(**thread.choices())

    @_explained
    async def resume_session(
        self,
        cwd: str,
        session_id: str,
        mcp_servers: "Sequence[McpServer] | None" = None,
        config_options: Initial | None = None,
        **_: Any,
    ) -> s.ResumeSessionResponse:
        workspace = self._workspace(cwd, mcp_servers or ())
        thread = await self._open(workspace, session_id, config_options, replay=False)
        return s.ResumeSessionResponse(**thread.choices())

    @_explained
    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> s.ListSessionsResponse:
        from tare.service import everywhere

        for workspace in self._workspaces.values():  # Zed asks once it shows a thread.
            for thread in workspace.threads.values():
                thread.offer_again()
        folders = {str(folder) for folder, _ in self._workspaces}
        if cwd is None and not self._able.loads_anywhere and len(folders) == 1:
            (cwd,) = folders
        root = None if cwd is None else _absolute(cwd).resolve()
        found, more = await asyncio.to_thread(everywhere.page, root, cursor)
        rows = [
            s.SessionInfo(
                session_id=it.session_id,
                cwd=cwd or it.workspace,
                title=it.title,
                updated_at=datetime.fromtimestamp(it.updated, UTC).isoformat(timespec="seconds"),
            )
            for it in found
        ]
        return s.ListSessionsResponse(sessions=rows, next_cursor=more)

    @_explained
    async def close_session(self, session_id: str, **_: Any) -> s.CloseSessionResponse:
        await self._holder(session_id).leave(session_id)
        return s.CloseSessionResponse()

    @_explained
    async def delete_session(self, session_id: str, **_: Any) -> s.DeleteSessionResponse:
        from tare.service import everywhere

        await self._leave(session_id)
        await asyncio.to_thread(everywhere.delete, session_id)
        return s.DeleteSessionResponse()

    @_explained
    async def set_session_title(
        self, session_id: str, title: str, **_: Any
    ) -> s.SetSessionTitleResponse:
        return s.SetSessionTitleResponse(title=await self._thread(session_id).rename(title))

    @_explained
    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> s.SetSessionModeResponse:
        await self._thread(session_id).choose("mode", mode_id)
        return s.SetSessionModeResponse()

    @_explained
    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> s.SetSessionConfigOptionResponse:
        thread = self._thread(session_id)
        await thread.choose(config_id, str(value))
        return s.SetSessionConfigOptionResponse(config_options=thread.choices()["config_options"])

    @_explained
    async def prompt(
        self, session_id: str, prompt: "Sequence[Block]", **_: Any
    ) -> s.PromptResponse:
        return s.PromptResponse(stop_reason=await self._thread(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        await self._thread(session_id).stop()

    async def close(self) -> None:
        await asyncio.gather(*(it.app.close() for it in self._workspaces.values()))

    def _workspace(self, cwd: str, servers: "Sequence[McpServer]") -> "Workspace":
        from tare.acp.workspace import Workspace

        if not (folder := _absolute(cwd)).is_dir():
            raise RequestError(INVALID, f"{one_line(cwd, 200)} is not a folder. Open one that is.")
        key = folder, repr(servers)
        if key not in self._workspaces:
            self._workspaces[key] = Workspace(self._client, self._able, folder, servers)
        return self._workspaces[key]

    async def _open(
        self, workspace: "Workspace", session_id: str, initial: Initial | None, *, replay: bool
    ) -> "Thread":
        thread = await workspace.open(session_id, replay=replay)
        await self._leave(session_id, but=workspace)
        for option in initial or ():
            await thread.choose(option.config_id, str(option.value))
        thread.greet_after(asyncio.current_task())
        return thread

    async def _leave(self, session_id: str, but: "Workspace | None" = None) -> None:
        for workspace in [*self._workspaces.values()]:
            if workspace is not but and session_id in workspace.threads:
                await workspace.leave(session_id)

    def _holder(self, session_id: str) -> "Workspace":
        for workspace in self._workspaces.values():
            if session_id in workspace.threads:
                return workspace
        told = f"The session {one_line(session_id)} is not open. Load it, or start a new one."
        raise RequestError(NOT_FOUND, told)

    def _thread(self, session_id: str) -> "Thread":
        return self._holder(session_id).threads[session_id]


def _absolute(cwd: str) -> Path:
    if not Path(cwd).is_absolute():
        raise RequestError(INVALID, f"cwd must be an absolute path, and {one_line(cwd)} is not.")
    return Path(cwd)
