"""What a provider's stream tells the agent."""

from dataclasses import dataclass
from typing import Literal

from tare.schema.entries import Part, Stop
from tare.schema.errors import TareError
from tare.schema.models import Usage


@dataclass(frozen=True, slots=True)
class Delta:
    kind: Literal["text", "reasoning"]
    text: str


@dataclass(frozen=True, slots=True)
class CallStarted:
    name: str


@dataclass(frozen=True, slots=True)
class UsageSoFar:
    """Lets a call that is cancelled or cut still be accounted for."""

    usage: Usage


@dataclass(frozen=True, slots=True)
class Retrying:
    """The call starts over: what streamed so far is void."""

    message: str


StreamEvent = Delta | CallStarted | UsageSoFar | Retrying


@dataclass(frozen=True, slots=True)
class Answer:
    """A stream that reached its end. Its tool calls may run only if `stop` is `toolUse`."""

    parts: tuple[Part, ...]
    stop: Stop
    usage: Usage | None


class ProviderError(TareError):
    """A call that failed for good, retries included."""

    def __init__(
        self,
        message: str,
        kind: Literal["key", "overflow", "reasoning", "other"] = "other",
        window: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        """`reasoning` means that replayed reasoning was refused."""
        self.window = window
        """The limit, when an overflow names it."""
