"""The foot of the terminal, or a panel in its place, and whatever holds the keyboard."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator
from typing import Any

from prompt_toolkit import Application
from prompt_toolkit.application import in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer, ConditionalCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.history import History
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.layout.processors import ConditionalProcessor, PasswordProcessor
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.widgets import SearchToolbar
from rich.console import Group
from rich.text import Text

from tare.cli.chat.dialogs import Answer, Dialog
from tare.cli.chat.foot import Foot
from tare.cli.chat.outside import Window as TerminalWindow
from tare.cli.chat.panel import Panel
from tare.cli.chat.question import Question
from tare.cli.chat.scroll import Scroll
from tare.cli.views.screen import Screen, clipped
from tare.schema.text import well_formed

_PROMPT_ROWS = 10
_FRAME_SECONDS = 0.01
_STREAMING_FRAME_SECONDS = 0.04
"""Text that arrives by itself is drawn less often than what the user waits for."""
_COMMAND = re.compile(r"!|/[\w:-]+(\s|$)")


class Prompt:
    def __init__(self, scroll: Scroll, foot: Foot, history: History, completer: Completer) -> None:
        self.screen = Screen()
        self.dialog: Dialog[Any] | None = None
        self.questions = 0
        """How many wait, whether or not one is in view."""
        self.away = False
        """The user's editor or pager has the terminal."""
        self._scroll, self._foot = scroll, foot
        self._panels: list[Panel] = []
        self._led_to: Question | None = None
        self._one_dialog = asyncio.Lock()
        self._aside = ""
        self.borrowed = Condition(lambda: bool(self.dialog and self.dialog.borrows_prompt))
        self.buffer = Buffer(
            history=history,
            completer=ConditionalCompleter(completer, ~self.borrowed),
            complete_while_typing=True,
            multiline=True,
            tempfile_suffix=".md",
            on_text_changed=self._edited,
        )
        output = create_output()
        if isinstance(output, Vt100_Output):
            output.enable_cpr = False  # The layout never needs to know where the cursor is.
        self.window = TerminalWindow(output)
        self.application: Application[None] = Application(
            Layout(self._layout()),
            output=output,
            erase_when_done=True,
            min_redraw_interval=_FRAME_SECONDS,
            before_render=self._prepare,
            after_render=self._drawn,
        )
        self.application.ttimeoutlen = 0.03

    async def run(self) -> None:
        """Until the user leaves."""
        try:
            await self.application.run_async(set_exception_handler=False)
        finally:
            self.window.restore()

    def leave(self) -> None:
        if self.application.future and not self.application.future.done():
            self.application.exit()

    def redraw(self, *, streaming: bool = False) -> None:
        self._entitle()
        pace = _STREAMING_FRAME_SECONDS if streaming else _FRAME_SECONDS
        self.application.min_redraw_interval = pace
        self.application.invalidate()

    def wipe(self) -> None:
        self._scroll.take()
        self.application.renderer.clear()

    @property
    def panel(self) -> Panel | None:
        """The one in view. It makes way for a question that its own key has led to."""
        makes_way = self.dialog is not None and self.dialog is self._led_to
        return self._panels[-1] if self._panels and not makes_way else None

    @property
    def question(self) -> Question | None:
        return self.dialog if isinstance(self.dialog, Question) else None

    def changed(self) -> None:
        for panel in self._panels:
            panel.changed()

    def put(self, text: str, *, first: bool = False) -> None:
        """After whatever is being typed, or before it, so that neither is lost."""
        parts = [self._aside if self.borrowed() else self.buffer.text, text]
        whole = "\n".join(filter(None, parts[::-1] if first else parts))
        if self.borrowed():
            self._aside = whole
        else:
            self._fill(whole)
            if self.question:
                self.question.ignore_line()
        self.redraw()

    def give_back(self, text: str) -> None:
        """A command would take any text after it for its own, so it never shares the prompt."""
        held = self._aside if self.borrowed() else self.buffer.text
        if held and _COMMAND.match(text):
            self._shelve(text)
            text = ""
        elif _COMMAND.match(held):
            self._shelve(held)
            if self.borrowed():
                self._aside = ""
            else:
                self._fill("")
        self.put(text)

    def _shelve(self, command: str) -> None:
        self.buffer.history.append_string(well_formed(command))
        self._scroll.write(clipped((f"· Not run, but kept in the history: {command}", "dim")))

    def clear(self, *, remember: bool) -> None:
        self.buffer.text = well_formed(self.buffer.text)
        self.buffer.reset(append_to_history=remember)
        self._edited(self.buffer)

    def set_aside(self) -> None:
        """The draft comes back when the dialog ends."""
        self._aside = "\n".join(filter(None, (self._aside, self.buffer.text)))
        self._fill("")

    async def ask(self, dialog: Dialog[Answer]) -> Answer | None:
        """None if the user closes it."""
        self.questions += isinstance(dialog, Question)
        if isinstance(dialog, Question):
            self.window.ring()
            if self.panel and self.panel.busy and not dialog.approval.call:
                self._led_to = dialog
        self.redraw()
        try:
            async with self._one_dialog:
                return await self._hold(dialog)
        finally:
            self.questions -= isinstance(dialog, Question)
            self.redraw()

    async def _hold(self, dialog: Dialog[Answer]) -> Answer | None:
        if dialog.borrows_prompt:
            self.set_aside()
        self.dialog = dialog
        dialog.edited(self.buffer.text)
        self.redraw()
        try:
            return await dialog.answer
        finally:
            self.dialog = None
            aside, self._aside = self._aside, ""
            if dialog.borrows_prompt:
                self._fill("")
            if aside:
                self.put(aside, first=True)

    async def show(self, panel: Panel) -> None:
        """Until the user closes it. Keys that come while it loads are its own."""
        panel.redraw = self.redraw
        self._panels.append(panel)
        try:
            await panel.load()
            panel.loaded = True
            self.redraw()
            await panel.run()
        finally:
            panel.close()
            self._panels.remove(panel)
            self.redraw()

    @contextlib.asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """To another program."""
        async with in_terminal():
            self.away = True
            if self.question:
                self.question.in_view(False)
            try:
                yield
            finally:
                self.away = False

    def _fill(self, text: str) -> None:
        self.buffer.reset(Document(text))
        self._edited(self.buffer)

    def _edited(self, buffer: Buffer) -> None:
        self._foot.hint = ""
        if self.dialog:
            self.dialog.edited(buffer.text)

    def _entitle(self) -> None:
        title = self._scroll.status.title if self._scroll.status else ""
        self.window.entitle("? Waiting for you · " * bool(self.questions) + f"Tare · {title}")

    def _layout(self) -> HSplit:
        secret = Condition(lambda: bool(self.dialog and self.dialog.secret))
        covered = Condition(lambda: self.application.full_screen)
        search = SearchToolbar(backward_search_prompt="Search what you typed: ", ignore_case=True)
        line = BufferControl(
            self.buffer,
            [ConditionalProcessor(PasswordProcessor(), secret)],
            search_buffer_control=search.control,
            preview_search=True,
        )
        foot: list[AnyContainer] = [
            Window(FormattedTextControl(self._live), dont_extend_height=True),
            Window(
                line,
                height=Dimension(min=1, max=_PROMPT_ROWS),
                dont_extend_height=True,
                wrap_lines=True,
                get_line_prefix=lambda row, wraps: [("bold", "  " if row or wraps else "› ")],
            ),
            ConditionalContainer(CompletionsMenu(max_height=8), ~covered),
            search,
            Window(FormattedTextControl(self._footer), height=1),
        ]
        return HSplit(
            [
                ConditionalContainer(HSplit(foot, align=VerticalAlign.TOP), ~covered),
                ConditionalContainer(Window(FormattedTextControl(self._covering)), covered),
            ]
        )

    def _live(self) -> ANSI:
        screen, dialog = self.screen, self.dialog
        typing = min(self.buffer.document.line_count, _PROMPT_ROWS)
        rows = max(screen.height - typing - 2, 1)
        lines = []
        if not (self.question and self.question.printed):
            lines = screen.lines(*self._scroll.live(rows, hints=not dialog), Text())
        if dialog:
            lines += [""] * (not lines) + dialog.lines(screen)
        lines += screen.lines(*self._foot.above(typing=bool(self.buffer.text), asking=bool(dialog)))
        return ANSI("\n".join(lines[-rows:]))

    def _footer(self) -> ANSI:
        if self.questions and not self.question:
            return ANSI(self._waiting())
        return ANSI("".join(self.screen.lines(self._foot.below())[:1]))

    def _covering(self) -> ANSI:
        waiting = [self._waiting()] * bool(self.questions)
        panel, height = self.panel, self.screen.height - len(waiting)
        lines = panel.draw(self.screen, height) if panel and panel.loaded else []
        return ANSI("\n".join(lines + waiting))

    def _waiting(self) -> str:
        return self.screen.lines(clipped(("A question waits: Esc goes to it.", "bold yellow")))[0]

    def _prepare(self, application: Application[None]) -> None:
        covered = bool(self.panel and (self.panel.loaded or application.full_screen))
        if covered != application.full_screen:
            application.renderer.erase()
            application.full_screen = application.renderer.full_screen = covered
        if covered:
            return
        views, question = self._scroll.take(), self.question
        text = self.screen.render(Group(*views)) if views else ""
        # Its choices must stand under its own text, whatever has been printed since.
        if question and (text if question.printed else not self._fits(question)):
            question.printed = True
            text += "\n".join(["", *question.text(self.screen), ""])
        if text:
            # `run_in_terminal` would leave raw mode, and echo keys that are typed meanwhile.
            application.renderer.erase()
            application.print_text(ANSI(text))

    def _fits(self, question: Question) -> bool:
        """Above an empty prompt, where it can be answered, with a row to spare for its hints."""
        foot = self.screen.lines(*self._foot.above(typing=False, asking=True))
        return len(question.lines(self.screen)) + len(foot) + 4 <= self.screen.height

    def _drawn(self, _: object) -> None:
        if self.question:
            self.question.in_view(not self.panel)
