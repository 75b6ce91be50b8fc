"""An agent's next request: the log's context, with instructions, tools and pins kept current."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from math import inf

from msgspec.structs import replace

from tare.agent.drift import Drift
from tare.agent.earlier import earlier_sessions
from tare.agent.loading import CallTool, LoadTools, Reach
from tare.agent.offering import Offer
from tare.agent.sources import must_fold, pending_snapshot
from tare.agent.spec import AgentSpec
from tare.context.context import Context
from tare.context.history import History, Trail
from tare.models.families import family_of
from tare.runtime.session import AT_ONCE, IN_A_MOMENT, Session
from tare.runtime.setup import Setup
from tare.runtime.workbench import Workbench
from tare.schema.entries import EntryT, Fold, Snapshot, Source
from tare.schema.errors import TareError
from tare.schema.ports import Blobs
from tare.store.blobs import UnsavedBlobs
from tare.tools.builtin.edit import Edit
from tare.tools.builtin.patch import ApplyPatch
from tare.tools.mcp.tool import McpTool
from tare.tools.tool import Tool
from tare.workspace import orientation

_PATCH = ApplyPatch()
_FRESH_SECONDS = 10


class NextRequest:
    def __init__(self, spec: AgentSpec, bench: Workbench, session: Session, users: Session) -> None:
        """`users` is the session in which the user switches instructions and tools off."""
        self.spec, self._bench, self._session, self._users = spec, bench, session, users
        self.problems: list[str] = []
        """What went wrong in the last look for instructions."""
        self._committing = asyncio.Lock()
        self._ahead: tuple[History, Snapshot, History] | None = None
        """The last history that was looked ahead from, what was pending, and the two together."""
        self._drift = Drift(bench)
        self.reach = Reach(bench.mcp, self._served_tools)
        self._loaders: list[Tool] = [LoadTools(self.reach), CallTool()]

    def tools(self) -> list[Tool]:
        """Tare's own. `reach` finds those of MCP servers."""
        offer = self._offer(self._bench.setup(), self._users.history)
        patching = [_PATCH] if self._patches() else []
        return [*self.spec.tools, *patching, *(self._loaders if offer.on else ())]

    def rest(self) -> None:
        self._ahead = None

    async def await_tools(self) -> None:
        self._bench.start_mcp()
        if self._bench.mcp.starting():
            logged = self._session.history.trail.sources.values()
            await self._bench.await_mcp({source.group for source in logged if source.group})

    async def preview(self, model: str | None = None, patience: float = inf) -> Context:
        """Changed sources are in it as they will be logged. Nothing is logged yet."""
        session, setup = self._session, self._bench.setup()
        history = session.refresh()
        snapshot = await self._pending(setup, history, UnsavedBlobs(session.log.blobs))
        if snapshot is None or history is not session.history:
            if snapshot:  # The log has moved on, perhaps by that very snapshot.
                return await self.preview(model, patience)
            return await self._context(setup, history, model, patience)
        snapshot = session.log.as_shown(snapshot)
        if self._ahead is None or self._ahead[0] is not history or self._ahead[1] != snapshot:
            last = history.entries[-1] if history.entries else None
            place = {"parent": last and last.id, "time": last.time if last else 0}
            ahead = history.plus([replace(snapshot, **place)])
            if must_fold(snapshot, await self._context(setup, ahead, model, patience)):
                ahead = ahead.after(Fold())
            self._ahead = history, snapshot, ahead
        return await self._context(setup, self._ahead[2], model, patience)

    async def glance(self) -> Context:
        """For what a user waits to see. Guessed weights are counted afterwards, and announced."""
        context = await self.preview(patience=IN_A_MOMENT)
        self._session.refine(context)
        return context

    async def logged(self, model: str | None = None, patience: float = inf) -> Context:
        """Of the log exactly as it stands, which is all that a call may send."""
        return await self._context(self._bench.setup(), self._session.refresh(), model, patience)

    async def earlier(self) -> AsyncIterator[tuple[Context, Blobs]]:
        """Of the sessions before each handoff, unless one may have lost an exclusion."""
        scale = await self._bench.scale(self._bench.setup(), self._session.history)
        async for session in earlier_sessions(self._bench, self._session):
            try:
                session.log.require_sound()
            except TareError:
                return
            yield await session.context(scale, session.history, 0), session.log.blobs

    async def commit(self) -> None:
        """Log the sources that have changed."""
        session = self._session
        async with self._committing:
            snapshot = await self._pending(
                self._bench.setup(), session.refresh(), session.log.blobs, _FRESH_SECONDS
            )
            if snapshot is None:
                return
            snapshot = session.append(session.log.arranged(snapshot))
            # A note that a source is gone would leave its text, which the user has excluded.
            withheld = any(it.gone and it.key in self._withheld() for it in snapshot.sources)
            pinned = any(source.kind == "pin" for source in snapshot.sources)
            if withheld or (pinned and must_fold(snapshot, await self.logged())):
                session.append(Fold())

    async def note_drift(self) -> None:
        """Between calls, when none of the agent's own tools is changing a file."""
        context = partial(self.logged, patience=AT_ONCE)
        if note := await self._drift.note(self._session.history, context):
            self._session.append(note)

    async def record(self, entry: EntryT) -> EntryT:
        """Log a user's act, after any changed sources, whose ids the user may have seen."""
        await self.commit()
        return self._session.append(entry)

    async def _context(
        self, setup: Setup, history: History, model: str | None, patience: float
    ) -> Context:
        scale = await self._bench.scale(setup, history, model)
        return await self._session.context(scale, history, patience)

    def _patches(self) -> bool:
        """Once the tool is there it stays, so that routing does not change the list."""
        history = self._session.history
        if f"tool:{_PATCH.name}" in history.trail.sources:
            return True
        edits = any(isinstance(tool, Edit) for tool in self.spec.tools)
        family = family_of(self._bench.setup().next_model(history)) if edits else None
        return bool(family and family.patches)

    async def _orientation(self, trail: Trail, seconds: float) -> Sequence[Source]:
        """It is fixed by the first call. Until then, a look that is this old will do."""
        if trail.first_seen is not None:
            return [it for key, it in trail.sources.items() if key.startswith(orientation.KEY)]
        known = self._bench.orientation.known(seconds)
        return await asyncio.to_thread(self._bench.orientation.look) if known is None else known

    def _offer(self, setup: Setup, users: History) -> Offer:
        servers = {} if self.spec.read_only else setup.config.mcp_servers
        wanted = [name for name, server in servers.items() if not server.disabled]
        allowed = [*filter(self.spec.may_use_server, wanted)]
        return Offer(allowed, self._bench.mcp.by_name, users, self.spec.may_use)

    def _served_tools(self) -> list[McpTool]:
        offer = self._offer(self._bench.setup(), self._users.history)
        return [tool for tools in offer.tools().values() for tool in tools]

    def _withheld(self) -> Mapping[str, object]:
        """A session's own exclusions act in its assembly, where the user can take them back."""
        if self._users is self._session:
            return {}
        users = self._users.history
        # A sub-agent cannot delegate, so it hears of no agent.
        agents = {key: it for key, it in users.trail.sources.items() if key.startswith("agent:")}
        return {**users.standing.excluded, **agents}

    async def _pending(
        self, setup: Setup, history: History, blobs: Blobs, seconds: float = inf
    ) -> Snapshot | None:
        def look() -> Snapshot | None:
            snapshot, self.problems = pending_snapshot(
                self._bench.root,
                self._bench.editor,
                setup,
                history.trail,
                blobs,
                base=self.spec.prompt,
                planning=self.spec.plans and setup.mode(history) == "plan",
                tools=self.tools(),
                served=offer.sources(history.trail),
                orientation=oriented,
                withheld=self._withheld(),
            )
            return snapshot

        if not self.spec.prompt:
            return None
        offer = self._offer(setup, history if self._users is self._session else self._users.history)
        oriented = await self._orientation(history.trail, seconds)
        # A pinned file is read whole. For the rest, a few files' times are compared.
        pinned = any(source.kind == "pin" for source in history.trail.sources.values())
        return await asyncio.to_thread(look) if pinned else look()
