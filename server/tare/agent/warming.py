"""Does, while the user reads and types, all that a first message would otherwise wait for."""

import asyncio
import gc
import time
from contextlib import suppress
from importlib import import_module

from tare.agent.agent import Agent
from tare.background import in_background
from tare.policy.split import limit_of
from tare.schema.entries import Snapshot, UserMessage
from tare.schema.errors import TareError
from tare.store import lines

# What the client asks for on opening comes first.
_AFTER_SECONDS = 0.4


async def warm(agent: Agent) -> None:
    await asyncio.sleep(_AFTER_SECONDS)
    bench = agent.bench
    with suppress(TareError):  # The first message reports it.
        setup, history = bench.setup(), agent.session.history
        routed = setup.catalogue.tiers() if setup.chosen_model(history) == "auto" else None
        models = dict.fromkeys([setup.next_model(history), *(routed or {}).values()])
        await in_background(lambda: import_module("tare.service.chat"))
        for model in models:
            await bench.load_sdk(model)
            await bench.scale(setup, history, model)
        context = await agent.request.glance()
        await in_background(lambda: context.scale.counter.count("It loads."))
        await in_background(_rehearse)
        if not agent.chat.scheduler.running:
            agent.caller.encode(context)
        if setup.config.context.prune and not agent.chat.scheduler.running:
            await _plan_prune(agent, setup.config.context.budget)
    gc.freeze()  # All this stays while the session is open, so no sweep need look at it.


async def _plan_prune(agent: Agent, budget: int) -> None:
    context = await agent.request.sure()
    limit = limit_of(context, budget)
    if prune := await in_background(lambda: agent.pruning.plan(context, time.time(), limit)):
        lines.decode(lines.encode(prune))


def _rehearse() -> None:
    """Patterns and decoders are built on first use."""
    from tare.policy import terms  # It came in with `service.chat`.

    for test in (terms.escalating_term, terms.is_assent, terms.asks_for_change):
        test("")
    for entry in (UserMessage(text=""), Snapshot(sources=())):
        lines.decode(lines.encode(entry))
