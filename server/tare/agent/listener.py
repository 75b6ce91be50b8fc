"""Shows a reply as it arrives, and remembers it in case it never ends."""

from typing import Literal, assert_never

from msgspec.structs import replace

from tare.runtime.live import Stream
from tare.runtime.session import Session
from tare.schema import entries as e
from tare.schema.events import (
    Answer,
    CallStarted,
    Delta,
    Retrying,
    StreamEvent,
    UsageSoFar,
    Waiting,
)
from tare.schema.models import Usage


class Listener:
    def __init__(self, session: Session, role: str) -> None:
        self._session, self._live, self._role = session, session.live, role
        self._streams: list[Stream] = []
        self._usage: Usage | None = None

    def hear(self, event: StreamEvent) -> None:
        match event:
            case Delta(kind, text):
                wanted: Literal["assistant", "reasoning"]
                wanted = "assistant" if kind == "text" else "reasoning"
                if not self._streams or self._streams[-1].kind != wanted:
                    self._streams.append(self._live.open(wanted, self._role))
                    self._live.doing("writing" if kind == "text" else "thinking")
                self._live.write(self._streams[-1], text)
            case CallStarted(name):
                self._live.doing(f"preparing {name}")
            case UsageSoFar(usage):
                self._usage = replace(usage, output=0)
            case Retrying(message):
                self.discard()
                self._usage = None
                self._session.append(e.Notice(text=message))
            case Waiting():
                pass
            case _:
                assert_never(event)

    def so_far(self, stop: e.Stop) -> Answer:
        """Without tool calls: one from a stream that was cut short may be incomplete."""
        parts = (
            e.Text(text=stream.text)
            if stream.kind == "assistant"
            else e.Reasoning(text=stream.text)
            for stream in self._streams
        )
        return Answer(tuple(parts), stop, self._usage)

    def land(self, reply: e.Reply) -> None:
        for stream in self._streams:
            sort = e.Text if stream.kind == "assistant" else e.Reasoning
            parts = (at for at, part in enumerate(reply.parts) if isinstance(part, sort))
            self._live.end(stream, (e.part_id(reply.id, at) for at in parts))
        self._streams = []

    def discard(self) -> None:
        for stream in self._streams:
            self._live.end(stream)
        self._streams = []
