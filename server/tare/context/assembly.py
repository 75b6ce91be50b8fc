"""From a log to the Context of its next request. Pure: no clock, disk or network."""

from collections.abc import Sequence

from tare.context.breakpoints import place_breakpoints
from tare.context.history import Standing, standing_of
from tare.context.origins import Origins, text_content
from tare.context.reasoning import settle_reasoning
from tare.schema import entries as e
from tare.schema.blocks import Block, Context, Origin, State
from tare.schema.models import Profile
from tare.schema.prompt import CallPiece, ResultPiece, TextPiece

_SECTIONS: dict[str, e.Section] = {"tool": "tools", "pin": "pins"}
_OPENING = Origin(
    "0", e.Entry(type="note"), "note", "opening", text_content("[The conversation continues.]")
)
_QUOTED = e.Stub(text="[recalled text excluded by user]")


def assemble(
    entries: Sequence[e.Entry],
    profile: Profile,
    origins: Origins | None = None,
    *,
    as_recorded: bool = False,
) -> Context:
    """`as_recorded` keeps what an imported agent sent and Tare cannot, to explain its calls."""
    origins = origins or Origins()
    branch = origins.branch(entries)
    standing = standing_of(entries, branch)
    assembly = _Assembly(branch, standing, profile, origins, as_recorded)
    context = Context(profile, entries, branch, assembly.run())
    context.compaction, context.withdrawn = assembly.compaction, assembly.withdrawn
    settle_reasoning(context, standing.reasoning_from, as_recorded)
    place_breakpoints(context)
    return context


