"""What a session has used, over every branch: what was paid stays paid."""

from collections.abc import Sequence

from msgspec import Struct

from tare.schema.entries import Entry, Reply, Spend


class Totals(Struct, frozen=True):
    input: int = 0
    cached: int = 0
    output: int = 0
    cost: float = 0
    priced: int = 0
    """How many calls had a price."""
    unpriced: int = 0

    def plus(self, entries: Sequence[Entry]) -> "Totals":
        paid = [
            (entry.usage, entry.cost)
            for entry in entries
            if (type(entry) is Reply or type(entry) is Spend) and entry.usage
        ]
        costs = [cost for _, cost in paid if cost is not None]
        return Totals(
            self.input + sum(usage.input for usage, _ in paid),
            self.cached + sum(usage.cache_read for usage, _ in paid),
            self.output + sum(usage.output for usage, _ in paid),
            self.cost + sum(costs),
            self.priced + len(costs),
            self.unpriced + len(paid) - len(costs),
        )
