"""The Markdown lines of one row of the transcript: a message, an event or a tool call."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from tare.schema.text import one_line, split_lines
from tare.service.views.diffs import numbered
from tare.service.wire.transcript import CallRow, CallState, Item

_MARKDOWN = ("user", "assistant", "reasoning", "summary")
_SPEAKERS = {"user": "you", "assistant": "tare", "summary": "summary"}
_FOLDED = ("reasoning", "toolCall", "toolResult", "attachment", "ledger", "pin", "instruction")
_SIGNS = {"waiting": "○", "asking": "?", "running": "●", "done": "✓", "failed": "✗"}
_DIFF_SIGNS = {"added": "+", "removed": "-", "same": " "}
_LIVE_LINES = 5
_CODE = "    "
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")


class Segment(Struct, eq=False):
    item: Item
    """What a hover or a code action on it is about: for a tool call, its result."""
    lines: list[str]
    """The last is blank."""
    mark: dict[str, Any]
    """The fields of its `Mark`, by their names on the wire, but for its place."""
    tokens: int = 0
    members: Sequence["Segment"] = ()
    """For the heading of reads in a row: the segments that fold into it."""


def segment_of(item: Item, inner: Item | None) -> Segment:
    """`inner` is a call's result, or its output so far."""
    if item.call:
        return _call(item, item.call, inner)
    text = _clean(item.text)
    if item.kind in ("event", "error"):
        lead = "**Error:** " if item.kind == "error" else ""
        text += f" /open {item.child} shows its trace." if item.child else ""
        lines = [f"> {line}" for line in f"{lead}{text}".split("\n")]
        return Segment(item, [*lines, ""], _mark(item, item, note_of(item), 0))
    if item.kind in _SPEAKERS:
        name = f"## {_SPEAKERS[item.kind]}"
    else:
        name = f"### {item.role}" + f": {_clean(item.label)}" * (item.kind not in _MARKDOWN)
    when = "queued" if item.queued else item.time * (item.kind == "user")
    lines = [_joined(name, when, "failed" * item.is_error, _withheld(item))]
    if item.kind in _MARKDOWN:
        lines += closed(text.split("\n"))
    elif text:
        lines += fenced(text, "text")
    shown = _diff(item.diff) + _detail(item)
    fold = len(lines) + (not shown) if item.kind in _FOLDED and not item.live else 0
    note = _joined(_weight(item.tokens) * item.is_block, _tag(item))
    return Segment(item, [*lines, *shown, ""], _mark(item, item, note, fold), item.tokens)


def group_of(first: Item, members: Sequence[Segment]) -> Segment:
    assert first.call
    calls = [it for it in members if it.mark["status"]]
    status: CallState = "done" if all(it.mark["status"] == "done" for it in calls) else "running"
    out = sum(it.item.state != "included" for it in calls)
    weight = _weight(sum(it.tokens for it in members))
    note = _joined(weight, f"{out} not sent" * bool(out))
    item = Item(id=f"group-{first.id}", kind="toolCall", role=first.role)
    fold = 2 + sum(len(it.lines) for it in members[:-1]) + members[-1].mark["fold"]
    lines = [f"### {_SIGNS[status]} {first.call.group_title}", ""]
    return Segment(item, lines, _mark(item, item, note, fold) | {"status": status}, members=members)


def note_of(item: Item) -> str:
    """The weight and the tag, which stay in sight where a long heading is cut."""
    return _joined(_weight(item.tokens) * item.is_block, item.tag)


def _call(item: Item, call: CallRow, inner: Item | None) -> Segment:
    """The heading, the arguments and the output fold to one line. What follows stays in view."""
    block = inner if inner and inner.is_block else item
    title = f"### {_SIGNS.get(call.status, '⊘')} {_clean(call.title)}"
    lines = [_joined(title, _withheld(block)), *fenced(_clean(item.text), "json")]
    output, excerpt = _clean(inner.text) if inner else "", _clean(call.excerpt)
    if output and output != excerpt:
        lines += fenced(output, "text")
    if inner:
        lines += _detail(inner)
    quoted = excerpt.split("\n") if excerpt else []
    if inner and inner.live and output:
        quoted = output.split("\n")[-_LIVE_LINES:]
    shown = [_CODE + line for line in quoted] + _diff(block.diff)
    lines += [""] * bool(shown and lines[-1].startswith("*"))
    shown += _detail(item)
    note = _joined(_weight(call.tokens), _tag(block))
    mark = _mark(item, block, note, len(lines) + (not shown and not item.actions))
    return Segment(block, [*lines, *shown, ""], mark | {"status": call.status}, call.tokens)


def _mark(item: Item, block: Item, note: str, fold: int) -> dict[str, Any]:
    return {
        "id": item.id,
        "kind": item.kind,
        "state": block.state,
        "note": note,
        "folded": fold > 0,
        "fold": fold,
        "block": block.id if block.is_block else None,
        "status": None,
        "diff_of": (block.path or "") if block.diff else None,
        "queued": item.queued,
        "actions": item.actions,
    }


def _diff(diff: str | None) -> list[str]:
    if not diff:
        return []
    rows = numbered(diff)
    width = len(str(max((it.new or it.old or 0 for it in rows), default=0)))
    several = sum(it.kind == "file" for it in rows) > 1
    lines = []
    for kind, old, new, text in rows:
        if kind in _DIFF_SIGNS:
            lines.append(f"{new or old or '':>{width}} {_DIFF_SIGNS[kind]} {text}")
        elif kind != "file":
            lines.append(f"{'⋮':>{width}} {text}".rstrip())
        elif several:
            lines.append(f"▪ {text}")
    return [_CODE + _CONTROLS.sub("\ufffd", line) for line in lines]


def _detail(item: Item) -> list[str]:
    trace = f"; /open {item.child}" if item.child else ""
    return ["", f"*{one_line(item.detail, 300)}{trace}*"] if item.detail else []


def _withheld(item: Item) -> str:
    return "" if item.state == "included" else item.state


def _tag(item: Item) -> str:
    """Nothing, where the heading says as much."""
    return item.tag * (item.tag != item.state)


def _weight(tokens: int) -> str:
    return f"{tokens:,} token{'s' * (tokens != 1)}"


def _joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def _clean(text: str) -> str:
    if not text.replace("\n", "").isprintable():
        text = _CONTROLS.sub("\ufffd", "\n".join(split_lines(text)))
    return text.strip("\n")


def fenced(text: str, language: str) -> list[str]:
    runs = re.findall("`{3,}", text) if "```" in text else ()
    fence = "`" * max([3, *(len(run) + 1 for run in runs)])
    return [f"{fence}{language}", *text.split("\n"), fence]


def closed(lines: list[str]) -> list[str]:
    """A fence that a message leaves open must not swallow the rest of the document."""
    opened = ""
    for fence in filter(None, map(_FENCE.fullmatch, lines)):
        if not opened:
            opened = "" if fence[1][0] == "`" and "`" in fence[2] else fence[1]
        elif fence[1].startswith(opened) and not fence[2].strip():
            opened = ""
    return [*lines, opened] if opened else lines
