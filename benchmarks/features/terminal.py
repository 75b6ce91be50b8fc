"""`tare` on a pseudo-terminal."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.features.project import Project
from benchmarks.features.screen import OnScreen
from tests.cli.terminal import CHOICES, CONTROL_C, DOWN, ESCAPE, UP, Terminal

END, BACKSPACE, CLEAR = "\x1b[F", "\x7f", "\x0c"


class Chat(OnScreen):
    RUNNING = "Esc stops"

    def send(self, line: str, shown: str, *, ends: bool = False) -> float:
        self.press(line, re.escape(f"› {line}"))
        return self.timed("\r", shown, ends=ends)

    def rest(self) -> None:
        self.pause(0.1)
        if self.terminal.covered:
            self.terminal.leave_panel()
            self.press("", r"──\n›")
        self.press(CONTROL_C)
        self.pause(0.05)
        self.press(f" {BACKSPACE}{CLEAR}", r"\A(.*\n){0,3}─.*\n› *\n")

    def exclude(self, run: int) -> float:
        self.press(END + UP * (3 + 4 * run), "❯.*Why does")
        return self.timed(" ", "Space include")

    def open_file(self, number: int, shown: str) -> float:
        self.press(DOWN * (number - 1), f"file {number} of")
        seconds = self.timed(DOWN, shown)
        self.press("\r", "whole file")
        return seconds

    def keep(self) -> float:
        return self.timed("k", "❯ ● line 400")

    def undo(self) -> float:
        self.press("u", "Press y")
        return self.timed("y", "↶ line 400")

    def approve(self, shown: str) -> float:
        self.press("", CHOICES)
        self.press("y", "› y")
        return self.timed("\r", shown, ends=True, pause=0)

    def stop(self) -> float:
        self.press("", self.RUNNING)
        return self.timed(ESCAPE, "", ends=True)


@contextmanager
def start(project: Project) -> Iterator[Chat]:
    terminal = Terminal(project.root)
    with closing(terminal.child):
        terminal.idle()
        yield Chat(terminal)
