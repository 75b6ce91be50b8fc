"""`tare replay`: what-if costs of a stored or imported session."""

import asyncio
from collections.abc import Iterator, Mapping
from statistics import median

from tare.agent.replay import Replayer, scales, usual_tiers
from tare.agent.session import Session
from tare.schema.entries import Reply
from tare.schema.errors import TareError
from tare.schema.models import Tier
from tare.schema.text import counted, dollars, one_line
from tare.service.app import App
from tare.service.wire.base import SessionRef
from tare.service.wire.context import LastCall
from tare.service.wire.replay import CacheCost, PrunedFiles, PruningCost, Replay, RoutingCost

_CALL_COLUMNS = 3


async def replay(app: App, params: SessionRef) -> Replay:
    return await asyncio.to_thread(_replay, await app.session(params.session_id))


def _replay(session: Session) -> Replay:
    entries, config = list(session.log.entries), session.bench.settings().config
    used = [entry.call.profile for entry in entries if type(entry) is Reply]
    if not used:
        raise TareError("This session has made no calls, so there is nothing to replay.")
    scale_for = scales(config, session.bench.tokenizers, config.context.cache)
    replayer = Replayer(entries, scale_for, config.context.budget)
    full, pruned = replayer.full(), replayer.pruned()

    cache = None
    other = scales(config, session.bench.tokenizers, "1h" if config.context.cache == "5m" else "5m")
    if any(other(model).facts != scale_for(model).facts for model in {it.model for it in used}):
        costs = pruned.input_cost, replayer.pruned(other).input_cost
        short, long = costs if config.context.cache == "5m" else costs[::-1]
        cache = CacheCost(five_minutes=short, one_hour=long)

    routing = None
    tiers = session.bench.catalogue().tiers() or usual_tiers(used[-1].provider)
    if len(set(tiers.values())) > 1:
        routed = replayer.routed(tiers)
        routing = RoutingCost(
            routed=routed.cost,
            powerful=replayer.fixed(tiers["powerful"]).cost,
            balanced=replayer.fixed(tiers["balanced"]).cost,
            switches=routed.switches,
        )

    result = Replay(
        calls=tuple(LastCall(estimated=guess, reported=real) for guess, real in replayer.calls),
        cost=PruningCost(full=full.input_cost, pruned=pruned.input_cost),
        prunes=pruned.prunes,
        files=PrunedFiles(pruned=pruned.files_pruned, needed_again=pruned.files_needed),
        cache=cache,
        routing=routing,
        text="",
    )
    return result.model_copy(update={"text": "\n".join(_report(result, tiers))})


def _report(result: Replay, tiers: Mapping[Tier, str]) -> Iterator[str]:
    yield from _estimates(result.calls)
    cost, files = result.cost, result.files
    pruned = f"with pruning ({counted(result.prunes, 'prune')})"
    yield from _table("INPUT COST", {"with the full history": cost.full, pruned: cost.pruned})
    yield f"  files pruned: {files.pruned:,}; needed again: {files.needed_again:,}"
    if cache := result.cache:
        lifetimes = {"five-minute cache": cache.five_minutes, "one-hour cache": cache.one_hour}
        yield from _table("INPUT COST WITH PRUNING", lifetimes)
    if routing := result.routing:
        rows = {
            f"always powerful ({tiers['powerful']})": routing.powerful,
            f"always balanced ({tiers['balanced']})": routing.balanced,
            f"routed ({counted(routing.switches, 'model change')})": routing.routed,
        }
        yield from _table("INPUT AND OUTPUT COST WITH PRUNING", rows)
    yield ""
    yield "This is a simulation: it takes the agent's behaviour as unchanged."


def _estimates(calls: tuple[LastCall, ...]) -> Iterator[str]:
    if not calls:
        yield "The provider reported no usage to compare the estimates with."
        return
    yield "   ".join(
        [f"{'call':>4} {'estimated':>9} {'reported':>9}"] * min(len(calls), _CALL_COLUMNS)
    )
    cells = [f"{at:>4} {it.estimated:>9,} {it.reported:>9,}" for at, it in enumerate(calls, 1)]
    for start in range(0, len(cells), _CALL_COLUMNS):
        yield "   ".join(cells[start : start + _CALL_COLUMNS])
    error = median(abs(it.estimated / it.reported - 1) for it in calls)
    yield f"{counted(len(calls), 'call')}; the median estimate was {error:.1%} off."


def _table(title: str, costs: Mapping[str, float | None]) -> Iterator[str]:
    """Each cost, and its ratio to the first."""
    yield ""
    yield title
    first = next(iter(costs.values()))
    for label, cost in costs.items():
        amount = "no prices" if cost is None else dollars(cost)
        ratio = f"{cost / first:.2f}" if first and cost is not None else ""
        yield f"  {one_line(label, 56):<56} {amount:>12} {ratio:>6}".rstrip()
