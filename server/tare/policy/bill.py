"""Where a log's money went, and what the full history would have cost."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct, field

from tare.policy.warmth import REFRESH
from tare.schema import entries as e
from tare.schema.models import ModelFacts, Usage

# Caches work in steps, so a smaller shortfall is no rewrite.
_LEAST_REWRITTEN = 1024
_SHORTENING = {
    e.Compaction: "a compaction",
    e.Prune: "pruning",
    e.Exclusion: "an exclusion",
}
_MOVING = {
    e.Undo: "an undo",
    e.Rewind: "a rewind",
    e.Inclusion: "a block was included again",
    e.Fold: "instructions or pins changed",
}


class Bill(Struct):
    """Dollars."""

    new_input: float = 0
    cached_input: float = 0
    output: float = 0
    refreshes: float = 0
    rewrites: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Input that had been cached and was paid for again, by cause."""
    other: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """Summaries, sub-agents and the like, by purpose."""
    saved: float = 0
    """By Tare's pruning, compactions and refreshes, less what they cost. An estimate."""
    calls: int = 0
    unpriced: int = 0

    @property
    def total(self) -> float:
        parts = (self.new_input, self.cached_input, self.output, self.refreshes)
        return sum((*parts, *self.rewrites.values(), *self.other.values()))

    def add(self, other: "Bill") -> None:
        for name in self.__struct_fields__:
            mine, theirs = getattr(self, name), getattr(other, name)
            if isinstance(mine, dict):
                for key, cost in theirs.items():
                    mine[key] += cost
            else:
                setattr(self, name, mine + theirs)


def bill_of(
    entries: Iterable[e.Entry],
    facts_for: Callable[[e.Reply | e.Spend], ModelFacts],
    counts: Callable[[e.Reply | e.Spend], bool] = lambda _: True,
) -> Bill:
    """Its total is what was logged. `counts` can leave out calls that were billed elsewhere."""
    bill, since = Bill(), _Since()
    withheld: dict[int | None, int] = {None: 0}
    freed: dict[int, int] = {}
    for entry in entries:
        if isinstance(entry, e.Prune):
            freed[entry.id] = entry.freed
        elif isinstance(entry, e.Compaction):
            freed[entry.id] = max(entry.before - entry.after, 0)
        elif isinstance(entry, e.Undo):
            freed[entry.id] = -sum(freed.get(it, 0) for it in entry.targets)
        imported = isinstance(entry, e.Reply) and entry.call.imported
        gone = 0 if imported else max(withheld.get(entry.parent, 0) + freed.get(entry.id, 0), 0)
        withheld[entry.id] = gone
        if not isinstance(entry, e.Reply | e.Spend) or not entry.usage:
            since.take(entry)
            continue
        if counts(entry):
            _charge(bill, entry, entry.usage, facts_for(entry), since, gone)
        if isinstance(entry, e.Reply):
            since = _Since(entry, gone, entry.call.started or entry.time)
        elif entry.renews:
            since.touched = entry.started or entry.time
    return bill


class _Since(Struct):
    """The last call, and what has happened after it."""

    reply: e.Reply | None = None
    withheld: int = 0
    touched: float = 0
    """When the cache was last used, a refresh included."""
    cause: str | None = None

    def take(self, entry: e.Entry) -> None:
        tools = isinstance(entry, e.Snapshot) and any(it.kind == "tool" for it in entry.sources)
        cause = "the tools changed" if tools else (_SHORTENING | _MOVING).get(type(entry))
        if cause and self.cause not in _SHORTENING.values():
            self.cause = cause

    def lapse(self, reply: e.Reply, *, refreshed: bool) -> str | None:
        """Why the cache was of no use, whatever the request held."""
        if self.reply is None:
            return None
        before, now = self.reply.call, reply.call
        last_use = self.touched if refreshed else before.started or self.reply.time
        if before.profile.model != now.profile.model:
            return "the model changed"
        if (now.started or reply.time) - last_use > before.profile.cache_seconds:
            return "the cache expired in a pause"
        return "the effort changed" if before.profile.effort != now.profile.effort else None


def _charge(
    bill: Bill, entry: e.Reply | e.Spend, usage: Usage, facts: ModelFacts, since: _Since, gone: int
) -> None:
    prices = facts.prices
    listed = prices.cost(usage) if prices else None
    bill.calls += 1
    if (cost := listed if entry.cost is None else entry.cost) is None:
        bill.unpriced += 1
    elif isinstance(entry, e.Spend):
        if entry.purpose == REFRESH:
            bill.refreshes += cost
        else:
            bill.other[entry.purpose] += cost
        own = since.reply and not since.reply.call.imported
        bill.saved -= cost if own and entry.purpose in (REFRESH, "summary") else 0
    elif not prices or not listed:
        bill.other["calls with only a total"] += cost
    else:
        share = cost / listed  # A reported cost is divided as the list prices would divide it.
        cached = usage.cache_read * prices.at(usage.input).cache_read / 1e6
        fresh = prices.input_cost(usage) - cached
        again = fresh * _rewritten(entry, usage, since) / max(usage.input - usage.cache_read, 1)
        bill.cached_input += cached * share
        bill.new_input += (fresh - again) * share
        bill.output += (listed - fresh - cached) * share
        if again:
            cause = since.lapse(entry, refreshed=True) or since.cause
            bill.rewrites[cause or "a cause that is not in the log"] += again * share
        if not entry.call.imported:
            full = _in_full(entry, usage, facts, since, gone)
            bill.saved += (prices.input_cost(full) - prices.input_cost(usage)) * share


def _rewritten(reply: e.Reply, usage: Usage, since: _Since) -> int:
    before = since.reply and since.reply.usage
    if not before or reply.call.profile.cache == "none":
        return 0
    short = min(before.input, usage.input) - usage.cache_read
    return short if short >= _LEAST_REWRITTEN else 0


def _in_full(reply: e.Reply, usage: Usage, facts: ModelFacts, since: _Since, gone: int) -> Usage:
    """The same call with nothing pruned, compacted or refreshed, as far as the window holds."""
    size = max(min(usage.input + gone, facts.window), usage.input)
    before, read = since.reply and since.reply.usage, usage.cache_read
    if before and reply.call.profile.cache != "none":
        lapsed = since.lapse(reply, refreshed=False)
        if lapsed and not since.lapse(reply, refreshed=True):
            read = 0
        elif not lapsed and gone > since.withheld:
            read = before.input + since.withheld
        elif not lapsed and not _rewritten(reply, usage, since):
            read += since.withheld
    read = min(read, size)
    plain = usage.input - usage.cache_read - usage.cache_write
    writes = usage.cache_write or reply.call.profile.cache == "breakpoints"
    written = max(size - read - plain, 0) if writes else 0
    return Usage(input=size, cache_read=read, cache_write=written)
