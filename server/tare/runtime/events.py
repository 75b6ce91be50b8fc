"""What happens in a session, for any number of listeners."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

CallStatus = Literal["asking", "running", "ended"]


class Logged(Struct, frozen=True):
    """The log has grown, in this process or another."""


class Reweighed(Struct, frozen=True):
    """Guessed weights have been replaced by counts."""


class Streamed(Struct, frozen=True):
    """Text that is not logged yet has grown, or ended."""

    stream: str


class Doing(Struct, frozen=True):
    """Work has started, moved on or ended. It is empty when nothing runs."""

    activity: str


class CallMoved(Struct, frozen=True):
    """A tool call has a new status. `call` is the id of its block.

    It starts as running, is asking while a question waits, and has ended once its result is
    logged. A call that never starts only ends.
    """

    call: str
    label: str
    status: CallStatus


class Queued(Struct, frozen=True):
    """What waits for the running turn may have changed."""


Event = Logged | Reweighed | Streamed | Doing | CallMoved | Queued


class Events:
    """Listeners are called on the event loop, in the order in which they subscribed."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], None]] = []

    def subscribe(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Returns what ends the subscription."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def publish(self, event: Event) -> None:
        for listener in [*self._listeners]:
            listener(event)
