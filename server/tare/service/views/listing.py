"""The inspector's rows, and their totals by section, file and turn."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count
from operator import is_not

from msgspec import Struct
from msgspec.structs import replace

from tare.agent.loading import loaded_by
from tare.context.blocks import Block, State
from tare.context.context import Context
from tare.schema.entries import Section
from tare.schema.text import one_line
from tare.service.views import labels
from tare.service.views.naming import name_of
from tare.service.views.rendered import Rendered
from tare.service.wire.base import toggle_of
from tare.service.wire.context import Row, Total

_SECTIONS: dict[Section, str] = {
    "system": "System prompt",
    "tools": "Tool definitions",
    "pins": "Pinned files",
    "conversation": "Conversation",
}
# Whether a block is sent, and what a click does to it.
_WORDS: dict[State, tuple[str, str]] = {
    "included": ("sent", "Exclude"),
    "excluded": ("not sent", "Include"),
    "pruned": ("stub only", "Include"),
    "compacted": ("in summary", "Exclude"),
    "dropped": ("not sent", "Keep out"),
}


class Listing(Struct, frozen=True):
    blocks: list[Block]
    """Those of the context that it was made from."""
    rows: list[Row]
    """Section by section."""
    places: dict[str, int]
    """In `rows`, by id."""
    sections: dict[str, Total]
    files: dict[str, Total]
    turns: dict[str, Total]
    kept_out: int


def listing_of(
    context: Context, folder: str, rendered: Rendered[Row], earlier: Listing | None
) -> Listing:
    """An exclusion changes only what a few blocks send, so then the earlier listing is amended."""
    blocks = context.blocks
    if earlier is None or len(earlier.blocks) != len(blocks):
        return _made(blocks, folder, rendered)
    changed = compress(count(), map(is_not, earlier.blocks, blocks))
    pairs = [(earlier.blocks[at], blocks[at]) for at in changed]
    if any(
        (was.logged, was.section, was.tokens) != (it.logged, it.section, it.tokens)
        for was, it in pairs
    ):
        return _made(blocks, folder, rendered)
    rows = earlier.rows.copy()
    sections, files, turns = earlier.sections.copy(), earlier.files.copy(), earlier.turns.copy()
    for was, block in pairs:
        at = earlier.places[block.id]
        row = rows[at] = _row(block, folder, rows[at].turn)
        for totals, name in ((sections, row.section), (files, row.path), (turns, row.turn)):
            if name:
                totals[name] = plus(totals[name], block.sent_tokens - was.sent_tokens)
    return replace(earlier, blocks=blocks, rows=rows, sections=sections, files=files, turns=turns)


def total_of(name: str, label: str, blocks: Sequence[Block | Row]) -> Total:
    weight = sum([block.sent_tokens for block in blocks])
    return Total(id=name, label=label, count=len(blocks), sent_tokens=weight)


def plus(total: Total, tokens: int, blocks: int = 0) -> Total:
    sums = {"sent_tokens": total.sent_tokens + tokens, "count": total.count + blocks}
    return replace(total, **sums)


def _made(blocks: list[Block], folder: str, rendered: Rendered[Row]) -> Listing:
    turn_of, turn, kept_out = {}, None, 0
    for block in blocks:
        logged = block.logged
        if logged.kind in ("user", "attachment"):
            turn = str(logged.entry.id)
        turn_of[block] = None if logged.kind in ("summary", "ledger", "unlogged") else turn
        kept_out += logged.outcome.kept_out if logged.outcome else 0
    sections: dict[Section, list[Row]] = {section: [] for section in _SECTIONS}
    files, turns = defaultdict(list), defaultdict(list)
    for row in rendered.of(blocks, lambda block: _row(block, folder, turn_of[block])).values():
        sections[row.section].append(row)
        if row.path:
            files[row.path].append(row)
        if row.turn:
            turns[row.turn].append(row)
    rows = [row for own in sections.values() for row in own]
    ranked = sorted(files.items(), key=lambda it: -sum([row.tokens for row in it[1]]))
    return Listing(
        blocks,
        rows,
        {row.id: at for at, row in enumerate(rows)},
        {name: total_of(name, label, sections[name]) for name, label in _SECTIONS.items()},
        {path: total_of(path, one_line(path, 1000), own) for path, own in ranked},
        {
            name: total_of(name, f"Turn {number}: {own[0].label}", own)
            for number, (name, own) in enumerate(turns.items(), 1)
        },
        kept_out,
    )


@lru_cache(maxsize=1)  # Neighbours mostly share their minute.
def _clock(minute: float) -> str:
    return labels.clock(minute * 60)


def _row(block: Block, folder: str, turn: str | None) -> Row:
    logged, loaded, source = block.logged, loaded_by(block), block.logged.source
    name = name_of(logged, folder)
    status, toggle_label = _WORDS[block.state]
    is_pin = source and source.kind == "pin" and not source.gone
    return Row(
        id=logged.id,
        section=block.section,
        kind=logged.kind,
        label=one_line(f"loaded {', '.join(loaded)}", 400) if loaded else name.label,
        tokens=block.tokens,
        sent_tokens=block.sent_tokens,
        state=block.state,
        toggle=toggle_of(block.state),
        role=labels.role(logged),
        time=_clock(logged.entry.time // 60),
        tag=labels.tag(block),
        heavy=False,
        ending=name.ending if name.path else "",
        status=status,
        toggle_label=toggle_label,
        path=name.path,
        turn=turn,
        unpin=f"/unpin {logged.target}" if is_pin else None,
    )
