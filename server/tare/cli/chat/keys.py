"""What each key does, by what holds the keyboard: a panel, a dialog, or the prompt."""

import string
from typing import Protocol

from prompt_toolkit.filters import Condition, has_completions, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.key_processor import KeyProcessor
from prompt_toolkit.keys import Keys

from tare.cli.chat.dialogs import Picker
from tare.cli.chat.foot import Foot
from tare.cli.chat.prompt import Prompt
from tare.cli.chat.scroll import Scroll
from tare.schema.text import well_formed

_PANEL_NAMES = {"c-m": "enter", "c-j": "enter", "c-i": "tab", "c-c": "escape", "c-d": "escape"}


class Owner(Protocol):
    def submit(self, text: str, *, typed: bool = True) -> None: ...

    def interrupt(self) -> bool:
        """Stop what is running. False if nothing is."""

    def expand(self) -> None: ...

    def edit_draft(self) -> None: ...


class Keyboard:
    def __init__(self, owner: Owner, prompt: Prompt, scroll: Scroll, foot: Foot) -> None:
        self._owner, self._prompt, self._scroll, self._foot = owner, prompt, scroll, foot
        self._buffer = prompt.buffer
        self.bindings = KeyBindings()
        covered = Condition(lambda: bool(prompt.panel))
        self._in_prompt = ~covered & ~is_searching
        self._empty = self._in_prompt & Condition(lambda: not prompt.buffer.text)
        self._bind_prompt()
        self._bind_dialogs()
        prompt.application.key_processor.before_key_press += self._notice_burst
        self.bindings.add("c-z")(lambda event: event.app.suspend_to_background())
        self.bindings.add("<sigint>")(lambda event: None if prompt.away else self._control_c(event))
        self.bindings.add(Keys.Any, filter=covered, eager=True)(self._to_panel)

    def _bind_prompt(self) -> None:
        add, owner, scroll, foot = self.bindings.add, self._owner, self._scroll, self._foot
        anywhere, empty = self._in_prompt, self._empty
        own = anywhere & ~self._prompt.borrowed
        add("enter", filter=anywhere)(self._enter)
        add("c-c", filter=anywhere)(self._control_c)
        alone = Condition(self._escape_is_alone)
        add("escape", filter=anywhere & alone, eager=True)(self._escape)
        add("escape", "enter", filter=anywhere)(lambda _: self._buffer.insert_text("\n"))
        add("c-d", filter=empty)(lambda _: self._prompt.leave())
        add("c-o", filter=anywhere)(lambda _: owner.expand())
        add("c-g", filter=own)(lambda _: owner.edit_draft())
        add("c-x", "c-e", filter=own)(lambda _: owner.edit_draft())
        add("s-tab", filter=own & ~has_completions)(
            lambda _: owner.submit("/mode next", typed=False)
        )

        @add("c-b", filter=own & Condition(lambda: bool(scroll.command_actions)))
        def background(_: KeyPressEvent) -> None:
            owner.submit(scroll.command_actions[0].send, typed=False)

        @add("up", filter=own & empty & Condition(lambda: bool(scroll.queued)))
        def take_back(_: KeyPressEvent) -> None:
            owner.submit(f"/unqueue {next(reversed(scroll.queued))}", typed=False)

        offered = empty & Condition(lambda: bool(foot.buttons and not self._prompt.dialog))
        add("tab", filter=offered)(lambda _: foot.move(1))
        add("down", filter=offered)(lambda _: foot.move(1))
        add("up", filter=offered & Condition(lambda: foot.button > 0))(lambda _: foot.move(-1))
        add("enter", filter=offered)(
            lambda _: owner.submit(foot.buttons[foot.button].send, typed=False)
        )

    def _bind_dialogs(self) -> None:
        add, prompt = self.bindings.add, self._prompt
        asking = self._in_prompt & Condition(lambda: bool(prompt.question))

        @add("up", filter=self._in_prompt & prompt.borrowed)
        @add("down", filter=self._in_prompt & prompt.borrowed)
        def move(event: KeyPressEvent) -> None:
            if prompt.dialog:
                prompt.dialog.move(-1 if event.key_sequence[0].key == "up" else 1)

        def first_letter(event: KeyPressEvent) -> None:
            self._buffer.insert_text(event.data)
            if prompt.question:
                prompt.question.pressed(event.data.lower(), self._answer)

        for letter in string.ascii_letters:
            add(letter, filter=asking & self._empty)(first_letter)

        @add(Keys.BracketedPaste, filter=asking)
        def paste(event: KeyPressEvent) -> None:
            self._pasted()
            self._buffer.insert_text(event.data.replace("\r\n", "\n").replace("\r", "\n"))

        @add("tab", filter=asking & ~has_completions)
        def tab(_: KeyPressEvent) -> None:
            assert prompt.question
            if not self._buffer.text:
                self._buffer.insert_text("n " * prompt.question.listening)
            elif not self._buffer.text.startswith("n "):
                prompt.set_aside()
                prompt.question.set_aside()

        foreign = Condition(lambda: bool(prompt.question and prompt.question.elsewhere))

        @add("right", filter=self._empty & foreign)
        def go_there(_: KeyPressEvent) -> None:
            assert prompt.question
            self._owner.submit(f"/resume {prompt.question.approval.session_id}", typed=False)

    def _notice_burst(self, keys: KeyProcessor) -> None:
        """Keys that arrive together are a paste, in a terminal that does not mark them."""
        if keys.input_queue:
            self._pasted()

    def _pasted(self) -> None:
        """It answers no question, though it may be the reason for a no that the user has begun."""
        if self._prompt.question and not self._buffer.text.startswith("n "):
            self._prompt.question.ignore_line()

    def _escape_is_alone(self) -> bool:
        """Alt with a key, and a key that has no name, arrive as Esc with more right behind it."""
        keys = self._prompt.application.key_processor
        return len(keys.key_buffer) == 1 and not keys.input_queue

    def _to_panel(self, event: KeyPressEvent) -> None:
        key = event.key_sequence[0].key
        name = key.value if isinstance(key, Keys) else key
        if self._prompt.panel:
            self._prompt.panel.press(_PANEL_NAMES.get(name, name))

    def _answer(self) -> bool:
        dialog = self._prompt.dialog
        if not (dialog and dialog.enter(well_formed(self._buffer.text))):
            return False
        if not dialog.borrows_prompt:
            self._prompt.clear(remember=False)
        return True

    def _enter(self, event: KeyPressEvent) -> None:
        buffer, text = self._buffer, well_formed(self._buffer.text)
        if self._prompt.question and event.app.key_processor.input_queue:
            self._prompt.question.ignore_line()  # A reason has only one line.
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif isinstance(menu := self._prompt.dialog, Picker) and menu.gives_way(text):
            self._owner.submit(text)
        elif self._answer():
            pass
        elif buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif text.strip():
            self._prompt.clear(remember=True)
            self._owner.submit(text)

    def _escape(self, _: KeyPressEvent) -> None:
        if self._buffer.complete_state:
            self._buffer.cancel_completion()
        elif self._prompt.borrowed() and self._prompt.dialog:
            self._prompt.dialog.give(None)
        else:
            self._owner.interrupt()

    def _control_c(self, _: KeyPressEvent) -> None:
        if self._prompt.borrowed() and self._prompt.dialog:
            self._prompt.dialog.give(None)
        elif not self._owner.interrupt():
            empty = not self._buffer.text
            self._prompt.clear(remember=True)
            self._foot.hint = "Ctrl-D or /exit leaves." * empty
