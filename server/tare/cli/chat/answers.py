"""Does what the answer to a command says: shows, opens, copies, or asks for more."""

import asyncio
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from tare.cli.chat import outside
from tare.cli.chat.dialogs import Picker, Secret
from tare.cli.chat.panel import Reader
from tare.cli.chat.prompt import Prompt
from tare.cli.chat.scroll import Scroll
from tare.cli.harmless import harmless
from tare.cli.output import is_long, to_pager
from tare.cli.views import items as views
from tare.cli.views.screen import Screen, plain
from tare.schema.errors import TareError, explain
from tare.service.app import App
from tare.service.wire.base import Empty, SessionRef
from tare.service.wire.chat import Editable, MenuItem, Sent
from tare.service.wire.setup import Login

_PROMPT_CHARACTERS = 240
"""A longer text is edited in the user's editor."""
_VERDICTS = (
    MenuItem(label="Accept it", send="accept"),
    MenuItem(label="Edit it in your editor", send="edit"),
    MenuItem(label="Drop it", send=""),
)


class Chat(Protocol):
    session: SessionRef

    def submit(self, text: str, *, typed: bool = True) -> None: ...

    def busy(self) -> AbstractContextManager[None]: ...


class Answers:
    def __init__(self, app: App, prompt: Prompt, scroll: Scroll, chat: Chat) -> None:
        self._app, self._prompt, self._scroll, self._chat = app, prompt, scroll, chat

    async def act_on(self, sent: Sent) -> None:
        if sent.clipboard is not None:
            await self._prompt.window.copy(sent.clipboard)
        if sent.draft:
            self._prompt.give_back(sent.draft)
        if sent.view:
            return await self._open_view(sent)
        if sent.message:
            await self._tell(sent)
        if item := self._scroll.items.get(sent.reveal or ""):
            self._scroll.write(self._scroll.whole(item))
        if sent.editable:
            await self._offer(sent.editable)
        if sent.menu and (
            picked := await self._prompt.ask(Picker(sent.menu.title, sent.menu.items))
        ):
            self._chat.submit(picked.send, typed=False)
        return None

    async def edit_draft(self) -> None:
        before = self._prompt.buffer.text
        text = await self._edited(before, None)
        returned = self._prompt.buffer.text.removeprefix(before).lstrip("\n")  # Queued messages.
        self._prompt.clear(remember=False)
        self._prompt.put("\n".join(filter(None, (text, returned))))

    async def _open_view(self, sent: Sent) -> None:
        session = self._chat.session
        if sent.view == "login":
            await self._log_in(sent.provider, sent.then)
        elif sent.view == "context":
            from tare.cli.chat.context_panel import ContextPanel

            await self._prompt.show(ContextPanel(self._app, session, self._read, sent.everything))
        else:
            from tare.cli.chat.review_panel import ReviewPanel

            await self._prompt.show(ReviewPanel(self._app, session, sent.turn))

    async def _tell(self, sent: Sent) -> None:
        """What a menu is about stays above it, however long."""
        text, view = sent.message or "", views.message(sent)
        if sent.menu or sent.editable or not is_long(text):
            return self._scroll.write(view)
        await self._page(Screen().pieces(view) if sent.format == "diff" else [harmless(text)])
        return self._scroll.write(plain("· It went to the pager.", "dim"), gap=False)

    async def _read(self, title: str, text: str) -> None:
        if is_long(text):
            await self._page([harmless(text)])
        else:
            await self._prompt.show(Reader(title, lambda screen: screen.lines(plain(text))))

    async def _page(self, pieces: Iterable[str]) -> None:
        async with self._prompt.lent():
            await to_pager(pieces)

    async def _edited(self, text: str, about: str | None) -> str:
        async with self._prompt.lent():
            return await asyncio.to_thread(outside.edited, text, about)

    async def _offer(self, offered: Editable) -> None:
        text = offered.text
        if len(text) <= _PROMPT_CHARACTERS and text.count("\n") < 3 and not offered.about:
            hint = "It is in the prompt. Enter accepts it, and Ctrl-C drops it."
            self._scroll.write(plain(offered.title, "bold"))
            self._scroll.write(plain(hint, "yellow"), gap=False)
            return self._prompt.put(f"{offered.submit}\n{text}", first=True)
        # Keys that are meant for the prompt must not go to an editor that opens unasked.
        step = "" if self._prompt.buffer.text or self._prompt.panel else "edit"
        while step != "accept":
            try:
                if step:
                    text = await self._edited(text, f"{offered.title}\n\n{offered.about}".strip())
            except TareError as error:
                self._scroll.write(views.failure(explain(error)))
            self._scroll.write(views.editable(offered, text))
            picked = await self._prompt.ask(Picker("What shall become of it?", _VERDICTS))
            if not (step := picked.send if picked else ""):
                self._prompt.buffer.history.append_string(f"{offered.submit}\n{text}")
                self._prompt.put("")  # The prompt reads the history anew.
                return self._scroll.write(plain("· Dropped. ↑ brings it back.", "dim"))
        return self._chat.submit(f"{offered.submit}\n{text}", typed=False)

    async def _log_in(self, provider: str | None, then: str | None) -> None:
        from tare.service import login

        if not provider:
            choices = [
                MenuItem(label=each.name, detail="has a key" * each.has_key, send=each.name)
                for each in (await login.providers(self._app, Empty())).providers
                if each.needs_key
            ]
            picked = await self._prompt.ask(Picker("Log in to", choices))
            provider = picked.send if picked else None
        while provider and (
            key := await self._prompt.ask(Secret(f"Paste your key for {provider}."))
        ):
            try:
                with self._chat.busy():
                    await login.login(self._app, Login(provider=provider, key=key))
            except TareError as error:
                self._scroll.write(views.failure(explain(error)))
                continue
            self._scroll.write(plain(f"The key for {provider} is stored, for every client."))
            if then:
                self._chat.submit(then, typed=False)
            return
