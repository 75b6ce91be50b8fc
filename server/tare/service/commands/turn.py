"""Commands for while a turn runs, and on what it has said."""

import asyncio
from contextlib import nullcontext
from itertools import count

from tare.agent import queue
from tare.schema.errors import TareError
from tare.service.commands.command import Typed, command
from tare.service.conversing import last_words
from tare.service.views.export import exported
from tare.service.views.naming import folder_of
from tare.service.wire.chat import Sent
from tare.workspace.completion import complete_path
from tare.workspace.files import exact_bytes, resolve, stored_path
from tare.workspace.secrets.known import known_secrets


@command("unqueue", "[ID]", "Take a queued message back into the prompt")
async def unqueue(typed: Typed) -> Sent:
    session, name = typed.session, typed.line.removesuffix("--drop").strip()
    queued = [*(str(it.id) for it in queue.waiting(session)), *session.live.queued]
    if not (name := name or next(reversed(queued), "")):
        raise TareError("Nothing is queued.")
    if name not in queued:
        raise TareError("That message is no longer queued. /rewind goes back to before it.")
    # Another process's turn may be sending it at this moment.
    with nullcontext() if typed.agent.chat.scheduler.exclusive else session.log.idle():
        text = queue.retract(session, int(name)) if name.isdecimal() else session.live.dequeue(name)
    return Sent() if typed.line.endswith("--drop") else Sent(draft=text)


@command("background", "", "Let the running command go on in the background")
async def background(typed: Typed) -> Sent:
    if not typed.agent.chat.toolbox.shell.send_to_background():
        raise TareError("No command is running.")
    return Sent()


@command("copy", "", "Copy the last answer")
async def copy(typed: Typed) -> Sent:
    if not (words := last_words(typed.session.history.branch)):
        raise TareError("There is no answer to copy yet.")
    return Sent(clipboard=words, message="Copied the last answer.")


@command(
    "export",
    "[PATH]",
    "Save the conversation as Markdown",
    lambda app, typed: [it for it in complete_path(app.bench.root, typed) if it.endswith("/")],
)
async def export(typed: Typed) -> Sent:
    root, context = typed.app.bench.root, await typed.agent.request.preview(patience=0)
    file = resolve(root, typed.path or ".")
    if file.is_dir() or typed.path.endswith("/"):
        names = (f"tare-{typed.session.id}{f'-{n}' * (n > 1)}.md" for n in count(1))
        file = next(it for it in map(file.joinpath, names) if not it.exists())

    def write() -> None:
        (known := known_secrets(root)).refresh()  # The file may well be committed.
        text = exact_bytes(exported(context, folder_of(typed.agent), known.values()))
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as out:
            out.write(text)

    try:
        await asyncio.to_thread(write)
    except FileExistsError as error:
        taken = stored_path(root, resolve(root, str(error.filename)))
        raise TareError(f"{taken} exists, so nothing was written. Give another name.") from None
    return Sent(message=f"Saved the conversation as {stored_path(root, file)}.")