class _Assembly:
    def __init__(
        self,
        branch: list[e.Entry],
        standing: Standing,
        profile: Profile,
        origins: Origins,
        as_recorded: bool,
    ) -> None:
        self.branch, self.standing, self.profile, self.origins = branch, standing, profile, origins
        self.compaction = standing.compactions[-1] if standing.compactions else None
        self.withdrawn = bool(self.compaction and standing.is_withdrawn(self.compaction))
        self.covered = set(self.compaction.covers if self.compaction else ())
        self.folded = _fold_point(branch, self.compaction)
        self.blocks: list[Block] = []
        self.step = 0
        self.call_ids: set[str] = set()
        self.as_recorded = as_recorded
        self.has_tools, self.takes_images = as_recorded, profile.images

    def run(self) -> list[Block]:
        self._head()
        self._conversation()
        first = next((b for b in self.blocks if b.sent and b.step >= 0), None)
        if first and isinstance(first.origin.entry, e.Reply):
            opening = Block(_OPENING, "conversation", "included", _OPENING.content)
            self.blocks.insert(self.blocks.index(first), opening)
        return self.blocks

    def _head(self) -> None:
        """Each source as it stood at the last fold. A change of tools cannot wait for one."""
        first_ids: dict[str, str] = {}
        newest: dict[str, Origin] = {}
        for entry in self.branch:
            if type(entry) is e.Snapshot:
                for origin in self.origins.of(entry):
                    if entry.id <= self.folded or origin.kind == "tool":
                        first_id = first_ids.setdefault(origin.target, origin.id)
                        newest[origin.target] = self.origins.with_id(origin, first_id)
            elif type(entry) is e.Unlogged:
                why = "explains the imported calls; no part of the next request"
                self.blocks.append(Block(self.origins.of(entry)[0], "system", "dropped", None, -1))
                self.blocks[-1].why = why
        present = [origin for origin in newest.values() if origin.source and not origin.source.gone]
        for kinds in (("instruction", "skill", "memory"), ("tool",), ("date",), ("pin",)):
            self.step = 0 if kinds[0] in ("date", "pin") else -1
            for origin in present:
                if origin.kind in kinds:
                    self._source(origin)

    def _source(self, origin: Origin) -> None:
        if origin.kind != "tool" and origin.content.piece is None:
            return
        block = Block(origin, _SECTIONS.get(origin.kind, "system"), "included", None, self.step)
        if origin.target in self.standing.excluded:
            block.state = "excluded"
        elif origin.kind == "tool" and not self.profile.tools:
            block.state, block.why = "dropped", "this model takes no tools"
        else:
            block.sent = origin.content
            self.has_tools = self.has_tools or origin.kind == "tool"
        self.blocks.append(block)

    def _conversation(self) -> None:
        ordered = _in_request_order(self.branch)
        results = {entry.call: entry for entry in reversed(ordered) if type(entry) is e.Result}
        answered: set[int] = set()  # By identity, which is quicker to read than a model's field.
        summary_at = len(self.blocks)
        for entry in ordered:
            kind = type(entry)
            if type(entry) is e.Reply:
                answered.update(self._reply(entry, results))
            elif kind is e.UserMessage or kind is e.Note:
                for origin in self.origins.of(entry):
                    self._add(origin, entry.id in self.covered)
            elif kind is e.Result:
                if id(entry) not in answered:
                    self._withhold(self.origins.of(entry)[0], "dropped", "its call is missing")
                continue
            elif kind is e.Snapshot and entry.id > self.folded:
                for origin in self.origins.of(entry):
                    if origin.kind != "tool":
                        self._source(self.origins.as_note(origin))
            if self.covered and entry.id in self.covered:
                summary_at = len(self.blocks)
        self._summaries(summary_at)

    def _reply(self, reply: e.Reply, results: dict[str, e.Result]) -> list[int]:
        """Its parts, then a result for each call. Returns the result entries that it took."""
        self.step += 1
        covered = bool(self.covered) and reply.id in self.covered
        calls = []
        for origin in self.origins.of(reply):
            if isinstance(piece := origin.content.piece, CallPiece):
                if piece.call_id in self.call_ids:
                    origin = self.origins.renamed(origin)
                self.call_ids.add(piece.call_id)
                calls.append(origin)
            self._add(origin, covered)
        for call in calls:
            self._add(self.origins.result(call, results.get(call.id)), covered)
        return [id(results[call.id]) for call in calls if call.id in results]

    def _summaries(self, at: int) -> None:
        """They stand where the history that they replace ends."""
        tail = self.blocks[at:]
        del self.blocks[at:]
        self.step = 0
        for compaction in self.standing.compactions:
            for origin in self.origins.of(compaction):
                if self.standing.is_withdrawn(compaction):
                    why = "withdrawn, as a block that it covers was excluded or included"
                    self._withhold(origin, "dropped", why)
                else:
                    self._add(origin, compaction is not self.compaction)
        self.blocks += tail

    def _withhold(self, origin: Origin, state: State, why: str) -> None:
        state = "excluded" if origin.id in self.standing.excluded else state
        self.blocks.append(Block(origin, "conversation", state, None, self.step, why))

    def _add(self, origin: Origin, covered: bool) -> None:
        standing = self.standing
        block = Block(origin, "conversation", "included", origin.content, self.step)
        self.blocks.append(block)
        block.restored = origin.id in standing.restored
        stub = standing.excluded.get(origin.id)
        if stub is None and origin.call and standing.excluded:  # Excluded while it was running?
            stub = standing.excluded.get(e.awaited_id(origin.call.id))
        if stub is None and origin.outcome and origin.outcome.quotes:
            quoted = next((it for it in origin.outcome.quotes if it in standing.excluded), None)
            if quoted:
                stub, block.why = _QUOTED, f"it recalls block {quoted}, which is excluded"
        if stub is not None:
            block.state = "excluded"
        elif covered:
            block.state = "compacted"
        elif (stub := standing.pruned.get(origin.id)) is not None:
            block.state = "pruned"
        if covered:
            block.sent = None
            return
        if stub is not None:
            hidden = origin.call and origin.call.id in standing.excluded
            text = stub.anonymous if hidden and stub.anonymous else stub.text
            block.sent = self.origins.stand_in(origin, text) if text else None
        if not (self.has_tools and self.takes_images):
            self._fit_to_model(block)

    def _fit_to_model(self, block: Block) -> None:
        """Images need a model that takes them, and calls need a request that has tools."""
        if block.sent is None:
            return
        origin, piece = block.origin, block.sent.piece
        shows_image = isinstance(piece, TextPiece | ResultPiece) and piece.image
        if shows_image and not self.profile.images and not self.as_recorded:
            text = f"{block.sent.text}\n[image left out: this model takes none]"
            block.sent, block.why = self.origins.stand_in(origin, text), "image left out"
        if not self.has_tools and isinstance(piece, CallPiece | ResultPiece):
            lead = "Called" if origin.kind == "toolCall" else "Result of"
            image = block.sent.piece.image if isinstance(block.sent.piece, ResultPiece) else None
            block.sent = text_content(f"[{lead} {origin.tool}]\n{block.sent.text}", image)


def _fold_point(branch: list[e.Entry], compaction: e.Compaction | None) -> float:
    """Sources up to this entry are in the head. Until Tare's first call, all of them are."""
    calls = (entry.call for entry in branch if type(entry) is e.Reply)
    first = next((call.seen for call in calls if call.request_hash), float("inf"))
    fold = next((entry.id for entry in reversed(branch) if type(entry) is e.Fold), 0)
    return max(first, fold, compaction.id if compaction else 0)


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
