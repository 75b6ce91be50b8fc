"""What the three API adapters have in common. None of them imports an SDK."""

import base64
import re
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping
from math import inf
from typing import Any, Literal, Protocol

from tare.providers.failures import Failure
from tare.schema.arguments import as_strict_json
from tare.schema.entries import Image, Part, Stop, ToolCall
from tare.schema.events import Answer, Delta, StreamEvent
from tare.schema.models import Profile, Usage
from tare.schema.ports import Blobs
from tare.schema.prompt import Message, Prompt
from tare.schema.text import well_formed

Object = dict[str, Any]
Emit = Callable[[StreamEvent], None]
Marked = tuple[Message, Collection[int]]
"""A message, and the indexes of its pieces that carry a breakpoint."""

DONE: Object = {"type": "[DONE]"}
"""Stands for the line that ends a Chat stream, which is not JSON."""

# Servers borrow each other's words for why a reply ended, whichever API they speak.
_STOPS: dict[Stop, str] = {
    "endTurn": r"stop|stop_sequence|end|end_turn|eos|eos_token|completed?|tool_calls?|tool_use"
    r"|function_call",
    "maxTokens": r"length|model_length|max_tokens|max_output_tokens|model_context_window_exceeded",
    "refusal": r"refusal|content_filter.*|safety|sensitive|recitation|prohibited_content|blocklist"
    r"|spii|guardrail_intervened",
}


class Reader(Protocol):
    """Reads one stream."""

    @property
    def may_end(self) -> bool:
        """Whether the answer is whole although the stream lacks its last event."""

    @property
    def finished(self) -> bool:
        """Whether the stream has said that it is whole."""

    def feed(self, event: Object) -> None:
        """Raises Failure for an event that reports one."""

    def answer(self) -> Answer: ...


class Adapter(Protocol):
    PATH: str

    def head(self, prompt: Prompt, profile: Profile, marking: bool) -> Object:
        """The body without the conversation. Its last key holds the list that `items` go in.

        `marking` says whether this request has cache breakpoints.
        """

    def marks(self, prompt: Prompt) -> Mapping[int, Collection[int]]:
        """The prompt's breakpoints, moved to where this API takes them."""

    def items(
        self, run: list[Marked], profile: Profile, marking: bool, blobs: Blobs
    ) -> list[Object]:
        """One message, or neighbours of one role that must become one."""

    def reader(self, profile: Profile, emit: Emit) -> Reader: ...


def encoded(image: Image, blobs: Blobs) -> str:
    return base64.b64encode(blobs.get(image.blob)).decode()


def data_url(image: Image, blobs: Blobs) -> str:
    return f"data:{image.media_type};base64,{encoded(image, blobs)}"


def marks_on_input(prompt: Prompt) -> dict[int, set[int]]:
    """Where only input can carry a breakpoint, a reply's moves to the piece after that reply."""
    marks: dict[int, set[int]] = {}
    for at, pieces in sorted(prompt.breakpoints.items()):
        if prompt.messages[at].role == "user":
            marks.setdefault(at, set()).update(pieces)
        else:
            marks[at + 1] = {0}
    return marks


def cache_control(profile: Profile) -> Object:
    return {"type": "ephemeral", **({"ttl": "1h"} if profile.cache_seconds >= 3600 else {})}


def show(emit: Emit, kind: Literal["text", "reasoning"], text: str | None) -> None:
    if text:
        emit(Delta(kind, well_formed(text)))


def joined(pieces: Iterable[str]) -> str:
    """Mended only once whole, since a server may part the halves of a surrogate pair."""
    return well_formed("".join(pieces))


def tool_call(
    call_id: str | None, name: str | None, arguments: str, native: Object | None = None
) -> ToolCall:
    return ToolCall(
        call_id=well_formed(call_id or f"call_{uuid.uuid4().hex[:24]}"),
        name=well_formed(name or ""),
        arguments=as_strict_json(well_formed(arguments)) if arguments.strip() else "{}",
        native=native,
    )


def charged(counts: Object) -> float | None:
    """The dollars that a usage record names: OpenRouter's `cost`, or xAI's ticks."""

    def amount(value: Any) -> float | None:
        return float(value) if type(value) in (int, float) and 0 <= value < inf else None

    if (ticks := amount(counts.get("cost_in_usd_ticks"))) is not None:
        return ticks / 1e10
    cost = amount(counts.get("cost"))
    if cost is not None and counts.get("is_byok"):  # With the user's own key, that is only a fee.
        upstream = amount((counts.get("cost_details") or {}).get("upstream_inference_cost"))
        return None if upstream is None else cost + upstream
    return cost


def stop_of(reason: str) -> Stop | None:
    """`endTurn` for any ordinary end, and None for a reason that Tare does not know."""
    return next((it for it, words in _STOPS.items() if re.fullmatch(words, reason, re.I)), None)


def conclude(parts: list[Part], reason: str, usage: Usage | None) -> Answer:
    """Raises Failure if `reason`, the provider's word for the end, names one."""
    calls = any(isinstance(part, ToolCall) for part in parts)
    usage = usage if usage and usage.input else None
    stop = stop_of(reason) if reason or calls else "endTurn"
    if stop is None:
        if failure := Failure.ending(reason):
            raise failure
        return Answer(tuple(parts), "cut", usage, well_formed(reason) or "none given")
    # Several servers report a plain stop after their calls.
    return Answer(tuple(parts), "toolUse" if stop == "endTurn" and calls else stop, usage)


def is_heartbeat(event: Object) -> bool:
    """Whether an event says only that the connection is open."""
    if "choices" not in event:
        return event.get("type") in ("ping", "keepalive", "heartbeat", "response.in_progress")
    return not any(
        choice.get("finish_reason")
        or any(value for key, value in (choice.get("delta") or {}).items() if key != "role")
        for choice in event["choices"] or ()
    )
