"""Replaces older history by a summary and a ledger. Nothing is logged until both are made."""

import asyncio

from tare.agent.prompts import prompt
from tare.agent.session import Session
from tare.agent.summariser import Outdated, summarise, writing_model
from tare.context.history import checklist_of, standing_of
from tare.context.ledger import LEDGER_TOKENS, ledger
from tare.context.split import Split, head_weight, split
from tare.schema.blocks import Block, Context
from tare.schema.entries import Compaction, Undo
from tare.schema.errors import TareError
from tare.schema.models import ModelFacts

_SUMMARY_TOKENS = 4000


def limit_of(context: Context, facts: ModelFacts, budget: int) -> int:
    """The size past which a request is compacted first."""
    ceiling = facts.window - min(facts.window // 5, 32_000)
    wanted = budget * 95 // 100
    # With a head that fills the budget, or a summary just undone, compacting would only repeat.
    wanted = max(wanted, head_weight(context) + wanted // 2)
    undone = {target for it in context.branch if type(it) is Undo for target in it.targets}
    latest = next((it for it in reversed(context.branch) if type(it) is Compaction), None)
    if latest and latest.id in undone:
        wanted = max(wanted, latest.before * 5 // 4)
    return min(wanted, ceiling)


async def compact_by_itself(session: Session, context: Context, limit: int) -> None:
    window = session.scale(context.profile.model).facts.window
    if head_weight(context) >= window:
        raise TareError(why_still_large(context, window))
    planned = split(context, limit, asked=False)
    if planned.adds or planned.cuts:
        try:
            session.append(await _make(session, context, planned, limit))
        except Outdated:
            context = await session.logged_context(context.profile.model)
            await compact_by_itself(session, context, limit)


async def propose(session: Session, focus: str | None, model: str | None) -> Compaction:
    """The compaction that the user asked for, not yet applied."""
    await session.commit_sources()
    await session.bench.get_ready(session.model())
    context = await session.logged_context()
    limit = limit_of(context, session.scale().facts, session.bench.settings().config.context.budget)
    planned = split(context, limit, asked=True)
    if not planned.adds and not (context.compaction and (focus or context.withdrawn)):
        raise TareError("There is nothing to compact yet.")
    return await _make(session, context, planned, limit, focus, model)


async def remake(session: Session, context: Context, limit: int) -> None:
    """Make a withdrawn summary anew, from the same history without what is now excluded."""
    old = context.compaction
    assert old
    try:
        planned = Split(old.covers, True, {})
        session.append(await _make(session, context, planned, limit, old.focus))
    except Outdated:
        return  # It is still withdrawn, so the caller comes back.


def likely_compaction(context: Context, facts: ModelFacts) -> Compaction | None:
    """For a forecast: what /compact would cover, with a stand-in text of the usual size."""
    limit = limit_of(context, facts, facts.window)
    planned = split(context, limit, asked=True)
    if not planned.adds:
        return None
    covered = set(planned.covers)
    weight = sum(block.tokens for block in context.blocks if block.origin.entry.id in covered)
    size = min(_summary_size(context, limit), 300 + weight // 20)
    return Compaction(summary="word " * size, covers=planned.covers, sources=(), cuts=planned.cuts)


def why_still_large(context: Context, limit: int) -> str:
    head = head_weight(context)
    if head > limit // 2:
        return (
            f"The instructions, tools and pins alone weigh {head:,} tokens, so compacting cannot "
            f"bring the context under {limit:,}. Exclude some of them in /context, or choose a "
            "model with a larger window."
        )
    return (
        f"After compacting, the context still weighs {context.estimated:,} tokens, over "
        f"{limit:,}. Exclude its heaviest blocks in /context, or choose a larger model."
    )


async def _make(
    session: Session,
    context: Context,
    planned: Split,
    limit: int,
    focus: str | None = None,
    model: str | None = None,
) -> Compaction:
    standing = standing_of(context.entries, context.branch)
    covers = set(planned.covers)
    sound = [it for it in standing.compactions if not standing.is_withdrawn(it)]
    base = next((it for it in reversed(sound) if covers.issuperset(it.covers)), None)
    previous = base.summary if base and str(base.id) not in standing.excluded else ""
    done = set(base.covers if base else ())
    # An excluded ledger stays out for good, so the facts in it are not gathered again.
    struck = [it.covers for it in standing.compactions if f"{it.id}.1" in standing.excluded]
    unwanted = {entry for covered in struck for entry in covered}
    blocks = [block for block in context.blocks if _is_source(block, covers)]
    sources = {it for block in blocks for it in (block.id, *_quotes(block))}
    if base:
        sources.update(base.sources, (str(base.id), f"{base.id}.1"))
    sources -= standing.excluded.keys()
    fresh = [block for block in blocks if block.origin.entry.id not in done]
    summary = previous
    if fresh or (previous and focus):
        summary = await summarise(
            session,
            model or writing_model(session),
            "summary",
            fresh,
            previous=previous,
            focus=focus or _current_work(context),
            tokens=_summary_size(context, limit),
            sources=[*sources, *(block.id for block in _work_blocks(context))],
        )
    scale = session.scale(context.profile.model)

    def finish() -> Compaction:
        facts = [block for block in blocks if block.origin.entry.id not in unwanted]
        events = [entry for entry in context.branch if entry.id in covers]
        budget = min(LEDGER_TOKENS, _room(context, limit) // 5)
        steered = () if focus or not fresh else (block.id for block in _work_blocks(context))
        made = Compaction(
            preface=prompt("summary_preface") if summary else "",
            summary=summary,
            ledger=ledger(facts, events, budget, scale.counter.count),
            covers=planned.covers,
            sources=tuple(sorted({*sources, *steered})),
            cuts=planned.cuts,
            focus=focus,
            before=context.estimated,
        )
        return made.model_copy(update={"after": scale.after(context, made).estimated})

    return await asyncio.to_thread(finish)


def _is_source(block: Block, covers: set[int]) -> bool:
    told = block.section == "conversation" and block.kind != "reasoning"
    return told and block.origin.entry.id in covers and block.state != "excluded"


def _quotes(block: Block) -> tuple[str, ...]:
    return block.origin.outcome.quotes if block.origin.outcome else ()


def _work_blocks(context: Context) -> list[Block]:
    """The current request and the checklist. They steer the summary, so they are sources too."""
    asked = (b for b in reversed(context.blocks) if b.kind == "user" and b.state != "excluded")
    return [block for block in (next(asked, None), checklist_of(context)) if block]


def _current_work(context: Context) -> str:
    names = {"user": "The current request", "toolResult": "The checklist"}
    parts = [f"{names[b.kind]}:\n{b.origin.content.text}" for b in _work_blocks(context)]
    return "\n\n".join(parts) or "Whatever the work needs next."


def _room(context: Context, limit: int) -> int:
    return max(limit - head_weight(context), limit // 4)


def _summary_size(context: Context, limit: int) -> int:
    return min(_SUMMARY_TOKENS, _room(context, limit) // 6)
