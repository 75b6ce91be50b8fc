"""One MCP server, kept in a task of its own so that it holds nothing up."""

import asyncio
import contextlib
import importlib
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tare.config.mcp_tokens import tokens_file
from tare.disk.saved import stamp
from tare.schema.errors import TareError
from tare.schema.mcp import McpServerConfig
from tare.schema.text import one_line, well_formed
from tare.tools.mcp.browser import open_page
from tare.tools.mcp.tool import McpTool, tool_name

if TYPE_CHECKING:
    from mcp import Client, types

    from tare.tools.mcp.connection import Link

T = TypeVar("T")

START_SECONDS = 60
_LIST_SECONDS = 5
_BETWEEN_LISTS_SECONDS = 0.2
_KINDS = ("tools", "prompts", "resources")


class Server:
    def __init__(
        self,
        name: str,
        config: McpServerConfig,
        root: Path,
        environment: dict[str, str],
        changed: Callable[[], None],
    ) -> None:
        self.name, self.config = name, config
        self.tools: dict[str, McpTool] | None = None
        """By the name that a model uses. None until first listed; they outlast the server."""
        self.instructions = ""
        self.prompts: list[types.Prompt] = []
        self.resources: list[types.Resource | types.ResourceTemplate] = []
        self.left_out: dict[str, list[str]] = {}
        """By kind, what it lists that cannot be used, and why."""
        self.problem: str | None = None
        """Why it is not running."""
        self.last_error: str | None = None
        self.settled = asyncio.Event()
        self.tasks: set[asyncio.Task[Any]] = set()
        self._root, self._environment, self._changed = root, environment, changed
        self._link: Link | None = None
        self._client: Client | None = None
        self._stale = {kind: asyncio.Event() for kind in _KINDS}
        self._fresh = {kind: asyncio.Event() for kind in _KINDS}
        self._signing_in: asyncio.Task[None] | None = None
        self._stopped = False
        self._start()

    @property
    def wants_sign_in(self) -> bool:
        return bool(self._link and self._link.refusal)

    def trouble(self) -> str | None:
        """What is wrong, and what to do about it."""
        lead = f"The MCP server {self.name}"
        if self.wants_sign_in:
            return (
                f"{lead} refused Tare: {self.problem or self.last_error}. "
                f"Type /mcp login {self.name}, or run `tare mcp login {self.name}`."
            )
        return self.problem and (
            f"{lead} is not running: {self.problem}. Check it in mcpServers; /mcp restarts it."
        )

    def stop(self) -> None:
        self._stopped = True
        if self._signing_in:
            self._signing_in.cancel()
        self._disconnect("it is no longer configured")

    def restart(self) -> None:
        if not self._stopped:
            self._disconnect(None)
            self._start()

    def notice_tokens(self) -> None:
        """The user may have signed in from another process."""
        if self.wants_sign_in and not self._signing_in and self._tokens != stamp(tokens_file()):
            self.restart()

    async def listed(self, *kinds: str, again: bool = False) -> None:
        """Wait, though not for long, until these lists are as the server now has them."""
        for kind in kinds if again and self._client else ():
            self._outdate(kind)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LIST_SECONDS):
                for kind in kinds:
                    await self._fresh[kind].wait()

    async def ask(self, request: Callable[["Client"], Awaitable[T]]) -> T:
        """Makes a request, starting the server again if it has died."""
        if self._client is None and self.settled.is_set():
            self.restart()
        await self.settled.wait()
        if (client := self._client) is None or (link := self._link) is None:
            raise TareError(self.trouble() or f"The MCP server {self.name} is restarting.")
        seconds = self.config.tool_timeout_sec
        try:
            async with asyncio.timeout(seconds):
                return await request(client)
        except TimeoutError:
            self.last_error = f"it gave no answer in {seconds:g} s"
            raise TareError(
                f"The MCP server {self.name} gave no answer in {seconds:g} s."
            ) from None
        except Exception as error:
            raise self._failure(error, client, link) from None

    async def sign_in(self) -> tuple[str, asyncio.Task[None]]:
        """Opens a browser. Gives the page, and what ends when the user has been through it."""
        await self.settled.wait()
        if self._signing_in:
            self._signing_in.cancel()
            await asyncio.wait([self._signing_in])  # It holds the port.
        page: asyncio.Future[str] = asyncio.Future()
        task = self._signing_in = self._spawn(self._sign_in(page.set_result))
        either: list[asyncio.Future[Any]] = [page, task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not page.done():
            await task
        open_page(page.result(), self._environment)
        return page.result(), task

    async def sign_out(self) -> None:
        try:
            await (await self._new_link()).sign_out()
        except TareError as error:
            raise TareError(f"Signing out of {self.name} failed: {error}.") from None
        self.restart()

    async def _sign_in(self, show: Callable[[str], None]) -> None:
        refusal = self._link and self._link.refusal
        try:
            await (await self._new_link()).sign_in(refusal.challenge if refusal else None, show)
        except TareError as error:
            self.last_error = f"signing in failed: {error}"
            self.problem = self.problem and self.last_error
            self._tokens = stamp(tokens_file())
            self._changed()
            raise TareError(f"Signing in to {self.name} failed: {error}.") from None
        finally:
            self._signing_in = None
        self.restart()

    def _failure(self, error: Exception, client: "Client", link: "Link") -> TareError:
        refusal, self.last_error = link.refusal, link.cause(error)
        if link.refusal is not refusal:
            self._tokens = stamp(tokens_file())
            self._changed()
            return TareError(self.trouble())
        if not link.is_lost(error):
            return TareError(f"The MCP server {self.name} refused: {self.last_error}.")
        self.last_error += link.printed()
        if client is self._client:
            self._disconnect(self.last_error)
        # The call may have had its effect, so it is not repeated unasked.
        return TareError(
            f"The link to the MCP server {self.name} broke: {self.last_error}. "
            "The next call reconnects."
        )

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        def ended(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            if not task.cancelled():
                task.exception()  # It is in `last_error`, should nobody be waiting.

        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(ended)
        return task

    def _start(self) -> None:
        self._link, self._tokens = None, stamp(tokens_file())
        self.left_out = {}
        self.settled.clear()
        for kind in _KINDS:
            self._outdate(kind)
        self._task = self._spawn(
            self._serve(self.tasks - {asyncio.current_task(), self._signing_in})
        )

    def _disconnect(self, problem: str | None) -> None:
        if not self._task.cancelling():
            self._task.cancel()
        if problem:
            self._settle(None, problem)
        else:
            self._client = self.problem = None

    def _settle(self, client: "Client | None", problem: str | None) -> None:
        self._client, self.problem = client, problem
        if problem:  # A list may have failed only because the server was dying.
            self.left_out = {}
        self.last_error = problem or self.last_error
        self.settled.set()
        for fresh in self._fresh.values() if problem else ():
            fresh.set()
        if not self._stopped:
            self._changed()

    def _outdate(self, kind: str) -> None:
        self._fresh[kind].clear()
        self._stale[kind].set()

    async def _new_link(self) -> "Link":
        await asyncio.to_thread(importlib.import_module, "tare.tools.mcp.connection")
        from tare.tools.mcp.connection import Link

        return Link(self.config, self._root, self._environment)

    async def _serve(self, earlier: set[asyncio.Task[Any]]) -> None:
        """The SDK wants a link opened and closed in one task. This one ends by being cancelled."""
        task, seconds = self._task, self.config.startup_timeout_sec or START_SECONDS
        link = self._link = await self._new_link()
        if earlier:  # The old process may hold a port or a lock.
            await asyncio.wait(earlier, timeout=_LIST_SECONDS)
        late = f"it did not answer within {seconds:g} s"
        timer = asyncio.get_running_loop().call_later(seconds, self._disconnect, late)
        try:
            async with link.opened(self._outdate) as client:
                await self._list(client, "tools")
                timer.cancel()
                self.instructions = well_formed(client.instructions or "").strip()
                self._settle(client, None)
                async with asyncio.TaskGroup() as following:
                    for kind in _KINDS:
                        following.create_task(self._follow(client, link, kind))
        except TareError as error:
            if task is self._task and not (self.problem and self.settled.is_set()):
                self._settle(None, str(error))
        finally:
            timer.cancel()

    async def _follow(self, client: "Client", link: "Link", kind: str) -> None:
        while await self._stale[kind].wait():
            try:
                await self._list(client, kind)
            except Exception as error:
                if link.is_lost(error) and kind == "tools":
                    raise
                self.left_out[kind] = [f"its {kind} could not be listed: {link.cause(error)}"]
                self._fresh[kind].set()
            self._changed()
            await asyncio.sleep(_BETWEEN_LISTS_SECONDS)  # A server may announce without end.

    async def _list(self, client: "Client", kind: str) -> None:
        from tare.tools.mcp.connection import list_all

        self._stale[kind].clear()
        listed = await list_all(client, kind)
        self.left_out[kind] = []
        if kind == "tools":
            self.tools, self.left_out[kind] = await asyncio.to_thread(self._usable, listed)
        elif kind == "prompts":
            self.prompts = listed
        else:
            self.resources = listed
        if not self._stale[kind].is_set():
            self._fresh[kind].set()

    def _usable(self, listed: list[dict[str, Any]]) -> tuple[dict[str, McpTool], list[str]]:
        tools, faults = {}, []
        for each in sorted(listed, key=lambda it: str(it.get("name"))):
            if not (isinstance(name := each.get("name"), str) and name):
                faults.append("a tool is left out, as it has no name")
            elif self.config.allows(name, known_as := tool_name(self.name, name)):
                try:
                    tools[known_as] = McpTool(self.name, each, self._call)
                except TareError as error:
                    faults.append(f"the tool {one_line(name)} is left out, as {error}")
        names = [it["name"] for it in listed if isinstance(it.get("name"), str)]
        names += [tool_name(self.name, name) for name in names]
        faults += (
            f"its `{setting}` names {one_line(pattern)}, which is none of its tools"
            for setting, pattern in (self.config.unmatched(names) if names else ())
        )
        if names and self.config.enabled_tools == ():
            faults.append("all its tools are left out, as its `enabled_tools` is empty")
        return tools, faults

    async def _call(
        self, tool: str, arguments: dict[str, Any], show: Callable[[str], None]
    ) -> "types.CallToolResult":
        async def report(progress: float, total: float | None, message: str | None) -> None:
            share = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(f"{message or share}\n")

        result = await self.ask(lambda it: it.call_tool(tool, arguments, progress_callback=report))
        await self.listed("tools")  # The call may have changed them, for the very next request.
        return result
