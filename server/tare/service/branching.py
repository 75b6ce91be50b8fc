"""Places in a session's history, and forking from one."""

import asyncio
import shutil
from collections.abc import Sequence

from tare.runtime.session import Session
from tare.schema import entries as e
from tare.schema.errors import TareError
from tare.schema.text import one_line
from tare.service.app import App
from tare.store import describe
from tare.tools.permissions import grants


def find_entry(session: Session, name: str) -> e.Entry:
    number = name.removeprefix("event-").partition(".")[0]
    entry = next((it for it in session.log.entries if str(it.id) == number), None)
    if entry is None:
        raise TareError(f"This session has no entry “{one_line(name)}”. /tree lists them.")
    return entry


async def fork(app: App, session: Session, entry: e.Entry | None) -> Session:
    """Entries keep their ids, so exclusions and signed reasoning hold in the fork as they are."""
    session.log.require_sound()
    entries = session.history.entries
    history = (
        session.history.up_to(step_end(entries, entry).id) if entry else session.history
    ).branch
    wanted = {it.id for it in history} - {it.message for it in entries if type(it) is e.Retraction}
    log = app.bench.archive.draft("fork", session.id)
    everywhere = e.Exclusion | e.Inclusion | e.Choice
    ids = [it.id for it in entries if isinstance(it, everywhere) or it.id in wanted]

    def store() -> None:
        if session.log.blobs.folder.is_dir():
            shutil.copytree(session.log.blobs.folder, log.blobs.folder)
        log.save(session.log.chained(ids))

    await asyncio.to_thread(store)
    forked = await asyncio.to_thread(app.adopt, log)
    forked.session.append(e.Choice(title=one_line(f"Fork of {describe.title(entries)}", 200)))
    grants.copy((await app.agent(session.id)).chat.toolbox.grants, forked.chat.toolbox.grants)
    return forked.session


def step_end(entries: Sequence[e.Entry], entry: e.Entry) -> e.Entry:
    """A call is not parted from its results."""
    if not isinstance(entry, e.Reply | e.Result):
        return entry
    reply = entry.id if isinstance(entry, e.Reply) else e.entry_id(entry.call)
    results = (it for it in reversed(entries) if isinstance(it, e.Result))
    return next((it for it in results if e.entry_id(it.call) == reply), entry)
