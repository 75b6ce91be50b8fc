"""Where each entry's blocks stand in the request."""

from collections.abc import Sequence

from msgspec.structs import replace

from tare.context.blocks import Block, LoggedBlock
from tare.context.context import Layout
from tare.context.cutting import as_note, result_of, text_content
from tare.context.history import History
from tare.context.states import States
from tare.schema import entries as e

_OPENING = LoggedBlock(
    "0", e.Entry(type="note"), "note", "opening", text_content("[The conversation continues.]")
)
_HEAD_ORDER = (("instruction", "skill", "memory"), ("tool",), ("date",), ("pin",))
_HOLD_BLOCKS = (e.UserMessage, e.Note, e.Reply, e.Result, e.Snapshot)


def place(layout: Layout, earlier: Layout) -> int:
    """Fill in the layout's blocks, and return the position of the first that changed.

    Most entries only add blocks at the end, or change the states of a few. After any other, every
    entry is placed again; a block that comes out the same stays the same object.
    """
    added = _added(layout.history, earlier.history)
    if added is not None:
        layout.blocks, layout.by_id = [*earlier.blocks], {**earlier.by_id}
        layout.step = earlier.step
        placing = _Placing(layout, earlier)
        placing.restate(layout.history.standing.differences(earlier.history.standing))
        for entry in added:
            placing.add(entry)
        if placing.opens_well():
            return placing.first
    layout.blocks, layout.by_id, layout.step = [], {}, 0
    _Placing(layout, earlier).add_all()
    return 0


def _added(history: History, earlier: History) -> list[e.Entry] | None:
    """The entries that lengthen the branch; None if anything that was placed before must move."""
    branch, size = history.branch, len(earlier.branch)
    if not 0 < size <= len(branch) or branch[size - 1] is not earlier.branch[-1]:
        return None
    if history.standing.reshapes(earlier.standing):
        return None
    folded, was_folded = _fold_point(history), _fold_point(earlier)
    if folded != was_folded:
        low, high = sorted((folded, was_folded))
        if any(type(it) is e.Snapshot and low < it.id <= high for it in branch):
            return None
    for at in range(size, len(branch)):
        entry = branch[at]
        if type(entry) is e.Snapshot:
            if entry.id <= folded or any(source.kind == "tool" for source in entry.sources):
                return None
        elif type(entry) is e.Unlogged:
            return None
        elif type(entry) is e.Reply:
            while at and branch[at - 1].id > entry.call.seen:
                if type(branch[at := at - 1]) in _HOLD_BLOCKS:
                    return None  # It was written during the call, so the reply goes before it.
    return branch[size:]


