"""What a change would free, save and cost, before the user makes it."""

import asyncio
import time

from tare.agent.compaction import likely_compaction
from tare.agent.prompts import prompt
from tare.agent.session import Session
from tare.agent.summariser import told, writing_model
from tare.context import forecast as forecasting
from tare.context.exclusion import exclusion_of, find_blocks, inclusion_of
from tare.schema.blocks import Context
from tare.schema.entries import Compaction, Entry
from tare.schema.errors import TareError
from tare.schema.models import Usage
from tare.service.app import App
from tare.service.wire.context import Change, Forecast


async def forecast(app: App, params: Change) -> Forecast:
    if sum(map(bool, (params.exclude, params.include, params.model, params.compact))) != 1:
        raise TareError("A forecast is of one change: give exclude, include, model or compact.")
    session = await app.session(params.session_id)
    before = await session.context()
    result = await asyncio.to_thread(_forecast, session, before, params)
    return Forecast(
        tokens_freed=result.tokens_freed,
        saved_per_call=result.saved_per_call,
        rewrite_cost=result.rewrite_cost,
        repaid_after=result.repaid_after,
        dropped_reasoning=result.dropped_reasoning,
        text=result.text,
    )


def _forecast(session: Session, before: Context, change: Change) -> forecasting.Forecast:
    scale, now = session.scale(before.profile.model), time.time()
    if change.model:
        other = session.scale(_first_model(session, change.model, before))
        return forecasting.forecast(before, other.context(before.entries), scale, other, now)
    entry: Entry | None
    if change.compact:
        entry = likely_compaction(before, scale.facts)
        if entry is None:
            raise TareError("There is nothing to compact yet.")
    elif change.exclude:
        entry = exclusion_of(find_blocks(before, change.exclude))
    else:
        entry = inclusion_of(find_blocks(before, change.include))
    after = scale.after(before, entry) if entry else before
    fee = _summary_cost(session, before, after) if isinstance(entry, Compaction) else 0
    return forecasting.forecast(before, after, scale, scale, now, fee)


def _first_model(session: Session, chosen: str, context: Context) -> str:
    """The router starts from the model in use if that is one of its own."""
    if chosen != "auto":
        return chosen
    tiers = session.bench.catalogue().tiers()
    model = context.profile.model
    return model if tiers is None or model in tiers.values() else tiers["balanced"]


def _summary_cost(session: Session, before: Context, after: Context) -> float:
    scale = session.scale(writing_model(session))
    if scale.facts.prices is None:
        return 0
    gone = {block.id for block in after.blocks if block.state == "compacted"}
    fresh = [it for it in before.blocks if it.id in gone and it.state in ("included", "pruned")]
    texts = [prompt("summary", words=0), *told([it for it in fresh if it.kind != "reasoning"])]
    written = sum(block.sent_tokens for block in after.blocks if block.kind == "summary")
    return scale.facts.prices.cost(
        Usage(input=sum(map(scale.counter.count, texts)), output=written)
    )
