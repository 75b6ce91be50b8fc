"""The chat for a client that has only a prompt box, and shows answers as Markdown."""

import asyncio
import os
import re
from itertools import islice, takewhile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tare.agent.acts import newest
from tare.agent.agent import Agent
from tare.schema.entries import Checkpoint, Review, Rewind
from tare.schema.errors import TareError, TurnFailed
from tare.schema.events import ProviderError
from tare.service import chat, inspecting
from tare.service import commands as slash
from tare.service.app import App
from tare.service.forecasts import of_heaviest
from tare.service.views import markdown
from tare.service.views.feed import News
from tare.service.views.status import status_of
from tare.service.views.transcript import entry_of
from tare.service.wire.base import SessionRef
from tare.service.wire.chat import Send, Sent, StopReason
from tare.service.wire.context import BlockRef
from tare.service.wire.transcript import Status, TextAppended
from tare.store import describe
from tare.workspace.files import resolve
from tare.workspace.mentions import mentions

_ON_CHANGED_FILES = re.compile(r"\s*/(?:rewind|undo|changes|diff)\b")
_NUMBER = re.compile(r"`?(\d{1,9})[.)`]?")
_FENCED = re.compile(r"(`{3,})\r?\n(.*)\n\1", re.DOTALL)
_LATEST_READ, _LATEST_CHANGED = 20, 100


class KeyNeeded(TareError):
    """The key is missing or was refused. The message says how to store one."""


class Setting(Struct, frozen=True):
    """What the slash command of this name chooses."""

    name: str
    values: dict[str, str]
    """Each with what it means."""

    def now(self, status: Status) -> str:
        return str(getattr(status, self.name) or "default")


class PromptBox:
    def __init__(self, app: App, agent: Agent) -> None:
        self._app, self._agent = app, agent
        self._numbered: dict[str, str] = {}
        """What each number of the last answer sends."""
        self._submit: str | None = None
        """The command that takes the text which was last offered for editing."""
        self._refused: tuple[Send, int] | None = None
        """A stored message whose key was refused, and the newest entry after that."""
        self._warned: tuple[str, ...] = ()
        self._undoing_after: int | None = None
        """While a command on the changed files runs, the newest entry before it."""
        self._reported: set[int] = set()
        """The entries of which such a command's answer tells."""

    async def send(self, send: Send, status: Status) -> tuple[StopReason, str]:
        """How it ended, and what to show beyond the transcript."""
        agent, scheduler = self._agent, self._agent.chat.scheduler
        stops, text = scheduler.stops, self._meant(send.text)
        send, self._numbered = replace(send, text=text), {}
        # Asked first, since a client sends the message again once it has a key.
        needs_model = not text.lstrip().startswith(("/", "!"))
        if needs_model and status.setup and (told := await lacking(agent)):
            raise KeyNeeded(told)
        await agent.bench.editor.look(await asyncio.to_thread(_files_in_play, agent, send))
        if scheduler.stops != stops:
            return "cancelled", ""
        again = self._refused == (send, newest(agent.session))
        retry = Send(session_id=send.session_id, text="/retry")
        self._undoing_after = newest(agent.session) if _ON_CHANGED_FILES.match(text) else None
        try:
            sent = await chat.send(self._app, retry if again else send)
        except TareError as error:
            if scheduler.stops != stops:
                return "cancelled", ""
            cause = error.__cause__ if isinstance(error, TurnFailed) else error
            if isinstance(cause, ProviderError) and cause.kind == "key":
                if needs_model and isinstance(error, TurnFailed):
                    self._refused = send, newest(agent.session)
                raise KeyNeeded(str(error)) from None
            raise
        finally:
            self._undoing_after = None
        answer = await self._answer(sent)
        # `/delete` stops the session that it was typed in, and has then done its work.
        stopped = scheduler.stops != stops and not sent.switch_to
        return "cancelled" if stopped else sent.stop_reason, answer

    async def choose(self, offered: list[Setting], status: Status, name: str, value: str) -> None:
        setting = next((it for it in offered if it.name == name), None)
        if setting is None or value.split() != [value]:
            raise TareError(f"Give one value for one of: {', '.join(it.name for it in offered)}.")
        if value != setting.now(status):
            command = Send(session_id=self._agent.session.id, text=f"/{name} {value}")
            if (await chat.send(self._app, command)).menu:
                raise TareError("Name a model as PROVIDER/MODEL.")

    def beyond_answers(self, news: News) -> News:
        """Without the line for an undo that was typed here, since the answer says that and more."""
        if (after := self._undoing_after) is not None:
            entries = reversed(self._agent.session.log.entries)
            for it in takewhile(lambda it: it.id > after, entries):
                if type(it) is Review or (type(it) is Rewind and (it.undoes or it.files)):
                    self._reported.add(it.id)
        if isinstance(news, TextAppended) or not (reported := self._reported):
            return news
        placed = (it for it in news.placed if it.item.live or entry_of(it.item) not in reported)
        return replace(news, placed=tuple(placed))

    def new_warnings(self, status: Status) -> list[str]:
        before, self._warned = self._warned, status.warnings
        return [warning for warning in status.warnings if warning not in before]

    def _meant(self, typed: str) -> str:
        """A number stands for a choice, and an edited text may be copied with its fence."""
        if self._numbered and (number := _NUMBER.fullmatch(typed.strip())):
            if number[1] not in self._numbered:
                raise TareError(f"There is no choice {number[1]}. Send a number that is listed.")
            return self._numbered[number[1]]
        fenced = _FENCED.fullmatch(typed.strip())
        if fenced and self._submit and fenced[2].startswith(self._submit):
            return fenced[2]
        return typed

    async def _answer(self, sent: Sent) -> str:
        app, session_id = self._app, self._agent.session.id
        if sent.view == "context":
            return await context_table(app, SessionRef(session_id=session_id), sent.everything)
        if sent.switch_to == session_id and not sent.message:
            if not sent.reveal:
                return "Nothing was changed. You are still in this session."
            wanted = BlockRef(session_id=session_id, block_id=sent.reveal)  # It cannot scroll.
            return markdown.fenced((await inspecting.block_text(app, wanted)).text)
        text, sends = markdown.answer(sent)
        self._numbered = {str(number): send for number, send in enumerate(sends, 1)}
        if sent.editable:
            self._submit = sent.editable.submit
        if sent.switch_to and sent.switch_to != session_id:
            other = (await app.agent(sent.switch_to)).session
            title = describe.title(other.log.entries) if other.log.saved else None
            text += f"\n\n{markdown.elsewhere(other.id, title)}"
        return text.strip()


