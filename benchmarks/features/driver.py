"""What the scenario asks of a client."""

from abc import ABC, abstractmethod

PAUSE = 0.2
"""Seconds before each key that is timed, in which work that the last one deferred can end."""


class Driver(ABC):
    """Each act gives the seconds from its last key or click until `shown` is drawn.

    `shown` is a regular expression for Python and JavaScript alike, and must not match before.
    An act that a client lacks gives None.
    """

    @abstractmethod
    def send(self, line: str, shown: str, *, ends: bool = False) -> float:
        """`ends` also waits until the client shows that no turn runs."""

    @abstractmethod
    def rest(self) -> None:
        """Go back to an empty prompt, with the last answer out of sight."""

    def sessions(self, shown: str) -> float:
        return self.send("/resume", shown)

    def resume(self, session: str, shown: str) -> float:
        return self.send(f"/resume {session}", shown)

    def context(self, shown: str) -> float:
        return self.send("/context", shown)

    @abstractmethod
    def exclude(self, run: int) -> float:
        """In the inspector, which is open. It takes another message in each run."""

    @abstractmethod
    def mode(self, name: str) -> float:
        """It is the next one."""

    def complete(self, typed: str, shown: str) -> float | None:
        return None

    def review(self, shown: str) -> float:
        return self.send("/changes", shown)

    @abstractmethod
    def open_file(self, number: int, shown: str) -> float:
        """The next one of the review."""

    @abstractmethod
    def keep(self) -> float:
        """The open file's first hunk."""

    @abstractmethod
    def undo(self) -> float:
        """Its second."""

    @abstractmethod
    def approve(self, shown: str) -> float:
        """Say yes, and wait for the turn's end."""

    def queue(self, line: str) -> float | None:
        return self.send(line, "[Qq]ueued")

    @abstractmethod
    def stop(self) -> float: ...
