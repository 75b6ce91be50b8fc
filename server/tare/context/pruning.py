"""When old tool results and bulky call arguments become stubs.

A prune saves a little on every later call, but costs a rewrite of the cache from its first block
on. Nobody knows how many calls are still to come, so it waits until carrying the blocks has cost
as much as that rewrite will: never much worse than the best choice in hindsight.
"""

import json
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

from tare.context.cache import cached_prefixes, cached_tokens
from tare.context.history import checklist_of
from tare.context.scale import Scale
from tare.context.suggestions import touched_paths
from tare.schema.blocks import Block, Context
from tare.schema.entries import Prune, Reply, Stub, UserMessage
from tare.schema.models import Prices
from tare.schema.prompt import CallPiece
from tare.schema.text import one_line

SHORT_SESSION_TOKENS = 30_000
LATEST_RESULTS = 10
_SMALLEST_BLOCK_TOKENS = 100
_SMALLEST_BATCH_TOKENS = 2_000
_STUB_TOKENS = 30
_FRAME_TOKENS = 10
_LABEL_CHARACTERS = 40
_SMALLEST_SAVING = 40
_BULKY_CHARACTERS = 100
# A prune that only just gets under the budget would be followed by a compaction anyway.
_RELIEF = 0.9
# A local model bills time instead of money, in much the same proportions.
_USUAL_PRICES = Prices(input=1, output=5, cache_read=0.1, cache_write=1.25)


@dataclass(frozen=True, slots=True)
class Candidate:
    block: Block
    offset: int
    """The tokens that are sent before it."""
    saving: int
    carried: int
    """The calls that have sent it since it could have been pruned."""
    costs_reasoning: bool
    """Pruning it would drop reasoning of the running turn."""


def plan_prune(context: Context, scale: Scale, now: float, limit: int) -> Prune | None:
    """The prune to log before this call, if any. `limit` is where compaction would start."""
    size = context.estimated
    if size < min(SHORT_SESSION_TOKENS, limit):
        return None
    found = candidates(context)
    harmless = [it for it in found if not it.costs_reasoning]
    if size >= limit:
        for batch in (harmless, found):
            if size - sum(it.saving for it in batch) <= _RELIEF * limit:
                return prune_of(batch, context, scale, "the context reached its budget")
    if sum(it.saving for it in harmless) < _SMALLEST_BATCH_TOKENS:
        return None
    cached = cached_tokens(context, scale, now)
    batch = _worth_the_rewrite(harmless, cached, context, scale, now)
    if not batch:
        return None
    paid = batch[0].offset < cached
    reason = "carrying them had cost as much as a rewrite" if paid else "the cache was cold"
    return prune_of(batch, context, scale, reason)


def candidates(context: Context) -> list[Candidate]:
    """Every block that may be pruned, in the order of the request."""
    blocks = context.blocks
    results = [block for block in blocks if block.origin.kind == "toolResult" and block.sent]
    if len(results) <= LATEST_RESULTS:
        return []
    released = _released_reads(context)
    # A result, and with it its call, grows old at the step that brings the tenth after it.
    old_since: dict[str, int] = {}
    for result, tenth in zip(results, results[LATEST_RESULTS:], strict=False):
        origin = result.origin
        if origin.call and not (origin.outcome and origin.outcome.keep):
            old_since[origin.call.id] = tenth.step
            if (step := released.get(result, 0)) is not None:
                old_since[origin.id] = max(tenth.step, step)
    if checklist := checklist_of(context):
        old_since.pop(checklist.id, None)
    old_since |= _finished_reasoning(context, results[-LATEST_RESULTS].step)
    bound_until, tied = _running_reasoning(context)
    calls, offset, found = blocks[-1].step, 0, []
    for index, block in enumerate(blocks):
        whole = block.sent_tokens >= _SMALLEST_BLOCK_TOKENS and block.state == "included"
        if whole and not block.restored and block.id in old_since:
            saving = _saving(block)
            if saving >= _SMALLEST_SAVING:
                costly = index < bound_until or block in tied
                found.append(Candidate(block, offset, saving, calls - old_since[block.id], costly))
        offset += block.sent_tokens
    return found


def prune_of(batch: list[Candidate], context: Context, scale: Scale, reason: str) -> Prune:
    stubs = {it.block.id: _stub(it.block) for it in batch}
    freed = context.estimated - scale.after(context, Prune(stubs=stubs)).estimated
    return Prune(stubs=stubs, freed=freed, reason=reason)


