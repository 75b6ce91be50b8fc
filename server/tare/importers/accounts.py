"""Adds to an import what Tare logs of its own sessions: estimates, costs and sizes."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tare.context.assembly import blank, extend
from tare.context.history import History
from tare.context.scale import Scale
from tare.policy.replay.estimates import CallEstimate, estimate_calls
from tare.schema.entries import Compaction, Entry, Prune, Reply, Spend, Unlogged, following
from tare.schema.models import Profile


def with_accounts(entries: Sequence[Entry], scale_for: Callable[[Profile], Scale]) -> list[Entry]:
    """The same entries, and last the block for what the agent did not log."""
    history = History().plus(entries)
    estimates = {call.reply.id: call for call in estimate_calls(history, scale_for)}
    settled: list[Entry] = []
    latest: CallEstimate | None = None
    for entry in entries:
        latest = estimates.get(entry.id, latest)
        fields = _figures(entry, history, latest, scale_for) if latest else {}
        settled.append(replace(entry, **fields) if fields else entry)
    if calls := [estimates[it.id] for it in history.branch if it.id in estimates]:
        unlogged = Unlogged(tokens=calls[-1].unlogged)
        settled.append(following(unlogged, settled[-1], settled[-1].time))
    return settled


def _figures(
    entry: Entry,
    history: History,
    call: CallEstimate,
    scale_for: Callable[[Profile], Scale],
) -> dict[str, object]:
    """`call` is the entry's own, or else the latest before it."""
    profile = call.reply.call.profile
    if entry is call.reply:
        estimated = replace(call.reply.call, estimated=call.estimated)
        return {"call": estimated, "cost": _cost(call.reply, scale_for(profile))}
    if isinstance(entry, Spend) and entry.model:
        named = replace(profile, name=entry.model.partition("/")[2])
        return {"cost": _cost(entry, scale_for(named))}
    if isinstance(entry, Compaction | Prune):
        context = extend(
            blank(scale_for(profile), as_recorded=True), history.up_to(entry.parent or 0)
        )
        before = context.estimated + call.unlogged
        after = extend(context, history.up_to(entry.id)).estimated + call.unlogged
        if isinstance(entry, Prune):
            return {"freed": max(0, before - after)}
        return {"before": before, "after": after}
    return {}


def _cost(entry: Reply | Spend, scale: Scale) -> float | None:
    """The source's own figure, else at list prices."""
    if entry.cost is None and entry.usage and scale.facts.prices:
        return scale.facts.prices.cost(entry.usage)
    return entry.cost
