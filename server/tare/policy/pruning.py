"""When old tool results and bulky call arguments become stubs.

A prune saves a little on every later call, but costs a rewrite of the cache from its first block
on. Nobody knows how many calls are still to come, so it waits until carrying the blocks has cost
as much as that rewrite will: never much worse than the best choice in hindsight. The rewrite must
also be repaid within the calls that a session of this length is likely to have left.
"""

from bisect import bisect_right

from msgspec.structs import replace

from tare.context.assembly import after
from tare.context.context import Context
from tare.context.costs.cache import cached_prefixes, cached_tokens
from tare.policy.folding import folds_for
from tare.policy.prunable import Candidate, candidates
from tare.policy.rules import RULES, Rules
from tare.policy.stubs import stubs_for
from tare.schema.entries import Prune
from tare.schema.models import Prices

_SHORT_SESSION_TOKENS = 30_000
_SMALLEST_BATCH_TOKENS = 2_000
# A prune that only just gets under the budget would be followed by a compaction anyway.
_RELIEF = 0.9
# A local model bills time instead of money, in much the same proportions.
_USUAL_PRICES = Prices(input=1, output=5, cache_read=0.1, cache_write=1.25)


def plan_prune(context: Context, now: float, limit: int, rules: Rules = RULES) -> Prune | None:
    """The prune to log before this call, if any. `limit` is where compaction would start."""
    return Planner(rules).plan(context, now, limit)


class Planner:
    """Stubs take long to write, so those planned while the user typed serve their message too."""

    def __init__(self, rules: Rules = RULES) -> None:
        self._rules = rules
        self._last: tuple[object, Prune] | None = None

    def plan(self, context: Context, now: float, limit: int) -> Prune | None:
        if not (due := worth_pruning(context, now, limit, self._rules)):
            return None
        batch, reason = due
        basis = context.history.standing, context.scale, context.step, [it.block for it in batch]
        if (last := self._last) is None or last[0] != basis:
            last = self._last = basis, _prune_of(batch, context, self._rules)
        return replace(last[1], reason=reason)


def worth_pruning(
    context: Context, now: float, limit: int, rules: Rules = RULES
) -> tuple[list[Candidate], str] | None:
    """The blocks, and the reason."""
    size = context.estimated
    if size < min(_SHORT_SESSION_TOKENS, limit):
        return None
    harmless = [it for it in candidates(context, rules) if not it.costs_reasoning]
    if size >= limit:
        # The other way to make room is a compaction, which would take all these and more.
        found = candidates(context, replace(rules, carry=0))
        for batch in (harmless, [it for it in found if not it.costs_reasoning], found):
            if size - sum(it.saving for it in batch) <= _RELIEF * limit:
                return batch, "the context reached its budget"
    if sum(it.saving for it in harmless) < _SMALLEST_BATCH_TOKENS:
        return None
    cached = cached_tokens(context, now)
    batch = _worth_the_rewrite(harmless, cached, context, now, rules)
    if not batch:
        return None
    paid = batch[0].offset < cached
    reason = "carrying them had cost as much as a rewrite" if paid else "the cache was cold"
    return batch, reason


def _prune_of(batch: list[Candidate], context: Context, rules: Rules) -> Prune:
    stubs = stubs_for([it.block for it in batch], context, rules)
    prune = Prune(stubs=stubs, folds=folds_for(stubs, context) if rules.folds else ())
    return replace(prune, freed=context.estimated - after(context, prune).estimated)


def _worth_the_rewrite(
    found: list[Candidate], cached: int, context: Context, now: float, rules: Rules
) -> list[Candidate]:
    """The candidates from some point on: an early one joins only if it pays its own way."""
    facts = context.facts
    prices = (facts.prices or _USUAL_PRICES).at(context.estimated)
    if not prices.cache_write:
        prices = _USUAL_PRICES
    anchors = [0, *(tokens for _, tokens in cached_prefixes(context, facts, now))]
    calls_to_come = rules.horizon * context.step
    best, start = 0.0, len(found)
    carried = saved = saved_in_cache = 0
    for index in reversed(range(len(found))):
        it = found[index]
        carried += it.saving * it.carried
        saved += it.saving
        saved_in_cache += it.saving if it.offset < cached else 0
        kept = it.offset
        if facts.profile.cache == "breakpoints":
            kept = anchors[bisect_right(anchors, it.offset) - 1]
        rewritten = max(0, cached - kept - saved_in_cache)
        repaid = min(carried, saved * calls_to_come) * prices.cache_read
        surplus = repaid - rewritten * (prices.cache_write - prices.cache_read)
        if surplus >= best and saved >= _SMALLEST_BATCH_TOKENS:
            best, start = surplus, index
    return found[start:]
