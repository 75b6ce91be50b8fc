"""What the other wire models build on."""

from typing import Literal

from tare.context.blocks import State
from tare.schema.base import Json

Toggle = Literal["exclude", "include"]


class Wire(Json):
    """Docstrings under fields become the protocol page's descriptions when it is generated."""


class Empty(Wire):
    pass


class SessionRef(Wire):
    session_id: str


def toggle_of(state: State) -> Toggle:
    """What one click does to a block."""
    return "include" if state in ("excluded", "pruned") else "exclude"
