"""What the user of a session holds, and lends to its sub-agents."""

from tare.runtime.events import Event, Logged
from tare.runtime.questions import Questions
from tare.runtime.scheduler import Scheduler
from tare.runtime.session import Session
from tare.schema.entries import Choice
from tare.schema.ports import Approver, StandIn
from tare.tools.permissions import grants
from tare.tools.sandbox import Sandbox
from tare.tools.tool import Grants
from tare.tools.toolbox import Toolbox


class Chat:
    def __init__(self, session: Session, approver: Approver) -> None:
        self.session = session
        """The one that the user sees, answers for and pays for."""
        self.questions = Questions(session, approver)
        self.scheduler = Scheduler(session, self.questions)
        self.toolbox = Toolbox(
            Grants(
                sandbox=Sandbox(session.id),
                stand_in=approver if isinstance(approver, StandIn) else None,
                choose_mode=lambda mode: session.append(Choice(mode=mode)),
            )
        )
        self.started_after: int | None = None
        """The compaction, or 0, after which the SessionStart hooks last ran."""
        self.halts: list[str] = []
        """Why hooks want the turn to end."""
        self._heard = len(session.history.entries)
        session.events.subscribe(self._hear)

    def _hear(self, event: Event) -> None:
        """Choosing a mode, in any client, ends what was allowed for the session."""
        if isinstance(event, Logged):
            entries = self.session.history.entries
            new, shortened = entries[self._heard :], len(entries) < self._heard  # By hand.
            self._heard = len(entries)
            if shortened or any(type(entry) is Choice and entry.mode for entry in new):
                grants.clear(self.toolbox.grants)

    async def close(self) -> None:
        self.scheduler.closed = True
        await self.scheduler.stop()
        await self.toolbox.close()
