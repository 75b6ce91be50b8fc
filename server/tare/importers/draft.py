"""The entries of an import, as a reader builds them."""

import base64
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tare.context.cutting import cut
from tare.context.history import branch_of
from tare.importers.files import EFFECTS, file_read, files_changed
from tare.importers.records import MISSHAPEN, Record, parts_of, text_of, time_of
from tare.schema import entries as e
from tare.schema.base import checked
from tare.schema.errors import TareError
from tare.schema.models import Api, Profile, Usage
from tare.schema.ports import Blobs
from tare.workspace.images import store_image

_CONVERSATION = (e.UserMessage, e.Note, e.Reply, e.Result)


class Draft:
    def __init__(self, folder: str, blobs: Blobs | None, time: float) -> None:
        """Without `blobs`, images are passed over."""
        self.folder = folder
        """The transcript's own working folder."""
        self.entries: list[e.Entry] = []
        self.head: int | None = None
        """The parent of the next entry. A reader moves it to follow a branch."""
        self.time = time
        self.unknown: Counter[str] = Counter()
        self.torn = 0
        self.calls: dict[str, tuple[str, e.ToolCall]] = {}
        """Each tool call with its block's id, by the source's id."""
        self._blobs = blobs

    def read(self, records: Iterable[Record], take: Callable[[Record], None]) -> None:
        for record in records:
            self.time = time_of(record) or self.time
            try:
                take(record)
            except MISSHAPEN:
                self.torn += 1

    def add(self, entry: e.Entry, time: float | None = None) -> None:
        place = {"id": len(self.entries) + 1, "parent": self.head, "time": time or self.time}
        self.entries.append(checked(replace(entry, **place)))
        self.head = len(self.entries)

    def entry(self, number: int) -> e.Entry:
        return self.entries[number - 1]

    def branch(self) -> list[e.Entry]:
        return branch_of(self.entries[: self.head or 0])

    def user(self, content: Any) -> None:
        text, images = self._content(content)
        attached = tuple(e.Attachment(kind="image", label="image", image=it) for it in images)
        if text.strip() or attached:
            self.add(e.UserMessage(text=text, attachments=attached))

    def note(self, label: str, text: str) -> None:
        if text.strip():
            self.add(e.Note(label=label, outcome=e.Outcome(text=text)))

    def command(self, command: str, text: str, exit_code: int | None = None) -> None:
        outcome = e.Outcome(text=text, exit_code=exit_code, is_error=bool(exit_code))
        self.add(e.Note(kind="command", label=command, outcome=outcome))

    def reply(
        self,
        profile: Profile,
        parts: Sequence[e.Part],
        usage: Usage | None,
        *,
        stop: e.Stop | None = None,
        cost: float | None = None,
        started: float | None = None,
        time: float | None = None,
    ) -> None:
        calls = [(at, part) for at, part in enumerate(parts) if isinstance(part, e.ToolCall)]
        started = started or (self.entry(self.head).time if self.head else None)
        reply = e.Reply(
            call=e.Call(imported=True, seen=self.head or 0, profile=profile, started=started),
            parts=tuple(parts),
            stop=stop or ("toolUse" if calls else "endTurn"),
            usage=usage if usage and usage.input else None,
            cost=cost,
        )
        self.add(reply, time)
        for at, call in calls:
            self.calls[call.call_id] = e.part_id(len(self.entries), at), call

    def result(
        self,
        call_id: str,
        content: Any,
        *,
        is_error: bool = False,
        exit_code: int | None = None,
        created: bool = False,
    ) -> None:
        text, images = self._content(content)
        if call_id not in self.calls:
            self.note("result of a call that the transcript lacks", text)
            return
        block, call = self.calls[call_id]
        is_error = is_error or bool(exit_code)
        arguments = {} if is_error else json.loads(call.arguments)
        outcome = e.Outcome(
            text=text,
            is_error=is_error,
            image=images[0] if images else None,
            more_images=tuple(images[1:]),
            file=file_read(call.name, arguments, self.folder),
            changes=files_changed(call.name, arguments, self.folder, created),
            exit_code=exit_code,
            effect=EFFECTS.get(call.name.lower()),
        )
        self.add(e.Result(call=block, outcome=outcome))

    def compaction(
        self, summary: str, kept: Collection[int] = (), preface: str = "", *, of_all: bool = False
    ) -> None:
        """A summary in place of all that is not kept; with `of_all`, made from the rest too."""
        branch = self.branch()
        earlier = [entry for entry in branch if isinstance(entry, e.Compaction)]
        said = [entry for entry in branch if isinstance(entry, _CONVERSATION)]
        covered = [entry for entry in said if entry.id not in kept]
        sources = _blocks([*(said if of_all else covered), *earlier])
        covers = tuple(entry.id for entry in covered)
        self.add(
            e.Compaction(
                preface=preface, summary=summary, covers=covers, sources=sources, edited=False
            )
        )

    def branch_summary(self, text: str, leaf: int) -> None:
        """Of the branch that ends at `leaf`. It is withheld while a block of that is excluded."""
        shared = {entry.id for entry in self.branch()}
        left = _blocks(it for it in branch_of(self.entries[:leaf]) if it.id not in shared)
        self.add(e.Note(label="summary of a branch", outcome=e.Outcome(text=text, quotes=left)))

    def finish(self) -> list[e.Entry]:
        if self.entries and self.head != len(self.entries):
            self.add(e.Rewind())
        return self.entries

    def _content(self, content: Any) -> tuple[str, list[e.Image]]:
        texts, images = [], []
        for part in parts_of(content):
            if "text" in part:
                texts.append(text_of([part]))
            elif part["type"] == "tool_reference":
                texts.append(f"[loaded the tool {part['tool_name']}]")
            elif part["type"] not in ("image", "input_image"):
                self.unknown[f"content/{part['type']}"] += 1
                texts.append(f"[{part['type']}: not imported]")
            elif image := self._image(part):
                images.append(image)
            else:
                texts.append("[an image that the transcript does not hold]")
        return "\n".join(texts), images

    def _image(self, part: Record) -> e.Image | None:
        if self._blobs is None:
            return None
        with suppress(TareError, *MISSHAPEN):
            encoded = part.get("data") or part.get("image_url") or part["source"]["data"]
            return store_image(base64.b64decode(encoded.rpartition(",")[2]), self._blobs)
        return None


def _blocks(entries: Iterable[e.Entry]) -> tuple[str, ...]:
    return tuple(origin.id for entry in entries for origin in cut(entry))


def profile_of(provider: str, name: str, api: Api, cache_seconds: int = 300) -> Profile:
    return Profile(
        provider=provider.strip() or "unknown",
        name=name.strip() or "unknown",
        api=api,
        images=True,
        cache="breakpoints" if api == "messages" else "prefix",
        cache_seconds=cache_seconds,
    )
