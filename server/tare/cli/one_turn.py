"""`tare chat -p`: one turn for a script."""

import asyncio
import re
import signal
import sys
from collections.abc import Callable
from typing import Any

from msgspec import to_builtins

from tare.agent.acts import newest
from tare.cli.context import inspector_view
from tare.cli.harmless import harmless
from tare.cli.output import note, progress, say, say_json, show
from tare.cli.piped import read_piped
from tare.cli.running import Unattended, on_signal, service
from tare.cli.starting import first_session
from tare.config.launch import Launch
from tare.schema.entries import Mode
from tare.schema.errors import TareError, TurnFailed, explain
from tare.service import chat, inspecting, sessions
from tare.service.app import App
from tare.service.views.feed import News
from tare.service.views.narration import Narrator
from tare.service.wire.base import SessionRef, Wire
from tare.service.wire.chat import Send, Sent
from tare.service.wire.narration import Event, Noted
from tare.service.wire.transcript import Transcript, TranscriptChanged

_FAILED, _AT_LIMIT, _INTERRUPTED = 1, 3, 128 + signal.SIGINT


class _Watcher:
    """Notices go to stderr. With `--events`, they and all else go to stdout as well."""

    def __init__(self, events: bool) -> None:
        self.activity = "working"
        self._events = events
        self._narrator: Narrator | None = None
        self._early: list[Noted] = []
        self._run = asyncio.current_task()

    def begin(self, earlier: Transcript) -> None:
        """Tell what happens from now on, and not what the session already held."""
        self._narrator = Narrator()
        self._narrator.begin(earlier)
        if self._events:
            start = {"type": "start", "sessionId": earlier.session_id}
            say_json({**start, "model": earlier.status.model, "mode": earlier.status.mode})
            for event in self._early:
                say_json(event)

    def end(self) -> None:
        self._narrator = None

    def tell(self, text: str) -> None:
        note(text)
        if not self._narrator:
            self._early.append(Noted(text=text))
        else:
            self._print(Noted(text=text))

    def hear(self, news: News) -> None:
        if isinstance(news, TranscriptChanged):
            self.activity = news.status.activity or "working"
        for event in self._narrator.take(news) if self._narrator else ():
            if event.type == "notice":
                note(event.text)
            if event.type != "error":  # The result has that.
                self._print(event)

    def _print(self, event: Event) -> None:
        try:
            if self._events:
                say_json(event)
        except BrokenPipeError:  # Nobody watches any more, so the turn stops.
            self._events = False
            if self._run:
                self._run.cancel()


async def one_turn(*, as_json: bool, events: bool, **options: Any) -> int:
    try:
        return await _run(as_json=as_json, events=events, **options)
    except TareError as error:
        if as_json or events:  # The turn never began.
            from tare.service.tallying import Tally, Used

            used = Used(calls=0, input=0, cache_read=0, cache_write=0, output=0)
            nothing = Tally(usage=used, cost=0, files_changed=())
            _say_result(events, None, Sent(), explain(error), nothing)
        raise


