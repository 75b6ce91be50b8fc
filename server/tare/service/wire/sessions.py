"""The archive of sessions."""

from tare.service.wire.base import SessionRef, Wire


class NewSession(Wire):
    draft: bool = False
    """Store it only once something happens in it."""


class SessionRow(SessionRef):
    title: str
    updated: str
    messages: int
    origin: str


class Sessions(Wire):
    sessions: tuple[SessionRow, ...]
    """The latest first."""


class Rename(SessionRef):
    title: str


class Search(Wire):
    text: str


class Hit(SessionRef):
    title: str
    entry_id: int
    role: str
    time: str
    snippet: str


class Hits(Wire):
    hits: tuple[Hit, ...]
    more: bool
    """There are further matches."""


class Node(Wire):
    id: int
    parent: int | None
    type: str
    role: str
    time: str
    label: str
    depth: int
    """0 on the current branch, and one more for each fork away from it."""


class Tree(Wire):
    nodes: tuple[Node, ...]


class Import(Wire):
    path: str


class Imported(SessionRef):
    report: str
