"""Fetches or searches what is stored but not in the context. Never what is excluded."""

import asyncio
import re

from msgspec import Struct

from tare.agent.next_request import NextRequest
from tare.context.blocks import Block
from tare.context.context import Context
from tare.context.exclusion import find_blocks
from tare.context.readable import readable, sources_of, text_of
from tare.policy.shortening import long_for, recall_id
from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.ports import Blobs
from tare.schema.text import one_line
from tare.tools.arguments import ToolArguments
from tare.tools.tool import CallScope, FreeTool

_EARLIER = "^"
_MOST_MATCHES = 40
_MATCHES_IN_A_BLOCK = 8


class RecallArguments(ToolArguments):
    id: str | None = None
    query: str | None = None
    offset: int = 0


class Recall(FreeTool[RecallArguments]):
    name = "recall"
    effect = "read"
    description = (
        "Get pruned, compacted or cut history by id and character offset, or find a phrase in it "
        "by query, which also covers the session before a handoff. Files may have changed since."
    )
    Arguments = RecallArguments

    def __init__(self, request: NextRequest) -> None:
        self._request = request

    async def act(self, arguments: RecallArguments, scope: CallScope) -> Outcome:
        name, query = (arguments.id or "").lstrip("#"), arguments.query
        if not name and not query:
            raise TareError("Give an id or a query.")
        wanted = len(name) - len(name.lstrip(_EARLIER))
        shelves = [_Shelf(await self._request.logged(patience=0), scope.blobs, "")]
        if wanted or not name:
            async for context, blobs in self._request.earlier():
                shelves.append(_Shelf(context, blobs, _EARLIER * len(shelves)))
        if not name:
            found = [(shelf, _searched(shelf)) for shelf in shelves]
        else:
            try:
                shelf, own = shelves[wanted], name[wanted:]
                named = _shortened(shelf.context.blocks, own) or find_blocks(shelf.context, [own])
            except (TareError, IndexError):
                raise TareError(f"There is no id {name}. Search with query.") from None
            if not (blocks := _recallable(named)):
                raise TareError(f"{name} is excluded by the user or cannot be recalled.")
            found = [(shelf, blocks)]
        if query:
            return await asyncio.to_thread(_search, found, query)
        return await asyncio.to_thread(_fetch, *found[0], max(0, arguments.offset), scope)


class _Shelf(Struct, frozen=True):
    """One session's history."""

    context: Context
    blobs: Blobs
    prefix: str
    """Before its ids: one mark for each handoff since."""

    def quotes(self, blocks: list[Block]) -> tuple[str, ...]:
        return () if self.prefix else tuple(sorted(sources_of(blocks)))


def _searched(shelf: _Shelf) -> list[Block]:
    return [it for it in _recallable(shelf.context.blocks) if shelf.prefix or _is_withheld(it)]


def _shortened(blocks: list[Block], name: str) -> list[Block]:
    """The latest block whose markers give this id, if possible one that is not excluded."""
    wholes = ((it, it.logged.outcome and it.logged.outcome.whole) for it in blocks)
    found = [block for block, whole in wholes if whole and recall_id(whole) == name]
    return (readable(found) or found)[-1:]


def _recallable(blocks: list[Block]) -> list[Block]:
    # A summary may hold what has been excluded since, and its sources can be recalled anyway.
    return [block for block in readable(blocks) if block.kind not in ("summary", "ledger")]


def _is_withheld(block: Block) -> bool:
    outcome = block.logged.outcome
    if outcome and outcome.quotes:
        return False
    return block.sent is not block.logged.content or bool(outcome and outcome.whole)


def _fetch(shelf: _Shelf, blocks: list[Block], offset: int, scope: CallScope) -> Outcome:
    text = "\n\n".join(text_of(block, shelf.blobs) for block in blocks)
    # An output that was too long to let in comes back a page at a time.
    was_cut = any(it.logged.outcome and it.logged.outcome.whole for it in blocks)
    end = offset + min(scope.max_characters - 100, long_for(text) if was_cut else len(text))
    more = f"\n[{len(text) - end:,} more characters: go on at offset {end}]" * (end < len(text))
    images = [image for it in blocks if it.logged.outcome for image in it.logged.outcome.images]
    for image in images if shelf.prefix else ():
        scope.blobs.put(shelf.blobs.get(image.blob))
    return Outcome(
        text=text[offset:end] + more,
        quotes=shelf.quotes(blocks),
        image=next(iter(images), None),
        more_images=tuple(images[1:]),
    )


def _search(shelves: list[tuple[_Shelf, list[Block]]], query: str) -> Outcome:
    pattern = re.compile(r"\s+".join(map(re.escape, query.split())) or "$^", re.IGNORECASE)
    lines: list[str] = []
    quotes: set[str] = set()
    for shelf, block in ((it, block) for it, blocks in shelves for block in reversed(blocks)):
        text, end, found = text_of(block, shelf.blobs), 0, 0
        while found < _MATCHES_IN_A_BLOCK and (match := pattern.search(text, end)):
            start, end = max(0, match.start() - 100), match.end() + 200
            lead = f"id {shelf.prefix}{block.id} ({block.logged.tool or block.kind}) at {start}"
            lines.append(f"{lead}: {one_line(text[start:end], 400)}")
            found += 1
        if found:
            quotes.update(shelf.quotes([block]))
        if len(lines) >= _MOST_MATCHES:
            lines.append("[older matches are left out: narrow the query]")
            break
    nothing = "Nothing outside the context holds that phrase."
    return Outcome(text="\n".join(lines) or nothing, quotes=tuple(sorted(quotes)))
