"""The agent loop: make the context ready, ask the model, run what it asked for."""

from tare.agent import hooks
from tare.agent.agent import Agent
from tare.agent.call import Mended, Outdated, Unusable
from tare.agent.preparing import Preparation
from tare.agent.running import run_calls
from tare.agent.summariser import SMALLEST_WINDOW
from tare.context.context import Context
from tare.context.history import History
from tare.runtime.purse import OverLimit
from tare.runtime.scheduler import StopReason
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.events import ProviderError
from tare.schema.text import one_line

_OVERFLOWS = 3
_MOST_KEPT_GOING = 8
_CUT_SHORT = {
    "maxTokens": "The reply reached the model's output limit. Send a message to go on.",
    "refusal": "The model declined to go on. Reword the request, or exclude what it objects to.",
}


class Turn:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._preparation = agent, Preparation(agent)
        allowed = agent.bench.setup().config.permissions.turn_calls
        self._most_calls, self._calls = min(allowed, agent.request.spec.most_calls or allowed), 0
        self._kept_going = 0

    async def run(self) -> StopReason:
        session = self._agent.session
        while self._calls < self._most_calls:
            self._calls += 1
            try:
                context, reply = await self._call()
            except OverLimit:
                return "limit"
            finished = await run_calls(self._agent, context, reply)
            if reply.stop in ("maxTokens", "refusal"):
                session.append(e.Notice(text=_CUT_SHORT[reply.stop]))
                return "maxTokens" if reply.stop == "maxTokens" else "refusal"
            if reply.reason:
                raise TareError(
                    f"{context.profile.model} ended its reply for a reason that Tare does not know "
                    f"({one_line(reply.reason)}), so it may be incomplete. Send a message to go on."
                )
            if not reply.parts:
                session.append(e.Notice(text="The model's reply was empty. /retry asks again."))
            if finished and not awaits_answer(session.refresh()) and not self._agent.chat.halts:
                finished = await self._may_stop(reply)
            if hooks.halted(self._agent):
                return "limit"
            if finished and not awaits_answer(session.refresh()):
                return "endTurn"
        stopped = f"The turn stopped after {self._calls} calls (permissions.turn_calls)."
        session.append(e.Notice(text=f"{stopped} Send a message to go on."))
        return "limit"

    async def _may_stop(self, reply: e.Reply) -> bool:
        if self._kept_going == _MOST_KEPT_GOING:
            told = f"A Stop hook objected {_MOST_KEPT_GOING} times, so the turn ends without it."
            self._agent.session.append(e.Notice(text=told))
            return True
        may = await hooks.may_stop(self._agent, reply, again=self._kept_going > 0)
        self._kept_going += not may
        return may

    async def _call(self) -> tuple[Context, e.Reply]:
        """Refused reasoning is mended once, and an overflow while the request still shrinks."""
        agent, refused = self._agent, False
        too_large: list[int] = []
        while True:
            # A question about money can wait long, so it comes before the context is made.
            await agent.caller.permit()
            context, route = await self._ready(overflowed=bool(too_large))
            try:
                return context, await agent.caller.call(context, route)
            except (Outdated, Mended):
                continue
            except ProviderError as error:
                shrank = not too_large or context.estimated < too_large[-1] * 0.9
                if error.kind == "reasoning" and not refused:
                    refused = True
                    agent.session.append(e.ReasoningRefused())
                elif error.kind == "invalid" and not too_large and _may_be_too_large(context):
                    return await self._try_smaller(context, error)
                elif error.kind != "overflow":
                    raise
                elif shrank and len(too_large) < _OVERFLOWS:
                    too_large.append(context.estimated)
                    if error.window:
                        catalogue = agent.bench.setup().catalogue
                        catalogue.learn_window(context.profile.model, error.window)
                else:
                    self._preparation.refuse_if_message(context, context.estimated // 2)
                    raise

    async def _ready(self, *, overflowed: bool) -> tuple[Context, e.Route]:
        context, route = await self._preparation.ready(overflowed=overflowed)
        self._agent.session.live.take(context.seen)
        return context, route

    async def _try_smaller(self, large: Context, error: ProviderError) -> tuple[Context, e.Reply]:
        """Once. If size was not the cause, the compaction is taken back."""
        session = self._agent.session
        before = len(session.history.branch)
        try:
            context, route = await self._ready(overflowed=True)
            if context.estimated >= large.estimated:
                raise error
            why = f"{error}\nPerhaps {large.estimated:,} tokens are too many."
            session.append(e.Notice(text=f"{why} Trying once with {context.estimated:,}."))
            return context, await self._agent.caller.call(context, route)
        except (Outdated, Mended):
            return await self._call()
        except Unusable:
            raise error from None
        except ProviderError as again:
            later = session.history.branch[before:]
            made = tuple(it.id for it in later if isinstance(it, e.Compaction))
            if made and again.kind == "invalid":
                session.append(e.Undo(targets=made))
            raise


def _may_be_too_large(context: Context) -> bool:
    """Whether a refused request is near the window, or larger than any that the model took."""
    largest, last, ruled_out = SMALLEST_WINDOW, None, False
    for entry in context.history.entries:
        if isinstance(entry, e.Reply) and entry.call.profile.model == context.profile.model:
            if entry.parts or entry.usage:
                largest, ruled_out = max(largest, entry.call.estimated), False
        elif isinstance(entry, e.Undo) and isinstance(last, e.Reply) and not last.parts:
            ruled_out = True  # A smaller one was refused too, and none has passed since.
        last = entry
    return not ruled_out and context.estimated > min(largest, context.facts.window * 0.8)


def awaits_answer(history: History) -> bool:
    """Whether the user has said something that no call has seen."""
    seen = None
    for entry in reversed(history.branch):
        if seen is None and isinstance(entry, e.Reply):
            seen = entry.call.seen
        elif seen is not None and entry.id <= seen:
            break
        elif isinstance(entry, e.UserMessage):
            return True
    return False
