"""Looking at the next request: all of it, one block, or its files."""

import asyncio

from tare.agent.agent import Agent
from tare.context.blocks import Block
from tare.context.context import Context
from tare.context.exclusion import find_blocks
from tare.service.app import App
from tare.service.views.inspector import inspection
from tare.service.wire import context as wire
from tare.service.wire.base import SessionRef
from tare.service.wire.context import FileInContext, Files


async def inspect(app: App, params: SessionRef) -> wire.Inspection:
    agent = await app.agent(params.session_id)
    await agent.request.await_tools()
    facts = (await app.bench.scale(app.bench.setup(), agent.session.history)).facts
    endpoint = app.bench.catalogue().endpoint(facts.profile.provider)
    # A mere look must not run a key command or start a sign-in.
    if not facts.window_known and not (endpoint.key_command or endpoint.signs_in):
        await app.bench.learn_window(facts.model)
    if (
        agent.chat.scheduler.exclusive
    ):  # The turn's next entry would take the ids shown for new sources.
        await agent.request.commit()
    return await inspection_of(app, agent)


async def context_to_show(app: App, agent: Agent) -> Context:
    """Only a client that hears when weights are refined is given guesses."""
    request = agent.request
    return await (request.glance() if app.is_watched(agent.session.id) else request.preview())


async def inspection_of(app: App, agent: Agent, *notices: str) -> wire.Inspection:
    context = await context_to_show(app, agent)
    rows = app.rows[agent.session.id]
    return await asyncio.to_thread(inspection, agent, context, rows, notices)


async def block_text(app: App, params: wire.BlockRef) -> wire.BlockText:
    agent = await app.agent(params.session_id)
    context = await agent.request.preview(patience=0)
    named = context.by_id.get(params.block_id)
    blocks = [named] if named else find_blocks(context, [params.block_id])
    sent = [block.sent.text for block in blocks if block.sent]
    outcome, whole = blocks[0].logged.outcome, None
    if outcome and outcome.whole:
        data = await asyncio.to_thread(agent.session.log.blobs.get, outcome.whole)
        whole = data.decode(errors="replace")
    return wire.BlockText(
        label=blocks[0].logged.label,
        text="\n\n".join(block.logged.content.text for block in blocks),
        sent="\n\n".join(sent) if sent else None,
        whole=whole,
    )


async def files_in_context(app: App, params: SessionRef) -> Files:
    context = await (await app.agent(params.session_id)).request.glance()
    found: dict[str, list[Block]] = {}
    for block in context.blocks:
        if block.logged.file and block.state == "included":
            found.setdefault(block.logged.file.path, []).append(block)
    rows = (
        FileInContext(
            path=path,
            sent_tokens=sum(block.sent_tokens for block in blocks),
            pinned=any(block.kind == "pin" for block in blocks),
        )
        for path, blocks in found.items()
    )
    return Files(files=tuple(rows))
