"""Compaction as the user asks for it: at once, previewed, edited or undone."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from tare.agent import compaction
from tare.agent.agent import Agent
from tare.context import assembly
from tare.context.standing import Standing
from tare.disk.writing import write_atomic
from tare.runtime.chat import Chat
from tare.runtime.scheduler import Stopped
from tare.schema.entries import Compaction, Entry, Undo
from tare.schema.errors import TareError
from tare.schema.ports import Approval
from tare.service.app import App
from tare.service.inspecting import inspection_of
from tare.service.views.compaction import ledger_of, what_goes
from tare.service.views.naming import folder_of
from tare.service.wire.chat import Editable
from tare.service.wire.context import Compact, Inspection
from tare.store.lines import decode, encode
from tare.store.log import Log


async def compact(app: App, params: Compact) -> Inspection:
    agent = await app.agent(params.session_id)
    try:
        await compact_now(agent, params.focus, params.model)
    except Stopped:
        raise TareError("The compaction was stopped, and nothing was changed.") from None
    return await inspection_of(app, agent)


async def compact_now(agent: Agent, focus: str | None, model: str | None = None) -> None:
    async def work() -> None:
        agent.session.append(await compaction.propose(agent, focus, model))

    await agent.chat.scheduler.run(work)


async def preview(agent: Agent, focus: str | None) -> Editable:
    made = await agent.chat.scheduler.run(lambda: compaction.propose(agent, focus, None))
    log = agent.session.log
    write_atomic(_preview_file(log), encode(made, log.secrets), private=True)
    title = f"Compaction preview: {made.before:,} → {made.after:,} tokens"
    about = what_goes(await agent.request.logged(), made, folder_of(agent))
    return Editable(title=title, text=made.summary, submit="/compact --apply", about=about)


async def apply_preview(agent: Agent, summary: str) -> None:
    file = _preview_file(agent.session.log)
    made = decode(file.read_bytes())[0] if file.exists() else None
    if not isinstance(made, Compaction):
        raise TareError("There is no preview to apply. Make one with /compact --preview.")
    await _apply(agent, made, summary)
    file.unlink(missing_ok=True)


def _preview_file(log: Log) -> Path:
    """On disk, so that an edit of the preview survives a reload of the editor."""
    return log.path.with_suffix(".preview")


async def editable_summary(agent: Agent) -> Editable:
    made = await _in_force(agent)
    about = ledger_of(made)
    return Editable(title="Summary", text=made.summary, submit="/summary --apply", about=about)


async def replace_summary(agent: Agent, summary: str) -> bool:
    """False if it is the same."""
    old = await _in_force(agent)
    if summary.strip() == old.summary.strip():
        return False
    excluded = agent.session.history.standing.excluded
    own = {str(old.id), f"{old.id}.1"} - excluded.keys()
    kept = {"sources": (*old.sources, *own), "ledger": old.ledger if f"{old.id}.1" in own else ""}
    await _apply(agent, replace(old, **kept), summary)
    return True


async def undo(agent: Agent, what: str) -> None:
    """The latest prune or compaction. A summary's edits and remakes go with it."""
    standing = agent.session.history.standing
    latest = standing.compactions[-1] if standing.compactions else None
    prune = standing.prunes[-1] if standing.prunes and what != "compaction" else None
    if latest and what != "prune" and (prune is None or latest.id > prune.id):
        targets = [it.id for it in standing.compactions if it.covers == latest.covers]
    elif prune:
        targets = [prune.id]
    else:
        raise TareError(f"There is no {what or 'rewind, prune or compaction'} to undo.")
    undoing = Undo(targets=tuple(targets))
    await confirm_loss_of_edits(agent.chat, undoing)
    await agent.request.record(undoing)


async def confirm_loss_of_edits(chat: Chat, entry: Entry) -> None:
    """Ask before logging what would discard a summary that the user has edited. A no raises."""
    history = chat.session.history
    if not (edited := _edited_summaries(history.standing)):
        return
    if lost := edited - _edited_summaries(history.after(entry).standing):
        why = (
            "Undoing the compaction takes the summary out of the context."
            if isinstance(entry, Undo)
            else "The summary covers this block, so it must be written anew, without your edits."
        )
        asked = Approval(
            tool="summary",
            title="Discard your edits to the summary?",
            detail=f"{why} /entry {max(lost)} read will still show your text.",
            routine=True,
        )
        if (await chat.questions.approve(asked)).decision == "deny":
            raise TareError("Nothing was changed, and your summary stays as it is.")


def _edited_summaries(standing: Standing) -> set[int]:
    sound = (it for it in standing.compactions if not standing.is_withdrawn(it))
    return {it.id for it in sound if standing.was_edited(it)}


async def _in_force(agent: Agent) -> Compaction:
    context = await agent.request.preview(patience=0)
    if context.compaction is None:
        raise TareError("There is no summary yet. /compact makes one.")
    if context.withdrawn:
        raise TareError("The summary is withdrawn. /compact makes it anew.")
    return context.compaction


async def _apply(agent: Agent, made: Compaction, summary: str) -> None:
    if not summary.strip():
        raise TareError(
            "An empty summary is never applied. Write one, or leave things as they are."
        )
    await agent.request.commit()
    context = await agent.request.logged()
    covered = context.compaction.covers if context.compaction else ()
    if not {entry.id for entry in context.branch} >= set(made.covers) >= set(covered):
        raise TareError("The history has changed since this summary was made. Compact again.")
    edited = made.edited or summary.strip() != made.summary.strip()
    changes = {"summary": summary.strip(), "edited": edited, "before": context.estimated}
    made = replace(made, **changes)
    after = await asyncio.to_thread(assembly.after, context, made)
    agent.session.append(replace(made, after=after.estimated))
