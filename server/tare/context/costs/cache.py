"""A model of the provider's prompt cache, kept up from the calls in the log."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import compress, count

from tare.context.assembly import lay_out
from tare.context.blocks import Block
from tare.context.breakpoints import breakpoints, live_calls, started, was_cached
from tare.context.context import Context, Layout
from tare.context.weights.weighing import turn_openings
from tare.schema.entries import Reply
from tare.schema.models import ModelFacts, Profile, Usage
from tare.schema.text import counted

# A fall is worth a notice when this share of what could have been read was not.
_NOTABLE_SHARE = 0.2
_NOTABLE_TOKENS = 1024
_WITHHELD = {
    "excluded": "was excluded",
    "pruned": "was pruned",
    "compacted": "was compacted",
    "dropped": "can no longer be sent",
}


def is_cold(context: Context, facts: ModelFacts, now: float) -> bool:
    """Whether the whole conversation will be billed afresh, changed or not."""
    profile = facts.profile
    replies = live_calls(context.entries, profile, now)
    return profile.cache == "none" or not any(_same_effort(it, profile) for it in replies)


def cached_tokens(context: Context, now: float) -> int:
    """What the provider will read from its cache if this context is sent now."""
    cached = _cached_blocks(context, now)
    return cached + round(context.unexplained * cached / max(context.explained, 1))


def _cached_blocks(context: Context, now: float) -> int:
    facts = context.facts
    ends = cached_prefixes(context, facts, now)
    if facts.profile.cache != "prefix":
        marked = set(breakpoints(context)) if ends else set()
        return next((size for at, size in reversed(ends) if _is_found(at, marked, context)), 0)
    longest, size = ends[-1] if ends else (None, 0)
    latest = next(iter(live_calls(context.entries, facts.profile, now)), None)
    if latest is None or (longest is not None and context.marks[longest] == latest.call.marks[-1]):
        return size
    # The latest request was not simply extended, and it may part from this one at any block.
    shared = dict.fromkeys(_sent_by(latest, context).marks, latest)
    return max([size, *(size for _, size in _ending_at(shared, context, facts))])


def cached_prefixes(context: Context, facts: ModelFacts, now: float) -> list[tuple[int, int]]:
    """The last position and the size of each prefix that a live breakpoint wrote, in order."""
    if facts.profile.cache == "none":
        return []
    replies = live_calls(context.entries, facts.profile, now)
    replies.sort(key=lambda reply: (_same_effort(reply, facts.profile), reply.id))
    writers = {mark: reply for reply in replies for mark in reply.call.marks}
    return list(_ending_at(writers, context, facts)) if writers else []


def billed(size: int, cached: int, facts: ModelFacts) -> Usage:
    """How a request of this size is billed when that much of it is read from the cache."""
    if facts.profile.cache == "none" or size < facts.cache_minimum:
        return Usage(input=size)
    return Usage(input=size, cache_read=cached, cache_write=size - cached)


def miss_cause(context: Context, usage: Usage, now: float) -> str | None:
    """Why the call that sent this context at `now` read less than the one before it left."""
    profile = context.profile
    calls = [it for it in context.entries if type(it) is Reply and it.usage and was_cached(it)]
    if not calls or profile.cache == "none":
        return None
    previous = calls[-1]
    assert previous.usage
    possible = min(previous.usage.input, usage.input)
    if not _notably_less(usage.cache_read, possible) or possible < context.facts.cache_minimum:
        return None
    made = previous.call.profile
    witnesses = [it.usage for it in calls if it.usage and it.call.profile.model == made.model]
    if not any(it.cache_read or it.cache_write for it in (*witnesses, usage)):
        return None
    if made.model != profile.model:
        cause = f"the model changed from {made.model}, and each model has its own cache"
    elif not any(it is previous for it in live_calls(context.entries, made, now)):
        idle = now - started(previous)
        cause = f"the cache expired in the {counted(round(idle / 60), 'minute')} between calls"
    elif not _same_effort(previous, profile):
        cause = "the reasoning effort changed"
    elif change := _first_change(_sent_by(previous, context), context):
        cause = change
    elif _notably_less(usage.cache_read, cached_tokens(context, now)):
        cause = "the cache expired early; the request had only grown"
    else:
        return None
    share = f"{usage.cache_read / usage.input:.0%}"
    return f"{'None' if share == '0%' else f'Only {share}'} of this request was cached: {cause}."


def _same_effort(reply: Reply, profile: Profile) -> bool:
    made = reply.call.profile
    return made.effort == profile.effort and made.thinking == profile.thinking


def _notably_less(tokens: int, expected: int) -> bool:
    return expected - tokens > max(_NOTABLE_TOKENS, _NOTABLE_SHARE * expected)


def _ending_at(
    writers: dict[int, Reply], context: Context, facts: ModelFacts
) -> Iterator[tuple[int, int]]:
    """The prefixes with these marks that the provider sees as it did in the call that wrote them.

    A change of effort leaves only the head. A model that sheds its reasoning when the user speaks
    again loses whatever was written behind that reasoning in the finished turn.
    """
    blocks = context.blocks
    openings = turn_openings(blocks, facts) if facts.keeps_reasoning == "turn" else []
    for at in compress(count(), map(writers.__contains__, context.marks)):
        block, writer = blocks[at], writers[context.marks[at]]
        if block.sent is None or context.ends[at] < facts.cache_minimum:
            continue
        turn, shed = bisect_right(openings, at), False
        if turn < len(openings) and writer.call.seen < blocks[openings[turn]].logged.entry.id:
            so_far = blocks[openings[turn - 1] if turn else 0 : at + 1]
            shed = any(it.sent and it.logged.kind == "reasoning" for it in so_far)
        if block.step < 0 or (_same_effort(writer, facts.profile) and not shed):
            yield at, context.ends[at]


def _is_found(end: int, marked: set[int], context: Context) -> bool:
    """A read may look back only so far from a breakpoint. A run of calls or results is one step."""
    reach = context.profile.rules.look_back
    if end in marked or reach is None:
        return True
    positions, kind = 0, context.blocks[end].kind
    for at, block in enumerate(context.blocks[end + 1 :], end + 1):
        if block.sent and block.sent_tokens:
            positions += block.kind != kind or kind not in ("toolCall", "toolResult")
            kind = block.kind
            if at in marked or positions >= reach:
                break
    return positions < reach


def _sent_by(reply: Reply, context: Context) -> Layout:
    history = context.history.up_to(reply.call.seen)
    return lay_out(history, reply.call.profile, as_recorded=context.as_recorded)


def _first_change(earlier: Layout, context: Context) -> str | None:
    olds, news = (
        ((block, mark) for block, mark in zip(it.blocks, it.marks, strict=True) if block.sent)
        for it in (earlier, context)
    )
    for old, old_mark in olds:
        new, mark = next(news, (None, None))
        if mark == old_mark:
            continue
        same = context.by_id.get(old.id)
        if same and same.state != old.state:
            return f"{_name(same)} {_WITHHELD.get(same.state, 'was included again')}"
        if new and same and new is not same:
            return f"{_name(new)} was added"
        if same or old.logged.source:
            return f"{_name(old)} {'changed' if same else 'was moved or removed'}"
        return f"the session went back to before {_name(old)}"
    return None


def _name(block: Block) -> str:
    """Never a message's own words: a notice outlives the block's exclusion."""
    logged = block.logged
    return f"block {block.id} ({logged.label if logged.source else logged.tool or logged.kind})"
