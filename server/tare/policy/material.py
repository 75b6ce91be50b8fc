"""What a compaction is made from. Nothing in it is excluded."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from msgspec import Struct

from tare.context.blocks import Block
from tare.context.context import Context
from tare.context.readable import checklist_of, readable, sources_of, text_of
from tare.policy.ledger import ledger
from tare.policy.split import RECENT_TOKENS
from tare.schema.entries import is_awaited
from tare.schema.ports import Blobs
from tare.schema.text import head_and_tail

RESULT_CHARACTERS = 4000
_SPEAKERS = {
    "assistant": "agent",
    "attachment": "attached",
    "summary": "earlier summary; all that follows is newer",
}


class Material(Struct, frozen=True):
    previous: str
    """The latest earlier summary that is still sound."""
    fresh: list[Block]
    """What that summary does not cover."""
    kept: list[Block]
    """The latest of what stays in the context, without which a summary would be out of date."""
    work: list[Block]
    """The current request and the checklist, which steer a summary that has no focus."""
    sources: frozenset[str]
    omitted: tuple[str, ...]
    ledger: Callable[[int, Callable[[str], int]], str]
    """Given its budget and a counter."""


def material_of(context: Context, covered: Iterable[int], blobs: Blobs | None = None) -> Material:
    standing, covers = context.history.standing, set(covered)
    sound = [it for it in standing.compactions if not standing.is_withdrawn(it)]
    base = next((it for it in reversed(sound) if covers.issuperset(it.covers)), None)
    done = set(base.covers if base else ())
    told = [
        block
        for block in context.blocks
        if block.logged.entry.id in covers
        and block.section == "conversation"
        and block.kind != "reasoning"
    ]
    blocks = readable(told)
    sources = sources_of(blocks)
    if base:
        sources.update(base.sources, (str(base.id), f"{base.id}.1"))
    # An excluded ledger stays out for good, so the facts in it are not gathered again.
    struck = (it.covers for it in standing.compactions if f"{it.id}.1" in standing.excluded)
    unwanted = {entry for entries in struck for entry in entries}
    facts = [block for block in blocks if block.logged.entry.id not in unwanted]
    events = [it for it in context.branch if it.id in covers and it.id not in unwanted]
    asked = (it for it in reversed(readable(context.blocks)) if it.kind == "user")
    later = [it for it in readable(context.blocks) if _stays(it, covers)]
    sizes = accumulate(min(it.tokens, RESULT_CHARACTERS // 4) for it in reversed(later))
    return Material(
        kept=later[sum(size > RECENT_TOKENS for size in sizes) :],
        previous=base.summary if base and str(base.id) not in standing.excluded else "",
        fresh=[block for block in blocks if block.logged.entry.id not in done],
        work=[block for block in (next(asked, None), checklist_of(context)) if block],
        sources=frozenset(sources - standing.excluded.keys()),
        omitted=tuple(block.id for block in told if block.id in standing.excluded),
        ledger=lambda budget, count: ledger(facts, events, budget, count, blobs),
    )


def _stays(block: Block, covers: set[int]) -> bool:
    logged = block.logged
    said = not logged.source and logged.kind not in ("summary", "ledger")
    return said and logged.entry.id not in covers and not is_awaited(logged.id)


def told(blocks: Sequence[Block]) -> list[str]:
    """The blocks as a transcript. A pruned block is given as it was."""
    blocks = readable(blocks)
    here = {block.id for block in blocks}
    passages = []
    for block in blocks:
        logged, text = block.logged, text_of(block)
        if logged.kind == "toolCall":
            speaker = f"agent calls {logged.tool}"
        elif logged.kind == "toolResult":
            named = logged.call and logged.call.id in here
            failed = " (failed)" if logged.outcome and logged.outcome.is_error else ""
            speaker = f"result of {logged.label if named else logged.tool}{failed}"
        else:
            speaker = _SPEAKERS.get(logged.kind, logged.kind)
        if logged.kind not in ("user", "assistant", "summary", "ledger"):
            text = head_and_tail(text, RESULT_CHARACTERS)
        passages.append(f"[{speaker}]\n{text}")
    return passages
