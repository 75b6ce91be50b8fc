"""Neovim's own terminal interface, with the plugin and nothing else, on a pseudo-terminal."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

from benchmarks.features.project import Project, fetched
from benchmarks.features.screen import OnScreen
from tests.cli.terminal import CONTROL_C, Terminal
from tests.nvim.editor import plugin_from_checkout

NORMAL, SEND = "\x1c\x0e", "\x13"
REST = """
vim.api.nvim_create_user_command("Rest", function()
  vim.cmd("Tare")
  vim.cmd("silent tabonly")
  for _, win in ipairs(vim.api.nvim_list_wins()) do
    local name = vim.api.nvim_buf_get_name(vim.api.nvim_win_get_buf(win))
    if name:find("tare://view") or name:find("tare://context") then
      vim.api.nvim_win_close(win, true)
    end
  end
  require("tare.notes").clear()
  require("tare.prompt").clear()
end, {})
"""


class Neovim(OnScreen):
    RUNNING = r"\A.*●"

    def send(self, line: str, shown: str, *, ends: bool = False) -> float:
        self.press(line, re.escape(line))
        return self.timed(SEND, shown, ends=ends)

    def rest(self) -> None:
        self.pause(0.1)
        while self.shows("-- More --|Type number"):
            self.press("q")
            self.pause(0.1)
        self.press(f"{NORMAL}:Rest\r")
        self.pause(0.1)
        self.press("", "-- INSERT --")

    def exclude(self, run: int) -> float:
        self.press("G" + "?Why does\r" * (run + 1), "x Exclude")
        return self.timed("x", "x Include")

    def open_file(self, number: int, shown: str) -> float:
        self.press(f"{number}G", f"before · f{number - 1:03}")
        return self.timed("\t", shown)

    def keep(self) -> float:
        self.press("\r")
        return self.timed("a", "line 200.*kept")

    def undo(self) -> float:
        self.press("]c")
        return self.timed("u", r"\A(?![\s\S]*compute\(399\)\s+# changed)")

    def approve(self, shown: str) -> float:
        self.press(f"{NORMAL}\t")
        seconds = self.timed("y", shown, ends=True)
        self.rest()
        return seconds

    def stop(self) -> float:
        self.press(NORMAL)
        return self.timed(CONTROL_C, "", ends=True)


@contextmanager
def start(project: Project) -> Iterator[Neovim]:
    init = project.root.with_name("init.lua")
    init.write_text(plugin_from_checkout() + REST)
    command = [str(fetched("nvim")), "-n", "-i", "NONE", "-u", str(init), "f000.py", "+Tare"]
    terminal = Terminal(project.root, command=command, size=(160, 44))
    with closing(terminal.child):
        terminal.sees("claude")
        yield Neovim(terminal)
        terminal.press(f"{NORMAL}:qall!\r")
        terminal.status()
