"""A program on a pseudo-terminal, timed from a key to the output that completes a picture."""

import re
import time

from benchmarks.features.driver import PAUSE, Driver
from tests.cli.terminal import SHIFT_TAB, Terminal


class OnScreen(Driver):
    RUNNING: str
    """What the client shows for as long as a turn runs."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal

    def shows(self, shown: str) -> bool:
        return bool(re.search(shown, "\n".join(self.terminal.screen.display)))

    def pause(self, seconds: float = PAUSE) -> None:
        end = time.monotonic() + seconds
        self.terminal.until(lambda: time.monotonic() > end)

    def press(self, keys: str, shown: str = "") -> None:
        self.terminal.press(keys)
        self.terminal.until(lambda: self.shows(shown))

    def timed(self, key: str, shown: str, *, ends: bool = False, pause: float = PAUSE) -> float:
        def drawn() -> bool:
            return self.shows(shown) and not (ends and self.shows(self.RUNNING))

        self.pause(pause)
        assert not drawn(), f"{shown} is there already:\n{self.terminal.text}"
        began = time.perf_counter()
        self.terminal.press(key)
        self.terminal.until(drawn)
        return self.terminal.arrived - began

    def mode(self, name: str) -> float:
        return self.timed(SHIFT_TAB, rf"Mode: {name}\.(?![\s\S]*Mode: )")

    def complete(self, typed: str, shown: str) -> float:
        return self.timed(typed, shown)
