"""The transcript's items: the Context's blocks where they sit, and the events between them."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from tare.context.blocks import Block, LoggedBlock
from tare.context.context import Context
from tare.runtime.events import CallStatus
from tare.schema import entries as e
from tare.schema.text import head_and_tail, one_line
from tare.service.views import calls, diffs, events, labels, outcomes, turns
from tare.service.views.rendered import Rendered
from tare.service.wire.base import toggle_of
from tare.service.wire.chat import MenuItem
from tare.service.wire.transcript import CallRow, Item

_PREVIEW_CHARACTERS = 3000
_MESSAGE_CHARACTERS = 200_000
_DIFF_CHARACTERS = 20_000
_MESSAGES = ("user", "assistant", "reasoning", "summary", "ledger")
_FOR_THE_MODEL = ("note", "date")
_CONFINEMENTS = {
    "read-only": "sandboxed, read-only",
    "workspace": "sandboxed",
    "loose": "loosely sandboxed",
    "none": "not sandboxed",
}
_FRAMED = re.compile(r'(?s)<(?:file|folder) path="[^\n]*">\n(.*)</(?:file|folder)>')
_BACKGROUND = MenuItem(label="Send to the background", send="/background")


class Moment(Struct, frozen=True):
    """What the transcript shows, and the log does not hold."""

    running: bool = False
    """In this process."""
    in_turn: bool = False
    elsewhere: bool = False
    """The turn is another process's, so how far its calls are is not known."""
    calls: Mapping[str, CallStatus | None] = field(default_factory=dict)
    """Those whose results are still to come. None for one that has not started."""
    queued: frozenset[int] = frozenset()
    commands: Mapping[str, str] = field(default_factory=dict)
    """The slash commands that are queued."""


class Items:
    """One transcript's. What has not changed since the last context is the same object."""

    def __init__(self, folder: str, *, whole: bool = False) -> None:
        """Paths are shown relative to the folder. Unless `whole`, long texts are cut."""
        self._folder = folder
        self._render = partial(_render, folder=folder, scale=1000 if whole else 1)
        self._blocks = Rendered[tuple[Item, calls.Row | None]]()
        self._events: dict[int, Item | None] = {}
        self._details = turns.Details()
        self._dressed: dict[str, tuple[Item, calls.Row | None, str | None, Item]] = {}

    def of(self, context: Context, moment: Moment) -> list[Item]:
        blocks = self._blocks.of(context.blocks, self._render)
        rows = calls.rows_of(blocks, moment.calls, self._folder)
        for name in rows.keys() & moment.calls if moment.elsewhere else ():
            rows[name] = rows[name]._replace(title=f"{rows[name].title}: in another window")
        details = self._details.of(context.branch, moment.in_turn)
        passing: dict[str, dict[str, Any]] = {}
        for message in moment.queued:  # An image sent without words has only its own row.
            own = (it.id for it in context.blocks if it.logged.entry.id == message)
            passing[next(own, "")] = _queued(str(message))
        if not moment.running and (error := events.open_error(context.branch)):
            passing[f"event-{error.id}"] = {"actions": events.remedies(error)}
        items = _in_order(blocks, self._told(context.branch), moment.calls)
        for at, item in enumerate(items):
            if (name := item.id) in rows or name in details:
                items[at] = self._with(item, rows.get(name), details.get(name))
            elif name in passing:
                items[at] = replace(item, **passing[name])
        return items + [
            Item(id=name, kind="user", role="you", label=one_line(text), text=text, **_queued(name))
            for name, text in moment.commands.items()
        ]

    def _told(self, branch: Sequence[e.Entry]) -> list[tuple[int, Item]]:
        found: list[tuple[int, Item]] = []
        before = None
        for entry in branch:
            if type(entry) in events.TOLD:
                if entry.id not in self._events:
                    self._events[entry.id] = events.event(entry, branch)
                if item := self._events[entry.id]:
                    # Of the modes that a user steps through, only the last is of interest.
                    if all(type(it) is e.Choice and it.mode for it in (before, entry)):
                        found.pop()
                    if not events.repeats(before, entry):
                        found.append((entry.id, item))
            before = before if type(entry) in (e.Snapshot, e.Spend) else entry
        return found

    def _with(self, item: Item, row: calls.Row | None, detail: str | None) -> Item:
        known = self._dressed.get(item.id)
        if known is None or known[0] is not item or known[1] != row or known[2] != detail:
            extra: dict[str, Any] = {"detail": detail or ""}
            if row:
                runs = row.status == "running" and row.work == "run"
                extra |= {"call": CallRow(**row._asdict()), "actions": (_BACKGROUND,) * runs}
            known = self._dressed[item.id] = item, row, detail, replace(item, **extra)
        return known[3]