async def _run(
    text: str,
    session: str | None,
    resume: bool,
    model: str | None,
    mode: Mode | None,
    yes: bool,
    max_calls: int | None,
    max_dollars: float | None,
    as_json: bool,
    events: bool,
) -> int:
    piped = await read_piped()
    if not text.strip() and not piped.strip():
        raise TareError("There is no message. Give -p TEXT or pipe one; a chat needs a terminal.")
    watcher = _Watcher(events)
    async with service(Unattended(yes=yes, tell=watcher.tell), watcher.hear) as app:
        app.bench.launch = Launch(mode=mode, max_calls=max_calls, max_dollars=max_dollars)
        reference = await first_session(app, session, resume)
        transcript = await sessions.open_session(app, reference)
        for warning in transcript.status.warnings:
            watcher.tell(warning)
        if app.bench.mcp.by_name and _needs_servers(text):
            await _await_servers(app, transcript.status.warnings, watcher.tell)
        agent = await app.agent(reference.session_id)
        since, sent, failure = newest(agent.session), Sent(), None
        if model:
            await chat.send(app, Send(session_id=reference.session_id, text=f"/model {model}"))
            transcript = await sessions.open_session(app, reference)
        watcher.begin(transcript)
        try:
            with progress(lambda: watcher.activity):
                sent = await _send(app, reference, text, piped)
        except Exception as error:
            note(failure := explain(error))
            if isinstance(error, TurnFailed):
                note(f"Your message is kept in session {reference.session_id}.")
        finally:
            watcher.end()
        if sent.stop_reason != "endTurn":
            note(f"The turn stopped early: {sent.stop_reason}.")
        if as_json or events:
            from tare.service.tallying import tally

            if sent.view == "context":
                from tare.service.prompt_box import context_table

                sent = Sent(text=await context_table(app, reference, sent.everything))
            session_id = sent.switch_to or reference.session_id
            _say_result(events, session_id, sent, failure, await tally(agent, since))
        else:
            await _show(app, reference, sent, markdown=not text.lstrip().startswith("!"))
    if failure:
        return _FAILED
    if sent.stop_reason == "limit" and (max_calls or max_dollars):
        return _AT_LIMIT
    return _INTERRUPTED if sent.stop_reason == "cancelled" else 0


def _say_result(
    events: bool, session_id: str | None, sent: Sent, failure: str | None, figures: Wire
) -> None:
    result: dict[str, object] = {"type": "result"} if events else {}
    result["sessionId"] = session_id
    result["text"] = sent.text or _command_answer(sent)
    result["stopReason"] = "error" if failure else sent.stop_reason
    result["error"] = failure
    say_json(result | to_builtins(figures))


async def _show(app: App, reference: SessionRef, sent: Sent, *, markdown: bool) -> None:
    if sent.view == "context":
        inspection = await inspecting.inspect(app, reference)
        show(await inspector_view(app, inspection, sent.everything))
    elif sent.text and markdown and sys.stdout.isatty():
        from tare.cli.views.markdown import Markdown

        show(Markdown(sent.text))
    elif sent.format == "diff" and sent.message and not (sent.menu or sys.stdout.isatty()):
        # A patch applies only with its files' own line ends.
        print("\r\n".join(map(harmless, sent.message.split("\r\n"))), end="", flush=True)
    elif answer := sent.text or _command_answer(sent):
        say(answer)


def _needs_servers(text: str) -> bool:
    if named := re.match(r"\s*/([\w-]+)(?!\S)", text):
        from tare.service.commands import COMMANDS

        return named[1] in ("context", "retry") or named[1] not in COMMANDS
    return not text.lstrip().startswith("!")


async def _await_servers(app: App, told: tuple[str, ...], tell: Callable[[str], None]) -> None:
    servers = app.bench.mcp
    with progress(lambda: "waiting for MCP servers"):
        await app.bench.await_all_mcp()
    for name in sorted(servers.starting()):
        tell(f"The MCP server {name} has not started yet, so the run begins without it.")
    for problem in servers.problems():
        if problem not in told:
            tell(problem)


async def _send(app: App, reference: SessionRef, text: str, piped: str) -> Sent:
    """Ctrl-C stops the turn, and what had arrived is still the answer."""
    stopping: list[asyncio.Task[object]] = []

    def stop(_: int) -> None:
        stopping.append(asyncio.create_task(chat.cancel(app, reference)))

    with on_signal([signal.SIGINT], stop):
        return await chat.send(app, Send(session_id=reference.session_id, text=text), piped)


def _command_answer(sent: Sent) -> str:
    """A slash command's answer as text, with what to send in place of a choice."""
    if sent.view == "login":
        return f"Run `{f'tare login {sent.provider}' if sent.provider else 'tare login'}`."
    parts = [sent.clipboard or sent.message, sent.draft]
    if sent.menu:
        parts += [f"{item.send}\t{item.label}\t{item.detail}".rstrip() for item in sent.menu.items]
    if sent.editable:
        parts += [sent.editable.submit, sent.editable.text]
    return "\n".join(filter(None, parts))
