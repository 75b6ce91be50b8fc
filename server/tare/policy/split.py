"""Where a compaction cuts the history, and what it must trim from the part that stays."""

import json
from itertools import groupby, takewhile

from msgspec import Struct

from tare.context.blocks import Block
from tare.context.context import Context
from tare.schema.entries import Compaction, Reply, Stub, UserMessage
from tare.schema.prompt import CallPiece
from tare.schema.text import head_and_tail

RECENT_TOKENS = 20_000
_SHORTEST_CUT = 200


class Split(Struct, frozen=True):
    covers: tuple[int, ...]
    """Entry ids, those that earlier summaries cover included."""
    adds: bool
    """It covers something that no summary did."""
    cuts: dict[str, Stub]


def head_weight(context: Context) -> int:
    """What no compaction can remove."""
    return sum(block.sent_tokens for block in context.blocks if block.section != "conversation")


def limit_of(context: Context, budget: int) -> int:
    """The size past which a request is compacted first."""
    window = context.facts.window
    ceiling = window - min(window // 5, 32_000)
    wanted = budget * 95 // 100
    # With a head that fills the budget, or a summary just undone, compacting would only repeat.
    wanted = max(wanted, head_weight(context) + wanted // 2)
    if undone := context.history.standing.undone_compaction:
        wanted = max(wanted, undone.before * 5 // 4)
    return min(wanted, ceiling)


def unanswered(context: Context) -> list[list[Block]]:
    """Each of the user's messages that is sent and has had no reply, with its attachments."""
    latest = takewhile(lambda it: type(it.logged.entry) is not Reply, reversed(context.blocks))
    said = [it for it in latest if type(it.logged.entry) is UserMessage and it.state == "included"]
    return [list(blocks) for _, blocks in groupby(said[::-1], lambda it: it.logged.entry.id)]


def split(context: Context, limit: int, *, asked: bool) -> Split:
    """When the user `asked`, even a short history gives up its older half."""
    steps = _steps(context)
    weights = [sum(block.sent_tokens for block in step) for step in steps]
    room = max(limit - head_weight(context), limit // 8)
    recent = min(RECENT_TOKENS, room // 4)
    if asked:
        recent = min(recent, sum(weights) // 2)
    kept = 0
    while kept < len(steps) and sum(weights[-kept - 1 :]) <= recent:
        kept += 1
    cuts: dict[str, Stub] = {}
    if not kept and steps and steps[-1][-1].kind != "assistant" and not asked:
        # The model has yet to answer this, so it stays, cut down if it must be.
        kept, cuts = 1, _cuts(steps[-1], room // 2)
    covered = steps[: len(steps) - kept]
    earlier = context.compaction.covers if context.compaction else ()
    ids = {block.logged.entry.id for step in covered for block in step}
    if ids:
        rest = (block.logged.entry.id for step in steps[len(covered) :] for block in step)
        edge = min(rest, default=context.seen + 1)
        ids.update(it.id for it in context.branch if it.id < edge and it.type == "checkpoint")
    return Split(tuple(sorted({*earlier, *ids})), bool(ids), cuts)


def _steps(context: Context) -> list[list[Block]]:
    """The uncovered conversation, in pieces that are never parted: a call goes with its result."""
    covered = set(context.compaction.covers if context.compaction else ())
    steps: dict[int, list[Block]] = {}
    for block in context.blocks:
        owner = (block.logged.call or block.logged).entry
        outside = block.section != "conversation" or isinstance(owner, Compaction)
        if not outside and owner.id and owner.id not in covered:
            steps.setdefault(owner.id, []).append(block)
    return list(steps.values())


def _cuts(step: list[Block], room: int) -> dict[str, Stub]:
    """Share the room evenly; what a small block leaves goes to the large ones."""
    kinds = ("toolResult", "toolCall", "command", "attachment")
    bulky = sorted(
        (block for block in step if block.kind in kinds and block.state == "included"),
        key=lambda block: block.sent_tokens,
    )
    room -= sum(block.sent_tokens for block in step if block not in bulky)
    cuts = {}
    for index, block in enumerate(bulky):
        share = room // (len(bulky) - index)
        text = block.logged.content.text
        limit = max(_SHORTEST_CUT, len(text) * share * 9 // (10 * max(block.sent_tokens, 1)))
        if block.sent_tokens > share and limit < len(text):
            cuts[block.id] = Stub(text=_cut(block, limit))
        room -= min(block.sent_tokens, share)
    return cuts


def _cut(block: Block, limit: int) -> str:
    hint, piece = f"recall id {block.id} has it all", block.logged.content.piece
    if not isinstance(piece, CallPiece):
        return head_and_tail(block.logged.content.text, limit, hint)
    arguments = {
        name: head_and_tail(value, limit, hint) if isinstance(value, str) else value
        for name, value in piece.input.items()
    }
    return json.dumps(arguments, ensure_ascii=False)
