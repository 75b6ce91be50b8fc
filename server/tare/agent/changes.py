"""Checkpoints around whatever may change the workspace's files."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from tare.agent.acts import checkpoint_of, newest, pulse, warn
from tare.agent.agent import Agent
from tare.agent.job_changes import cut_stretch, end_stretch, follow_jobs
from tare.runtime.chat import Chat
from tare.runtime.workbench import Workbench
from tare.schema.entries import Changes, Checkpoint
from tare.schema.errors import TareError
from tare.workspace.files import is_inside

if TYPE_CHECKING:  # Hover and the inspector start quicker without them.
    from tare.workspace.checkpoints.acts import Act, ActKind, Span
    from tare.workspace.checkpoints.plan import Plan

# With more files than this, the next call to the model does not wait for a command's checkpoint.
MANY_FILES = 5000
_WARM_AFTER_SECONDS = 1.5


class Watch:
    """Logs what changes between `start` and `finish`, or the end of its `with`.

    It covers one tool call from the moment that is permitted, so that what the user edits while
    the model thinks or a question waits is never taken for the agent's work.
    """

    def __init__(self, agent: Agent, *, enabled: bool = True) -> None:
        self._agent, self._bench, self._enabled = agent, agent.bench, enabled
        self._session, self._top = agent.session, agent.chat.session
        self._running: tuple[Act, asyncio.Task[None]] | None = None
        self._ending: asyncio.Task[Span | None] | None = None
        self._since = 0
        self.logged: Checkpoint | None = None

    async def start(self, only: Sequence[Path] = ()) -> None:
        if not self._enabled:
            return
        try:
            if only:
                await self.begin("edit", [self._bench.checkpoints.path_of(it) for it in only])
            else:
                await self.begin("command")
        except TareError as error:
            warn(self._top, error)

    async def begin(self, kind: "ActKind", paths: list[str] | None = None) -> None:
        bench, top = self._bench, self._top
        await _settle(self._agent)
        jobs = top.id in bench.checkpoints.jobs
        if jobs and kind == "edit" and bench.checkpoints.files <= MANY_FILES:
            await recover(self._agent)  # They may have changed the very lines to be edited.
        self._since = newest(self._session)
        copying: asyncio.Future[Act]
        if jobs and kind == "command":
            copying = bench.errand(self._take_over)
        else:
            copying = asyncio.ensure_future(self._copy(kind, paths))
        try:
            act = await asyncio.shield(copying)
        except asyncio.CancelledError:  # A stop does not wait for a long copy.
            copying.add_done_callback(self._abandon)
            raise
        bench.running_acts.add(act.id)
        self._running = act, asyncio.create_task(pulse(bench, act))

    async def _copy(self, kind: "ActKind", paths: list[str] | None = None) -> "Act":
        from tare.workspace.checkpoints import new_act_id

        begin, top = self._bench.checkpoints.begin, self._top
        # Known before it is recorded, or a look for killed acts could take it for one.
        self._bench.running_acts.add(name := new_act_id())
        try:
            return await asyncio.to_thread(begin, kind, top.id, newest(top), paths, name)
        except BaseException:
            self._bench.running_acts.discard(name)
            raise

    async def _take_over(self) -> "Act":
        """While a command runs, its checkpoint covers those in the background too."""
        follow, top = self._bench.checkpoints.follow, self._top
        if span := await end_stretch(self._agent, newest(top)):
            return await asyncio.to_thread(follow, span, "command", top.id, newest(top))
        return await self._copy("command")

    async def finish(self) -> None:
        """Take the files as they now are. They are logged after the call's result."""
        if self._running:
            act, pulsing = self._running
            self._ending = self._ending or self._bench.errand(lambda: self._end(act, pulsing))
            await asyncio.wait([self._ending])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self._running:
            return
        act, pulsing = self._running
        ending = self._ending or self._bench.errand(lambda: self._end(act, pulsing))
        logging = self._bench.errand(lambda: self._log(act, ending.result()))
        if act.paths is not None or self._bench.checkpoints.files <= MANY_FILES:
            try:
                await asyncio.shield(logging)
            finally:  # The change has happened, even if the turn is being stopped.
                await logging

    async def _end(self, act: "Act", pulsing: asyncio.Task[None]) -> "Span | None":
        jobs = self._leaves_jobs(act)
        try:
            span = await asyncio.to_thread(self._bench.checkpoints.end, act)
        except TareError as error:
            warn(self._top, error)
            return None
        finally:
            pulsing.cancel()
        if jobs:
            await follow_jobs(self._agent, span, newest(self._top))
        return span

    def _leaves_jobs(self, act: "Act") -> bool:
        return act.kind == "command" and self._agent.chat.toolbox.shell.has_running_job

    async def _log(self, act: "Act", span: "Span | None") -> None:
        try:
            if span and (checkpoint := await checkpoint_of(self._bench, act, span)):
                self.logged = self._top.append(checkpoint)
                if self._session is not self._top:
                    self._session.append(replace(checkpoint, since=self._since))
            await asyncio.to_thread(self._bench.checkpoints.settled, act)
        except TareError as error:
            warn(self._top, error)
        finally:
            self._bench.running_acts.discard(act.id)

    def _abandon(self, copying: "asyncio.Future[Act]") -> None:
        if not copying.cancelled() and not copying.exception():
            self._bench.errand(lambda: self._forget(copying.result()))

    async def _forget(self, act: "Act") -> None:
        if self._leaves_jobs(act):
            await follow_jobs(self._agent, act.span, act.since)
        await _quietly(self._bench.checkpoints.forget, act)()
        self._bench.running_acts.discard(act.id)


