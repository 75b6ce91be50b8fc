"""The session that a chat or a single turn begins in."""

from tare.cli.running import named_or_latest
from tare.service import sessions
from tare.service.app import App
from tare.service.wire.base import SessionRef
from tare.service.wire.sessions import NewSession


async def first_session(app: App, session: str | None, resume: bool) -> SessionRef:
    if resume or session is not None:
        return SessionRef(session_id=named_or_latest(app, session))
    return await sessions.new(app, NewSession(draft=True))
