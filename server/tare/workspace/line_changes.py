"""Comparing versions of a text by lines: hunks, following a range, and three-way merges.

The merge is not a library's: `merge3` is under the GPL, and `three-merge` merges characters, so it
would splice two edits of one line where a rewind must leave the file alone.
"""

import difflib
import hashlib
import marshal
from collections import Counter
from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache, cached

Lines = Sequence[str]

_MOST_PAIRS = 1_000_000
_REMEMBERED_CHANGES = 10_000


class Change(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def line_changes(old: Lines, new: Lines) -> list[Change]:
    # difflib is quadratic at worst, and most edits leave both ends of a file alone.
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(before) * len(after) <= _MOST_PAIRS:
        found = [*_matched(before, after)]
    elif anchor := _anchor(before, after):
        found = line_changes(before[: anchor[0]], after[: anchor[1]])
        found += _moved(line_changes(before[anchor[0] :], after[anchor[1] :]), *anchor)
    else:
        found = [Change(0, len(before), 0, len(after))]
    return _moved(found, head, head)


def _digest(lines: Lines) -> bytes:
    return hashlib.sha256(marshal.dumps(tuple(lines), 2)).digest()


@cached(
    LRUCache(_REMEMBERED_CHANGES, lambda found: 1 + len(found)),
    key=lambda old, new: (_digest(old), _digest(new)),
    lock=Lock(),
)
def _matched(old: Lines, new: Lines) -> tuple[Change, ...]:
    """A turn's summary, its review and its diff all compare the same versions."""
    opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return tuple(Change(*places) for tag, *places in opcodes if tag != "equal")


def _anchor(old: Lines, new: Lines) -> tuple[int, int] | None:
    """Where to divide a large comparison: at the middle one of the lines that each has once."""
    in_old, in_new = Counter(old), Counter(new)
    unique = [at for at, line in enumerate(old) if in_old[line] == 1 == in_new[line]]
    middle = unique[len(unique) // 2] if unique else None
    return None if middle is None else (middle, new.index(old[middle]))


def _moved(changes: list[Change], old: int, new: int) -> list[Change]:
    return [Change(a + old, b + old, c + new, d + new) for a, b, c, d in changes]


def hunks(old: Lines, new: Lines, context: int, first: tuple[int, int] = (1, 1)) -> str:
    """The body of a unified diff. Lines keep their ends; `first` numbers each side's first."""
    groups: list[list[Change]] = []
    for change in line_changes(old, new):
        if not groups or change.start - groups[-1][-1].end > 2 * context:
            groups.append([])
        groups[-1].append(change)
    out = []
    for group in groups:
        at = start = max(group[0].start - context, 0)
        end = min(group[-1].end + context, len(old))
        new_start = start + group[0].new_start - group[0].start
        new_end = end + group[-1].new_end - group[-1].end
        out.append(f"@@ -{_span(start, end, first[0])} +{_span(new_start, new_end, first[1])} @@\n")
        for change in group:
            out += [f" {line}" for line in old[at : change.start]]
            out += [f"-{line}" for line in old[change.start : change.end]]
            out += [f"+{line}" for line in new[change.new_start : change.new_end]]
            at = change.end
        out += [f" {line}" for line in old[at:end]]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in out
    )


def added_and_removed(old: Lines, new: Lines) -> tuple[int, int]:
    changes = line_changes(old, new)
    return sum(it.new_end - it.new_start for it in changes), sum(
        it.end - it.start for it in changes
    )


def follow_range(old: Lines, new: Lines, start: int, end: int) -> tuple[int, int] | None:
    """Where the slice `old[start:end]` lies in `new`; None if nothing is left of it."""
    block = old[start:end]
    if len(found := _places(block, new)) == 1 and len(_places(block, old)) == 1:
        return found[0], found[0] + len(block)
    new_start, new_end = start, end
    for change in line_changes(old, new):
        growth = (change.new_end - change.new_start) - (change.end - change.start)
        if change.end <= start:
            new_start += growth
        elif change.start < start and growth:
            new_start = change.new_start
        if change.start < end:
            new_end = new_end + growth if change.end <= end or not growth else change.new_end
    return (new_start, new_end) if new_start < new_end else None


def merge(base: Lines, ours: Lines, theirs: Lines) -> list[str] | None:
    """Both sides' changes to `base`; None if they change the same lines."""
    edits = {
        (change.start, change.end, tuple(side[change.new_start : change.new_end]))
        for side in (ours, theirs)
        for change in line_changes(base, side)
    }
    merged: list[str] = []
    last = (-1, 0)
    for start, end, lines in sorted(edits):
        if start < last[1] or (start, end) == last:
            return None
        merged += [*base[last[1] : start], *lines]
        last = start, end
    merged += base[last[1] :]
    # A last line without its end would run into the lines that the other side put after it.
    return merged if all(line.endswith("\n") for line in merged[:-1]) else None


def _shared(old: Lines, new: Lines) -> int:
    differing = (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _span(start: int, end: int, first: int) -> str:
    return f"{start + first - (start == end)},{end - start}"


def _places(block: Lines, lines: Lines) -> list[int]:
    starts = (n for n, line in enumerate(lines) if line == block[0])
    return [n for n in starts if lines[n : n + len(block)] == block]
