"""What the user of a session holds, and lends to its sub-agents."""

from contextlib import suppress

from tare.runtime.events import Event, Logged
from tare.runtime.questions import Questions
from tare.runtime.scheduler import Scheduler
from tare.runtime.session import Session
from tare.schema.entries import Choice, Notice
from tare.schema.errors import TareError
from tare.schema.ports import Approver, StandIn
from tare.schema.redaction import redact
from tare.schema.text import one_line
from tare.tools.permissions import grants
from tare.tools.sandbox import Sandbox
from tare.tools.shell.process import Process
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
        self.toolbox.shell.on_unseen_end = self._tell_of_end

    def _hear(self, event: Event) -> None:
        """Choosing a mode, in any client, ends what was allowed for the session."""
        if isinstance(event, Logged):
            entries = self.session.history.entries
            new, shortened = entries[self._heard :], len(entries) < self._heard  # By hand.
            self._heard = len(entries)
            if shortened or any(type(entry) is Choice and entry.mode for entry in new):
                grants.clear(self.toolbox.grants)

    def _tell_of_end(self, job: int, process: Process) -> None:
        with suppress(TareError, OSError):  # The session was deleted elsewhere.
            command = one_line(redact(process.command, self.session.log.secrets))
            told = f"Job {job} ({command}) ended with exit code {process.exit_code}."
            self.session.append(Notice(text=f"{told} Ask the agent for its output."))

    async def close(self) -> None:
        self.scheduler.closed = True
        await self.scheduler.stop()
        await self.toolbox.close()
