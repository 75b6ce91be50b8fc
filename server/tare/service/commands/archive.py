"""Commands on the workspace's sessions."""

import asyncio
import shlex

from msgspec.structs import replace

from tare.schema.text import counted, one_line
from tare.service import sessions
from tare.service.commands.command import Typed, command, menu
from tare.service.views import labels
from tare.service.wire.base import Empty, SessionRef
from tare.service.wire.chat import MenuItem, Sent
from tare.service.wire.sessions import Import, NewSession, Rename, Search
from tare.store import describe


@command("new", "", "Start a fresh session")
async def new(typed: Typed) -> Sent:
    return Sent(switch_to=(await sessions.new(typed.app, NewSession(draft=True))).session_id)


clear = replace(new, name="clear", doc="The same; this session stays under /resume")


@command("sessions", "", "Pick an earlier session")
async def pick(typed: Typed) -> Sent:
    items = (
        MenuItem(
            label=row.title,
            detail=f"{row.updated} · {counted(row.messages, 'message')} · {row.session_id}",
            send=f"/open {row.session_id}",
            current=row.session_id == typed.session.id,
        )
        for row in (await sessions.list_sessions(typed.app, Empty())).sessions
    )
    return menu("Sessions", items, "This workspace has no session yet.")


@command("open", "SESSION [ID]", "Open a session, or a sub-agent's trace")
async def open_session(typed: Typed) -> Sent:
    name, _, entry = typed.needed().partition(" ")
    agent = await typed.app.agent(name)
    if not entry:
        return Sent(switch_to=agent.session.id)
    blocks = (await agent.request.preview(patience=0)).blocks
    shown = next((block.id for block in blocks if str(block.logged.entry.id) == entry), None)
    # An event, or an entry on another branch, has no block to scroll to.
    stored = (describe.said(it) for it in agent.session.log.entries if str(it.id) == entry)
    return Sent(
        switch_to=agent.session.id, reveal=shown, message=None if shown else next(stored, None)
    )


@command("resume", "[SESSION]", "Go on with an earlier session")
async def resume(typed: Typed) -> Sent:
    return await (open_session if typed.line else pick).run(typed)


@command("search", "TEXT", "Search every session of this workspace")
async def search(typed: Typed) -> Sent:
    found = await sessions.search(typed.app, Search(text=typed.needed()))
    items = (
        MenuItem(
            label=hit.snippet,
            detail=f"{hit.title} · {hit.role} · {hit.time}",
            send=f"/open {hit.session_id} {hit.entry_id}",
        )
        for hit in found.hits
    )
    title = f"The newest {len(found.hits)} matches" if found.more else "Matches"
    return menu(title, items, f"No session holds “{one_line(typed.text)}”.")


@command("rename", "TITLE", "Give this session a title")
async def rename(typed: Typed) -> Sent:
    await sessions.rename(typed.app, Rename(session_id=typed.session.id, title=typed.needed()))
    return Sent(message=f"Renamed to “{one_line(typed.text, 200)}”.")


@command("delete", "[SESSION]", "Delete a session for good")
async def delete(typed: Typed) -> Sent:
    sure = typed.after_flag("--yes")
    name = (typed.line if sure is None else sure) or typed.session.id
    doomed = (await typed.app.agent(name)).session
    title = describe.title(doomed.log.entries)
    if sure is None:
        keep = MenuItem(label="Keep it", send=f"/open {typed.session.id}")
        confirm = MenuItem(label="Delete it for good", send=f"/delete --yes {doomed.id}")
        return menu(f"Delete “{title}”?", [keep, confirm])
    await sessions.delete(typed.app, SessionRef(session_id=doomed.id))
    following = (await new.run(typed)).switch_to if doomed is typed.session else None
    return Sent(message=f"Deleted “{title}”.", switch_to=following)


@command("import", "[FILE]", "Import from Claude Code, Codex or pi")
async def import_transcript(typed: Typed) -> Sent:
    from tare.importers.transcripts import find_transcripts
    from tare.service.importing import import_file

    if typed.line:
        imported = await import_file(typed.app, Import(path=typed.path))
        return Sent(message=imported.report, switch_to=imported.session_id)
    items = (
        MenuItem(
            label=one_line(found.title),
            detail=f"{found.agent} · {labels.day_and_clock(found.updated)}",
            send=f"/import {shlex.quote(str(found.path))}",
        )
        for found in await asyncio.to_thread(find_transcripts, typed.app.bench.root)
    )
    nothing = (
        "No Claude Code, Codex or pi transcript of this workspace was found. Try /import FILE."
    )
    return menu("Import", items, nothing)
