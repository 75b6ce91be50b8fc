"""The code actions that a place in a file or in the transcript offers."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tare.agent.agent import Agent
from tare.context.context import Context
from tare.policy.copies import Copy
from tare.schema.base import parsed
from tare.schema.text import counted
from tare.service.views.files import Copies, copies_of
from tare.service.views.naming import folder_of, name_of
from tare.service.views.pricing import forecast_of
from tare.service.wire.base import SessionRef
from tare.service.wire.context import Blocks, Change
from tare.service.wire.transcript import Item
from tare.workspace.excerpts import withheld_because
from tare.workspace.files import read_text


class Pin(SessionRef):
    path: str
    start: int | None = None
    end: int | None = None


class Action(Struct, frozen=True):
    title: str
    command: str
    argument: Blocks | Pin


async def file_actions(
    agent: Agent, file: Path, lines: tuple[int, int], *, selected: bool
) -> list[Action]:
    """`lines` count from 1, and include the last."""
    bench, session_id, context = agent.bench, agent.session.id, await agent.request.glance()

    def offers() -> tuple[Copies, list[Action]]:
        copies = copies_of(bench.root, context, file, read_text(file, bench.editor))
        return copies, list(_copy_actions(agent, context, copies, lines))

    copies, actions = await asyncio.to_thread(offers)
    pins = {it.block.logged.target: it.block.logged for it in copies.sent if it.block.kind == "pin"}
    for key, pin in pins.items():
        title = f"Tare: unpin {pin.source.label if pin.source else pin.label}"
        actions.append(Action(title, "tare.unpin", Pin(session_id=session_id, path=key)))
    if not withheld_because(bench.root, str(file)):
        whole = Pin(session_id=session_id, path=copies.path)
        if selected:
            part = replace(whole, start=lines[0], end=lines[1])
            actions.append(Action(f"Tare: pin lines {lines[0]}-{lines[1]}", "tare.pin", part))
        if f"pin:{copies.path}" not in pins:
            actions.append(Action("Tare: pin this file", "tare.pin", whole))
    return actions


async def priced_actions(agent: Agent, items: Sequence[Item]) -> list[Action]:
    context = await agent.request.glance()
    plain = item_actions(agent.session.id, items)
    return await asyncio.to_thread(lambda: [_priced(agent, context, it) for it in plain])


def item_actions(session_id: str, items: Sequence[Item]) -> list[Action]:
    blocks = [item for item in items if item.is_block]
    actions = []
    for verb, again, states in (
        ("include", " again", ("excluded", "pruned")),
        ("exclude", "", ("included", "pruned", "compacted")),
    ):
        if chosen := [item for item in blocks if item.state in states]:
            what = f"block {chosen[0].id}" if len(chosen) == 1 else counted(len(chosen), "block")
            ids = [item.id for item in chosen]
            actions.append(_offer(session_id, verb, what + again, ids))
    return actions


def _copy_actions(
    agent: Agent, context: Context, copies: Copies, lines: tuple[int, int]
) -> Iterator[Action]:
    def offer(verb: str, what: str, chosen: list[Copy]) -> Action:
        ids = [copy.block.id for copy in chosen]
        return _priced(agent, context, _offer(agent.session.id, verb, what, ids))

    holding = [copy for copy in copies.sent if _overlaps(copy.lines, lines)][-1:]
    if holding:
        label = name_of(holding[0].block.logged, folder_of(agent)).within(40)
        yield offer("exclude", f"the block that holds these lines, {label}", holding)
    # A pruned or compacted copy can still be recalled.
    reachable = copies.where("included", "pruned", "compacted", "dropped")
    if reachable and reachable != holding:
        yield offer("exclude", "all copies of this file", reachable)
    if copies.stale:
        yield offer("exclude", "the stale copies of this file", copies.stale)
    if withheld := copies.where("excluded", "pruned"):
        yield offer("include", "this file again", withheld)


def _offer(session_id: str, verb: str, what: str, ids: list[str]) -> Action:
    blocks = Blocks(session_id=session_id, block_ids=tuple(ids))
    return Action(f"Tare: {verb} {what}", f"tare.{verb}", blocks)


def _priced(agent: Agent, context: Context, action: Action) -> Action:
    """With what the next request really loses or gains, stubs and all, and what that costs."""
    assert isinstance(action.argument, Blocks)
    verb, ids = action.command.removeprefix("tare."), action.argument.block_ids
    if not all(name in context.by_id for name in ids):
        return action
    change = parsed(Change, {"sessionId": agent.session.id, verb: ids})
    told = forecast_of(agent.bench.setup(), context, change)
    freed = told.tokens_freed
    usual = freed >= 0 if verb == "exclude" else freed <= 0
    lead = "" if usual else "frees " if freed > 0 else "adds "
    about = "~" * bool(context.guessed or (context.uncounted and verb == "include"))
    title = f"{action.title} ({lead}{about}{counted(abs(freed), 'token')})"
    return replace(action, title=" · ".join(filter(None, [title, told.advice])))


def _overlaps(shown: tuple[int, int] | None, lines: tuple[int, int]) -> bool:
    return shown is None or (shown[0] <= lines[1] and shown[1] >= lines[0])
