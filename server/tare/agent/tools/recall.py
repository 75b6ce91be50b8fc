"""Fetches or searches what is stored but not in the context. Never what is excluded."""

import asyncio
import re
from typing import Any

from pydantic import ConfigDict

from tare.agent.session import Session
from tare.context.exclusion import find_blocks
from tare.schema.blocks import Block
from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.text import one_line
from tare.tools.tool import Frame, ToolArguments, TypedTool

_MOST_MATCHES = 40
_MATCHES_IN_A_BLOCK = 8


class RecallArguments(ToolArguments):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str | None = None
    query: str | None = None
    offset: int = 0


class Recall(TypedTool[RecallArguments]):
    name = "recall"
    description = "Get pruned, compacted or cut history by id and character offset, or by query."
    Arguments = RecallArguments

    def __init__(self, session: Session) -> None:
        self._session = session

    def read_only(self, arguments: dict[str, Any]) -> bool:
        return True

    async def act(self, arguments: RecallArguments, frame: Frame) -> Outcome:
        context = await self._session.logged_context()
        if arguments.id:
            try:
                named = find_blocks(context, [arguments.id.lstrip("#")])
            except TareError:
                raise TareError(f"There is no id {arguments.id}. Search with query.") from None
            blocks = [block for block in named if _may_recall(block)]
            if not blocks:
                raise TareError(f"{arguments.id} is excluded by the user or cannot be recalled.")
        elif arguments.query:
            blocks = [b for b in context.blocks if _may_recall(b) and _is_withheld(b)]
        else:
            raise TareError("Give an id or a query.")
        if arguments.query:
            return await asyncio.to_thread(_search, blocks, arguments.query, frame)
        return await asyncio.to_thread(_fetch, blocks, max(0, arguments.offset), frame)


def _may_recall(block: Block) -> bool:
    # A summary may hold what has been excluded since, and its sources can be recalled anyway.
    kept_out = block.kind in ("reasoning", "summary", "ledger") or block.state == "excluded"
    return block.section == "conversation" and not kept_out


def _is_withheld(block: Block) -> bool:
    outcome = block.origin.outcome
    if outcome and outcome.quotes:
        return False
    return block.sent is not block.origin.content or bool(outcome and outcome.whole)


def _whole_text(block: Block, frame: Frame) -> str:
    outcome = block.origin.outcome
    if outcome and outcome.whole:
        return frame.blobs.get(outcome.whole).decode(errors="replace")
    return block.origin.content.text


def _quotes(blocks: list[Block]) -> tuple[str, ...]:
    nested = (it for b in blocks if b.origin.outcome for it in b.origin.outcome.quotes)
    return tuple(dict.fromkeys([*(block.id for block in blocks), *nested]))


def _fetch(blocks: list[Block], offset: int, frame: Frame) -> Outcome:
    text = "\n\n".join(_whole_text(block, frame) for block in blocks)
    end = offset + frame.max_characters - 100
    more = f"\n[{len(text) - end:,} more characters: go on at offset {end}]" * (end < len(text))
    image = next((b.origin.outcome.image for b in blocks if b.origin.outcome), None)
    return Outcome(text=text[offset:end] + more, quotes=_quotes(blocks), image=image)


def _search(blocks: list[Block], query: str, frame: Frame) -> Outcome:
    pattern = re.compile(r"\s+".join(map(re.escape, query.split())) or "$^", re.IGNORECASE)
    lines: list[str] = []
    quoted = []
    for block in reversed(blocks):
        text, end, found = _whole_text(block, frame), 0, 0
        while found < _MATCHES_IN_A_BLOCK and (match := pattern.search(text, end)):
            start, end = max(0, match.start() - 100), match.end() + 200
            speaker = block.origin.tool or block.kind
            lines.append(f"id {block.id} ({speaker}) at {start}: {one_line(text[start:end], 400)}")
            found += 1
        if found:
            quoted.append(block)
        if len(lines) >= _MOST_MATCHES:
            lines.append("[older matches are left out: narrow the query]")
            break
    nothing = "Nothing outside the context holds that phrase."
    return Outcome(text="\n".join(lines) or nothing, quotes=_quotes(quoted))