class UsersWatch(Watch):
    """For the user's own command: what it changes is no agent's, in any session."""

    async def begin(self, kind: "ActKind", paths: list[str] | None = None) -> None:
        await super().begin("own command")


def user_saved(bench: Workbench, file: Path) -> None:
    if is_inside(bench.root, file):
        texts = bench.editor.last_save(file)
        bench.errand(_quietly(bench.checkpoints.saved, file, texts, time.time()))


def prepare(agent: Agent) -> None:
    """Make the first copy of the workspace while the user types, once the start-up is over."""

    async def warm() -> None:
        await asyncio.sleep(_WARM_AFTER_SECONDS)
        await asyncio.to_thread(agent.bench.checkpoints.warm)
        with suppress(TareError):
            await recover(agent)

    agent.bench.warm("checkpoints", warm)


async def recover(agent: Agent) -> None:
    """Bring the log up to date with the files, even with what background commands have done."""
    await _settle(agent)
    await asyncio.shield(agent.bench.errand(lambda: cut_stretch(agent)))


async def _settle(agent: Agent) -> None:
    """Wait for checkpoints that are being logged, and log those that a kill cut short."""
    bench, session = agent.bench, agent.chat.session

    async def work() -> None:
        for act in await asyncio.to_thread(bench.checkpoints.unlogged, session.id):
            if act.id in bench.running_acts or _runs_elsewhere(agent.chat, act):
                continue
            session.refresh()
            if not any(type(it) is Checkpoint and it.act == act.id for it in session.log.entries):
                span = await asyncio.to_thread(bench.checkpoints.end_killed, act)
                if checkpoint := await checkpoint_of(bench, act, span):
                    session.append(checkpoint)
            await asyncio.to_thread(bench.checkpoints.settled, act)

    await asyncio.shield(bench.errand(work))


async def sum_up(agent: Agent, since: int) -> None:
    """End a turn with what it changed, if anything. `since` is the entry before it began."""

    def logged() -> list[Checkpoint]:
        later = takewhile(lambda it: it.id > since, reversed(agent.session.history.entries))
        return [it for it in later if type(it) is Checkpoint]

    with suppress(TareError):  # The transcript already says why checkpoints fail.
        if agent.chat.toolbox.shell.has_running_job:
            await recover(agent)
        elif agent.bench.running_acts:
            await _settle(agent)
        await log_changes(agent, logged())


async def log_changes(agent: Agent, checkpoints: Sequence[Checkpoint]) -> None:
    summary = agent.bench.checkpoints.summary if checkpoints else None
    if summary and (text := await asyncio.to_thread(summary, spans_of(checkpoints))):
        ids = sorted(it.id for it in checkpoints)
        agent.session.append(Changes(checkpoints=tuple(ids), text=text))


def spans_of(checkpoints: Iterable[Checkpoint]) -> "list[Span]":
    from tare.workspace.checkpoints.acts import Span

    ordered = sorted(checkpoints, key=lambda it: it.id if it.since is None else it.since)
    return [Span(it.before, it.after, it.act) for it in ordered]


async def take_back(agent: Agent, plan: "Plan") -> Checkpoint | None:
    """Nothing is touched before it has been copied, so the checkpoint returned can undo it all."""
    from tare.workspace.checkpoints.restore import carry_out

    if not plan.paths:
        return None
    async with Watch(agent) as watch:
        await watch.begin("rewind", plan.paths)
        writing = asyncio.ensure_future(carry_out(agent.bench.root, plan, agent.bench.editor))
        with suppress(asyncio.CancelledError):  # Half a rewind would be worse than a whole one.
            await asyncio.shield(writing)
        await writing
    return watch.logged


def _quietly(work: Callable[..., None], *arguments: object) -> Callable[[], Awaitable[None]]:
    async def run() -> None:
        with suppress(TareError):
            await asyncio.to_thread(work, *arguments)

    return run


def _runs_elsewhere(chat: Chat, act: "Act") -> bool:
    if act.kind in ("job", "idle job", "own command"):  # These do not hold the session.
        return act.latest_end > time.time()
    return not chat.scheduler.exclusive and chat.session.log.in_turn()