def entry_of(item: Item) -> int:
    """0 for what is not in the log."""
    return 0 if item.id.startswith("queued-") else e.entry_id(item.id.removeprefix("event-"))


def _queued(name: str) -> dict[str, Any]:
    edit = MenuItem(label="Edit", send=f"/unqueue {name}")
    remove = MenuItem(label="Remove", send=f"/unqueue {name} --drop")
    return {"queued": True, "actions": (edit, remove)}


def _in_order(
    blocks: Mapping[Block, tuple[Item, object]],
    events: list[tuple[int, Item]],
    open_calls: Container[str],
) -> list[Item]:
    events.reverse()
    items: list[Item] = []
    for block, (item, _) in blocks.items():
        logged = block.logged
        in_head = logged.source and logged.kind != "pin" and block.step <= 0
        if in_head or logged.kind in _FOR_THE_MODEL:
            if block.state != "excluded":  # These are the inspector's, unless they are withheld.
                continue
        elif logged.call and logged.call.id in open_calls and e.is_awaited(logged.id):
            continue  # Its result is still to come.
        in_place = block.step > 0 or (not logged.source and logged.kind in ("user", "command"))
        while in_place and events and events[-1][0] < logged.entry.id:
            items.append(events.pop()[1])
        items.append(item)
    return items + [item for _, item in reversed(events)]


def _render(block: Block, folder: str, scale: int) -> tuple[Item, calls.Row | None]:
    logged, outcome = block.logged, block.logged.outcome
    told = outcomes.told(logged, folder) if logged.call else None
    whole = told.text if told else _text(logged)
    limit = scale * (_MESSAGE_CHARACTERS if logged.kind in _MESSAGES else _PREVIEW_CHARACTERS)
    diff = outcome and outcome.diff and diffs.opening(outcome.diff, scale * _DIFF_CHARACTERS)
    changed = outcome.changes[0].path if outcome and len(outcome.changes) == 1 else None
    item = Item(
        id=logged.id,
        kind=logged.kind,
        role=labels.speaker(logged),
        time=labels.clock(logged.entry.time),
        label=logged.label,
        text=head_and_tail(whole, limit),
        cut=len(whole) > limit,
        is_block=True,
        tokens=block.tokens,
        sent_tokens=block.sent_tokens,
        state=block.state,
        toggle=toggle_of(block.state),
        tag=labels.tag(block),
        detail=_detail(outcome) if outcome else "",
        is_error=bool(outcome and outcome.is_error),
        diff=diff or None,
        path=logged.file.path if logged.file else changed,
        line=logged.file.start if logged.file else None,
        child=outcome.child if outcome else None,
        within=logged.call.id if logged.call else None,
    )
    return item, told and calls.row_of(block, told)


def _text(logged: LoggedBlock) -> str:
    """Without the frames and the advice that only the model needs."""
    text, entry = logged.content.text, logged.entry
    if isinstance(entry, e.Compaction):
        return entry.summary if logged.kind == "summary" else re.sub(r"^\[.*\]\n", "", text)
    if logged.kind == "command":
        return outcomes.for_the_user(text.removeprefix("[The user ran] "))
    if logged.kind in ("attachment", "pin") and (framed := _FRAMED.search(text)):
        return framed[1]
    if isinstance(entry, e.UserMessage) and text.startswith("The user's editor shows"):
        return text * (logged.kind == "user")
    return text


def _detail(outcome: e.Outcome) -> str:
    if outcome.child:
        return labels.kept_out("a sub-agent", outcome.kept_out)
    return _CONFINEMENTS[outcome.sandbox] if outcome.sandbox else ""
