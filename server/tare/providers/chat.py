"""Chat Completions. models/dialects.py says what each quirk means, and which servers have it."""

import base64
import hashlib
import json
import re
from collections.abc import Collection, Iterator

from msgspec import Struct, field

from tare.providers.adapter import (
    DONE,
    Emit,
    Marked,
    Object,
    cache_control,
    charged,
    conclude,
    data_url,
    marks_on_input,
    stop_of,
    tool_call,
)
from tare.providers.failures import Failure
from tare.providers.speech import Speech
from tare.schema.base import checked
from tare.schema.entries import Image, Part, Reasoning, Text
from tare.schema.events import Answer, CallStarted, UsageSoFar
from tare.schema.models import Profile, Usage
from tare.schema.ports import Blobs
from tare.schema.prompt import CallPiece, Message, Prompt, ReasoningPiece, ResultPiece, TextPiece
from tare.schema.text import well_formed

PATH = "/chat/completions"

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_BRIDGE = "Noted."


marks = marks_on_input


def head(prompt: Prompt, profile: Profile, marking: bool) -> Object:
    body: Object = {"model": profile.name, "stream": True}
    body["stream_options"] = {"include_usage": True}
    body |= _settings(prompt, profile)
    if prompt.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                },
            }
            for tool in prompt.tools
        ]
    text = _text(prompt.system, cache_control(profile) if marking else None)
    system = [_plain({"role": "system", "content": [text]}, marking)] if prompt.system else []
    return {**body, "messages": system}


def items(run: list[Marked], profile: Profile, marking: bool, blobs: Blobs) -> list[Object]:
    messages: list[Object] = []
    for message, marked in run:
        if message.role == "assistant":
            rendered = [_assistant(message, profile)]
        else:
            rendered = list(_user(message, marked, profile, blobs))
        if messages and messages[-1]["role"] == rendered[0]["role"]:
            _merge(messages[-1], rendered.pop(0))
        for item in rendered:
            after_result = item["role"] == "user" and messages and messages[-1]["role"] == "tool"
            if after_result and "reply-after-results" in profile.quirks:
                messages.append({"role": "assistant", "content": [_text(_BRIDGE)]})
            messages.append(item)
    return [_plain(item, marking) for item in messages]


def _plain(item: Object, marking: bool) -> Object:
    """A plain string is the one form that every server takes."""
    parts = item["content"]
    if not (marking and item["role"] != "assistant") and all("text" in it for it in parts):
        item["content"] = "\n\n".join(part["text"] for part in parts) or None
    return item


def _settings(prompt: Prompt, profile: Profile) -> Object:
    quirks, settings = profile.quirks, dict[str, object]()
    effort = "high" if profile.effort == "max" else profile.effort
    off = profile.thinking == "disabled"
    if profile.max_output:
        name = "max_completion_tokens" if "openai" in quirks else "max_tokens"
        settings[name] = profile.max_output
    if "openai" in quirks and prompt.cache_key:
        settings["prompt_cache_key"] = prompt.cache_key[-64:]
    if "openrouter" in quirks:
        # It would otherwise drop the middle of a long request without a word.
        settings["plugins"] = [{"id": "context-compression", "enabled": False}]
        if effort or off:
            settings["reasoning"] = {"effort": effort or "none"}
    elif "deepseek" in quirks and off:
        settings["thinking"] = {"type": "disabled"}
    elif "tools-without-reasoning" in quirks and prompt.tools:
        settings["reasoning_effort"] = "none"
    elif effort:
        settings["reasoning_effort"] = effort
    return settings


def _text(text: str, control: Object | None = None) -> Object:
    return {"type": "text", "text": text, **({"cache_control": control} if control else {})}


def _image(image: Image, blobs: Blobs) -> Object:
    return {"type": "image_url", "image_url": {"url": data_url(image, blobs)}}


def _user(
    message: Message, marked: Collection[int], profile: Profile, blobs: Blobs
) -> Iterator[Object]:
    content: list[Object] = []
    for index, piece in enumerate(message.pieces):
        assert isinstance(piece, TextPiece | ResultPiece)
        text = _text(piece.text, cache_control(profile) if index in marked else None)
        if isinstance(piece, ResultPiece):
            call_id = _call_id(piece.call_id, profile)
            yield {"role": "tool", "tool_call_id": call_id, "content": [text]}
        else:
            content.append(text)
        # A tool's message takes no image, so it follows in the user's.
        content += (_image(image, blobs) for image in piece.images)
    if content:
        yield {"role": "user", "content": content}


def _assistant(message: Message, profile: Profile) -> Object:
    item: Object = {"role": "assistant", "content": []}
    if "deepseek" in profile.quirks:
        item["reasoning_content"] = " " if "kimi" in profile.quirks else ""
    for piece in message.pieces:
        if isinstance(piece, TextPiece):
            item["content"].append(_text(piece.text))
        elif isinstance(piece, CallPiece):
            function = {"name": piece.name, "arguments": piece.arguments}
            call = {"id": _call_id(piece.call_id, profile), "type": "function"}
            item.setdefault("tool_calls", []).append({**call, "function": function})
        elif isinstance(piece, ReasoningPiece) and message.own:
            item |= piece.native
    if tagged := item.pop("tagged", None):
        item["content"].insert(0, _text(tagged))
    calls, extras = item.get("tool_calls", []), item.pop("extra_content", None)
    if not extras and "gemini" in profile.quirks:
        extras = [_UNSIGNED] * len(calls)
    for call, extra in zip(calls, extras or (), strict=False):
        if extra:
            call["extra_content"] = extra
    return item


