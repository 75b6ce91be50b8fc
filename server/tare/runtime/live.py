"""What is happening in a session and is not in its log yet."""

from collections.abc import Iterable
from itertools import count
from typing import Literal

from msgspec import Struct, field

from tare.runtime.events import CallMoved, CallStatus, Doing, Events, Queued, Streamed

# A command may print without end; its result still gets the true tail.
_MOST_CHARACTERS = 1_000_000


class Stream(Struct, eq=False):
    id: str
    kind: Literal["assistant", "reasoning", "output"]
    role: str
    label: str
    call: str | None = None
    """The tool call whose output it is."""
    chunks: list[str] = field(default_factory=list)
    size: int = 0
    landed: tuple[str, ...] = ()
    """Once it has ended: the stored blocks that hold its text."""

    @property
    def text(self) -> str:
        return "".join(self.chunks)


class Live:
    def __init__(self, events: Events) -> None:
        self._events = events
        self.streams: list[Stream] = []
        self.activity = ""
        self.taken = 0
        """The newest entry that a turn has begun to send, so that it is too late to retract."""
        self.calls: dict[str, CallStatus] = {}
        """The tool calls that have started and not ended."""
        self.queued: dict[str, str] = {}
        """The slash commands that wait for the turn's end, by an id of their own."""
        self._numbers = count(1)

    def take(self, newest: int) -> None:
        self.taken = newest
        self._events.publish(Queued())

    def enqueue(self, command: str) -> str:
        self.queued[name := f"queued-{next(self._numbers)}"] = command
        self._events.publish(Queued())
        return name

    def dequeue(self, name: str) -> str | None:
        command = self.queued.pop(name, None)
        self._events.publish(Queued())
        return command

    def move(self, call: str, label: str, status: CallStatus) -> None:
        self.calls[call] = status
        if status == "ended":
            del self.calls[call]
        self._events.publish(CallMoved(call, label, status))

    def doing(self, activity: str) -> None:
        if activity != self.activity:
            self.activity = activity
            self._events.publish(Doing(activity))

    def open(
        self,
        kind: Literal["assistant", "reasoning", "output"],
        role: str,
        label: str = "",
        call: str | None = None,
    ) -> Stream:
        self.streams.append(Stream(f"live-{next(self._numbers)}", kind, role, label, call))
        return self.streams[-1]

    def write(self, stream: Stream, text: str) -> None:
        if stream.kind == "output" and stream.size + len(text) > _MOST_CHARACTERS:
            if stream.size > _MOST_CHARACTERS:
                return
            text = text[: _MOST_CHARACTERS - stream.size] + "\n[… still running; no more is shown]"
        stream.chunks.append(text)
        stream.size += len(text)
        self._events.publish(Streamed(stream.id))

    def end(self, stream: Stream, landed: Iterable[str] = ()) -> None:
        stream.landed = tuple(landed)
        self.streams.remove(stream)
        self._events.publish(Streamed(stream.id))
