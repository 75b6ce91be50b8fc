"""The commands that work on whole sessions."""

from pathlib import Path

from tare.cli.output import note, progress, say, say_json, show
from tare.cli.running import named_or_latest, service
from tare.service import sessions
from tare.service.wire.base import Empty, SessionRef
from tare.service.wire.sessions import Import, Rename, Search


async def list_sessions(as_json: bool) -> None:
    async with service() as app:
        with progress(lambda: "reading sessions"):
            found = await sessions.list_sessions(app, Empty())
    if as_json:
        return say_json(found)
    from tare.cli.views import listings

    return show(listings.sessions(found))


async def search(words: tuple[str, ...], as_json: bool) -> None:
    async with service() as app:
        with progress(lambda: "searching"):
            found = await sessions.search(app, Search(text=" ".join(words)))
    if as_json:
        return say_json(found)
    from tare.cli.views import listings

    return show(listings.hits(found))


async def tree(session: str | None, as_json: bool) -> None:
    async with service() as app:
        found = await sessions.tree(app, SessionRef(session_id=named_or_latest(app, session)))
    if as_json:
        return say_json(found)
    from tare.cli.views import listings

    return show(listings.tree(found))


async def rename(session: str, words: tuple[str, ...]) -> None:
    async with service() as app:
        await sessions.rename(app, Rename(session_id=session, title=" ".join(words)))


async def delete(session: str) -> None:
    async with service() as app:
        await sessions.delete(app, SessionRef(session_id=session))


async def import_file(file: str, as_json: bool) -> None:
    from tare.service import importing

    async with service() as app:
        with progress(lambda: "importing"):
            imported = await importing.import_file(app, Import(path=str(Path(file).absolute())))
    if as_json:
        return say_json(imported)
    say(imported.report)
    return note(f"Go on with: tare --session {imported.session_id}")


async def replay(session: str, as_json: bool) -> None:
    from tare.service import replaying

    async with service() as app:
        with progress(lambda: "replaying"):
            result = await replaying.replay(app, SessionRef(session_id=session))
    return say_json(result) if as_json else say(result.text)
