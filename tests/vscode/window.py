"""What a user does in a window, and where they look."""

import base64
import io
import json
import re
import time
from contextlib import suppress
from urllib.parse import quote, urlencode

import psutil
import pytest
from PIL import Image
from playwright.sync_api import Error, expect

PATIENCE = 60
"""Seconds to wait for any one thing, which only a failing test uses up."""


SLOW = pytest.mark.timeout(900)
"""The first test also builds the extension, on a machine that may be busy."""
_POLL_MILLISECONDS = 50
_PASTE = """(prompt, base64) => {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
  prompt.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


class Window:
    def __init__(self, page, address, process, data):
        self.page, self.data = page, data
        self._address, self._process = address, process
        self.totals = page.locator('[id="tare.tare.session"]')
        self.weight = page.locator('[id="tare.tare.file"]')
        self.picker = page.locator(".quick-input-widget")
        self.editor = page.locator(".editor-group-container.active .view-lines").last
        self.toasts = page.locator(".notifications-toasts")
        self.chat = None

    def open(self, root=None, file=None):
        """A folder, a .code-workspace file or nothing; then the chat."""
        query = (
            {"ew": "true"} if root is None else {"folder" if root.is_dir() else "workspace": root}
        )
        if file:
            remote = self._address.replace("http", "vscode-remote") + quote(file.as_posix())
            query["payload"] = json.dumps([["openFile", remote]])
        self.page.goto(f"{self._address}/?{urlencode(query)}")
        expect(self.totals).to_be_visible()
        if file:
            expect(self.editor).to_be_visible()
        return self

    def show_chat(self, phase="ready"):
        self.page.locator(".activitybar .action-label[aria-label^='Tare']").click()
        return self._await_chat(phase)

    def reload(self):
        self.page.reload()
        return self._await_chat("ready")

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, "Waited in vain"
            self.page.wait_for_timeout(_POLL_MILLISECONDS)
        return found

    def view(self, name):
        def find():
            for frame in self.page.frames:
                with suppress(Error):  # Frames come and go while a webview loads.
                    drawn = frame.locator(f"body[data-tare={name}] main").is_visible()
                    if drawn and frame.frame_element().get_attribute("id") == "active-frame":
                        return frame
            return None

        return self.until(find)

    @property
    def prompt(self):
        return self.chat.get_by_label("Message", exact=True)

    def send(self, text):
        self.prompt.fill(text)
        self.chat.get_by_label("Send", exact=True).click()

    def await_stored(self, draft):
        """The extension has then also had all that the chat said before."""

        def stored():
            with suppress(FileNotFoundError):  # An emptied draft is removed.
                return draft in [it.read_text() for it in self.data.rglob("draft*.txt")]

        self.until(stored)

    def paste_image(self):
        picture = io.BytesIO()
        Image.new("RGB", (40, 30), "teal").save(picture, "PNG")
        self.prompt.evaluate(_PASTE, base64.b64encode(picture.getvalue()).decode())
        expect(self.chat.locator(".chip img")).to_have_js_property("naturalWidth", 40)

    def converse(self, text, answer):
        """Send, and wait until the turn has ended with these words."""
        self.send(text)
        self.await_answer(answer)

    def await_answer(self, answer):
        expect(self.entries("assistant").last).to_contain_text(answer)
        expect(self.chat.locator("main")).to_have_attribute("data-running", "false")

    def entries(self, kind):
        return self.chat.locator(f".entry.{kind}")

    def act_on(self, entry, action):
        entry.hover()
        entry.get_by_role("button", name=re.compile(f"^{action}")).first.click()

    def rewrite(self, old, new):
        """Type over the summary or brief that opens in a tab, and holds `old`."""
        expect(self.editor).to_contain_text(old)
        self.editor.click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(new)
        expect(self.page.locator(".tab.dirty")).to_have_count(1)

    def inspect(self):
        self.totals.click()
        inspector = self.view("inspector")
        expect(inspector.locator("h1")).to_be_visible()
        return inspector

    def command(self, title):
        self._quick_open(f">{title}", title)

    def pick(self, text):
        self.picker.locator(".monaco-list-row").filter(has_text=text).first.click()

    def open_file(self, name):
        self._quick_open(name, name)
        expect(self.page.locator(".tab.active")).to_contain_text(name)

    def go_to_symbol(self, name):
        self._quick_open(f"@{name}", name)

    def hover(self, word):
        self.editor.get_by_text(word).first.hover(position={"x": 10, "y": 8})
        return self.page.locator(".monaco-hover:visible")

    def code_action(self, title):
        rows = self.page.locator(".action-widget .monaco-list-row")

        def offered():
            # The lightbulb's own request, made shortly after a click, can cancel this one.
            self.page.keyboard.press("Control+Period")
            with suppress(Error):
                rows.filter(has_text=title).wait_for(timeout=3000)
                return True
            self.page.keyboard.press("Escape")
            return False

        self.until(offered)
        # An overlay takes the first click, so go by keyboard.
        while title not in rows.and_(self.page.locator(".focused")).inner_text():
            self.page.keyboard.press("ArrowDown")
        self.page.keyboard.press("Enter")

    def servers(self):
        """This window's `tare serve` processes."""
        found = {}
        for child in self._process.children(recursive=True):
            with suppress(psutil.Error):
                if child.cmdline()[-1:] == ["serve"]:
                    found[child] = child.parent()
        # A server's child has the same command line until it runs its own program.
        return [child for child, parent in found.items() if parent not in found]

    def _quick_open(self, typed, wanted):
        row = self.picker.locator(".monaco-list-row").filter(has_text=wanted).first

        def offered():
            # A webview takes the focus a moment after it is told to, which closes the picker.
            with suppress(Error):
                if not self.picker.is_visible():
                    self.page.locator(".command-center-center").click(timeout=5000)
                self.picker.locator("input").fill(typed, timeout=5000)
                row.click(timeout=5000)
                return True
            return False

        self.until(offered)

    def _await_chat(self, phase):
        self.chat = self.view("chat")
        expect(self.chat.locator("main")).to_have_attribute("data-phase", phase)
        return self.chat
