"""OpenAI's Responses API, used statelessly: the provider stores nothing."""

from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from typing import assert_never

from tare.providers.adapter import (
    Emit,
    Marked,
    Object,
    charged,
    conclude,
    data_url,
    joined,
    marks_on_input,
    show,
    tool_call,
)
from tare.providers.failures import Failure
from tare.schema.base import checked
from tare.schema.entries import Image, Part, Reasoning, Text
from tare.schema.events import Answer, CallStarted, UsageSoFar
from tare.schema.models import Profile, Usage
from tare.schema.ports import Blobs
from tare.schema.prompt import CallPiece, Message, Prompt, ReasoningPiece, ResultPiece, TextPiece
from tare.schema.text import well_formed

PATH = "/responses"

_BREAKPOINT: Object = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def head(prompt: Prompt, profile: Profile, marking: bool) -> Object:
    body: Object = {"model": profile.name, "stream": True, "store": False}
    if profile.max_output:
        body["max_output_tokens"] = profile.max_output
    if profile.thinking == "adaptive":
        body["reasoning"] = {"summary": "auto"}
        body["include"] = ["reasoning.encrypted_content"]
    if profile.effort:
        body["reasoning"] = {**body.get("reasoning", {}), "effort": profile.effort}
    if prompt.cache_key:
        body["prompt_cache_key"] = prompt.cache_key[-64:]
    elif profile.cache == "breakpoints":
        body["prompt_cache_options"] = {"mode": "explicit"}  # With no breakpoint: no paid write.
    if prompt.tools:
        # Strict mode, the default, would make every optional argument a required one.
        body["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": False,
            }
            for tool in prompt.tools
        ]
    first: list[Object] = []
    if prompt.system and marking:  # `instructions` cannot carry a breakpoint.
        system = {"type": "input_text", "text": prompt.system, **_BREAKPOINT}
        first.append({"role": "developer", "content": [system]})
    elif prompt.system:
        body["instructions"] = prompt.system
    return {**body, "input": first}


def marks(prompt: Prompt) -> dict[int, set[int]]:
    """The provider marks the end of each request by itself: this one's, and the last one's."""
    found, said = marks_on_input(prompt), prompt.messages
    for at in islice((at for at in reversed(range(len(said))) if said[at].role == "user"), 2):
        found.get(at, set()).discard(len(said[at].pieces) - 1)
    return found


def items(run: list[Marked], profile: Profile, marking: bool, blobs: Blobs) -> list[Object]:
    return [
        item
        for message, marked in run
        for item in (
            _user_items(message, marked, blobs)
            if message.role == "user"
            else _assistant_items(message)
        )
    ]


def _user_items(message: Message, marked: Collection[int], blobs: Blobs) -> Iterator[Object]:
    content: list[Object] = []
    for index, piece in enumerate(message.pieces):
        assert isinstance(piece, TextPiece | ResultPiece)
        parts = _said(piece.text, piece.images, index in marked, blobs)
        if isinstance(piece, TextPiece):
            content += parts
        else:
            output = parts if piece.images or index in marked else piece.text
            yield {"type": "function_call_output", "call_id": piece.call_id, "output": output}
    if content:
        yield {"role": "user", "content": content}


def _said(text: str, images: tuple[Image, ...], marked: bool, blobs: Blobs) -> list[Object]:
    parts: list[Object] = [{"type": "input_text", "text": text}]
    for image in images:
        parts.append({"type": "input_image", "image_url": data_url(image, blobs), "detail": "auto"})
    if marked:
        parts[-1] |= _BREAKPOINT
    return parts


def _assistant_items(message: Message) -> Iterator[Object]:
    reasoned = False  # An item that keeps its id is refused without the reasoning that led to it.
    for piece in message.pieces:
        assert not isinstance(piece, ResultPiece)
        native = (message.own and piece.native) or {}
        named = {"id": native["id"]} if reasoned and "id" in native else {}
        match piece:
            case ReasoningPiece():
                if native:
                    reasoned = True
                    yield native
            case TextPiece():
                content = [{"type": "output_text", "text": piece.text, "annotations": []}]
                item = {"type": "message", "role": "assistant", "status": "completed", **named}
                phase = {"phase": native["phase"]} if "phase" in native else {}
                yield {**item, **phase, "content": content}
            case CallPiece():
                item = {"type": "function_call", "call_id": piece.call_id, **named}
                yield {**item, "name": piece.name, "arguments": piece.arguments}
            case _:
                assert_never(piece)


def reader(profile: Profile, emit: Emit) -> "_Reader":
    return _Reader(emit)


class _Reader:
    def __init__(self, emit: Emit) -> None:
        self.finished = self.may_end = False
        self._emit = emit
        self._items: list[Object] = []
        self._stop = "completed"
        self._usage: Usage | None = None

    def feed(self, event: Object) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                show(self._emit, "text", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                show(self._emit, "reasoning", event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                show(self._emit, "reasoning", "\n\n")
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                self._emit(CallStarted(well_formed(event["item"]["name"])))
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._finish(event["response"], event["type"] == "response.completed")
            case "response.failed":
                raise Failure.reported(event["response"])
            case "error":
                raise Failure.reported(event)

    def answer(self) -> Answer:
        parts = [_part(item) for item in self._items]
        # Reasoning is refused without the very item that followed it.
        kept = [
            Reasoning(text=part.text) if isinstance(part, Reasoning) and not after else part
            for part, after in pairwise([*parts, None])
            if part
        ]
        stop = self._stop
        contents = [it for item in self._items for it in item.get("content") or ()]
        if any(content.get("type") == "refusal" for content in contents):
            stop = "refusal"
        elif stop == "completed" and any(it.get("status") == "incomplete" for it in self._items):
            stop = "max_output_tokens"
        return conclude(kept, stop, self._usage)

    def _finish(self, response: Object, completed: bool) -> None:
        self.finished = True
        self._items += (response.get("output") or [])[len(self._items) :]
        if not completed:
            self._stop = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
        if counts := response.get("usage"):
            cache = counts.get("input_tokens_details") or {}
            self._usage = checked(
                Usage(
                    input=counts.get("input_tokens") or 0,
                    cache_read=cache.get("cached_tokens") or 0,
                    cache_write=cache.get("cache_write_tokens") or 0,
                    output=counts.get("output_tokens") or 0,
                    reasoning=(counts.get("output_tokens_details") or {}).get("reasoning_tokens")
                    or 0,
                    cost=charged(counts),
                )
            )
            self._emit(UsageSoFar(self._usage))


def _part(item: Object) -> Part | None:
    def fields(*names: str) -> Object:
        return {name: item[name] for name in names if item.get(name) is not None}

    match item["type"]:
        case "message":
            text = joined(it.get("text") or it.get("refusal") or "" for it in item["content"])
            return Text(text=text, native=fields("id", "phase")) if text.strip() else None
        case "function_call":
            arguments = item.get("arguments") or ""
            return tool_call(item.get("call_id"), item["name"], arguments, fields("id"))
        case "reasoning":
            summary = [{**it, "text": well_formed(it["text"])} for it in item.get("summary") or ()]
            text = well_formed(
                "\n\n".join(it["text"] for it in summary or item.get("content") or ())
            )
            native = {**fields("type", "id", "encrypted_content"), "summary": summary}
            return Reasoning(text=text, native=native if item.get("encrypted_content") else None)
    return None
