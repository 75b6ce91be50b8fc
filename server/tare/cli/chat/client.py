"""The chat: sends what is typed, hears what happens, and asks what must be asked."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator
from typing import Any

from rich.console import Group
from rich.text import Text

from tare.cli.chat.answers import Answers
from tare.cli.chat.completer import ServerCompleter
from tare.cli.chat.foot import Foot
from tare.cli.chat.history import PrivateHistory
from tare.cli.chat.keys import Keyboard
from tare.cli.chat.panel import Reader
from tare.cli.chat.prompt import Prompt
from tare.cli.chat.question import Question
from tare.cli.chat.scroll import Scroll
from tare.cli.output import Stopwatch, note
from tare.cli.running import service
from tare.cli.starting import first_session
from tare.cli.views import items as views
from tare.cli.views.screen import Hints, clipped
from tare.schema.errors import TurnFailed, explain
from tare.schema.ports import Approval, Verdict
from tare.service import chat, sessions
from tare.service.app import App
from tare.service.views.feed import News
from tare.service.wire.base import SessionRef
from tare.service.wire.chat import Send
from tare.service.wire.transcript import TextAppended, TranscriptChanged

_KEYS = (
    ("/help", "commands"),
    ("/context", "what the model gets"),
    ("Shift-Tab", "mode"),
    ("Ctrl-O", "expand"),
    ("Ctrl-D", "leave"),
)


async def converse(
    session: str | None = None,
    resume: bool = False,
    model: str | None = None,
    first: str | None = None,
) -> None:
    client = Client()
    async with service(client, client.hear) as app:
        reference = await first_session(app, session, resume)
        await client.run(app, reference, model, first)
    if client.scroll.items:
        note(f"\nGo on with: tare --session {client.session.session_id}")


class Client:
    session: SessionRef
    _app: App
    _prompt: Prompt
    _answers: Answers

    def __init__(self) -> None:
        self.scroll = Scroll()
        self._foot = Foot(self.scroll)
        self._typed: asyncio.Queue[tuple[str, bool]] = asyncio.Queue()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._may_send = asyncio.Event()
        self._last_fault = ""

    async def run(
        self, app: App, session: SessionRef, model: str | None, first: str | None
    ) -> None:
        self._app, self.session = app, session
        history = PrivateHistory(app.bench.root, app.bench.known_secrets)
        self._prompt = Prompt(self.scroll, self._foot, history, ServerCompleter(app))
        keyboard = Keyboard(self, self._prompt, self.scroll, self._foot)
        self._prompt.application.key_bindings = keyboard.bindings
        self._answers = Answers(app, self._prompt, self.scroll, self)
        self.scroll.write(Group(Text("Tare", "bold"), Hints(*_KEYS)), gap=False)
        try:
            await self._open(session)
            if model:
                await chat.send(app, Send(session_id=session.session_id, text=f"/model {model}"))
            if first:
                self.submit(first)
            asyncio.get_running_loop().set_exception_handler(self._fault)
            self._start(self._send_in_order())
            with contextlib.suppress(EOFError):  # The terminal has gone.
                await self._prompt.run()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def hear(self, news: News) -> None:
        if not isinstance(news, TextAppended | TranscriptChanged):
            return
        if news.session_id != self.session.session_id:
            return
        if isinstance(news, TextAppended):
            self.scroll.append(news)
        else:
            self.scroll.change(news)
            self._foot.watch.of(news.status.activity)  # Also while a question or a panel hides it.
            if news.status.running:
                self._may_send.set()
            if news.context_changed or news.placed or news.removed:
                self._prompt.changed()
        self._prompt.redraw(streaming=isinstance(news, TextAppended))

    async def approve(self, approval: Approval) -> Verdict:
        question = Question(approval, self._prompt.redraw, lambda: self.session.session_id)
        verdict = await self._prompt.ask(question) or Verdict(decision="deny")
        if question.printed and approval.diff:
            self.scroll.diffs_shown.add(approval.diff)
        if record := question.record(verdict):
            self.scroll.write(record, gap=not question.printed)
        return verdict

    def submit(self, text: str, *, typed: bool = True) -> None:
        """What a key or a menu sends is not `typed`: it is not echoed, nor given back."""
        if text.strip() in ("/exit", "/quit"):
            self._prompt.leave()
        else:
            self._typed.put_nowait((text, typed))

    def interrupt(self) -> bool:
        question, running = self._prompt.question, self.scroll.running
        if question and (question.elsewhere or not running):
            return question.give(None)  # Stopping this session's turn would not end it.
        if self._foot.busy or running:
            self._start(chat.cancel(self._app, self.session))
        return self._foot.busy or running

    def expand(self) -> None:
        from tare.cli.chat.expanded import Expanded

        question = self._prompt.question
        if question and question.printed:
            self._start(self._prompt.show(Reader(question.approval.title, question.text)))
        else:
            self._start(self._prompt.show(Expanded(self._app, self.session, self.scroll)))

    def edit_draft(self) -> None:
        self._start(self._answers.edit_draft())

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        awaited, session = self._foot.awaited, self.session.session_id

        async def spin() -> None:
            while awaited[session]:
                if not self._prompt.panel:
                    self._prompt.redraw()
                await asyncio.sleep(0.125)

        awaited[session] += 1
        if awaited[session] == 1:
            self._foot.watch = Stopwatch()
            self._start(spin())
        try:
            yield
        finally:
            awaited[session] -= 1
            self._prompt.redraw()

    def _start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self.scroll.write(views.failure(explain(error)))
            self._prompt.redraw()

        task = asyncio.create_task(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _fault(self, _: object, details: dict[str, Any]) -> None:
        error = details.get("exception")
        # A fault in drawing would otherwise be drawn, and recur, without end.
        if error and explain(error) != self._last_fault:
            self._last_fault = explain(error)
            self.scroll.write(views.failure(self._last_fault))
            self._prompt.redraw()

    async def _send_in_order(self) -> None:
        """A line that is typed right after `/new` or `/model` must meet its effect."""
        while True:
            text, typed = await self._typed.get()
            self._may_send.clear()
            self._start(self._send(text, typed))
            if text.startswith("/") and not self.scroll.running:
                await self._may_send.wait()

    async def _send(self, text: str, typed: bool) -> None:
        if text.startswith("/") and typed:
            self.scroll.echo(text)
        elif typed:
            self._foot.shorten_notices()
        session = self.session
        try:
            with self.busy():
                sent = await chat.send(self._app, Send(session_id=session.session_id, text=text))
                if sent.switch_to and sent.switch_to != session.session_id:
                    if text.strip() == "/clear":
                        self._prompt.wipe()
                    await self._open(SessionRef(session_id=sent.switch_to))
                    await sessions.close(self._app, session)
        except TurnFailed:
            return  # The transcript shows it.
        except Exception:
            # A command of one line would swallow what has been typed since, and ↑ recalls it.
            brief = text.startswith("/") and "\n" not in text
            if not brief or (typed and not self._prompt.buffer.text):
                self._prompt.put(text, first=True)
            raise
        finally:
            self._may_send.set()
        await self._answers.act_on(sent)

    async def _open(self, session: SessionRef) -> None:
        transcript = await sessions.open_session(self._app, session)
        switched, self.session = session != self.session, session
        self._foot.session = session.session_id
        self.scroll.close()
        if switched or transcript.items:
            self.scroll.write(
                clipped((f"{transcript.status.title}  ", "bold"), (session.session_id, "dim"))
            )
        self.scroll.open(transcript)
