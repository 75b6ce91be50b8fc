"""Real VS Code, as code-server in Chromium. A result is drawn with the frame after it appears."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Error, Frame, Locator

from benchmarks.features.driver import PAUSE, Driver
from benchmarks.features.project import Project, fetched
from benchmarks.vscode import SETTLING_MILLISECONDS
from tests.vscode.packaging import package
from tests.vscode.window import Window
from tests.vscode.workbench import CodeServer

WATCH = """([selector, shown]) => {
  const pattern = new RegExp(shown), frame = () => new Promise(requestAnimationFrame);
  const there = () => [...document.querySelectorAll(selector)].some(
    (it) => it.checkVisibility() && pattern.test(it.textContent.replaceAll("\\xa0", " ")));
  const before = there(), watch = (window.watch = {});
  (async () => {
    while (!there() && watch === window.watch) await frame();
    await frame();
    watch.drawn = Date.now() / 1000;
  })();
  return before;
}"""
Place = tuple[Frame, str, str]
"""A frame, a selector, and what that must show."""
IDLE = 'main[data-running="false"]'
RIGHT_SIDE = ".editor.modified .view-lines"
MODES = {"ask": "Ask", "edits": "Accept edits", "plan": "Plan"}


class Code(Driver):
    def __init__(self, window: Window) -> None:
        self.window, self.page, self.chat = window, window.page, window.chat
        self.workbench = window.page.main_frame

    def timed(self, act: Callable[[], object], *places: Place, spare: int = 0) -> float:
        """Until all the places but `spare` of them are drawn."""
        self.page.wait_for_timeout(PAUSE * 1000)
        before = [frame.evaluate(WATCH, sought) for frame, *sought in places]
        assert sum(before) + spare < len(places), f"{places} is there already"
        began = time.time()
        act()
        return self._drawn([frame for frame, *_ in places], spare) - began

    def _drawn(self, frames: list[Frame], spare: int = 0) -> float:
        def times() -> list[float]:
            found = sorted(filter(None, (it.evaluate("watch.drawn") for it in frames)))
            return found[len(frames) - spare - 1 :]

        seconds: float = self.window.until(times)[0]
        for frame in frames:
            frame.evaluate("window.watch = {}")
        return seconds

    def click(self, button: Locator, *places: Place) -> float:
        button.hover()
        return self.timed(lambda: (self.page.mouse.down(), self.page.mouse.up()), *places)

    def enter(self, line: str, *places: Place, spare: int = 0) -> float:
        self.window.prompt.fill(line)
        return self.timed(partial(self.page.keyboard.press, "Enter"), *places, spare=spare)

    def send(self, line: str, shown: str, *, ends: bool = False) -> float:
        """A menu, and an answer that is too long for the chat, appear in the workbench."""
        chat = self.chat, IDLE if ends else "main", shown
        if not line.startswith("/"):
            return self.enter(line, chat)
        outside = self.workbench, ".quick-input-list, .view-lines", shown
        return self.enter(line, chat, outside, spare=1)

    def rest(self) -> None:
        if self.window.picker.is_visible():
            self.page.keyboard.press("Escape")
        for label in "Dismiss", "Close the review":
            self.chat.get_by_label(label, exact=True).evaluate_all("all => all[0]?.click()")
        closers = self.page.locator(".tab .codicon-close")
        self.page.wait_for_timeout(100)
        while self.page.locator(".tab, .editor-instance .view-lines:visible").count():
            closers.evaluate_all("all => all[0]?.click()")
            self.page.wait_for_timeout(50)
        self.window.prompt.fill("")

    def context(self, shown: str) -> float:
        """Its frame is new, so the watch begins only once that has loaded."""
        self.window.prompt.fill("/context")
        self.page.wait_for_timeout(PAUSE * 1000)
        old, began = self.page.frames, time.time()
        self.page.keyboard.press("Enter")
        while time.time() < began + 60:
            self.page.wait_for_timeout(10)
            for frame in (it for it in self.page.frames if it not in old):
                with suppress(Error):
                    if frame.evaluate("document.body?.dataset.tare"):
                        self.inspector = frame
                        frame.evaluate(WATCH, [".row", ""])
                        return self._drawn([frame]) - began
        raise TimeoutError("The inspector did not open.")

    def exclude(self, run: int) -> float:
        row = self.inspector.locator('.block[data-state="included"]', has_text="Why").first
        excluded = f'.block[data-id="{row.get_attribute("data-id")}"][data-state="excluded"]'
        return self.click(row, (self.inspector, excluded, ""))

    def mode(self, name: str) -> float:
        self.chat.get_by_role("button", name="Mode:").click()
        row = self.window.picker.locator(".monaco-list-row .label-name").get_by_text(
            name, exact=True
        )
        return self.click(row, (self.chat, ".picker", MODES[name]))

    def complete(self, typed: str, shown: str) -> float:
        self.window.prompt.focus()
        act = partial(self.page.keyboard.insert_text, typed)
        return self.timed(act, (self.chat, ".completions", shown))

    def review(self, shown: str) -> float:
        first = self.workbench, RIGHT_SIDE, r"#\schanged"
        return self.enter("/changes", (self.chat, ".review", shown), first)

    def open_file(self, number: int, shown: str) -> float:
        name = self.chat.locator(".changed .name").nth(number)
        return self.click(name, (self.workbench, RIGHT_SIDE, shown))

    def keep(self) -> float:
        return self._choose("1 of", "Keep", (self.workbench, RIGHT_SIDE, r"\(399\)"))

    def undo(self) -> float:
        return self._choose("2 of", "Undo", (self.workbench, RIGHT_SIDE, r"\(599\)"))

    def _choose(self, hunk: str, verb: str, place: Place) -> float:
        """It is done when the next hunk has come into view."""
        strip = self.page.locator(".review-widget").filter(has_text=hunk)
        return self.click(strip.get_by_role("button", name=f"{verb} This Change"), place)

    def approve(self, shown: str) -> float:
        yes = self.chat.locator('.question [data-decision="once"]:enabled')
        return self.click(yes, (self.chat, IDLE, shown))

    def stop(self) -> float:
        return self.click(self.chat.get_by_label("Stop", exact=True), (self.chat, IDLE, ""))


@cache
def _installed() -> tuple[CodeServer, TemporaryDirectory[str]]:
    scratch = TemporaryDirectory()
    folder = Path(scratch.name)
    server = CodeServer(fetched("code-server"), folder / "extensions")
    server.install(package(folder), folder)
    return server, scratch


@contextmanager
def start(project: Project) -> Iterator[Code]:
    with _installed()[0].window(project.root.parent) as window:
        window.open(project.root).show_chat()
        window.page.wait_for_timeout(SETTLING_MILLISECONDS)
        yield Code(window)
