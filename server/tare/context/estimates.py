"""Each past call as Tare would have estimated it, without sight of its own or any later usage."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tare.context.history import up_to
from tare.context.scale import Scale
from tare.schema.blocks import Context
from tare.schema.entries import Entry, Reply
from tare.schema.models import Profile


@dataclass(frozen=True, slots=True)
class CallEstimate:
    reply: Reply
    context: Context
    """The request, as far as the log holds it."""
    estimated: int
    """The context's blocks and the unlogged one."""
    unlogged: int
    """What an imported agent sent and did not log; 0 for Tare's own calls."""
    sized: bool
    """This call's own usage sized the unlogged block, so its estimate proves nothing."""


def estimate_calls(
    entries: Sequence[Entry], scale_for: Callable[[Profile], Scale]
) -> Iterator[CallEstimate]:
    """Every call that the provider accounted for, on every branch, in the order of the log.

    An imported call is assembled as recorded, whatever the scale says.
    """
    unlogged, compaction = None, None
    for reply in entries:
        if not isinstance(reply, Reply) or not reply.usage or not reply.usage.input:
            continue
        imported = reply.call.request_hash is None
        scale = scale_for(reply.call.profile)
        scale = Scale(scale.facts, scale.counter, scale.origins, imported)
        context = scale.context(up_to(entries, reply.call.seen))
        if not imported:
            yield CallEstimate(reply, context, context.estimated, 0, False)
            continue
        sized = unlogged is None or context.compaction is not compaction
        if unlogged is None or sized:
            unlogged = max(0, reply.usage.input - context.estimated)
        compaction = context.compaction
        yield CallEstimate(reply, context, context.estimated + unlogged, unlogged, sized)
