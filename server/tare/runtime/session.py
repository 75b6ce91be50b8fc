"""A session as one process holds it: its log, and the Context that follows from it."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from math import inf

from tare.background import in_background
from tare.context.assembly import blank, extend
from tare.context.context import Context
from tare.context.history import History
from tare.context.scale import Scale
from tare.runtime.events import Events, Logged, Reweighed
from tare.runtime.live import Live
from tare.schema.entries import EntryT, Notice, UserMessage
from tare.store.log import Log

AT_ONCE = 600
"""Characters that take about a millisecond to count."""
IN_A_MOMENT = 150_000
"""Characters that take under half a second."""
# A context that lacks more entries than this is extended in a thread.
_FEW_ENTRIES = 32


class Session:
    def __init__(self, log: Log, secrets: Callable[[], frozenset[str]]) -> None:
        """It reads the whole log, so make it off the event loop if that is long."""
        self.log, self.id, self._path, self._secrets = log, log.id, log.path, secrets
        log.secrets = secrets()
        self.history = History().plus(log.entries)
        self._announced = len(log.entries)
        self.events = Events()
        self.live = Live(self.events)
        self._contexts: dict[str, Context] = {}
        self._building = asyncio.Lock()
        self._refining: asyncio.Task[None] | None = None

    @cached_property
    def log(self) -> Log:
        """Read again after a rest, as is the history."""
        log = Log.open(self._path)
        log.secrets = self._secrets()
        return log

    @cached_property
    def history(self) -> History:
        return History().plus(self.log.entries)

    @property
    def resting(self) -> bool:
        return "history" not in vars(self)

    def rest(self) -> None:
        """Let go of all that the file can give back."""
        if self._refining:
            self._refining.cancel()
        del self.log, self.history
        self._contexts = {}

    def append(self, entry: EntryT) -> EntryT:
        """A message is synced to the disk while its request is made, so as not to hold that up."""
        self.log.secrets = self._secrets()
        try:
            return self.log.append(entry, wait=type(entry) is not UserMessage)
        finally:
            self._catch_up()

    def tell_once(self, text: str) -> None:
        if not any(type(it) is Notice and it.text == text for it in self.log.entries):
            self.append(Notice(text=text))

    def refresh(self) -> History:
        """With all that any process has written."""
        self.log.refresh()
        self._catch_up()
        return self.history

    async def context(self, scale: Scale, history: History, patience: float = inf) -> Context:
        """Each model's context is kept, and extended. See `extend` for `patience`."""
        model = scale.facts.model
        context = self._earlier(scale)
        if context.entries and len(history.entries) - len(context.entries) <= _FEW_ENTRIES:
            context = self._contexts[model] = extend(context, history, min(patience, AT_ONCE))
            if 0 < context.uncounted <= patience:
                context = await in_background(lambda: extend(context, history, patience))
        else:
            async with self._building:
                context = await in_background(
                    lambda: extend(self._earlier(scale), history, patience)
                )
        self._contexts[model] = context
        return context

    def refine(self, context: Context) -> None:
        """Count, in the background, what this context only guessed."""

        async def count() -> None:
            counted = await in_background(lambda: extend(context, context.history))
            self._contexts[context.facts.model] = counted
            self.events.publish(Reweighed())

        if context.uncounted and (self._refining is None or self._refining.done()):
            self._refining = asyncio.create_task(count())

    def _earlier(self, scale: Scale) -> Context:
        known = self._contexts.get(scale.facts.model)
        return known if known and known.scale == scale else blank(scale)

    def _catch_up(self) -> None:
        if new := self.log.entries[len(self.history.entries) :]:
            self.history = self.history.plus(new)
        if len(self.history.entries) > self._announced:  # Also of what came during a rest.
            self._announced = len(self.history.entries)
            self.events.publish(Logged())
