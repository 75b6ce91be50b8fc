"""Makes the context ready for a call: the model is chosen, and the context made to fit it."""

import asyncio
import time

from tare.agent import compaction, hooks
from tare.agent.agent import Agent
from tare.agent.call import Unusable
from tare.context.context import Context
from tare.context.costs.cache import is_cold
from tare.context.exclusion import exclusion_of
from tare.context.history import last_reply
from tare.policy.pruning import worth_pruning
from tare.policy.router import route
from tare.policy.split import head_weight, limit_of, unanswered
from tare.policy.warmth import HOUR, better_lifetime
from tare.runtime.session import AT_ONCE, IN_A_MOMENT
from tare.runtime.setup import NO_MODEL, Setup
from tare.schema import entries as e
from tare.schema.errors import TareError


class Preparation:
    """For one turn."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._session, self._request = agent, agent.session, agent.request
        self._may_compact = True

    async def ready(self, *, overflowed: bool) -> tuple[Context, e.Route]:
        """`overflowed` says that the provider has just refused the request as too large."""
        await self._request.await_tools()
        await self._request.commit()
        await self._request.note_drift()
        await hooks.at_start(self._agent)
        setup = self._agent.bench.setup()
        model, chosen = await self._choose_model(setup)
        await self._agent.bench.get_ready(model)
        budget = setup.config.context.budget
        context = await self._request.logged(model, AT_ONCE)
        guessed = context.guessed
        # No character makes more than a few tokens, so far from the limit a guess will do.
        if overflowed or context.estimated + 3 * guessed > limit_of(context, budget):
            if guessed > IN_A_MOMENT:
                self._session.live.doing("weighing the history")
            context = await self._without_oversized(await self._request.logged(model))
        context = await self._prune(await self._choose_lifetime(context, setup), setup)
        compacted = await self._compact(context, budget, overflowed)
        if compacted is not context:
            await hooks.at_start(self._agent)
            compacted = await self._request.logged(model)
        return compacted, chosen

    def refuse_if_message(self, context: Context, room: int) -> None:
        """If a new message is over `room`, exclude it, or it would go out with the next one."""
        messages = unanswered(context)
        large = [it for it in messages if sum(block.sent_tokens for block in it) > room]
        if not (exclusion := exclusion_of(block for blocks in large for block in blocks)):
            return
        self._session.append(exclusion)
        size, first = sum(block.sent_tokens for block in large[0]), large[0][0].logged.entry.id
        told = (
            f"Your message weighs {size:,} tokens, too much for {context.profile.model}, so it is "
            f"excluded and will not be sent. Save it as a file and ask the agent to search that, "
            f"or choose a larger model with /model, then /include {first} and /retry."
        )
        if large[-1] is messages[-1]:
            raise TareError(told)
        self._session.append(e.Notice(text=told))

    async def _without_oversized(self, context: Context) -> Context:
        room = _largest(context) - head_weight(context)
        if context.facts.window_known and room > 0:  # Otherwise the message is not the cause.
            self.refuse_if_message(context, room)
        return await self._request.logged(context.profile.model)

    async def _choose_model(self, setup: Setup) -> tuple[str, e.Route]:
        history, bench = self._session.history, self._agent.bench
        if (fixed := setup.chosen_model(history)) != "auto":
            return fixed, e.Route(reason="fixed")
        if (tiers := setup.catalogue.tiers()) is None:
            raise TareError(NO_MODEL)
        facts = {tier: (await bench.scale(setup, history, it)).facts for tier, it in tiers.items()}
        routed = route(await self._request.logged(patience=AT_ONCE), facts, time.time())
        return routed.model, routed.route

    async def _choose_lifetime(self, context: Context, setup: Setup) -> Context:
        chooses = setup.config.context.cache == "auto"
        if not (chooses and (lifetime := better_lifetime(context, time.time()))):
            return context
        self._session.append(e.Choice(cache_seconds=lifetime))
        kept = "an hour" if lifetime == HOUR else "five minutes"
        why = "which would have cost less with your pauses so far (context.cache)"
        self._session.append(e.Notice(text=f"The cache now lasts {kept}, {why}."))
        return await self._request.logged(context.profile.model)

    async def _prune(self, context: Context, setup: Setup) -> Context:
        session, now, model = self._session, time.time(), context.profile.model
        limit, prune = limit_of(context, setup.config.context.budget), None
        if setup.config.context.prune and worth_pruning(context, now, limit):
            context = await self._request.logged(model)  # A stub gives its block's true weight.
            if prune := await asyncio.to_thread(self._agent.pruning.plan, context, now, limit):
                session.append(prune)
        last = last_reply(context.entries)
        rewriting = prune or (last and last.call.profile.model != model)
        if rewriting and _has_notes(context) and is_cold(context, context.facts, now):
            session.append(e.Fold())
        if session.history is context.history:
            return context
        return await self._request.logged(model)

    async def _compact(self, context: Context, budget: int, overflowed: bool) -> Context:
        session, model, window = self._session, context.profile.model, context.facts.window
        limit = limit_of(context, budget)
        if budget < head_weight(context) < window:
            session.tell_once(compaction.why_still_large(context, budget))
        if overflowed:  # The provider knows better than the estimate.
            limit = min(limit, context.estimated * 3 // 4)
        if overflowed or (self._may_compact and context.estimated > limit):
            try:
                await compaction.compact_by_itself(self._agent, context, limit)
            except Unusable as error:
                if overflowed or context.estimated > window:
                    self.refuse_if_message(context, context.estimated // 2)
                    raise
                self._may_compact = False
                session.append(e.Notice(kind="error", text=str(error)))
            context = await self._request.logged(model)
            if limit < context.estimated <= window and self._may_compact and not overflowed:
                self._may_compact = context.estimated > window * 0.9
                session.append(e.Notice(text=compaction.why_still_large(context, limit)))
        while context.withdrawn:  # Again only if the user excludes more in the meantime.
            await compaction.remake(self._agent, context, limit)
            context = await self._request.logged(model)
        if context.facts.window_known and context.estimated > _largest(context):
            self.refuse_if_message(context, context.estimated // 2)
            raise TareError(compaction.why_still_large(context, window))
        return context


def _largest(context: Context) -> int:
    """The largest request that is worth sending: a rough estimate gets the benefit of the doubt."""
    return round(context.facts.window * (1 + context.approximate / 4))


def _has_notes(context: Context) -> bool:
    return any(block.logged.source and block.step > 0 for block in context.blocks)
