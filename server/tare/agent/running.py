"""Runs a reply's tool calls, and logs a result for each whatever happens."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from tare.agent.agent import Agent
from tare.agent.changes import Watch
from tare.agent.hooks import hooks_of
from tare.agent.loading import CallTool, is_in_view
from tare.agent.seen import seen_whole
from tare.context.blocks import LoggedBlock
from tare.context.context import Context
from tare.policy.screen import as_shown
from tare.runtime.events import CallStatus
from tare.runtime.live import Live, Stream
from tare.schema import endings
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.ports import Approval, Approver, Verdict
from tare.schema.prompt import CallPiece
from tare.schema.redaction import redact
from tare.schema.text import head_and_tail
from tare.tools.pipeline import run_tool
from tare.tools.tool import CallScope, Tool
from tare.workspace.instructions.skills import loaded_folders

_MOST_CHARACTERS = 64_000
_AT_ONCE = 8


async def run_calls(agent: Agent, context: Context, reply: e.Reply) -> bool:
    """Returns whether the model is done, and needs no further call."""
    calls = [
        logged
        for logged in agent.session.history.blocks.get(reply.id, ())
        if logged.kind == "toolCall"
    ]
    if not calls:
        return True
    step = _Step(agent, context, reply, calls)
    try:
        if reply.stop == "toolUse":
            await step.run()
    finally:
        why = endings.NOT_STARTED if reply.stop == "toolUse" else endings.CUT_SHORT
        for call in calls:
            if call.id not in step.outcomes:
                step.log(call, e.Outcome(text=why, is_error=True))
    return any(it.effect == "finish" and not it.is_error for it in step.outcomes.values())


@contextmanager
def live_call(
    agent: Agent,
    context: Context,
    label: str,
    append: Callable[[e.Outcome], e.Entry],
    approver: Approver,
    seen: dict[str, str],
    call: str | None = None,
) -> Iterator[tuple[CallScope, Callable[[e.Outcome], None]]]:
    """A call's scope, which streams its output, and what logs its outcome in the stream's place.

    If the call is stopped, what it had printed is logged.
    """
    bench, live = agent.bench, agent.session.live
    catalogue = bench.catalogue()
    window = context.facts.window
    limit = min(_MOST_CHARACTERS, window)  # About a quarter of a small window.
    stream: Stream | None = None
    confined: list[e.Confinement | None] = [None]

    def on_output(text: str) -> None:
        nonlocal stream
        stream = stream or live.open("output", "tool", label, call)
        live.write(stream, text)

    scope = CallScope(
        root=bench.root,
        config=bench.settings().config,
        rules=bench.settings().customs.rules,
        editor=bench.editor,
        approver=approver,
        blobs=agent.session.log.blobs,
        mode=agent.mode,
        seen=seen,
        secrets=catalogue.secrets,
        key_variables=catalogue.key_variables,
        images=context.profile.images,
        max_characters=limit,
        on_output=on_output,
        on_confined=confined.append,
        grants=agent.chat.toolbox.grants,
        tell=lambda text: agent.chat.session.append(e.Notice(text=text)),
        skill_folders=lambda: loaded_folders(
            agent.session.history.trail.sources, agent.chat.session.history.standing.excluded
        ),
    )
    landed: list[str] = []

    def log(outcome: e.Outcome) -> None:
        landed.append(str(append(outcome).id))

    try:
        yield scope, log
    except asyncio.CancelledError:
        shown = redact(as_shown(stream.text), scope.withheld()) if stream else ""
        printed = f"{head_and_tail(shown, limit)}\n" if stream else ""
        text = f"{printed}{endings.STOPPED}"
        log(e.Outcome(text=text, is_error=True, sandbox=confined[-1]))
        raise
    finally:
        if stream:
            live.end(stream, landed)


class _Progress(Struct, frozen=True):
    """Publishes one call's status, and names the call in each question that it asks."""

    call: LoggedBlock
    live: Live
    approver: Approver

    def move(self, status: CallStatus) -> None:
        self.live.move(self.call.id, self.call.label, status)

    async def approve(self, approval: Approval) -> Verdict:
        self.move("asking")
        verdict = await self.approver.approve(replace(approval, call=self.call.id))
        self.move("running")
        return verdict


