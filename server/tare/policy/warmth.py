"""How to keep the provider's cache warm: by refreshing it, or by paying for an hour's lifetime.

Both are judged by the pauses that the user has made so far.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf

from msgspec.structs import replace

from tare.context.breakpoints import started, was_cached
from tare.context.context import Context
from tare.context.costs.cache import is_cold
from tare.context.scale import Scale
from tare.schema.entries import Entry, Reply
from tare.schema.models import ModelFacts, Prices

FIVE_MINUTES, HOUR = 300, 3600
REFRESH = "cache refresh"
"""The purpose that it is logged under."""
REFRESH_SECONDS = 280
MOST_REFRESHES = 6
"""The last is sent 28 minutes after the call."""
# What a write costs, as a multiple of the price of input.
_WRITES = {FIVE_MINUTES: 1.25, HOUR: 2.0}


def refresh_times(reply: Reply, entries: Sequence[Entry], facts: ModelFacts) -> list[float]:
    """When to send this reply's request again, unless another call has come first."""
    if not _can_refresh(facts) or facts.profile.cache_seconds != FIVE_MINUTES:
        return []
    if not was_cached(reply) or reply.call.estimated < facts.cache_minimum:
        return []
    waiting = reply.stop == "toolUse"
    count = MOST_REFRESHES if waiting else _worth_refreshing(_calls(entries), facts)
    return [started(reply) + REFRESH_SECONDS * turn for turn in range(1, count + 1)]


def better_lifetime(context: Context, now: float) -> int | None:
    """The other lifetime, if the session would have cost less with it.

    It changes only while the cache is cold, when all of it is written anew anyway. Refreshes are
    left out of the sum: how many would have served is known only in hindsight, which flatters them.
    """
    facts = context.facts
    if not _can_choose(facts) or not is_cold(context, facts, now):
        return None
    calls = _calls(context.entries)
    if not calls:
        return None
    sizes = [0, *(call.call.estimated for call in calls), context.estimated]
    added = sum(max(0, later - earlier) for earlier, later in pairwise(sizes))
    pauses = [*_pauses(calls), (calls[-1], now - started(calls[-1]))]

    def cost(lifetime: int) -> float:
        prices = _prices(facts, lifetime)
        total = added * prices.cache_write
        for call, seconds in pauses:
            total += call.call.estimated * _cost_of_pause(seconds, 0, lifetime, prices)
        # The session may end at any time, so a change must already have paid for itself.
        if lifetime != facts.profile.cache_seconds:
            total += context.estimated * _prices(facts, HOUR).cache_write
        return total

    best = min(_WRITES, key=cost)
    return None if best == facts.profile.cache_seconds else best


def lasting(scale: Scale, lifetime: int | None) -> Scale:
    """The same model with a cache of this lifetime, if it has the choice."""
    facts = scale.facts
    if lifetime not in _WRITES or lifetime == facts.profile.cache_seconds or not _can_choose(facts):
        return scale
    assert lifetime
    profile = replace(facts.profile, cache_seconds=lifetime)
    return replace(scale, facts=replace(facts, profile=profile, prices=_prices(facts, lifetime)))


def _can_refresh(facts: ModelFacts) -> bool:
    """Only Messages takes a request for no output, and not with a fixed thinking budget."""
    profile, prices = facts.profile, facts.prices
    pays = prices is not None and prices.cache_write > prices.cache_read
    marked = profile.api == "messages" and profile.cache == "breakpoints"
    return pays and marked and profile.thinking != "enabled"


def _can_choose(facts: ModelFacts) -> bool:
    """A cloud or a gateway may not offer the hour."""
    profile = facts.profile
    return bool(facts.prices) and profile.provider == "anthropic" and profile.cache == "breakpoints"


def _prices(facts: ModelFacts, lifetime: int) -> Prices:
    def written(prices: Prices) -> Prices:
        long = prices.long and (prices.long[0], written(prices.long[1]))
        return replace(prices, cache_write=prices.input * _WRITES[lifetime], long=long)

    assert facts.prices
    return facts.prices if lifetime == facts.profile.cache_seconds else written(facts.prices)


def _calls(entries: Sequence[Entry]) -> list[Reply]:
    return [entry for entry in entries if type(entry) is Reply and was_cached(entry)]


def _pauses(calls: list[Reply]) -> Iterator[tuple[Reply, float]]:
    """Those that outlast five minutes, each with the call before it."""
    for call, following in pairwise(calls):
        if (seconds := started(following) - started(call)) >= FIVE_MINUTES:
            yield call, seconds


def _worth_refreshing(calls: list[Reply], facts: ModelFacts) -> int:
    """The number of refreshes that would have served this user's pauses between turns best."""
    pauses = [seconds for call, seconds in _pauses(calls) if call.stop != "toolUse"]
    pauses.append(inf)  # Every session has one from which the user does not come back.
    prices = _prices(facts, FIVE_MINUTES)
    return min(
        range(MOST_REFRESHES + 1),
        key=lambda most: sum(_cost_of_pause(it, most, FIVE_MINUTES, prices) for it in pauses),
    )


def _cost_of_pause(seconds: float, most: int, lifetime: int, prices: Prices) -> float:
    """For each token of the context, with so many refreshes at most."""
    reads = most if seconds > most * REFRESH_SECONDS else seconds // REFRESH_SECONDS
    expired = seconds >= most * REFRESH_SECONDS + lifetime
    return reads * prices.cache_read + expired * (prices.cache_write - prices.cache_read)
