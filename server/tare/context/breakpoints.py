"""Where a request asks for its prefix to be cached, and which earlier requests still are."""

from collections.abc import Sequence

from tare.schema.blocks import Context
from tare.schema.entries import Entry, Reply
from tare.schema.models import Profile

_HOUR = 3600


def place_breakpoints(context: Context) -> None:
    """After the tools, at the edge of the pruned part, on what is cached, and at the end.

    A read looks back only 20 positions from a breakpoint, so the longest prefix that is still
    cached gets one of its own, however much has been added or changed since. Assembly reads no
    clock: the time of the newest entry stands in for now.
    """
    now = context.entries[-1].time if context.entries else 0
    replies = live_calls(context.entries, context.profile, now)
    written = {mark for reply in replies for mark in reply.call.marks}
    head = edge = cached = end = None
    after_stub = False
    for block in context.blocks:
        if block.sent is None or block.origin.kind == "reasoning":
            continue
        if block.step < 0:
            head = block
            continue
        end = block
        after_stub = after_stub or block.state == "pruned"
        # Responses takes no breakpoint on a call, so there the edge is the result that follows.
        if after_stub and block.origin.kind not in ("toolCall", "assistant"):
            edge, after_stub = block, False
        if block.mark in written:
            cached = block
    for chosen in (head, edge, cached, end):
        if chosen:
            chosen.breakpoint = True


def live_calls(entries: Sequence[Entry], profile: Profile, now: float) -> list[Reply]:
    """The calls, on any branch, whose requests this model's cache still holds. Newest first."""
    live = []
    for entry in reversed(entries):
        if type(entry) is not Reply or not was_cached(entry):
            continue
        age, made = now - started(entry), entry.call.profile
        if age > max(profile.cache_seconds, _HOUR):  # The user may have just given up the hour.
            break
        if age < made.cache_seconds and made.model == profile.model:
            live.append(entry)
    return live


def was_cached(reply: Reply) -> bool:
    """Whether the provider took in a request that Tare made."""
    return bool(reply.call.marks and (reply.usage or reply.parts))


def started(reply: Reply) -> float:
    return reply.time if reply.call.started is None else reply.call.started
