"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import assert_never

from tare.providers.adapter import (
    Emit,
    Marked,
    Object,
    cache_control,
    charged,
    conclude,
    encoded,
    joined,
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

PATH = "/v1/messages"

_DEFAULT_OUTPUT = 8192
_LEAST_BUDGET = 1024
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384, "max": 24_576}


def head(prompt: Prompt, profile: Profile, marking: bool) -> Object:
    tools: list[Object] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in prompt.tools
    ]
    system: list[Object] = [{"type": "text", "text": prompt.system}] if prompt.system else []
    if marking and (fixed := system or tools):
        fixed[-1]["cache_control"] = cache_control(profile)
    limit = profile.max_output or _DEFAULT_OUTPUT
    body: Object = {"model": profile.name, "max_tokens": limit, "stream": True}
    body |= _thinking(profile, limit)
    if tools:
        body["tools"] = tools
    if system:
        body["system"] = system
    return {**body, "messages": []}


def marks(prompt: Prompt) -> Mapping[int, Collection[int]]:
    return prompt.breakpoints


def items(run: list[Marked], profile: Profile, marking: bool, blobs: Blobs) -> list[Object]:
    blocks = [it for message, marked in run for it in _blocks(message, marked, profile, blobs)]
    return [{"role": run[0][0].role, "content": blocks}]


def _thinking(profile: Profile, limit: int) -> Object:
    if profile.thinking == "enabled":
        budget = min(_BUDGETS[profile.effort or "medium"], limit * 3 // 4)
        fits = budget >= _LEAST_BUDGET
        return {"thinking": {"type": "enabled", "budget_tokens": budget}} if fits else {}
    settings: Object = {"output_config": {"effort": profile.effort}} if profile.effort else {}
    if profile.thinking == "adaptive":
        # Newer models hide their thinking unless asked, which would look like a stall.
        settings["thinking"] = {"type": "adaptive", "display": "summarized"}
    elif profile.thinking == "disabled":
        settings["thinking"] = {"type": "disabled"}
    return settings


def _blocks(
    message: Message, marked: Collection[int], profile: Profile, blobs: Blobs
) -> list[Object]:
    blocks: list[Object] = []
    results = sum(isinstance(piece, ResultPiece) for piece in message.pieces)
    # A failed result may hold only text, and nothing may stand between results.
    outside: list[Object] = []
    for index, piece in enumerate(message.pieces):
        match piece:
            case TextPiece():
                blocks += _said(piece.text, piece.images, blobs)
            case ResultPiece():
                images = piece.images
                if images and piece.is_error and "text-errors" in profile.quirks:
                    outside += _said(f"From the failed call {piece.call_id}:", images, blobs)
                    images = ()
                content = _said(piece.text, images, blobs) if images else piece.text
                result = {"type": "tool_result", "tool_use_id": piece.call_id, "content": content}
                blocks.append({**result, "is_error": True} if piece.is_error else result)
                if index == results - 1:
                    blocks += outside
            case CallPiece():
                call = {"type": "tool_use", "id": piece.call_id, "name": piece.name}
                blocks.append({**call, "input": piece.input})
            case ReasoningPiece():
                if message.own:
                    blocks.append(piece.native)
                continue
            case _:
                assert_never(piece)
        if index in marked:
            blocks[-1]["cache_control"] = cache_control(profile)
    return blocks


def _said(text: str, images: tuple[Image, ...], blobs: Blobs) -> list[Object]:
    blocks: list[Object] = [{"type": "text", "text": text}]
    for image in images:
        source = {"type": "base64", "media_type": image.media_type, "data": encoded(image, blobs)}
        blocks.append({"type": "image", "source": source})
    return blocks


def without_output(body: Object) -> Object:
    """The request that only reads and writes the cache. It may not be streamed."""
    return {name: value for name, value in body.items() if name != "stream"} | {"max_tokens": 0}


def usage_of(counts: Object) -> Usage:
    read, write = (counts.get(f"cache_{it}_input_tokens") or 0 for it in ("read", "creation"))
    return checked(
        Usage(
            input=(counts.get("input_tokens") or 0) + read + write,
            cache_read=read,
            cache_write=write,
            output=counts.get("output_tokens") or 0,
            reasoning=(counts.get("output_tokens_details") or {}).get("thinking_tokens") or 0,
            cost=charged(counts),
        )
    )


def reader(profile: Profile, emit: Emit) -> "_Reader":
    return _Reader(emit)


class _Reader:
    def __init__(self, emit: Emit) -> None:
        self.finished = self.may_end = False
        self._emit = emit
        self._blocks: dict[int, Object] = {}
        self._deltas: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._counts: Object = {}
        self._stop = ""

    def feed(self, event: Object) -> None:
        match event.get("type"):
            case "content_block_delta":
                delta = event["delta"]
                for field in ("text", "thinking", "signature", "partial_json"):
                    if delta.get(field):
                        self._deltas[event["index"], field].append(delta[field])
                self._show(delta)
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                self._show(block)
                if block["type"] == "tool_use":
                    self._emit(CallStarted(well_formed(block["name"])))
            case "message_start":
                # Its output count is a placeholder.
                self._count({**(event["message"].get("usage") or {}), "output_tokens": 0})
            case "message_delta":
                self._stop = event["delta"].get("stop_reason") or self._stop
                self._count(event.get("usage") or {})
            case "message_stop":
                self.finished = True
            case "error":
                raise Failure.reported(event)

    def answer(self) -> Answer:
        parts = [part for index in self._blocks if (part := self._part(index))]
        return conclude(parts, self._stop, usage_of(self._counts))

    def _show(self, piece: Object) -> None:
        show(self._emit, "text", piece.get("text"))
        show(self._emit, "reasoning", piece.get("thinking"))

    def _count(self, counts: Object) -> None:
        self._counts |= {name: count for name, count in counts.items() if count is not None}
        self._emit(UsageSoFar(usage_of(self._counts)))

    def _part(self, index: int) -> Part | None:
        block = self._blocks[index]

        def whole(field: str) -> str:
            return joined([block.get(field) or "", *self._deltas[index, field]])

        match block["type"]:
            case "text":
                text = whole("text")
                return Text(text=text) if text.strip() else None
            case "thinking":
                text, signature = whole("thinking"), whole("signature")
                native = {"type": "thinking", "thinking": text, "signature": signature}
                return Reasoning(text=text, native=native if signature else None)
            case "redacted_thinking":
                return Reasoning(text="", native=block)
            case "tool_use":
                given = json.dumps(block.get("input") or {}, ensure_ascii=False)
                return tool_call(block.get("id"), block["name"], whole("partial_json") or given)
        return None
