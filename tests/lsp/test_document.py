"""The transcript as Markdown: what a row shows, and that its edits keep a copy current."""

import random

from tare.service.views.document import TranscriptDocument
from tare.service.wire.transcript import (
    CallRow,
    Item,
    Placed,
    Transcript,
    TranscriptChanged,
)
from tests.client import status_with

STATUS = status_with()
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -9,2 +9,2 @@\n same\n-old\n+new\n@@ -40 +40 @@\n-x\n+y\n"


def call(name, title, status="done", **row):
    made = CallRow(status=status, title=title, work="other", tokens=7, **row)
    return Item(id=name, kind="toolCall", role="call", text="{}", is_block=True, call=made)


def result(name, within, text="", **more):
    return Item(
        id=name, kind="toolResult", role="tool", text=text, is_block=True, within=within, **more
    )


def document(*items):
    return TranscriptDocument(Transcript(session_id="s", items=items, status=STATUS))


def in_view(whole):
    hidden = {n for it in whole.marks for n in range(it.line + 1, it.line + it.fold)}
    return [line for n, line in enumerate(whole.lines) if line and n not in hidden]


def test_a_state_is_said_once_and_a_reason_is_kept():
    whole = document(
        call("1.1", "read a"),
        result("2", "1.1", state="excluded", tag="excluded"),
        Item(id="3", kind="user", role="you", is_block=True, state="pruned", tag="pruned: old"),
    ).whole()
    assert in_view(whole) == ["### ✓ read a · excluded", "## you · pruned"]
    assert [it.note for it in whole.marks] == ["7 tokens", "0 tokens · pruned: old"]


def test_calls_keep_their_order_and_show_only_a_diff_or_why_they_failed():
    whole = document(
        Item(id="1", kind="user", role="you", text="Later", queued=True),
        call("2.1", "read a", group="2.1", group_title="read 2 files"),
        call("2.2", "read b", group="2.1"),
        call("2.3", "pytest: 1 failed", "failed", excerpt="FAILED one"),
        call("2.4", "edit a.py"),
        result("3", "2.4", diff=DIFF),
        result("4", "2.3", "noise\nFAILED one"),
        result("5", "2.2", "text of b"),
        result("6", "2.1", "text of a"),
    ).whole()
    assert in_view(whole) == [
        "### ✓ read 2 files",
        "### ✗ pytest: 1 failed",
        "    FAILED one",
        "### ✓ edit a.py",
        "     9   same",
        "    10 - old",
        "    10 + new",
        "     ⋮",
        "    40 - x",
        "    40 + y",
        "## you · queued",
        "Later",
    ]
    assert whole.lines.index("text of a") < whole.lines.index("text of b")
    assert [it.block for it in whole.marks] == [None, "6", "5", "4", "3", None]


def test_edits_and_marks_keep_a_copy_current_as_groups_come_and_go():
    chance, shown = random.Random(1), document()
    lines, folds, held = [], {}, []
    for _ in range(60):
        items, grouped = [], chance.randrange(5)
        for n in range(chance.randrange(1, 5)):
            group = {"group": "0.1", "group_title": "reads" * (n == 0)} if n < grouped else {}
            items.append(call(f"{n}.1", f"read {n}", **group))
            items += [result(f"r{n}", f"{n}.1", "a\n" * chance.randrange(2))] * chance.randrange(2)
        ids = [it.id for it in items]
        placed = [
            Placed(after=after, item=it)
            for after, it in zip([None, *ids], items, strict=False)
            if it not in held
        ]
        removed = [it.id for it in held if it.id not in ids]
        news = TranscriptChanged(session_id="s", removed=removed, placed=placed, status=STATUS)
        change, held = shown.take(news), items
        for edit in change.edits:
            lines[edit.start : edit.end] = edit.lines
        folds = {name: it for name, it in folds.items() if name not in change.removed}
        folds |= {it.id: it.fold for it in change.marks}
        afresh = document(*items).whole()
        assert tuple(lines) == afresh.lines
        assert folds == {it.id: it.fold for it in afresh.marks}