def _worth_the_rewrite(
    found: list[Candidate], cached: int, context: Context, scale: Scale, now: float
) -> list[Candidate]:
    """The candidates from some point on: an early one joins only if it pays its own way."""
    facts = scale.facts
    prices = (facts.prices or _USUAL_PRICES).at(context.estimated)
    if not prices.cache_write:
        prices = _USUAL_PRICES
    anchors = [0, *(tokens for _, tokens in cached_prefixes(context, facts, now))]
    best, start = 0.0, len(found)
    carried = saved = saved_in_cache = 0
    for index in reversed(range(len(found))):
        it = found[index]
        carried += it.saving * it.carried
        saved += it.saving
        saved_in_cache += it.saving if it.offset < cached else 0
        kept = it.offset
        if facts.profile.cache == "breakpoints":
            kept = anchors[bisect_right(anchors, it.offset) - 1]
        rewritten = max(0, cached - kept - saved_in_cache)
        surplus = carried * prices.cache_read - rewritten * (prices.cache_write - prices.cache_read)
        if surplus >= best and saved >= _SMALLEST_BATCH_TOKENS:
            best, start = surplus, index
    return found[start:]


def _released_reads(context: Context) -> dict[Block, int | None]:
    """For each read of a file: the step at which it left the working set, or None if it has not."""
    turns: list[int] = []
    touched_in: dict[str, int] = {}
    latest: dict[str, Block] = {}
    released: dict[Block, int | None] = {}
    for block in context.blocks:
        origin = block.origin
        if type(origin.entry) is UserMessage and turns[-1:] != [block.step]:
            turns.append(block.step)
        if origin.source or not (origin.file or (origin.outcome and origin.outcome.changes)):
            continue
        for path in touched_paths(block):
            touched_in[path] = len(turns) - 1
        if origin.file and origin.outcome and not origin.outcome.changes:
            if origin.file.path in latest:
                released[latest[origin.file.path]] = block.step
            latest[origin.file.path] = block
    for path, block in latest.items():
        after_next = touched_in[path] + 2
        released[block] = turns[after_next] if after_next < len(turns) else None
    return released


def _finished_reasoning(context: Context, before_step: int) -> dict[str, int]:
    """Reasoning of finished turns, with the step at which each turn ended.

    Most models lose it anyway, at the next turn or at any prune before it. This is for the Claude
    models in between, which would carry it for ever.
    """
    if context.profile.api != "messages" or context.profile.binds:
        return {}
    ended, found = None, {}
    for block in reversed(context.blocks):
        reply = block.origin.entry
        if type(reply) is Reply and reply.stop == "endTurn":
            ended = block.step
        if ended and block.origin.kind == "reasoning" and block.step < before_step:
            found[block.id] = ended
    return found


def _running_reasoning(context: Context) -> tuple[int, set[Block]]:
    """What this turn's reasoning rests on: all blocks before an index, and some single calls."""
    blocks, profile = context.blocks, context.profile
    bound_until, tied = 0, set[Block]()
    for index in reversed(range(len(blocks))):
        block = blocks[index]
        reply = block.origin.entry
        if type(reply) is not Reply:
            continue
        if reply.stop == "endTurn":
            break
        if block.origin.kind == "reasoning" and block.sent:
            if profile.binds or reply.call.profile.binds:
                bound_until = max(bound_until, index)
            elif profile.api == "responses":
                tied.update(blocks[index + 1 : index + 2])
    return bound_until, tied


def _saving(block: Block) -> int:
    """An estimate: the stubs are made and weighed only when a prune is due."""
    if block.kind == "reasoning":
        return block.sent_tokens
    content = block.origin.content
    share = 1.0
    if isinstance(content.piece, CallPiece):
        arguments = content.piece.input
        bulk = sum(len(str(arguments[name])) for name in _bulky(arguments))
        share = min(1, bulk / len(content.text))
    return round((block.sent_tokens - _FRAME_TOKENS) * share) - _STUB_TOKENS


def _bulky(arguments: dict[str, Any]) -> list[str]:
    sized = ((name, len(str(value))) for name, value in arguments.items())
    return [name for name, size in sized if size > _BULKY_CHARACTERS and "path" not in name]


def _stub(block: Block) -> Stub:
    origin, piece = block.origin, block.origin.content.piece
    if block.kind == "reasoning":
        return Stub(text="")
    rest = f"{block.tokens:,} tokens; recall {block.id}"
    if isinstance(piece, CallPiece):
        # Under a name of its own, so that a model which copies the stub gets an error from the
        # tool instead of writing the stub into a file.
        bulky = _bulky(piece.input)
        kept = {name: value for name, value in piece.input.items() if name not in bulky}
        named = any(origin.subject == one_line(str(value), 200) for value in kept.values())
        start = "" if named else one_line(origin.subject, _LABEL_CHARACTERS)
        what = ", ".join(filter(None, [*bulky, start, rest]))
        return Stub(text=json.dumps({**kept, "pruned": what}, ensure_ascii=False))
    failed = origin.outcome and (origin.outcome.is_error or origin.outcome.exit_code)
    lead = "[pruned error" if failed else "[pruned result"
    named_as = one_line(origin.label, _LABEL_CHARACTERS)
    return Stub(text=f"{lead} of {named_as}, {rest}]", anonymous=f"{lead}, {rest}]")
