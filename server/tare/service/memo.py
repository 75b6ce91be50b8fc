"""Keeps what was rendered for a block until the block changes."""

from collections.abc import Callable
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from tare.schema.blocks import Block, Origin

T = TypeVar("T")


class BlockMemo(Generic[T]):
    """An unchanged block gives the identical object, which makes finding changes quick."""

    def __init__(self, render: Callable[[Block, bool], T]) -> None:
        self._render = render
        self._known: WeakKeyDictionary[Origin, tuple[object, T]] = WeakKeyDictionary()

    def __call__(self, block: Block, flag: bool) -> T:
        version = block.state, block.tokens, block.sent_tokens, block.why, flag
        known = self._known.get(block.origin)
        if known is None or known[0] != version:
            known = self._known[block.origin] = version, self._render(block, flag)
        return known[1]
