"""Each tool call with its result as one row, and reads in a row as a group."""

from collections.abc import Mapping
from typing import NamedTuple

from tare.context.blocks import Block
from tare.runtime.events import CallStatus
from tare.schema.entries import is_awaited
from tare.schema.text import counted
from tare.service.views import outcomes
from tare.service.wire.transcript import CallState, Work

_UNSEEN = ("toolCall", "reasoning", "note", "date")
_GROUPED = ("done", "running", "waiting")


class Row(NamedTuple):
    """The fields of a `CallRow`, quick to make and to compare."""

    status: CallState
    title: str
    work: Work
    tokens: int
    result: str | None = None
    excerpt: str = ""
    group: str | None = None
    group_title: str = ""


def row_of(result: Block, told: outcomes.Told) -> Row:
    """Without the weight of the call."""
    assert result.logged.call
    work = outcomes.work_of(result.logged.call)
    return Row(told.status, told.title, work, result.tokens, result.id, told.excerpt)


def rows_of(
    blocks: Mapping[Block, tuple[object, Row | None]],
    open_calls: Mapping[str, CallStatus | None],
    folder: str,
) -> dict[str, Row]:
    """By the call's id."""
    rows: dict[str, Row] = {}
    weights: dict[str, int] = {}
    runs: list[list[str]] = [[]]
    for block, (_, row) in blocks.items():
        logged = block.logged
        if row and (call := logged.call):
            weight = weights.get(call.id, 0)
            if call.id in open_calls and is_awaited(logged.id):
                now = open_calls[call.id]
                status: CallState = "waiting" if now is None or now == "ended" else now
                whole = Row(status, outcomes.title_of(call, folder), row.work, weight)
            else:
                whole = Row(row[0], row[1], row[2], row[3] + weight, row[4], row[5])
            rows[call.id] = whole
            if whole.work in ("read", "search") and whole.status in _GROUPED:
                runs[-1].append(call.id)
                continue
        elif logged.kind == "toolCall":
            weights[logged.id] = block.tokens
        if runs[-1] and logged.kind not in _UNSEEN:
            runs.append([])
    for run in (it for it in runs if len(it) > 1):
        title = _group_title([rows[name] for name in run])
        for name in run:
            rows[name] = rows[name]._replace(group=run[0], group_title=title * (name == run[0]))
    return rows


def _group_title(rows: list[Row]) -> str:
    reads = [row.title.rpartition(", ")[0] or row.title for row in rows if row.work == "read"]
    searches = len(rows) - len(reads)
    parts = [f"read {counted(len({*reads}), 'file')}"] if reads else []
    parts += [f"searched {'once' if searches == 1 else f'{searches:,} times'}"] * bool(searches)
    return ", ".join(parts)
