"""What one process holds for one workspace. The use cases are functions of it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from tare.agent.agent import Agent
from tare.agent.main_agent import main_agent
from tare.background import collect_all, return_free_memory, share_free_memory
from tare.context.history import History
from tare.policy import memos
from tare.runtime.session import Session
from tare.runtime.workbench import Workbench
from tare.schema.errors import TareError
from tare.schema.ports import Approver, Editor
from tare.service.titles import follow_titles
from tare.service.views.feed import Feed, News
from tare.service.views.rendered import Rendered
from tare.service.wire.context import Row
from tare.store.log import Log

_POLL_SECONDS = 0.3
_POLLS_BETWEEN_TRIMS = 50


class App:
    def __init__(
        self,
        root: Path,
        editor: Editor,
        approver: Approver,
        listener: Callable[[News], None] | None = None,
    ) -> None:
        """`listener` hears, on the event loop, of changes in the sessions that are watched."""
        share_free_memory()
        self.bench = Workbench(root.resolve(), editor, approver)
        self.bench.mcp.on_change = self.refresh_feeds
        self.current: str | None = None
        """The session that this client last opened or made."""
        self.hears_mid_turn = True
        """The client can send a command while a turn runs."""
        self._listener = listener
        self._agents: dict[str, Agent] = {}
        self._to_collect = False
        self._feeds: dict[str, Feed] = {}
        self.rows: defaultdict[str, Rendered[Row]] = defaultdict(Rendered)
        """The inspector's, by session."""
        self._opening = asyncio.Lock()
        self._blank: Agent | None = None
        self._poller: asyncio.Task[None] | None = None
        self.on_list_changed: Callable[[], None] | None = None
        self._list_follower: asyncio.Task[None] | None = None

    async def agent(self, session_id: str) -> Agent:
        """The session's agent. The session holds all that any process has written to it."""
        if not self._is_awake(session_id):
            async with self._opening:  # Requests go on in the order in which they came.
                if not self._is_awake(session_id):
                    self._rest_those_left()  # First, so that this one takes their place.
                    await asyncio.to_thread(self._read, session_id)
        agent = self._agents[session_id]
        agent.session.refresh()
        return agent

    def _is_awake(self, session_id: str) -> bool:
        return session_id in self._agents and not self._agents[session_id].session.resting

    def _read(self, session_id: str) -> History:
        agent = self._agents.get(session_id) or self.adopt(self.bench.archive.open(session_id))
        return agent.session.history

    def adopt(self, log: Log) -> Agent:
        """It reads the whole log, so call it in a thread if that may be long."""
        session = Session(log, self.bench.known_secrets)
        agent = self._agents[log.id] = main_agent(self.bench, session)
        return agent

    def is_draft(self, session_id: str) -> bool:
        return session_id in self._agents and not self._agents[session_id].session.log.saved

    def is_watched(self, session_id: str) -> bool:
        return bool(self._listener) and session_id in self._feeds

    def is_running(self, session_id: str) -> bool:
        return session_id in self._agents and self._agents[session_id].chat.scheduler.running

    async def in_view(self) -> Agent:
        """That of the session that hover and code actions speak of."""
        if session_id := self.current or self.latest():
            with suppress(TareError):  # Deleted elsewhere, or of a newer format.
                return await self.agent(session_id)
        self._blank = self._blank or self.adopt(self.bench.archive.draft())
        return self._blank

    def latest(self) -> str | None:
        return next(iter(self.bench.archive.ids()), None)

    def watch(self, agent: Agent) -> Feed:
        session = agent.session
        if session.id not in self._feeds:
            self._feeds[session.id] = Feed(agent, self._listener)
        agent.chat.scheduler.attended = bool(self._listener)
        if self._listener and self._poller is None:
            self._poller = asyncio.create_task(self._poll())
        return self._feeds[session.id]

    def unwatch(self, session_id: str) -> None:
        if feed := self._feeds.pop(session_id, None):
            feed.close()
        if agent := self._agents.get(session_id):
            agent.chat.scheduler.attended = False

    def follow_list(self, titles: dict[str, str]) -> None:
        """Tell `on_list_changed` when the sessions' titles are no longer these."""
        if self._list_follower:
            self._list_follower.cancel()
        if self.on_list_changed:
            following = follow_titles(self.bench.archive, titles, self.on_list_changed)
            self._list_follower = asyncio.create_task(following)

    def refresh_feeds(self) -> None:
        """For changes that no log shows: a key, the config, an MCP server."""
        for feed in self._feeds.values():
            feed.reconsider()

    async def forget(self, session_id: str) -> None:
        self.unwatch(session_id)
        if self._blank and self._blank.session.id == session_id:
            self._blank = None
        if self.current == session_id:
            self.current = None
        self.rows.pop(session_id, None)
        if agent := self._agents.pop(session_id, None):
            await agent.chat.close()

    def sweep(self) -> None:
        """So that a day's sessions do not add up in memory."""
        if not self._opening.locked():
            self._rest_those_left()
        # Collecting would make an answer stutter.
        if self._to_collect and not any(map(self.is_running, [*self._agents])):
            self._to_collect = False
            collect_all()

    def _rest_those_left(self) -> None:
        for name, agent in [*self._agents.items()]:
            in_use = name in self._feeds or name == self.current
            at_work = agent.chat.scheduler.running or agent.chat.toolbox.shell.has_running_job
            if not (in_use or at_work or agent.session.resting or self.is_draft(name)):
                agent.rest()
                self.rows.pop(name, None)
                if warming := self.bench.warming.pop(name, None):
                    warming.cancel()
                memos.forget()
                self._to_collect = True

    async def close(self) -> None:
        """Stop every turn and end every process that this one started."""
        for task in filter(None, (self._poller, self._list_follower)):
            task.cancel()
        for session_id in list(self._agents):
            await self.forget(session_id)
        await self.bench.close()

    async def _poll(self) -> None:
        # A few `stat` calls cost nothing, and work on every file system.
        catalogue = None
        for polls in count(1):
            await asyncio.sleep(_POLL_SECONDS)
            if polls % _POLLS_BETWEEN_TRIMS == 0:
                self.sweep()
                await asyncio.to_thread(return_free_memory)
            for name in self._feeds:
                self._feeds[name].poll()
            with suppress(TareError, OSError):
                if (now := self.bench.catalogue()) is not catalogue:
                    catalogue = now
                    self.refresh_feeds()
