"""What a block's content weighs for one model, before any learned factor."""

from collections.abc import Mapping, Sequence

from tare.context.blocks import Block, Content, LoggedBlock, Measure
from tare.context.cutting import digest
from tare.context.scale import Scale
from tare.context.weights.framing import Framing, framing_of
from tare.schema.entries import Reply, Unlogged
from tare.schema.models import ModelFacts, Usage


def measures_of(
    blocks: Sequence[Block],
    parts: Mapping[int, Sequence[LoggedBlock]],
    scale: Scale,
    patience: float,
    sure: bool,
) -> list[tuple[Measure, Measure]]:
    """Of each block's own content, and of what is sent for it. `parts` are each entry's blocks."""
    framing, counter = framing_of(scale.facts.tokenizer), scale.counter
    # A reply's parts share its reported output, so they are measured together.
    replies = {it.logged.entry.id for it in blocks if type(it.logged.entry) is Reply}
    wanted = {part.content: part for reply in replies for part in parts.get(reply, ())}
    for block in blocks:
        wanted[block.logged.content] = wanted[block.sent or block.logged.content] = block.logged
    keys, texts = [], {}
    for content, logged in wanted.items():
        key, text = _keyed(framing, logged, content)
        texts[key] = text
        keys.append(key)
    if sure:
        needed = {it.sent for it in blocks}
        speaking = {it.logged.entry.id for it in blocks if it.sent is it.logged.content} & replies
        needed.update(part.content for reply in speaking for part in parts.get(reply, ()))
        pairs = zip(wanted, keys, strict=True)
        counter.count_all({key: texts[key] for content, key in pairs if content in needed})
    counts = counter.count_all(texts, patience)
    found: dict[Content, Measure] = {}
    for (content, logged), key in zip(wanted.items(), keys, strict=True):
        uncounted = 0 if key in counts else len(texts[key]) + 1
        tokens = counter.guess(texts[key]) if uncounted else counts[key]
        found[content] = Measure(tokens + framing.around(logged, content), False, uncounted)
        if type(logged.entry) is Unlogged:
            found[content] = Measure(logged.entry.tokens, reported=True)
    for reply in replies:
        if counted := {part: found[part.content].tokens for part in parts.get(reply, ())}:
            uncounted = sum(found[part.content].uncounted for part in counted)
            for part, tokens in _as_reported(counted, scale.facts):
                found[part.content] = Measure(tokens, True, uncounted)
    return [(found[it.logged.content], found[it.sent or it.logged.content]) for it in blocks]


def densities(blocks: Sequence[Block], scale: Scale) -> list[float | None]:
    """Each one's tokens a character, if it has been counted already. Nothing is counted now."""
    framing = framing_of(scale.facts.tokenizer)
    keyed = [_keyed(framing, it.logged, it.logged.content) for it in blocks]
    counts = scale.counter.count_all(dict(keyed), 0)
    return [counts[key] / len(text) if text and key in counts else None for key, text in keyed]


def _keyed(framing: Framing, logged: LoggedBlock, content: Content) -> tuple[int, str]:
    text = framing.written(logged, content)
    return content.digest if text is content.text else digest(text), text


def _as_reported(
    counted: dict[LoggedBlock, int], facts: ModelFacts
) -> list[tuple[LoggedBlock, int]]:
    """Shares a reply's output tokens among its parts, where they can be believed.

    Reasoning is often hidden or summarised, so only the report can weigh it. What is visible is
    counted afresh for any other model, whose tokenizer may differ.
    """
    reply = next(iter(counted)).entry
    assert isinstance(reply, Reply)
    usage = reply.usage or Usage()
    thoughts = {it: tokens for it, tokens in counted.items() if it.kind == "reasoning"}
    said = {it: tokens for it, tokens in counted.items() if it not in thoughts}
    visible = sum(said.values())
    # A reply that broke off was billed for more than it holds; a placeholder says far less.
    if reply.stop not in ("endTurn", "toolUse") or usage.output * 2 <= visible:
        return []
    hidden = usage.reasoning or (max(usage.output - visible, 0) if thoughts else 0)
    returned = {it: tokens for it, tokens in thoughts.items() if it.content.piece}
    shares = _share(hidden, returned or thoughts)
    believable = visible / 2 < usage.output - hidden < visible * 2 + 100
    if reply.call.profile.name == facts.profile.name and believable:
        shares += _share(usage.output - hidden, said)
    return shares


def _share(total: int, counted: dict[LoggedBlock, int]) -> list[tuple[LoggedBlock, int]]:
    """In proportion to the counts, and adding up exactly."""
    shares, left = [], sum(counted.values())
    for logged, tokens in counted.items():
        share = round(total * tokens / left)
        shares.append((logged, share))
        total, left = total - share, left - tokens
    return shares
