"""One running command: its output, its exit and its end."""

import asyncio
import codecs
import contextlib
import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

from tare.policy.screen import Live, Uncoloured, as_shown
from tare.schema.redaction import StreamRedactor
from tare.tools.sandbox import Launch
from tare.tools.shell.environment import bash_program, child_environment
from tare.tools.shell.reaper import MARK, Reaper, end_processes
from tare.tools.shell.started import Started
from tare.tools.tool import CallScope

MAX_KEPT = 8_000_000
MAX_STREAMED = 1_000_000
MAX_PRINTED = 100_000_000
_DRAWN_AT_ONCE = 20_000
_GRACE_SECONDS = 0.5
_DRAIN_SECONDS = 0.1


class _Unread:
    """Output that the model has not had yet. Past `MAX_KEPT` characters the middle is dropped."""

    def __init__(self) -> None:
        self.size = 0
        self._head: list[str] = []
        self._tail: deque[str] = deque()
        self._tail_size = 0
        self._dropped = 0
        self._drawn = 0, ""

    def add(self, text: str) -> None:
        if self.size < MAX_KEPT // 2:
            self._head.append(text)
        else:
            self._tail.append(text)
            self._tail_size += len(text)
        self.size += len(text)
        while self._tail_size > MAX_KEPT // 2:
            oldest = len(self._tail.popleft())
            self._tail_size -= oldest
            self._dropped += oldest

    async def draw(self) -> None:
        """Get `shown` ready off the event loop: megabytes of redraws take seconds."""
        if (size := self.size) > _DRAWN_AT_ONCE and size != self._drawn[0]:
            self._drawn = size, await asyncio.to_thread(as_shown, self._text())

    def shown(self) -> str:
        size, drawn = self._drawn
        return drawn if size == self.size else as_shown(self._text())

    def _text(self) -> str:
        gap = f"\n[… {self._dropped:,} characters were not kept …]\n" if self._dropped else ""
        return "".join((*self._head, gap, *self._tail))


class Process(asyncio.SubprocessProtocol):
    """It is done when its shell exits, whoever else still holds the output pipe."""

    def __init__(self, command: str, scope: CallScope, reaper: Reaper, launch: Launch) -> None:
        self.command, self.launch = command, launch
        self.flooded = False
        """It printed more than `MAX_PRINTED` characters that nobody read, and was stopped."""
        self.on_output: Callable[[str], None] | None = None
        self.on_exit: Callable[[], None] | None = None
        self._root = scope.root
        self._reaper = reaper
        self._environment = child_environment(scope.key_variables, scope.keys)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._uncoloured = Uncoloured()
        self._redactor = StreamRedactor(scope.withheld)
        self._live, self._live_redactor = Live(), StreamRedactor(scope.withheld)
        self._unread = _Unread()
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._stopping: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._mark = self._reaper.new_mark(self._environment)
        # Nobody could answer a prompt or close an editor.
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true"}
        ours = self.launch.environment | {"PWD": str(self._root), MARK: self._mark}
        words = [*self.launch.wrapper, bash_program(self._environment), "-c", self.command]
        options: dict[str, Any] = {
            "cwd": self._root,
            "env": self._environment | quiet | ours,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "start_new_session": True,
        }
        if self.launch.start:
            Started(self.launch.start(lambda: subprocess.Popen(words, **options)), self)
        else:
            await asyncio.get_running_loop().subprocess_exec(lambda: self, *words, **options)

    @property
    def exit_code(self) -> int | None:
        """None while it runs. Death by a signal counts from 128, as in a shell."""
        code = self._transport.get_returncode()
        return 128 - code if code and code < 0 else code

    def take_output(self) -> str:
        """What it has printed since this was last asked, as a terminal would show it."""
        unread, self._unread = self._unread, _Unread()
        return unread.shown()

    async def wait(self, seconds: float) -> bool:
        """Whether it ended in that time."""
        if ended := await self._ends_within(seconds):
            await self._unread.draw()
        return ended

    async def _ends_within(self, seconds: float) -> bool:
        if not await _set_within(self._exited, seconds):
            return False
        await _set_within(self._drained, _DRAIN_SECONDS)
        self._accept(b"", final=True)
        return True

    async def stop(self) -> None:
        """End it and all that it started. This goes on even if the caller is cancelled."""
        await asyncio.shield(self._begin_stop())
        if (caller := asyncio.current_task()) and not caller.cancelling():
            await self._unread.draw()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport
        self._reaper.track(transport.get_pid(), running=True)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self._accept(data)
        if self._unread.size > MAX_PRINTED:
            self.flooded = True
            self._begin_stop()

    def process_exited(self) -> None:
        self._reaper.track(self._transport.get_pid(), running=False)
        self._exited.set()
        if self.on_exit:
            self.on_exit()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()
        self._transport.close()

    def _accept(self, data: bytes, final: bool = False) -> None:
        text = self._uncoloured.feed(self._decoder.decode(data, final), final)
        text = self._redactor.feed(text, final)
        room = MAX_STREAMED - self._unread.size
        if self.on_output and room >= 0:
            shown = self._live_redactor.feed(self._live.feed(text, final), final)
            if len(text) > room:
                shown = f"{shown[:room]}\n[… and more …]\n"
            if shown:
                self.on_output(shown)
        self._unread.add(text)

    def _begin_stop(self) -> asyncio.Task[None]:
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        return self._stopping

    async def _stop(self) -> None:
        pid = self._transport.get_pid()
        if sys.platform != "win32" and self.exit_code is None:
            # A polite signal first lets git and the like remove their lock files.
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGTERM)
                await _set_within(self._drained, _GRACE_SECONDS)
                os.killpg(pid, signal.SIGKILL)
        await asyncio.to_thread(end_processes, self._mark, [pid] * (self.exit_code is None))
        await self._ends_within(_GRACE_SECONDS)
        self._transport.close()


async def _set_within(event: asyncio.Event, seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
