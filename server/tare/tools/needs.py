"""What a tool call can need. The tool states it, and the pipeline asks the user for it."""

from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from tare.schema.entries import Confinement
from tare.workspace.files import resolve
from tare.workspace.nearest import lookalike


class ToRead(Struct, frozen=True):
    name: str
    """As the model gave it."""
    path: Path
    """Resolved before the question, so a symlink that moves meanwhile leads nowhere new."""

    @classmethod
    def of(cls, root: Path, name: str) -> Self:
        path = resolve(root, name)
        if twin := lookalike(path):
            return cls(str(twin), resolve(root, str(twin)))
        return cls(name, path)


class Change(Struct, frozen=True):
    name: str
    path: Path
    diff: str
    before: str | None
    """None for a new file."""
    after: str | None
    """None for a file that is deleted."""


class ToChange(Struct, frozen=True):
    changes: tuple[Change, ...]
    """None is made unless all are allowed."""


class ToRun(Struct):
    command: str
    unsandboxed: bool = False
    reason: str = ""
    confinement: Confinement = "read-only"
    """Where it runs. Permitting it sets this."""


class ToCall(Struct, frozen=True):
    """A tool of an MCP server."""

    arguments: dict[str, Any]
    read_only: bool
    """The server's claim, so the user is still asked."""


class ToRemember(Struct, frozen=True):
    kind: str
    text: str


Need = ToRead | ToChange | ToRun | ToCall | ToRemember
