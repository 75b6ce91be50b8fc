"""Replaces older history by a summary and a ledger. Nothing is logged until both are made."""

import asyncio
from functools import partial

from msgspec.structs import replace

from tare.agent import hooks
from tare.agent.agent import Agent
from tare.agent.call import Outdated, Unusable
from tare.agent.prompts import prompt
from tare.agent.summariser import summarise
from tare.context.assembly import after
from tare.context.context import Context
from tare.context.readable import sources_of, text_of
from tare.policy.compacting import ledger_size, summary_size
from tare.policy.material import material_of
from tare.policy.split import Split, head_weight, limit_of, split
from tare.schema.entries import Compaction, Notice
from tare.schema.errors import TareError


async def compact_by_itself(agent: Agent, context: Context, limit: int) -> None:
    model = context.profile.model
    window = context.facts.window
    if head_weight(context) >= window:
        raise TareError(why_still_large(context, window))
    planned = split(context, limit, asked=False)
    if not planned.adds and not planned.cuts:
        return
    if objection := await hooks.before_compacting(agent, "auto"):
        raise Unusable(objection)
    try:
        made = await _make(agent, context, planned, limit)
    except Outdated:
        await compact_by_itself(agent, await agent.request.logged(model), limit)
        return
    if made.after >= made.before and not context.withdrawn:
        raise Unusable(
            "The summary was no shorter than the history, so nothing was changed. "
            + why_still_large(context, limit)
        )
    agent.session.append(made)


async def propose(agent: Agent, focus: str | None, model: str | None) -> Compaction:
    """The compaction that the user asked for, not yet applied."""
    await agent.request.commit()
    setup = agent.bench.setup()
    await agent.bench.get_ready(setup.next_model(agent.session.history))
    context = await agent.request.logged()
    limit = limit_of(context, setup.config.context.budget)
    planned = split(context, limit, asked=True)
    if not planned.adds and not (context.compaction and (focus or context.withdrawn)):
        raise TareError("There is nothing to compact yet.")
    if objection := await hooks.before_compacting(agent, "manual", focus):
        raise TareError(objection)
    return await _make(agent, context, planned, limit, focus, model)


async def remake(agent: Agent, context: Context, limit: int) -> None:
    """Make a withdrawn summary anew, from the same history without what is now excluded."""
    old = context.compaction
    assert old
    try:
        planned = Split(old.covers, True, {})
        agent.session.append(await _make(agent, context, planned, limit, old.focus))
        if context.history.standing.was_edited(old):
            text = f"The summary was made anew, without your edits. /show {old.id} has the old one."
            agent.session.append(Notice(text=text))
    except Outdated:
        return  # It is still withdrawn, so the caller comes back.


def why_still_large(context: Context, limit: int) -> str:
    head = head_weight(context)
    if head > limit // 2:
        return (
            f"The instructions, tools and pins alone weigh {head:,} tokens, so compacting cannot "
            f"bring the context under {limit:,}. Exclude some of them in /context, or choose a "
            "model with a larger window."
        )
    heaviest = max(context.blocks, key=lambda block: block.sent_tokens)
    return (
        f"Even compacted, the context weighs {context.estimated:,} tokens, over {limit:,}. Its "
        f"heaviest block has {heaviest.sent_tokens:,}: /exclude {heaviest.id}, or choose a model "
        "with a larger window."
    )


async def _make(
    agent: Agent,
    context: Context,
    planned: Split,
    limit: int,
    focus: str | None = None,
    model: str | None = None,
) -> Compaction:
    scale = context.scale
    material = material_of(context, planned.covers, agent.session.log.blobs)
    names = {"user": "The current request", "toolResult": "The checklist"}
    work = [] if focus or not material.fresh else material.work
    steer = "\n\n".join(f"{names[it.kind]}:\n{text_of(it)}" for it in work)
    kept = material.kept if material.fresh or (material.previous and focus) else []
    sources = tuple(sorted(material.sources | sources_of([*work, *kept])))
    size = summary_size(context, limit)
    write = partial(
        summarise,
        agent.caller,
        model or agent.bench.setup().writing_model(context.history),
        "summary",
        focus=focus or steer or "Whatever the work needs next.",
        tokens=size,
        sources=sources,
    )

    def finish(summary: str) -> Compaction:
        made = Compaction(
            edited=False,
            preface=prompt("summary_preface") if summary else "",
            summary=summary,
            ledger=material.ledger(ledger_size(context, limit), scale.counter.count),
            covers=planned.covers,
            sources=sources,
            omitted=material.omitted,
            cuts=planned.cuts,
            focus=focus,
            before=context.estimated,
        )
        return replace(made, after=after(context, made).estimated)

    summary = material.previous
    if material.fresh or (summary and focus):
        summary = await write(material.fresh, previous=summary, kept=kept)
    made = await asyncio.to_thread(finish, summary)
    if made.after > limit and scale.counter.count(summary) > max(2 * size, limit // 8):
        shorter = await write([], previous=summary, focus="It is far too long. Shorten it.")
        made = await asyncio.to_thread(finish, shorter)
    return made
