"""A Context's sent blocks, grouped into messages."""

from bisect import bisect_right
from itertools import compress, count
from operator import attrgetter, ne

from msgspec import Struct, field

from tare.context.breakpoints import breakpoints
from tare.context.context import Layout
from tare.context.reasoning import made_by
from tare.schema.entries import Reply
from tare.schema.prompt import Message, Prompt

_SPOKEN_BY_MODEL = frozenset({"assistant", "reasoning", "toolCall"})


class Grouping(Struct):
    """One model's messages. Those that a later context leaves alone stay the same objects."""

    _placed: list[object] = field(default_factory=list)
    _messages: list[Message] = field(default_factory=list)
    _starts: list[int] = field(default_factory=list)
    """The position of each message's first block."""

    def prompt(self, layout: Layout, cache_key: str) -> Prompt:
        blocks = layout.blocks
        self._regroup(layout)
        head = [it for it in blocks[: self._starts[0] if self._starts else None] if it.sent]
        marked: dict[int, list[int]] = {}
        for at in breakpoints(layout):
            if (index := bisect_right(self._starts, at) - 1) >= 0:
                before = sum(it.sent is not None for it in blocks[self._starts[index] : at])
                marked.setdefault(index, []).append(before)
        return Prompt(
            "\n\n".join(it.logged.content.text for it in head if it.kind != "tool"),
            [it.logged.source.tool for it in head if it.logged.source and it.logged.source.tool],
            [*self._messages],
            cache_key,
            marked,
        )

    def _regroup(self, layout: Layout) -> None:
        blocks, messages, starts = layout.blocks, self._messages, self._starts
        placed: list[object] = list(map(attrgetter("sent", "step"), blocks))
        shared = min(len(placed), len(self._placed))
        first = next(compress(count(), map(ne, placed, self._placed)), shared)
        # The message before the change may gain or lose a piece.
        kept = max(bisect_right(starts, first - 1) - 1, 0)
        start = starts[kept] if kept else 0
        del messages[kept:], starts[kept:]
        self._placed, current = placed, None
        for at in range(start, len(blocks)):
            block = blocks[at]
            if block.sent is None or block.step < 0:
                continue
            assert block.sent.piece
            spoken, entry = block.logged.kind in _SPOKEN_BY_MODEL, block.logged.entry
            # A call closes its last message even if no reply came, so that the next extends it.
            if current != (spoken, block.step):
                current = spoken, block.step
                own = spoken and isinstance(entry, Reply) and made_by(entry, layout.profile)
                messages.append(Message("assistant" if spoken else "user", [], own))
                starts.append(at)
            messages[-1].pieces.append(block.sent.piece)


def prompt_of(layout: Layout, cache_key: str) -> Prompt:
    return Grouping().prompt(layout, cache_key)
