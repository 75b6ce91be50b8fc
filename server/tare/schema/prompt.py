"""A request in no provider's format. It is already valid: adapters only translate it."""

from typing import Any, Literal

from msgspec import Struct, field

from tare.schema.entries import Image, ToolSpec


class TextPiece(Struct, frozen=True):
    text: str
    """Never blank."""
    native: dict[str, Any] | None = None
    images: tuple[Image, ...] = ()
    """They follow the text. Only in a user's message, for a model that takes images."""


class ReasoningPiece(Struct, frozen=True):
    """Sent only where it is valid, and always with a text or a call after it."""

    text: str
    native: dict[str, Any]


class CallPiece(Struct, frozen=True):
    call_id: str
    """Unique, and acceptable to every API."""
    name: str
    arguments: str
    """Always a JSON object."""
    input: dict[str, Any]
    """The same, parsed."""
    native: dict[str, Any] | None = None


class ResultPiece(Struct, frozen=True):
    """Opens the message after its call, in the order of the calls."""

    call_id: str
    text: str
    """Never blank."""
    is_error: bool = False
    images: tuple[Image, ...] = ()


Piece = TextPiece | ReasoningPiece | CallPiece | ResultPiece


class Message(Struct, eq=False):
    role: Literal["user", "assistant"]
    pieces: list[Piece]
    own: bool = False
    """The pieces' `native` data came from the provider that is being called."""


class Prompt(Struct, frozen=True):
    system: str
    """The end of the tools and this is always worth caching. May be empty."""
    tools: list[ToolSpec]
    messages: list[Message]
    """The first and the last are the user's. Neighbours may share a role."""
    cache_key: str = ""
    """Empty for a request that will not be extended, which is not worth a cache write."""
    breakpoints: dict[int, list[int]] = field(default_factory=dict)
    """By message, the pieces that end a prefix worth caching, all as indexes. Three at most."""