class _Step:
    def __init__(
        self, agent: Agent, context: Context, reply: e.Reply, calls: list[LoggedBlock]
    ) -> None:
        self.agent, self.context, self.reply, self.calls = agent, context, reply, calls
        self.outcomes: dict[str, e.Outcome] = {}
        self.seen = seen_whole(context)
        self.offered = [b.logged.label for b in context.blocks if b.kind == "tool" and b.sent]
        self.tools = {tool.spec.name: tool for tool in agent.request.tools()}
        approver = agent.request.spec.approver or agent.chat.questions
        self.progress = {it.id: _Progress(it, agent.session.live, approver) for it in calls}
        self.slots = asyncio.Semaphore(_AT_ONCE)

    async def run(self) -> None:
        for read_only, group in groupby(self.calls, self._is_read_only):
            if read_only:
                try:
                    async with asyncio.TaskGroup() as tasks:
                        for call in group:
                            tasks.create_task(self._run(call, changes_files=False))
                except ExceptionGroup as failures:
                    raise failures.exceptions[0] from None
            else:
                for call in group:
                    await self._run(call, changes_files=True)

    def log(self, call: LoggedBlock, outcome: e.Outcome) -> e.Entry:
        if tool := self._tool(call):
            outcome = replace(outcome, effect=tool.effect)
        self.outcomes[call.id] = outcome
        result = self.agent.session.append(e.Result(call=call.id, outcome=outcome))
        self.progress[call.id].move("ended")
        return result

    async def _run(self, call: LoggedBlock, *, changes_files: bool) -> None:
        agent, progress, append = self.agent, self.progress[call.id], partial(self.log, call)
        async with self.slots, Watch(agent, enabled=changes_files) as watch:
            agent.session.live.doing(call.label)
            progress.move("running")
            live = live_call(agent, self.context, call.label, append, progress, self.seen, call.id)
            with live as (scope, log):
                try:
                    tool = await self._await_tool(call)
                except TareError as error:
                    log(e.Outcome(text=str(error), is_error=True))
                else:
                    hooks = hooks_of(agent, tool_use_id=call.id)
                    await run_tool(tool, self._meant(call)[1], scope, watch, log, hooks)

    async def _await_tool(self, call: LoggedBlock) -> Tool:
        """An MCP tool runs whether or not its definition was sent, unless it is excluded."""
        name, _, served = self._meant(call)
        if served:
            found = await self.agent.request.reach.awaited(name)
            return found if is_in_view(found, self.context.blocks) else found.reminding()
        if name not in self.offered or (tool := self._tool(call)) is None:
            raise TareError(
                f"There is no tool named {name}. The tools are: {', '.join(self.offered)}."
            )
        return tool

    def _meant(self, call: LoggedBlock) -> tuple[str, str, bool]:
        """The tool's name and its arguments, out of any envelope, and whether it is a server's."""
        part = self.reply.parts[int(call.id.partition(".")[2]) - 1]
        assert isinstance(part, e.ToolCall)
        assert call.tool
        envelope = self.tools.get(call.tool) if call.tool in self.offered else None
        if isinstance(envelope, CallTool) and (inside := envelope.opened(part.arguments)):
            return *inside, True
        return call.tool, part.arguments, call.tool.startswith("mcp__")

    def _tool(self, call: LoggedBlock) -> Tool | None:
        name, _, served = self._meant(call)
        return self.agent.request.reach.find(name) if served else self.tools.get(name)

    def _is_read_only(self, call: LoggedBlock) -> bool:
        tool, piece = self._tool(call), call.content.piece
        assert isinstance(piece, CallPiece)
        with suppress(TypeError, ValueError):  # Bad arguments are reported when it runs.
            return tool is not None and tool.read_only(piece.input)
        return False