class _Placing:
    def __init__(self, layout: Layout, earlier: Layout) -> None:
        self.layout, self.history, self.earlier = layout, layout.history, earlier.by_id
        self.states, self.folded = States(layout), _fold_point(layout.history)
        self.first = len(layout.blocks)

    def add_all(self) -> None:
        layout, standing = self.layout, self.history.standing
        self._head()
        end_of_covered = len(layout.blocks)
        for entry in _in_request_order(self.history.branch):
            self.add(entry)
            if entry.id in self.states.covered and type(entry) is not e.Result:
                end_of_covered = len(layout.blocks)
        # Summaries stand where the history that they replace ends.
        summaries = (it for made in standing.compactions for it in self._logged(made))
        layout.blocks[end_of_covered:end_of_covered] = [self._block(it, 0) for it in summaries]
        at = self._first_said()
        if at is not None and type(layout.blocks[at].logged.entry) is e.Reply:
            opening = Block(_OPENING, "conversation", "included", _OPENING.content)
            layout.by_id["0"] = opening.or_else(self.earlier.get("0"))
            layout.blocks.insert(at, layout.by_id["0"])

    def add(self, entry: e.Entry) -> None:
        layout, blocks = self.layout, self._logged(entry)
        if type(entry) is e.Reply:
            layout.step += 1
            # Each call is answered at once, by a stand-in that its result will replace.
            calls = [it for it in blocks if it.kind == "toolCall"]
            blocks = [*blocks, *(result_of(call, None) for call in calls)]
        elif type(entry) is e.Result and blocks[0].call:
            awaited = layout.by_id.pop(e.awaited_id(entry.call))
            at = len(layout.blocks) - 1
            while layout.blocks[at] is not awaited:
                at -= 1
            self._put(at, self._block(blocks[0], awaited.step))
            return
        elif type(entry) is e.Snapshot:
            late = entry.id > self.folded
            notes = (as_note(it) for it in blocks if late and it.kind != "tool")
            blocks = [note for note in notes if note.content.piece]
        elif type(entry) not in _HOLD_BLOCKS:
            return
        for logged in blocks:
            layout.blocks.append(self._block(logged, layout.step))

    def restate(self, changed: set[str]) -> None:
        """A result's state also depends on its call's, and on those of the blocks it quotes."""
        calls = {name.removesuffix(".0") for name in changed}
        for at, block in enumerate(self.layout.blocks if changed else ()):
            logged = block.logged
            if logged is _OPENING:
                continue
            if logged.id in changed or (
                logged.outcome
                and (logged.outcome.quotes or (logged.call and logged.call.id in calls))
            ):
                new = self._block(logged, block.step)
                if new is not block:
                    self._put(at, new)

    def opens_well(self) -> bool:
        """A request opens with the user's words, or with a stand-in exactly if it has none."""
        at = self._first_said()
        replies = at is not None and type(self.layout.blocks[at].logged.entry) is e.Reply
        if "0" not in self.layout.by_id:
            return not replies
        return replies and at is not None and self.layout.blocks[at - 1].logged is _OPENING

    def _first_said(self) -> int | None:
        said = (at for at, it in enumerate(self.layout.blocks) if it.sent and it.step >= 0)
        return next((at for at in said if self.layout.blocks[at].logged is not _OPENING), None)

    def _head(self) -> None:
        """Each source as it stood at the last fold. A change of tools cannot wait for one."""
        newest: dict[str, LoggedBlock] = {}
        for entry in self.history.branch:
            if type(entry) is e.Snapshot:
                for logged in self._logged(entry):
                    if entry.id <= self.folded or logged.kind == "tool":
                        first = newest.get(logged.target)
                        newest[logged.target] = replace(logged, id=first.id) if first else logged
            elif type(entry) is e.Unlogged:
                self.layout.blocks.append(self._block(self._logged(entry)[0], -1))
        present = [it for it in newest.values() if it.source and not it.source.gone]
        for kinds in _HEAD_ORDER:
            step = 0 if kinds[0] in ("date", "pin") else -1
            for logged in present:
                if logged.kind in kinds and (logged.kind == "tool" or logged.content.piece):
                    self.layout.blocks.append(self._block(logged, step))

    def _logged(self, entry: e.Entry) -> Sequence[LoggedBlock]:
        return self.history.blocks.get(entry.id, ())

    def _block(self, logged: LoggedBlock, step: int) -> Block:
        block = self.states.block(logged, step).or_else(self.earlier.get(logged.id))
        self.layout.by_id[logged.id] = block
        return block

    def _put(self, at: int, block: Block) -> None:
        self.layout.blocks[at], self.first = block, min(self.first, at)


def _fold_point(history: History) -> float:
    """Sources up to this entry are in the head. Until Tare's first call, all of them are."""
    trail, compaction = history.trail, history.standing.compaction
    first = float("inf") if trail.first_seen is None else trail.first_seen
    return max(first, trail.fold, compaction.id if compaction else 0)


def _in_request_order(branch: list[e.Entry]) -> list[e.Entry]:
    """What was written during a call comes after its reply, so the next request extends it."""
    ordered: list[e.Entry] = []
    for entry in branch:
        at = len(ordered)
        while type(entry) is e.Reply and at and type(ordered[at - 1]) not in (e.Reply, e.Result):
            if ordered[at - 1].id <= entry.call.seen:
                break
            at -= 1
        ordered.insert(at, entry)
    return ordered
