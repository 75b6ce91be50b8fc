"""`tare` in a real pseudo-terminal, and as a script runs it."""

import json
import os
import re
import signal
import sys
import tempfile
import time
import warnings
from types import SimpleNamespace

import pexpect
import pyte
import pytest

from tare.cli.main import main

COMMAND = [sys.executable, "-m", "tare"]
PATIENCE = 60
UP, DOWN, RIGHT, SHIFT_TAB = (f"\x1b[{letter}" for letter in "ABCZ")
ESCAPE, CONTROL_B, CONTROL_C, CONTROL_D, CONTROL_O, CONTROL_U = "\x1b\x02\x03\x04\x0f\x15"
CHOICES = "One key answers"
_OTHER_SCREEN = re.compile(r"(\x1b\[\?1049[hl])")


def heed_signals():
    """A background job, as this test run may be, hands them on as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    def __init__(self, root, *arguments, command=COMMAND, size=(80, 30), **variables):
        self.raw = ""
        self.arrived = 0.0
        """When the latest output came, by `perf_counter`."""
        self.screen = self._usual = pyte.HistoryScreen(*size, history=10_000)
        self._stream = self._usual_stream = pyte.Stream(self.screen)
        environment = {**os.environ, "TERM": "xterm-256color"}
        desktop = "DISPLAY", "WAYLAND_DISPLAY", "TMUX", "VISUAL", "PAGER"
        for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", *desktop):
            environment.pop(name, None)
        # The child does nothing but exec, so the fake provider's threads cannot hang it.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.child = pexpect.spawn(
                command[0],
                [*command[1:], *arguments],
                cwd=root,
                env=environment | variables,
                dimensions=size[::-1],
                encoding="utf-8",
                preexec_fn=heed_signals,
            )
        self.child.delaybeforesend = None

    @property
    def text(self):
        """The screen and all that has scrolled off it."""
        above = ["".join(row[x].data for x in range(80)) for row in self.screen.history.top]
        return "\n".join(line.rstrip() for line in above + self.screen.display).rstrip()

    @property
    def prompt(self):
        """What is being typed."""
        return "\n".join(self.text.rpartition("──\n")[2].split("\n")[:-1])[2:]

    @property
    def covered(self):
        """Whether a panel has the screen."""
        return self.screen is not self._usual

    def resize(self, columns):
        self.screen.resize(30, columns)
        self.child.setwinsize(30, columns)

    def leave_panel(self):
        self.press("q")
        self.until(lambda: not self.covered)

    def press(self, keys):
        self.child.send(keys)

    def enter(self, line):
        self.press(line + "\r")

    def paste(self, text):
        self.press(f"\x1b[200~{text}\x1b[201~")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Still waiting, with this shown:\n{self.text}"
            assert self._read() or condition(), f"It ended, with this shown:\n{self.text}"

    def sees(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def holds(self, typed):
        self.until(lambda: self.prompt == typed)

    def idle(self):
        self.until(lambda: "›" in self.text and "Esc stops" not in self.text)

    def colour_of(self, text):
        row = next(y for y, line in enumerate(self.screen.display) if text in line)
        return self.screen.buffer[row][self.screen.display[row].index(text)].fg

    def status(self):
        self.until(lambda: not self._read())
        return self.child.wait()

    def _read(self):
        """All that is on its way, as pyte is slow and would hold the writer up."""
        data, alive = "", True
        try:
            while len(data) < 1 << 20:
                data += self.child.read_nonblocking(1 << 16, timeout=0.002 if data else 0.05)
                self.arrived = time.perf_counter()
        except pexpect.TIMEOUT:
            pass
        except pexpect.EOF:
            alive = bool(data)
        self.raw += data
        for part in _OTHER_SCREEN.split(data):  # pyte has only one.
            if part == "\x1b[?1049h":
                self.screen = pyte.HistoryScreen(self.screen.columns, self.screen.lines)
                self._stream = pyte.Stream(self.screen)
            elif part == "\x1b[?1049l":
                self.screen, self._stream = self._usual, self._usual_stream
            else:
                self._stream.feed(part)
        return alive


class Script:
    """In this process, which has already paid for the SDKs and the tokenizer."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, piped=b"", status=0):
        with tempfile.TemporaryFile() as stdin, pytest.MonkeyPatch.context() as patch:
            stdin.write(piped)
            stdin.seek(0)
            patch.setattr(sys, "stdin", stdin)
            patch.setattr(sys, "argv", ["tare", *arguments])
            with pytest.raises(SystemExit) as ended:
                main()
        stdout, stderr = self._capsys.readouterr()
        assert (ended.value.code or 0) == status, stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)
