"""A file as the context sees it: its weight, its copies, and which of them are stale."""

import asyncio
import re
from pathlib import Path

from msgspec import Struct

from tare.agent.agent import Agent
from tare.context.blocks import State
from tare.context.context import Context
from tare.disk.saved import Stamp, stamp
from tare.models.documents import count_document
from tare.policy.copies import Copy, copies_in
from tare.runtime.workbench import Workbench
from tare.schema.errors import TareError
from tare.schema.text import file_digest, one_line, short_count
from tare.service.views import labels
from tare.service.wire.setup import FileWeight
from tare.workspace.files import read_text, resolve, stored_path

_NUMBERED = re.compile(r"^ *\d+[\t→:|].*\n *\d+[\t→:|]", re.MULTILINE)
_digests: dict[str, tuple[Path, Stamp, str | None]] = {}


class Copies(Struct, frozen=True):
    """The blocks that show one file."""

    path: str
    all: list[Copy]

    def where(self, *states: State) -> list[Copy]:
        return [copy for copy in self.all if copy.block.state in states]

    @property
    def sent(self) -> list[Copy]:
        return self.where("included")

    @property
    def stale(self) -> list[Copy]:
        return [copy for copy in self.sent if copy.stale]


async def weigh_file(agent: Agent, file: Path, *, named: bool = False) -> FileWeight:
    """A line on a file, and one on any excess. `named` is for one that the user is not in."""
    # While a turn brings new output, guessed weights will do.
    request = agent.request
    context = await (
        request.preview(patience=0) if agent.chat.scheduler.running else request.glance()
    )

    def weigh() -> FileWeight:
        bench, scale = agent.bench, context.scale
        text, window = read_text(file, bench.editor), scale.facts.window
        tokens, about = count_document(scale.counter, text), "~" * (not scale.counter.exact)
        copies = copies_of(bench.root, context, file, text)
        held = "not in the context"
        if copies.sent:
            held = f"{_weight(copies.sent):,} in the context"
            notes = [f"{len(copies.sent)} copies"] * (len(copies.sent) > 1)
            notes += [f"{_weight(copies.stale):,} stale"] * bool(copies.stale)
            notes += ["pinned"] * any(copy.block.kind == "pin" for copy in copies.sent)
            held += f" ({', '.join(notes)})" if notes else ""
            if _weight(copies.sent) > tokens:
                held += f"\nMore than the file itself, because {_why_heavier(context, copies)}."
        elif withheld := copies.where("excluded", "pruned"):
            held += f" ({withheld[-1].block.state})"
        name = f"{one_line(copies.path)}: " if named else ""
        share = f"{labels.share(tokens, window)} of the {short_count(window)} window"
        return FileWeight(
            tokens=tokens,
            text=f"{name}{about}{tokens:,} tokens · {share} · {held}",
            short=f"{about}{short_count(tokens)} token{'s' * (tokens != 1)}",
        )

    return await asyncio.to_thread(weigh)


def _why_heavier(context: Context, copies: Copies) -> str:
    blocks = [copy.block for copy in copies.sent]
    causes = {
        "every copy is sent again with each call": len(blocks) > 1,
        "a stale copy holds the file as it was": bool(copies.stale),
        "the model gets it with line numbers": any(
            _NUMBERED.search(block.logged.content.text, 0, 2000) for block in blocks
        ),
        "a tool call holds it as escaped JSON": any(it.kind == "toolCall" for it in blocks),
        "the provider counts more tokens than Tare's tokenizer": context.factor > 1.02,
    }
    found = [cause for cause, holds in causes.items() if holds]
    return ", and ".join(found) or "a copy is sent with a heading and the provider's framing"


def copies_of(root: Path, context: Context, file: Path, text: str) -> Copies:
    path = stored_path(root, file)
    return Copies(path, copies_in(context, path, text))


def current_digests(bench: Workbench, context: Context) -> dict[str, str | None]:
    """For each file that the request shows. A file is read again only once it has changed."""
    shown = (it.logged.file for it in context.blocks if it.state == "included")
    return {path: _digest(bench, path) for path in {it.path for it in shown if it and it.digest}}


def _digest(bench: Workbench, path: str) -> str | None:
    key = f"{bench.root}\0{path}"
    try:
        known = _digests.get(key)
        file = known[0] if known else resolve(bench.root, path)
        if (unsaved := bench.editor.unsaved(file)) is not None:
            return file_digest(unsaved)
        version = stamp(file)
        if known is None or known[1] != version:
            known = _digests[key] = file, version, file_digest(read_text(file, bench.editor))
        return known[2]
    except TareError:
        return None


def _weight(copies: list[Copy]) -> int:
    return sum(round(copy.block.sent_tokens * copy.share) for copy in copies)