async def context_table(app: App, reference: SessionRef, everything: bool) -> str:
    seen = await inspecting.inspect(app, reference)
    return markdown.inspection(seen, await of_heaviest(app, seen), everything)


async def lacking(agent: Agent) -> str | None:
    """What to do, while no model can be called."""
    return status_of(agent, await agent.request.glance()).setup


async def lacking_anew(app: App) -> str | None:
    """The same, for a new session."""
    agent = app.adopt(app.bench.archive.draft())
    try:
        return await lacking(agent)
    finally:
        await app.forget(agent.session.id)


async def settings(app: App, agent: Agent) -> list[Setting]:
    found = []
    for name in ("mode", "effort"):
        menu = (await slash.run(app, agent, name, "", "")).menu
        assert menu
        found.append(Setting(name, {it.send.split()[-1]: it.detail for it in menu.items}))
    # The menu of /model prices each switch, which is too slow for a list that is always there.
    found.insert(1, Setting("model", dict.fromkeys(slash.COMMANDS["model"].complete(app, ""), "")))
    return found


async def commands(app: App) -> list[tuple[str, str, str]]:
    """The name, the arguments and the purpose of each."""
    found = (await slash.available(app)).values()
    return [(it.name, it.usage, it.doc) for it in found]


def _files_in_play(agent: Agent, send: Send) -> set[Path]:
    """Those whose unsaved text matters to what was typed, before any tool has asked for one."""
    root, history = agent.bench.root, agent.session.history

    def is_file(name: str) -> bool:
        return os.path.isfile(root / name)  # noqa: PTH113 (Path.is_file raises for a long name)

    names = [it.file.path for it in history.trail.sources.values() if it.kind == "pin" and it.file]
    names += islice(reversed(history.trail.known), _LATEST_READ)
    names += (it.name for it in send.embedded if is_file(it.name))
    names += (it.path for _, it in mentions(send.text, is_file))
    if _ON_CHANGED_FILES.match(send.text):
        checkpoints = (it for it in reversed(history.entries) if type(it) is Checkpoint)
        changed = dict.fromkeys(change.path for it in checkpoints for change in it.changes)
        names += islice(changed, _LATEST_CHANGED)
    return {*(resolve(root, name) for name in names), *agent.bench.editor.open_paths()}
