"""What a tool is, and what it is given to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tare.schema.config import Config
from tare.schema.entries import Mode, Outcome, ToolSpec
from tare.schema.ports import Approver, Blobs, Editor


@dataclass(frozen=True, slots=True)
class Frame:
    """The surroundings of one tool call."""

    root: Path
    config: Config
    editor: Editor
    approver: Approver
    blobs: Blobs
    mode: Callable[[], Mode]
    """Asked when it matters, since the user can switch modes in mid-turn."""
    seen: dict[str, str]
    """By stored path, the digest of the version that the model knows. Tools keep it current."""
    secrets: frozenset[str]
    """Provider keys, which must reach no log and no child."""
    key_variables: frozenset[str]
    """The environment variables that may hold them."""
    images: bool
    max_characters: int
    """Longer output is cut to its head and tail."""
    on_output: Callable[[str], None]
    """Streams a running command's output to the client."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    def read_only(self, arguments: dict[str, Any]) -> bool:
        """Whether this call may run beside other read-only ones."""

    async def run(self, arguments: dict[str, Any], frame: Frame) -> Outcome:
        """Ask what has to be asked, then act. A TareError becomes an error result."""
