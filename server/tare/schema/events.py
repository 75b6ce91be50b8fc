"""What a provider's stream tells the agent."""

from typing import Literal

from msgspec import Struct

from tare.schema.entries import Part, Stop
from tare.schema.errors import TareError
from tare.schema.models import Usage


class Delta(Struct, frozen=True):
    kind: Literal["text", "reasoning"]
    text: str


class CallStarted(Struct, frozen=True):
    name: str


class UsageSoFar(Struct, frozen=True):
    """Lets a call that is cancelled or cut still be accounted for."""

    usage: Usage


class Retrying(Struct, frozen=True):
    """The call starts over: what streamed so far is void."""

    message: str


class Waiting(Struct, frozen=True):
    """Comes each second of the pause before another attempt, and with 0 when it is over."""

    seconds: int
    limited: bool


StreamEvent = Delta | CallStarted | UsageSoFar | Retrying | Waiting


class Answer(Struct, frozen=True):
    """A stream that reached its end. Its tool calls may run only if `stop` is `toolUse`."""

    parts: tuple[Part, ...]
    stop: Stop
    usage: Usage | None
    reason: str | None = None
    """The provider's word for a stop that Tare does not know."""


class Refused(Struct, frozen=True):
    """An optional parameter that a server would not take."""

    option: str
    meaning: str
    """Completes "The model refused …"."""
    limit: int | None = None
    """An output limit that it would take."""


class ProviderError(TareError):
    """A call that failed for good, retries included."""

    def __init__(
        self,
        message: str,
        kind: Literal["key", "overflow", "reasoning", "invalid", "other"] = "other",
        window: int | None = None,
        refused: Refused | None = None,
        key_of: str | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        """`reasoning` means that replayed reasoning was refused; `invalid`, some other refusal."""
        self.window = window
        """The limit, when an overflow names it."""
        self.refused = refused
        self.key_of = key_of
        """The provider, if another key may mend it."""
