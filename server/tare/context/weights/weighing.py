"""What each block weighs. docs/weights.md describes the method."""

from collections.abc import Sequence
from itertools import accumulate, islice, takewhile
from operator import attrgetter

from msgspec.structs import replace

from tare.context.blocks import Block, Measure
from tare.context.context import Context
from tare.context.weights.measures import measures_of
from tare.context.weights.unexplained import unexplained_in
from tare.schema.entries import Entry, Reply
from tare.schema.models import ModelFacts

_NOT_A_USER_MESSAGE = frozenset({"assistant", "reasoning", "toolCall", "toolResult"})
# No tokenizer is this far from another: such a report is of a truncated prompt, or only of the
# part that was not cached.
_BELIEVABLE = (0.4, 2.5)
_TELLING_TOKENS = 100


def weigh(context: Context, earlier: Context, first: int, patience: float) -> None:
    """Give the blocks their weights. Those before position `first` are the earlier context's."""
    blocks, facts = context.blocks, context.facts
    context.factor = 1.0 if context.scale.counter.exact else _learned_factor(context.entries, facts)
    if facts.keeps_reasoning == "turn":
        context.shed_before = max(turn_openings(blocks, facts), default=0)
    if context.shed_before != earlier.shed_before:
        first = min(first, context.shed_before, earlier.shed_before)
    refining = 0 < earlier.uncounted <= patience
    if refining or context.factor != earlier.factor:
        first = 0
    rest = blocks[first:]
    new = [
        block
        for block in rest
        if block.measures is None or (refining and any(it.uncounted for it in block.measures))
    ]
    found = measures_of(new, context.history.blocks, context.scale, patience) if new else []
    guessed = sum(max(own.uncounted, sent.uncounted) for own, sent in found)
    context.uncounted = guessed + (0 if refining else earlier.uncounted)
    _apply(context, first, dict(zip(new, found, strict=True)))
    start = earlier.ends[first - 1] if first else 0
    sizes = accumulate(map(attrgetter("sent_tokens"), blocks[first:]), initial=start)
    context.ends = [*earlier.ends[:first], *islice(sizes, 1, None)]
    context.unexplained = unexplained_in(context)


def _apply(context: Context, first: int, measured: dict[Block, tuple[Measure, Measure]]) -> None:
    blocks, factor = context.blocks, context.factor
    head = takewhile(lambda block: block.step < 0, blocks)
    tools = sum(block.section == "tools" and block.sent is not None for block in head)
    for at in range(first, len(blocks)):
        block = blocks[at]
        measures = measured.get(block) or block.measures
        assert measures
        own, sent = measures
        tokens = own.tokens if factor == 1 or own.reported else round(own.tokens * factor)
        if block.section == "tools":  # One that is not sent shows the share that it would have.
            tokens += round(context.facts.tool_prompt / (tools + (block.sent is None)))
        if block.sent is None or (at < context.shed_before and block.logged.kind == "reasoning"):
            sent_tokens = 0
        else:
            sent_tokens = tokens if sent is own else round(sent.tokens * factor)
        if block.measures is None:  # No other context has it yet.
            block.tokens, block.sent_tokens, block.measures = tokens, sent_tokens, measures
        elif (tokens, sent_tokens, measures) != (block.tokens, block.sent_tokens, block.measures):
            context.put(
                at, replace(block, tokens=tokens, sent_tokens=sent_tokens, measures=measures)
            )


def turn_openings(blocks: Sequence[Block], facts: ModelFacts) -> list[int]:
    """The positions of the blocks at which a model may discard all earlier reasoning."""
    waits = facts.profile.rules.sheds_after_answer
    openings, before = [], ""
    for at, block in enumerate(blocks):
        if block.sent is not None:
            kind = block.logged.kind
            if kind not in _NOT_A_USER_MESSAGE and (before == "assistant" or not waits):
                openings.append(at)
            before = kind
    return openings


def _learned_factor(entries: Sequence[Entry], facts: ModelFacts) -> float:
    """From the latest call of this model whose report moved with the size of its request.

    Reports that stand still are of a truncated prompt, or made up, and would scale every block to
    fit them.
    """
    sizes = (
        (entry.call.counted, entry.usage.input)
        for entry in reversed(entries)
        if type(entry) is Reply and entry.usage and entry.call.counted
        if entry.call.profile.model == facts.model
    )
    later, flat = next(sizes, None), False
    for earlier in sizes:
        assert later
        growth = later[0] - earlier[0]
        if abs(growth) < _TELLING_TOKENS and later[1] != earlier[1]:
            continue  # Too close to tell, so `later` is compared with one further back.
        factor = later[1] / later[0]
        if growth and _believable(factor) and (later[1] - earlier[1]) / growth > factor / 2:
            return factor
        later, flat = earlier, True
    return later[1] / later[0] if later and not flat and _believable(later[1] / later[0]) else 1.0


def _believable(factor: float) -> bool:
    return _BELIEVABLE[0] < factor < _BELIEVABLE[1]
