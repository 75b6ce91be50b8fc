"""What a change of the context, or of the model, would free, save and cost."""

import math

from msgspec import Struct
from msgspec.structs import replace

from tare.context import assembly
from tare.context.context import Context
from tare.context.costs.cache import billed, cached_tokens
from tare.schema.entries import UserMessage
from tare.schema.text import counted, dollars

_SMALLEST_SHOWN = 0.001
# In calls. A turn or two make the first; few sessions have the second still ahead of them.
_SOON = 20
_TOO_LATE = 100


class Forecast(Struct, frozen=True):
    """Over n calls the change saves n × `saved_per_call` − `rewrite_cost`, in input dollars."""

    tokens_freed: int
    saved_per_call: float | None
    rewrite_cost: float | None
    dropped_reasoning: tuple[str, ...]

    @property
    def repaid_after(self) -> int | None:
        """Calls; 0 for at once, None for never."""
        if self.rewrite_cost is None or self.saved_per_call is None or self.saved_per_call <= 0:
            return None
        return math.ceil(self.rewrite_cost / self.saved_per_call)

    @property
    def advice(self) -> str:
        """Whether it pays, and its price. Empty for a model without prices."""
        calls, once = self.repaid_after, self.rewrite_cost
        if calls is None:
            return f"saves nothing: {self.price}" if once and self.tokens_freed >= 0 else self.price
        if calls > _TOO_LATE:
            many = "hundreds of" if calls < 2000 else "thousands of"
            wait = f"would take {calls if calls < 200 else many} calls to repay"
            return f"not worth it now: costs {_money(once or 0)} and {wait}"
        return f"worth it{' in a long session' * (calls > _SOON)}: {self.price}"

    @property
    def price(self) -> str:
        saved, once, calls = self.saved_per_call, self.rewrite_cost, self.repaid_after
        if saved and saved > 0:
            saving = f"saves {_money(saved)} a call"
            if not once or not calls:
                return f"{saving} and costs nothing"
            cost = f"its {_money(once)}".replace("its under", "its cost of under")
            return f"{saving}, which repays {cost} in {counted(calls, 'call')}"
        costs = [f"{_money(once)} once"] if once else []
        costs += [f"{_money(-saved)} more a call"] if saved else []
        return f"costs {' and '.join(costs)}" if costs else ""

    def text(self, *, advising: bool = True) -> str:
        freed, dropped = self.tokens_freed, len(self.dropped_reasoning)
        parts = [
            self.advice if advising else self.price,
            f"{'frees' if freed >= 0 else 'adds'} {counted(abs(freed), 'token')}",
            f"drops {counted(dropped, 'reasoning block')}" if dropped else "",
        ]
        return "; ".join(filter(None, parts))


def forecast(before: Context, after: Context, now: float, fee: float = 0) -> Forecast:
    """`fee` is what making the change costs besides the cache: a summary's call."""
    freed = before.estimated - after.estimated
    dropped = tuple(
        block.id
        for block in after.blocks
        if block.kind == "reasoning" and block.state == "dropped"
        if (earlier := before.by_id.get(block.id)) and earlier.sent
    )
    costs_before, costs_after = _costs(before, now), _costs(after, now)
    if costs_before is None or costs_after is None:
        return Forecast(freed, None, None, dropped)
    (next_before, later_before), (next_after, later_after) = costs_before, costs_after
    saved = later_before - later_after
    once = round(next_after - next_before + saved + fee, 9)
    return Forecast(freed, saved, max(once, 0), dropped)


def remade(context: Context) -> Context:
    """A withdrawn summary is made anew before the next call, at about its old size."""
    old = context.compaction
    if old is None or not context.withdrawn:
        return context
    anew = {"preface": f"{old.preface}.", "sources": (), "omitted": ()}
    return assembly.after(context, replace(old, **anew))


def _costs(context: Context, now: float) -> tuple[float, float] | None:
    """What it costs to send in the next call, and in each later one, when all of it is cached."""
    facts = context.facts
    if facts.prices is None:
        return None
    if context.blocks and context.blocks[-1].kind == "assistant":
        # The next call opens a turn, at which some models shed the last turn's reasoning.
        context = assembly.after(context, UserMessage(text="."))
    size = context.estimated
    first = billed(size, cached_tokens(context, now), facts)
    return facts.prices.input_cost(first), facts.prices.input_cost(billed(size, size, facts))


def _money(amount: float) -> str:
    if amount >= 0.02:
        return f"${amount:,.2f}"
    return dollars(amount) if amount >= _SMALLEST_SHOWN else f"under {dollars(_SMALLEST_SHOWN)}"
