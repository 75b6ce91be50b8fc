"""The forecast of a change to one context, with the summaries that it would take."""

import time

from tare.agent.prompts import prompt
from tare.context import assembly
from tare.context.context import Context
from tare.context.costs import forecast as forecasting
from tare.context.exclusion import exclusion_of, find_blocks, inclusion_of
from tare.policy.compacting import likely_compaction, summary_usage
from tare.runtime.setup import Setup
from tare.schema.entries import Compaction, Entry
from tare.schema.errors import TareError
from tare.service.wire.context import Change


def forecast_of(setup: Setup, before: Context, change: Change) -> forecasting.Forecast:
    now = time.time()
    if change.model:
        scale = setup.scale(before.history, _first_model(setup, change.model, before))
        other = assembly.extend(assembly.blank(scale), before.history, 0, sure=True)
        return forecasting.forecast(before, other, now)
    entry: Entry | None
    if change.compact:
        entry = likely_compaction(before, setup.config.context.budget, asked=True)
        if entry is None:
            raise TareError("There is nothing to compact yet.")
    elif change.exclude:
        entry = exclusion_of(find_blocks(before, change.exclude))
    else:
        entry = inclusion_of(find_blocks(before, change.include))
    after = assembly.after(before, entry) if entry else before
    fee = _summary_cost(setup, before, entry) if isinstance(entry, Compaction) else 0
    if after.withdrawn and not before.withdrawn and after.compaction:
        fee = _summary_cost(setup, after, after.compaction)
    return forecasting.forecast(forecasting.remade(before), forecasting.remade(after), now, fee)


def _first_model(setup: Setup, chosen: str, context: Context) -> str:
    """The router starts from the model in use if that is one of its own."""
    if chosen != "auto":
        return chosen
    tiers = setup.catalogue.tiers()
    model = context.profile.model
    return model if tiers is None or model in tiers.values() else tiers["balanced"]


def _summary_cost(setup: Setup, context: Context, compaction: Compaction) -> float:
    scale = setup.scale(context.history, setup.writing_model(context.history))
    if scale.facts.prices is None:
        return 0
    usage = summary_usage(context, compaction, scale, prompt("summary", words=0))
    return scale.facts.prices.cost(usage)
