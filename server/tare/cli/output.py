"""Results go to stdout and all else to stderr. Scripts never wait for rich to be imported."""

import asyncio
import contextlib
import itertools
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import click
from msgspec import to_builtins

from tare.cli.harmless import harmless
from tare.schema.base import Json
from tare.schema.text import one_line

if TYPE_CHECKING:
    from rich.console import RenderableType

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_progress_width = 0


class Stopwatch:
    """Times the activity that it stands beside, and starts again with the next."""

    def __init__(self) -> None:
        self._activity: str | None = None
        self._began = 0.0

    def of(self, activity: str) -> str:
        """Empty in the first second, and so beside a countdown."""
        if activity != self._activity:
            self._activity, self._began = activity, time.monotonic()
        seconds = int(time.monotonic() - self._began)
        return f"{seconds}s" * bool(seconds)


def say(text: str) -> None:
    print(harmless(text).removesuffix("\n"), flush=True)


def say_json(result: Json | dict[str, object]) -> None:
    print(
        json.dumps(to_builtins(result)),
        flush=True,
    )


def show(view: "RenderableType") -> None:
    from tare.cli.views.screen import Screen

    print(Screen().render(view), end="", flush=True)


def is_long(text: str) -> bool:
    """Whether the screen cannot hold it."""
    columns, rows = shutil.get_terminal_size()
    return sum(len(line) // columns + 1 for line in text.split("\n", rows)) >= rows


async def page(text: str) -> None:
    """Print text that is harmless already; in the user's pager if it is long."""
    if sys.stdout.isatty() and is_long(text):
        await to_pager([text])
    else:
        print(text.removesuffix("\n"), flush=True)


async def to_pager(pieces: Iterable[str]) -> None:
    """Pieces of whole lines. The first is in view while a thread still makes the others."""
    # click ends the last line itself.
    joined = ("\n" * bool(at) + piece.removesuffix("\n") for at, piece in enumerate(pieces))
    await asyncio.to_thread(click.echo_via_pager, joined)


def note(text: str) -> None:
    _draw_progress("")
    print(harmless(text), file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(doing: Callable[[], str]) -> Iterator[None]:
    """On a terminal, a line that says what takes time, and is gone afterwards."""

    async def spin() -> None:
        watch = Stopwatch()
        watch.of(doing())
        await asyncio.sleep(0.3)
        for frame in itertools.cycle(SPINNER):
            # Half the width, since each character may be a wide one.
            label = one_line(doing(), max(shutil.get_terminal_size().columns // 2 - 6, 2))
            _draw_progress(f"{frame} {label} {watch.of(doing())}".rstrip())
            await asyncio.sleep(0.1)

    task = asyncio.create_task(spin()) if sys.stderr.isatty() else None
    try:
        yield
    finally:
        if task:
            task.cancel()
            _draw_progress("")


def _draw_progress(line: str) -> None:
    global _progress_width
    if _progress_width or line:
        print(f"\r{' ' * _progress_width}\r{line}", end="", file=sys.stderr, flush=True)
    _progress_width = sum(1 if char.isascii() else 2 for char in line)
