"""Tells the calls whose results are still to come from those that a killed turn has left."""

from contextlib import suppress

from tare.runtime.session import Session
from tare.schema.errors import TareError


class OpenCalls:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._cut_off: set[str] = set()

    def now(self) -> list[str]:
        return [it for it in self._session.history.trail.open_calls() if it not in self._cut_off]

    def give_up_unless_running(self) -> None:
        """For good, so that no later holder of the session is taken for their turn."""
        calls, log = self.now(), self._session.log
        with suppress(TareError):  # Deleted elsewhere.
            # Their turn may have ended just now, with results that were not read yet.
            if calls and not log.in_turn():
                log.refresh()
                if len(log.entries) == len(self._session.history.entries):
                    self._cut_off.update(calls)
