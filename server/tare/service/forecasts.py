"""What a change would free, save and cost, before the user makes it."""

import asyncio

from tare.schema.errors import TareError
from tare.service.app import App
from tare.service.inspecting import context_to_show
from tare.service.views.pricing import forecast_of
from tare.service.wire.context import Change, Forecast, Inspection

_ROUGH = " (roughly, as Tare is still counting)"


async def forecast(app: App, params: Change) -> Forecast:
    if sum(map(bool, (params.exclude, params.include, params.model, params.compact))) != 1:
        raise TareError("A forecast is of one change: give exclude, include, model or compact.")
    agent = await app.agent(params.session_id)
    # Two models are compared by their tokenizers, which a guess leaves out.
    before = await (agent.request.preview() if params.model else context_to_show(app, agent))
    result = await asyncio.to_thread(forecast_of, app.bench.setup(), before, params)
    return Forecast(
        tokens_freed=result.tokens_freed,
        saved_per_call=result.saved_per_call,
        rewrite_cost=result.rewrite_cost,
        repaid_after=result.repaid_after,
        dropped_reasoning=result.dropped_reasoning,
        # Whether a model is worth its price is not a matter of arithmetic.
        text=result.text(advising=not params.model) + _ROUGH * bool(before.uncounted),
    )


async def of_heaviest(app: App, inspection: Inspection) -> dict[str, str]:
    """What excluding each heavy block would do, for a client that has no pointer."""
    session = inspection.session_id
    return {
        row.id: (await forecast(app, Change(session_id=session, exclude=(row.id,)))).text
        for row in inspection.blocks
        if row.heavy and row.state == "included"
    }
