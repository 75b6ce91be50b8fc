"""`tare replay`: what-if costs of a stored or imported session."""

import asyncio
from collections.abc import Iterator, Mapping
from itertools import takewhile
from statistics import median

from msgspec.structs import replace

from tare.context.history import History
from tare.policy.replay.replayer import Replayer
from tare.runtime.scales import scales, usual_tiers
from tare.runtime.setup import Setup
from tare.schema.entries import Choice, Reply
from tare.schema.errors import TareError
from tare.schema.models import Tier
from tare.schema.text import counted, dollars, one_line
from tare.service.app import App
from tare.service.wire.base import SessionRef
from tare.service.wire.context import LastCall
from tare.service.wire.replay import (
    CacheCost,
    Misses,
    PrunedFiles,
    PruningCost,
    Replay,
    RoutingCost,
)

_CALL_COLUMNS = 3


async def replay(app: App, params: SessionRef) -> Replay:
    history = (await app.agent(params.session_id)).session.history
    return await asyncio.to_thread(_replay, app.bench.setup(), history)


def _replay(setup: Setup, history: History) -> Replay:
    entries, config = history.entries, setup.config
    used = [entry.call.profile for entry in entries if type(entry) is Reply]
    if not used:
        raise TareError("This session has made no calls, so there is nothing to replay.")
    tokenizers = setup.tokenizers
    short, long = scales(config, tokenizers, "5m"), scales(config, tokenizers, "1h")
    # A lifetime that Tare chose on the way is the policy's doing, which the replay makes anew.
    given = takewhile(lambda it: not (type(it) is Choice and it.cache_seconds), entries)
    profiles = (entry.call.profile for entry in given if type(entry) is Reply)
    latest = {profile.model: profile for profile in profiles}.values()
    chooses = [it for it in latest if short(it.model).facts != long(it.model).facts]
    was_long = any(it.cache_seconds == long(it.model).facts.profile.cache_seconds for it in chooses)
    replayer = Replayer(history, long if was_long else short, config.context.budget)
    full, pruned, managed = replayer.full(), replayer.pruned(), replayer.managed()

    cache = None
    if chooses:
        other = replayer.on(short if was_long else long).pruned()
        brief, lasting = (other, pruned) if was_long else (pruned, other)
        cache = CacheCost(five_minutes=brief.input_cost, one_hour=lasting.input_cost)

    routing = None
    tiers = setup.catalogue.tiers() or usual_tiers(used[-1].provider)
    if len(set(tiers.values())) > 1:
        configured = replayer.on(long if config.context.cache == "1h" else short)
        routed = configured.routed(tiers)
        routing = RoutingCost(
            routed=routed.cost,
            powerful=configured.fixed(tiers["powerful"]).cost,
            balanced=configured.fixed(tiers["balanced"]).cost,
            switches=routed.switches,
        )

    result = Replay(
        calls=tuple(LastCall(estimated=guess, reported=real) for guess, real in replayer.calls),
        cost=PruningCost(
            full=full.input_cost, pruned=pruned.input_cost, managed=managed.input_cost
        ),
        misses=Misses(calls=managed.using, missed=managed.missed),
        prunes=pruned.prunes,
        files=PrunedFiles(pruned=pruned.files_pruned, needed_again=pruned.files_needed),
        cache=cache,
        routing=routing,
        text="",
    )
    return replace(result, text="\n".join(_report(result, tiers)))


def _report(result: Replay, tiers: Mapping[Tier, str]) -> Iterator[str]:
    yield from _estimates(result.calls)
    cost, files = result.cost, result.files
    pruned = f"with pruning ({counted(result.prunes, 'prune')})"
    costs = {"with the full history": cost.full, pruned: cost.pruned}
    costs["as Tare manages it, with its recalls and other calls"] = cost.managed
    yield from _table("INPUT COST", costs)
    missed, using = result.misses.missed, counted(result.misses.calls, "call")
    yield f"  {missed:,} of {using} that used something earlier had to recall it"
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
