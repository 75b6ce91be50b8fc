"""A session that the client has open: its prompts, its questions, and the updates that it gets."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from acp import Client, RequestError
from acp import schema as s
from msgspec.structs import replace

from tare.acp import prompts, updates
from tare.acp.abilities import Abilities
from tare.acp.buffers import Asker, Buffers, asker
from tare.acp.calls import Calls
from tare.acp.errors import AUTH_REQUIRED
from tare.agent.agent import Agent
from tare.schema.errors import TareError
from tare.schema.ports import Approval, Verdict
from tare.schema.text import well_formed
from tare.service import prompt_box, sessions
from tare.service.app import App
from tare.service.views import markdown
from tare.service.views.feed import News
from tare.service.views.narration import Narrator
from tare.service.wire.base import SessionRef
from tare.service.wire.chat import StopReason
from tare.service.wire.narration import Called, Event, Noted, Printed
from tare.service.wire.sessions import Rename
from tare.service.wire.transcript import Status, TranscriptChanged
from tare.workspace.files import resolve

_STOPS: dict[StopReason, s.StopReason] = {
    "endTurn": "end_turn",
    "cancelled": "cancelled",
    "maxTokens": "max_tokens",
    "refusal": "refusal",
    "limit": "max_turn_requests",
}


class Thread:
    _status: Status
    _calls: Calls
    _updates: updates.Updates

    def __init__(
        self, client: Client, able: Abilities, app: App, buffers: Buffers, agent: Agent
    ) -> None:
        self.id, self._able = agent.session.id, able
        self._client, self._app, self._buffers, self._agent = client, app, buffers, agent
        self._box = prompt_box.PromptBox(app, agent)
        self._narrator: Narrator | None = None
        self._settings: list[prompt_box.Setting] = []
        self._commands: list[tuple[str, str, str]] = []
        self._options: list[Any] = []
        """Both as the client has them."""
        self._commanding = False
        """The user has typed a `!command`, and waits to see its output."""
        self._held: dict[str, list[Event]] = {}
        """News of a call with an open question. In Zed it would replace the question."""
        self._outbox: deque[updates.Update] = deque()
        self._sending: asyncio.Task[None] | None = None
        self._greeting: asyncio.Task[None] | None = None
        self._prompts = self._choosing = 0
        self._opening = True
        """The client takes no update but a replay until it has the answer that opens a session."""

    async def open(self, *, replay: bool) -> None:
        self._narrator, self._opening, self._commands, self._options = None, True, [], []
        self._settings = await prompt_box.settings(self._app, self._agent)
        transcript = await sessions.open_session(self._app, SessionRef(session_id=self.id))
        self._status, self._narrator = transcript.status, Narrator()
        self._calls = Calls(self._buffers.named, self._able)
        self._updates = updates.Updates(self._calls)
        earlier = self._narrator.begin(transcript)
        if replay:
            self._calls.replaying = True
            self._tell(*earlier)
            self._calls.replaying = False
            self._post(updates.of_status(None, self._status))
            await self._flush()

    def greet_after(self, answering: asyncio.Task[Any] | None) -> None:
        async def greet() -> None:
            await asyncio.wait(filter(None, [answering]))
            self._opening = False
            await self._offer()
            self._post(updates.of_status(None, self._status))

        self._greeting = asyncio.create_task(greet())

    def offer_again(self) -> None:
        """Zed loses the commands that come before its view of a thread, and then refuses them."""
        if self._commands and not self._opening:
            self._post([updates.of_commands(self._commands)])

    def choices(self) -> dict[str, Any]:
        """For an answer, so that no update need repeat them."""
        self._options = options = updates.options(self._settings, self._status)
        return {"modes": updates.modes(self._settings, self._status), "config_options": options}

    async def choose(self, name: str, value: str) -> None:
        self._choosing += 1
        try:
            await self._box.choose(self._settings, self._status, name, value)
        finally:
            self._choosing -= 1
        await self._flush()

    async def rename(self, title: str) -> str:
        await sessions.rename(self._app, Rename(session_id=self.id, title=title))
        await self._app.watch(self._agent).flush()
        return self._status.title

    async def prompt(self, blocks: Sequence[prompts.Block]) -> s.StopReason:
        send = prompts.message(self.id, self._app.bench.root, blocks)
        asker.set(Asker(self.id, time.time(), self._agent.session.tell_once))
        self._opening = False
        self._prompts += 1
        self._commanding = send.text.lstrip().startswith("!")
        self._updates.next_prompt()
        self._warn()
        calls, used = self._calls.announced, self._agent.session.history.totals
        try:
            stop, answer = await self._box.send(send, self._status)
            self._post([self._updates.said(answer)] if answer else [])
            if not self._able.shows_usage and self._agent.session.history.totals != used:
                self._post([self._updates.said(f"*{markdown.escaped(self._status.footer)}*")])
            # For a refusal a client erases the turn, and with it all sign of what was done.
            return (
                "end_turn" if stop == "refusal" and self._calls.announced > calls else _STOPS[stop]
            )
        except prompt_box.KeyNeeded as error:
            # For this code, Zed shows words of its own in place of the error's.
            self._tell(Noted(type="error", text=str(error)))
            raise RequestError(AUTH_REQUIRED, str(error)) from None
        except TareError as error:
            if not self._able.shows_errors:
                self._tell(Noted(type="error", text=well_formed(str(error))))
            raise
        except asyncio.CancelledError:  # By `$/cancel_request`. The turn has a task of its own.
            await self.stop()
            raise
        finally:
            self._warn()
            self._prompts, self._commanding = self._prompts - 1, False
            await self._offer()
            await self._flush()

    async def stop(self) -> None:
        await self._agent.chat.scheduler.stop()

    async def approve(self, approval: Approval) -> Verdict:
        """Each question is about a call, so one is made up for a question about money."""
        own = Called(
            id=f"question-{approval.id}", status="asking", title=approval.title, work="other"
        )
        if not approval.call:
            self._tell(own)
        call, decision = approval.call or own.id, None
        self._held[call] = []
        try:
            await self._flush()
            with suppress(RequestError, ConnectionError, ValueError):
                answer = await self._client.request_permission(
                    session_id=self.id,
                    tool_call=self._calls.question(call, approval),
                    options=self._calls.answers(approval),
                )
                offered = {str(it.decision): it.decision for it in approval.options}
                if isinstance(answer.outcome, s.AllowedOutcome):
                    decision = offered.get(answer.outcome.option_id, "deny")
        finally:
            self._tell(*self._held.pop(call))
            if not approval.call:
                ended = "refused" if decision in (None, "deny") else "done"
                self._tell(replace(own, status=ended))
        if decision is None:  # That also cancels this task, if it is part of a turn.
            await asyncio.shield(self.stop())
        elif approval.before and approval.path:
            # What the user typed meanwhile must not count as the agent's change.
            await self._buffers.look([resolve(self._app.bench.root, approval.path)])
        return Verdict(decision=decision or "deny")

    def hear(self, news: News) -> None:
        if self._narrator is None:
            return
        for event in self._narrator.take(self._box.beyond_answers(news)):
            # The client itself shows its prompt, the error that answers it, and what it chose.
            shown = self._prompts and event.type in ("user", "error")
            if self._commanding and isinstance(event, Called) and self._calls.would_fold(event):
                self._post([self._updates.said(markdown.fenced(event.output))])
            elif not (shown or (self._choosing and isinstance(event, Noted))):
                self._tell(event)
        if isinstance(news, TranscriptChanged):
            old, self._status = self._status, news.status
            if not self._opening:
                self._post(updates.of_status(old, news.status))
            if any(it.now(old) != it.now(news.status) for it in self._settings):
                self._post_options()

    def _warn(self) -> None:
        """Only within a prompt, as some clients drop what comes between two."""
        for warning in self._box.new_warnings(self._status):
            self._tell(Noted(text=warning))

    async def _offer(self) -> None:
        """Commands and models come and go with files, keys and servers."""
        with suppress(TareError, OSError):  # A prompt will say what is wrong with the config.
            self._settings = await prompt_box.settings(self._app, self._agent)
            self._post_options()
            commands = await prompt_box.commands(self._app)
            if commands != self._commands:
                self._commands = commands
                self._post([updates.of_commands(commands)])

    def _post_options(self) -> None:
        options = updates.options(self._settings, self._status)
        if options != self._options and not self._opening:
            self._options = options
            self._post([s.ConfigOptionUpdate(config_options=options)])

    def _tell(self, *events: Event) -> None:
        for event in events:
            if isinstance(event, Called | Printed) and event.id in self._held:
                self._held[event.id].append(event)
            else:
                self._post(self._updates.of(event))

    def _post(self, more: Iterable[updates.Update]) -> None:
        self._outbox += more
        if self._outbox and (self._sending is None or self._sending.done()):
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._outbox:
            with suppress(ConnectionError):  # The client has gone; the end of input closes all.
                await self._client.session_update(session_id=self.id, update=self._outbox.popleft())

    async def _flush(self) -> None:
        """Updates must reach the client before the answer or the question that follows them."""
        if self._sending:
            await asyncio.shield(self._sending)
