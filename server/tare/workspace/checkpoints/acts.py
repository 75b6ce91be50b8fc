"""Who changed files when, across all of a workspace's sessions and processes.

A command is known only by the trees before and after it. What the record shows that somebody
else did meanwhile is taken out of that difference, or cast in doubt where that cannot be done.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from tare.workspace.checkpoints.store import Difference, Store
from tare.workspace.checkpoints.versions import (
    Histories,
    LeftAlone,
    put_version,
    version_of,
    without,
)

ActKind = Literal[
    "edit", "rewind", "command", "job", "idle job", "own command", "save", "unclear save", "later"
]
"""A `job` is a stretch of a turn in which only background commands ran, and an `idle job` such
a stretch between turns. `later` is what changed between a kill and its discovery."""

UNSEEN = "unseen"
"""In place of a tree that was not taken, as nothing else was running."""

PULSE_SECONDS = 1.0
"""How often a running act says that it still is, which dates a kill."""
_EXACT = ("edit", "rewind", "save")
_DOUBTS = {
    "edit": "another session edited it while a command ran",
    "rewind": "another session rewound it while a command ran",
    "command": "it changed while another session ran a command too",
    "job": "it changed while another session's background command ran too",
    "idle job": "it changed while another session's background command ran too",
    "own command": "it changed while you ran a command too",
    "save": "you saved it while a command ran, which changed the same lines",
    "unclear save": "you saved it while a command ran, which may have changed it too",
    "later": "it was last changed after Tare was killed during a command",
}
_GONE_LATER = "it may have been deleted or moved after Tare was killed during a command"
_BETWEEN_TURNS = "it changed between turns, by your hand or by a background command"


class Span(NamedTuple):
    """The trees before and after one change."""

    before: str
    after: str
    act: str | None = None


class Act(NamedTuple):
    id: str
    kind: ActKind
    session: str
    since: int
    """The newest entry of that session when it began."""
    paths: list[str] | None
    """None if any file may change."""
    started: float
    ended: float
    """While `after` is None: when it last was known to run."""
    before: str
    after: str | None = None

    @property
    def span(self) -> Span:
        return Span(self.before, self.after or self.before, self.id)

    @property
    def latest_end(self) -> float:
        """A killed Tare's commands are stopped a moment after its last pulse."""
        return self.ended if self.after else self.ended + 3 * PULSE_SECONDS


def record(store: Store, act: Act) -> Act:
    row = *act[:4], json.dumps(act.paths), *act[5:]
    store.write("REPLACE INTO acts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)
    return act


def acts_where(store: Store, where: str, *values: object) -> list[Act]:
    rows = store.sql(f"SELECT * FROM acts WHERE {where} ORDER BY started", values)
    return [Act(*row)._replace(paths=json.loads(row[4])) for row in rows]


def histories(store: Store, spans: Sequence[Span]) -> Histories:
    found: dict[str, list[Difference]] = {}
    for step, span in reversed(list(enumerate(spans))):
        for change in own_changes(store, span):
            found.setdefault(change.path, []).append(replace(change, step=step))
    return dict(sorted(found.items()))


def own_changes(store: Store, span: Span) -> list[Difference]:
    act = next(iter(acts_where(store, "id = ?", span.act)), None)
    by_command = act is None or act.paths is None
    idle = act is not None and act.kind == "idle job"
    changes = {
        it.path: replace(it, by_command=by_command, between_turns=idle, doubt=_BETWEEN_TURNS * idle)
        for it in store.differences(span.before, span.after)
    }
    for other in _meanwhile(store, act) if act and changes else ():
        if other.after or other.paths is None:
            before = span.before if other.before == UNSEEN else other.before
            after = other.after if other.after and other.after != UNSEEN else span.after
            theirs = store.differences(before, after)
        else:
            theirs = tuple(Difference(path, None, None) for path in other.paths)
        for their in theirs:
            if change := changes.get(their.path):
                changes[their.path] = _less(store, change, their, other)
    return [change for change in changes.values() if change.before != change.after]


def overlapping(store: Store, act: Act) -> list[Act]:
    near = "id != ? AND kind != 'later' AND started < ? AND (ended > ? OR after IS NULL)"
    found = acts_where(store, near, act.id, act.ended, act.started)
    return [other for other in found if other.latest_end > act.started]


def _meanwhile(store: Store, act: Act) -> Iterator[Act]:
    if act.paths is None:
        yield from overlapping(store, act)
    yield from acts_where(store, "id = ?", f"{act.id}-later")


def _less(store: Store, change: Difference, their: Difference, other: Act) -> Difference:
    """The change as if theirs had come before it."""
    if other.kind in _EXACT and other.after:
        if change.of_folder:
            return replace(change, before=their.after)
        if their.after and their.after.kind == "buffer":
            return change  # It is not on disk.
        try:
            before = version_of(store, change.before)
            redone = without(store, before, Difference(their.path, their.after, their.before))
            return replace(change, before=put_version(store, redone))
        except LeftAlone:
            pass
    gone = other.kind == "later" and change.after is None
    return replace(change, doubt=_GONE_LATER if gone else _DOUBTS[other.kind])
