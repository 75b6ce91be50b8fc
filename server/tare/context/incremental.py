"""Keeps a result about a list of entries, so that a longer list costs only its new ones."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from tare.schema.entries import Entry

T = TypeVar("T")


class Incremental(Generic[T]):
    """`extend(value, entries, start)` takes in `entries[start:]`, and must not change `value`."""

    def __init__(self, empty: T, extend: Callable[[T, Sequence[Entry], int], T]) -> None:
        self._empty, self._extend = empty, extend
        self._known: tuple[int, Entry | None, T] = 0, None, empty

    def __call__(self, entries: Sequence[Entry]) -> T:
        size, last, value = self._known
        if not 0 < size <= len(entries) or entries[size - 1] is not last:
            size, value = 0, self._empty
        if size < len(entries):
            value = self._extend(value, entries, size)
            self._known = len(entries), entries[-1], value
        return value
