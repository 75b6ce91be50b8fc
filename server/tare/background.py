"""Slow work that is only worth having if the process lives on."""

import asyncio
import gc
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_M_ARENA_MAX = -8


async def in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, except that the process does not wait for it when it ends."""
    done: Future[T] = Future()

    def run() -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(done)


def collect_all() -> None:
    """What was frozen too, since no other sweep frees a cycle that has died there."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def share_free_memory() -> None:
    """glibc gives each thread a heap of its own, though only one of Python's runs at a time."""
    _ask_glibc("mallopt", _M_ARENA_MAX, 1)


def return_free_memory() -> None:
    """glibc keeps what was freed, which in a long session is more than the session."""
    _ask_glibc("malloc_trim", 0)


def _ask_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)