def _call_id(call_id: str, profile: Profile) -> str:
    if "short-call-ids" not in profile.quirks or re.fullmatch(r"[A-Za-z0-9]{9}", call_id):
        return call_id
    return base64.b32encode(hashlib.sha256(call_id.encode()).digest())[:9].decode()


def _merge(first: Object, second: Object) -> None:
    first["content"] += second["content"]
    if "tool_calls" in second:
        first["tool_calls"] = second["tool_calls"]


def reader(profile: Profile, emit: Emit) -> "_Reader":
    return _Reader(profile, emit)


class _Call(Struct):
    index: int | None
    id: str | None
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Object | None = None


class _Reader:
    def __init__(self, profile: Profile, emit: Emit) -> None:
        self._profile, self._emit, self._speech = profile, emit, Speech(emit)
        self._details: list[Object] = []
        self._calls: list[_Call] = []
        self._usage: Usage | None = None
        self._reason = ""
        self._closed = self._refused = False

    @property
    def may_end(self) -> bool:
        return bool(self._reason) and not self._calls

    @property
    def finished(self) -> bool:
        return bool(self._reason) and self._closed

    def feed(self, event: Object) -> None:
        if event.get("object") == "error":  # vLLM's
            raise Failure.reported(event)
        counts = event.get("usage") or (event.get("x_groq") or {}).get("usage")
        for choice in event.get("choices") or ():
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise Failure.reported(choice)
            # A gateway to a model that cannot stream may send the whole message instead.
            heard = self._speech.has_words or self._speech.field or self._calls
            self._read(choice.get("delta") or (not heard and choice.get("message")) or {})
            counts = counts or choice.get("usage")  # Kimi's
            self._reason = choice.get("finish_reason") or self._reason
            # OpenRouter calls it a plain stop when the model's own server failed a tool call.
            if Failure.ending(native := choice.get("native_finish_reason") or ""):
                self._reason = native
        if counts:
            self._usage = _usage(counts)
            self._emit(UsageSoFar(self._usage))
        # Some servers send no usage, and some no [DONE].
        if event is DONE and self._speech.has_words and not self._calls:
            self._reason = self._reason or "stop"
        last = event.get("usage") or event is DONE
        self._closed = self._closed or bool(self._reason and last)

    def answer(self) -> Answer:
        answered = stop_of(self._reason) == "endTurn" and not self._calls
        thought, tagged, text = self._speech.finish(answered)
        came_as = self._speech.field
        native: Object = {}
        if self._details:
            mended = well_formed(json.dumps(self._details, ensure_ascii=False))
            native["reasoning_details"] = json.loads(mended)
        elif came_as == "reasoning_content" or (
            came_as == "reasoning" and "reasoning-field" in self._profile.quirks
        ):
            native[came_as] = thought
        elif tagged and thought.strip():
            native["tagged"] = tagged
        if any(call.extra for call in self._calls):
            # Gemini's signatures are its reasoning: kept as such, they go when it is refused.
            native["extra_content"] = [call.extra for call in self._calls]
        parts: list[Part] = []
        if thought.strip() or native:
            parts.append(Reasoning(text=thought, native=native or None))
        if text.strip():
            parts.append(Text(text=text))
        parts += (tool_call(call.id, call.name, "".join(call.arguments)) for call in self._calls)
        return conclude(parts, "refusal" if self._refused else self._reason, self._usage)

    def _read(self, delta: Object) -> None:
        self._speech.read(delta)
        self._refused = self._refused or bool(delta.get("refusal") and not delta.get("content"))
        for detail in delta.get("reasoning_details") or ():
            self._read_detail(detail)
        for call in delta.get("tool_calls") or ():
            self._read_call(call)

    def _read_detail(self, detail: Object) -> None:
        """OpenRouter streams a text or a summary in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail["type"])
        if name and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            whole = (last.get(name) or "") + (detail.get(name) or "")
            last |= {key: value for key, value in detail.items() if value} | {name: whole}
        else:
            self._details.append(detail)

    def _read_call(self, delta: Object) -> None:
        index, function = delta.get("index"), delta.get("function") or {}
        call_id = str(delta.get("id") or "")
        name, arguments = function.get("name"), function.get("arguments")
        if not (call_id or name or arguments or delta.get("extra_content")):
            return
        placed = [it for it in reversed(self._calls) if it.index == index]
        call = next((it for it in placed if call_id and it.id == call_id), None)
        call = call or next(iter(placed), None)
        # Some servers give every call the same index, or none; then a new id or name starts one.
        another = call and call.name and name and (call_id != call.id if call_id else index is None)
        if not call or another:
            self._calls.append(call := _Call(index, call_id))
        call.id, call.extra = call.id or call_id, call.extra or delta.get("extra_content")
        if name and not call.name:
            call.name = name
            self._emit(CallStarted(well_formed(name)))
        if arguments:
            if call.arguments == ["{}"] and str(arguments).strip():  # That only held the place.
                call.arguments.clear()
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )


def _usage(counts: Object) -> Usage:
    cache = counts.get("prompt_tokens_details") or {}
    sent = counts.get("prompt_tokens") or 0
    read = cache.get("cached_tokens") or counts.get("cached_tokens")
    return checked(
        Usage(
            input=sent,
            cache_read=read or counts.get("prompt_cache_hit_tokens") or 0,
            cache_write=cache.get("cache_write_tokens") or 0,
            # Gemini counts its thinking in the total alone.
            output=max(
                counts.get("completion_tokens") or 0, (counts.get("total_tokens") or 0) - sent
            ),
            reasoning=(counts.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
            cost=charged(counts),
        )
    )
