"""Whatever the user types: a message, a command of their own, or a slash command."""

import asyncio
import base64
import json
import re
from functools import partial

from msgspec.structs import replace

from tare.agent.agent import Agent
from tare.agent.changes import UsersWatch
from tare.agent.running import live_call
from tare.runtime.scheduler import Stopped
from tare.runtime.session import Session
from tare.runtime.workbench import Workbench
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.text import one_line
from tare.service import mcp
from tare.service.app import App
from tare.service.conversing import converse
from tare.service.wire.base import Empty, SessionRef
from tare.service.wire.chat import Send, Sent
from tare.tools.builtin.bash import OwnCommand
from tare.tools.pipeline import run_tool
from tare.workspace import attachments, images

MAX_MESSAGE_CHARACTERS = 4_000_000
_ATTACHED_CHARACTERS = 200_000
# A path, such as /usr/bin/env, is not a command.
_SLASH = re.compile(r"/([\d_-]*+[^\W\d][\w:-]*)(?:[ \t]+([^\n]*))?(?:\n(.*))?", re.DOTALL)
# Only these take piped text, as prose. Any other command would take it for its arguments.
_TAKE_PROSE = ("compact", "decide", "handoff", "refine", "remember", "rename", "search", "summary")


async def send(app: App, params: Send, piped: str = "") -> Sent:
    """`piped` follows the text as mere data: it is no command, and its mentions attach nothing."""
    agent = await app.agent(params.session_id)
    text, piped = params.text.strip(), piped.rstrip("\n") if piped.strip() else ""
    whole = _followed(params.text, piped)
    if (length := len(whole.strip())) > MAX_MESSAGE_CHARACTERS:
        raise TareError(
            f"The message has {length:,} characters, and the limit is "
            f"{MAX_MESSAGE_CHARACTERS:,}. Save it as a file, and ask the agent to search that."
        )
    if not length and not params.images:
        raise TareError("The message is empty. Type something, or /help for the commands.")
    command = _SLASH.fullmatch(text.replace("\r\n", "\n"))
    if piped and (text.startswith("!") or (command and command[1] not in _TAKE_PROSE)):
        raise TareError(
            "This command takes no piped input, so nothing was run. "
            "Give its arguments in the -p text, and leave out the pipe."
        )
    feed = app.watch(agent)
    try:
        if command:
            from tare.service.commands import run  # A first message need not wait for them.

            body = _followed(command[3] or "", piped)
            return await run(app, agent, command[1], command[2] or "", body)
        if text.startswith("!"):
            return await _run_own_command(agent, text)
        return await converse(agent, partial(_message, agent, params, whole))
    except Stopped as stopped:
        return Sent(stop_reason="cancelled", draft=stopped.draft)
    finally:
        await feed.flush()


async def cancel(app: App, params: SessionRef) -> Empty:
    await (await app.agent(params.session_id)).chat.scheduler.stop()
    return Empty()


def _followed(text: str, piped: str) -> str:
    return f"{text}\n\n{piped}" if piped and text.strip() else piped or text


async def _message(agent: Agent, params: Send, whole: str) -> e.UserMessage:
    if not (params.active_file or params.images or params.embedded or "@" in params.text):
        return e.UserMessage(text=whole)
    bench, session = agent.bench, agent.session
    window = (await bench.scale(bench.setup(), session.history)).facts.window
    room = min(_ATTACHED_CHARACTERS, window)
    attached = await asyncio.to_thread(_attachments, bench, session, params, room)
    left = max(room - sum(len(it.text) for it in attached), room // 4)
    resources = await mcp.mentioned(bench, session.log.blobs, params.text, left)
    unmatched = await asyncio.to_thread(
        attachments.unmatched, bench.root, bench.editor, params.text
    )
    refused = (one_line(it.text, 400) for it in resources if it.label.endswith(mcp.NOT_ATTACHED))
    unmatched = "\n".join(filter(None, (unmatched, *refused)))
    return e.UserMessage(text=whole, attachments=(*attached, *resources), unmatched=unmatched)


def _attachments(
    bench: Workbench, session: Session, params: Send, room: int
) -> tuple[e.Attachment, ...]:
    blobs, active = session.log.blobs, params.active_file
    found = attachments.mentioned(bench.root, bench.editor, blobs, params.text, room)
    for at, it in enumerate(params.embedded):
        share = max(room - sum(len(each.text) for each in found), 0) // (len(params.embedded) - at)
        given = it.name, it.text, it.lines
        found.append(attachments.embedded(bench.root, bench.editor, blobs, *given, share))
    for number, data in enumerate(params.images, 1):
        try:
            image = images.store_image(base64.b64decode(data), blobs)
        except ValueError:
            raise TareError(f"Image {number} is not base64. Paste it again.") from None
        found.append(e.Attachment(kind="image", label=f"pasted image {number}", image=image))
    if active:
        place = active.path, active.line, active.selection
        found += filter(None, [attachments.active_file(bench.root, bench.editor, *place, room)])
    return tuple(found)


async def _run_own_command(agent: Agent, text: str) -> Sent:
    private = text.startswith("!!")
    command = text.removeprefix("!!" if private else "!").strip()
    if not command:
        raise TareError("Give a command: !ls shows its output to the model, and !!ls only to you.")

    printed = ""

    def append(outcome: e.Outcome) -> e.Entry:
        nonlocal printed
        printed = outcome.text
        if private:
            return agent.session.append(
                e.Notice(kind="command", text=f"$ {command}\n{outcome.text}")
            )
        told = replace(outcome, text=f"[The user ran] {command}\n{outcome.text}")
        return agent.session.append(e.Note(kind="command", label=command, outcome=told))

    async def run() -> None:
        await agent.request.commit()
        context = await agent.request.logged()
        tool, arguments = OwnCommand(agent.chat.toolbox.shell), json.dumps({"command": command})
        async with UsersWatch(agent) as watch:
            live = live_call(agent, context, command, append, agent.chat.questions, seen={})
            with live as (scope, log):
                # Rules are for the agent, and the user typed this.
                await run_tool(tool, arguments, replace(scope, rules=()), watch, log)

    await agent.chat.scheduler.run(run, exclusive=False)
    return Sent(text=printed)
