"""A Prompt as the exact bytes of a request."""

import json
from collections.abc import Collection, Iterable, Mapping
from itertools import groupby

import msgspec

from tare.providers import chat, messages, responses
from tare.providers.adapter import Adapter
from tare.providers.options import without_refused
from tare.schema.models import Api, Profile
from tare.schema.ports import Blobs
from tare.schema.prompt import Message, Prompt
from tare.schema.text import well_formed

ADAPTERS: dict[Api, Adapter] = {"messages": messages, "responses": responses, "chat": chat}


class Renderer:
    """One model's requests. A message that the last one held is not encoded again."""

    def __init__(self, profile: Profile, blobs: Blobs) -> None:
        self._profile, self._blobs, self._adapter = profile, blobs, ADAPTERS[profile.api]
        self._encoded: dict[tuple[Message, ...], bytes] = {}

    def render(self, prompt: Prompt) -> bytes:
        profile, adapter, said = self._profile, self._adapter, prompt.messages
        wanted = bool(prompt.cache_key) and profile.cache == "breakpoints"
        marks = {
            said[at]: it for at, it in adapter.marks(prompt).items() if wanted and at < len(said)
        }
        runs: Iterable[tuple[Message, ...]] = zip(said, strict=True)
        if profile.alternates:  # Neighbours of one role are merged, so they are encoded together.
            runs = (tuple(run) for _, run in groupby(said, key=lambda it: it.role))
        known = self._encoded
        self._encoded = {run: known.get(run) or self._encode(run, {}, wanted) for run in runs}
        parts = self._encoded.copy()
        for message in marks:
            run = next(it for it in parts if message in it) if profile.alternates else (message,)
            parts[run] = self._encode(run, marks, wanted)
        settings = without_refused(adapter.head(prompt, profile, wanted), profile)
        head = encoded(settings).removesuffix(b"]}")
        items = b",".join(filter(None, parts.values()))
        return b"".join((head, b"," if items and head[-1:] != b"[" else b"", items, b"]}"))

    def _encode(
        self, run: tuple[Message, ...], marks: Mapping[Message, Collection[int]], marking: bool
    ) -> bytes:
        marked = [(message, marks.get(message, ())) for message in run]
        return encoded(self._adapter.items(marked, self._profile, marking, self._blobs))[1:-1]


def render(prompt: Prompt, profile: Profile, blobs: Blobs) -> bytes:
    return Renderer(profile, blobs).render(prompt)


def encoded(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except ValueError:  # A lone surrogate, which a model can write as an escape in its arguments.
        return well_formed(json.dumps(value, ensure_ascii=False)).encode()
