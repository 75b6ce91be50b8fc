"""What is worked out of a block's text once. These hold on to the text, so they can be emptied."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_clearers: list[Callable[[], None]] = []


def remembered(most: int) -> Callable[[F], F]:
    def remember(function: F) -> F:
        memo = lru_cache(maxsize=most)(function)
        _clearers.append(memo.cache_clear)
        return cast(F, memo)

    return remember


def forget() -> None:
    for clear in _clearers:
        clear()
