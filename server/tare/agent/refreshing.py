"""Keeps the provider's cache alive while a turn waits, and while the user pauses."""

import time
from asyncio import sleep
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count, takewhile

from tare.context.breakpoints import live_calls, started
from tare.context.history import History
from tare.policy.warmth import REFRESH_SECONDS, refresh_times
from tare.runtime.chat import Chat
from tare.runtime.session import Session
from tare.runtime.workbench import Workbench
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.events import ProviderError
from tare.schema.models import ModelFacts

# After any of these, the next request no longer starts with the last one.
_CHANGES = (e.Exclusion, e.Inclusion, e.Prune, e.Compaction, e.Undo, e.Rewind, e.Fold, e.Reply)
_TRAVEL_SECONDS = 5


async def keep_warm(
    bench: Workbench,
    chat: Chat,
    session: Session,
    reply: e.Reply,
    facts: ModelFacts,
    refresh: Callable[[], Awaitable[bool]],
) -> None:
    """`refresh` sends the reply's request again, and says whether the cache still held it."""
    with suppress(TareError, ProviderError, OSError):  # The next call reports what is wrong.
        for done in count():
            await sleep(started(reply) + REFRESH_SECONDS * (done + 1) - time.time())
            if session.resting:
                return
            history, config, scheduler = session.refresh(), bench.setup().config, chat.scheduler
            if reply.stop == "toolUse":
                awaited = scheduler.running and bool(history.trail.unanswered)
            else:
                awaited = scheduler.attended and session is chat.session
            wanted = config.context.refresh and awaited and _stands(reply, history)
            if not wanted or done >= len(refresh_times(reply, history.entries, facts)):
                return
            if not scheduler.purse.allows(config.permissions.turn_dollars) or not await refresh():
                return


def _stands(reply: e.Reply, history: History) -> bool:
    """Whether its request is still cached, as after a machine's sleep it is not, and of use."""
    later = takewhile(lambda it: it.id > reply.call.seen, reversed(history.entries))
    for entry in (it for it in later if it.id != reply.id):
        if type(entry) in _CHANGES or (type(entry) is e.Choice and (entry.model or entry.effort)):
            return False
    live = live_calls(history.entries, reply.call.profile, time.time() + _TRAVEL_SECONDS)
    return any(it.id == reply.id for it in live)
