"""A change to a text as hunks, and where each one stands in the text as it now is."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import Literal, NamedTuple

from tare.workspace.line_changes import Change, Lines, added_and_removed, hunks, line_changes

Standing = Literal["open", "undone", "overwritten"]

HUNK_ID = re.compile(r"[0-9a-f]{10}(-\d+)?")

_JOINED_ACROSS = 2
_CONTEXT = 3
_AN_EDIT = 0.6
_COMPARED = 200
_NEAR = 3


class Hunk(NamedTuple):
    id: str
    """From its lines and their neighbours, so the same in a turn's list and in the session's."""
    standing: Standing
    at: int
    """Where it begins in the present text, counted from 0."""
    old: Lines
    new: Lines
    added: int
    removed: int
    diff: str

    @property
    def size(self) -> int:
        """In the present text."""
        return len(self.old if self.standing == "undone" else self.new)


def hunks_in(name: str, old: Lines, new: Lines, now: Lines) -> list[Hunk]:
    """Those that made `new` of `old`."""
    made, since_new = line_changes(old, new), line_changes(new, now)
    since_old = line_changes(old, now) if since_new else made
    found, alike = [], Counter[str]()
    for change in _joined(made, old):
        was, became = old[change.start : change.end], new[change.new_start : change.new_end]
        digest = name_of(name, "".join(was), "".join(became), *_neighbours(old, change))
        alike[digest] += 1
        at, as_new = _followed(since_new, change.new_start, change.new_end)
        earlier_at, as_old = _followed(since_old, change.start, change.end)
        if as_new and as_old:  # Among like lines, a comparison can put a change in either place.
            without = [*now[:at], *was, *now[at + len(became) :]]
            nearer = sum(added_and_removed(old, now)) - sum(added_and_removed(old, without))
            as_new = nearer > 0 or (nearer == 0 and bool(was and became))
        elif as_new and not became:
            as_new = _gap_is_plain(change.new_start, was, since_new, new, now)
        standing: Standing = "open" if as_new else "undone" if as_old else "overwritten"
        at = earlier_at if standing == "undone" else at
        counts = added_and_removed(was, became)
        diff = _diff(old, new, change)
        found.append(Hunk(f"{digest}-{alike[digest]}", standing, at, was, became, *counts, diff))
    return found


def name_of(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:10]


def reverted(now: Lines, chosen: Sequence[Hunk]) -> list[str]:
    """The present text without those of the hunks that are open."""
    lines, end = [*now], len(now)
    for hunk in sorted(chosen, key=lambda it: -it.at):
        if hunk.standing == "open" and hunk.at + hunk.size <= end:
            lines[hunk.at : hunk.at + hunk.size], end = hunk.old, hunk.at
    # A last line without its end must not run into what has been put after it since.
    ending = "\r\n" if now and now[0].endswith("\r\n") else "\n"
    return [*(it if it.endswith("\n") else it + ending for it in lines[:-1]), *lines[-1:]]


def _joined(changes: list[Change], old: Lines) -> list[Change]:
    """Changes with only a line or two between them are one thought."""
    joined: list[Change] = []
    for change in changes:
        between = old[joined[-1].end : change.start] if joined else None
        if between is not None and sum(bool(it.strip()) for it in between) < _JOINED_ACROSS:
            joined[-1] = joined[-1]._replace(end=change.end, new_end=change.new_end)
        else:
            joined.append(change)
    return joined


def _neighbours(old: Lines, change: Change) -> list[str]:
    """They tell one change from the same one elsewhere. Changing one of them would join it."""
    sides = range(change.start - 1, -1, -1), range(change.end, len(old))
    filled = ((old[at] for at in side if old[at].strip()) for side in sides)
    return ["".join(islice(side, _JOINED_ACROSS)) for side in filled]


def _followed(changes: list[Change], start: int, end: int) -> tuple[int, bool]:
    """Where a slice begins after the changes, and whether they left it alone."""
    at, untouched = start, True
    for change in changes:
        if start == end == change.start == change.end or (
            change.start < end and start < change.end
        ):
            untouched = False
        elif change.end <= start:
            at = start + change.new_end - change.end
        else:
            break
    return at, untouched


def _gap_is_plain(gap: int, removed: Lines, since: list[Change], new: Lines, now: Lines) -> bool:
    """Whether removed lines still have one place to go back to, and are not back already."""
    for change in (it for it in since if gap in (it.start, it.end)):
        was, became = new[change.start : change.end], now[change.new_start : change.new_end]
        if any(line in removed and any(map(str.isalnum, line)) for line in became):
            return False
        step = 1 if change.start == gap else -1
        old_near, near = (
            [it for it in side[::step] if it.strip()][:_NEAR] for side in (was, became)
        )
        # If the gap's neighbour is gone, so may be what the lines belonged to. And a line that is
        # no edit of that neighbour could belong on either side of them.
        if (old_near or near) and not (old_near and near and _is_edit(old_near[0], near[0])):
            return False
        edges = [*removed[:_NEAR], *removed[-_NEAR:]]
        if any(_likeness(it, edges) > max(_likeness(it, old_near), _AN_EDIT) for it in near):
            return False  # One is back, with a change.
    return True


def _is_edit(old: str, new: str) -> bool:
    """Most of the shorter line is in the longer, in runs of several characters."""
    matcher = _matcher(old, new)
    shorter = min(len(old.strip()), len(new.strip()), _COMPARED)
    runs = (it.size for it in matcher.get_matching_blocks() if it.size >= min(shorter, 3))
    return sum(runs) >= _AN_EDIT * shorter


def _likeness(line: str, others: Lines) -> float:
    return max((_matcher(line, other).ratio() for other in others), default=0)


def _matcher(one: str, other: str) -> SequenceMatcher[str]:
    return SequenceMatcher(None, one.strip()[:_COMPARED], other.strip()[:_COMPARED], autojunk=False)


def _diff(old: Lines, new: Lines, change: Change) -> str:
    start = max(change.start - _CONTEXT, 0)
    above, below = old[start : change.start], old[change.end : change.end + _CONTEXT]
    first = start + 1, max(change.new_start - len(above), 0) + 1
    sides = old[change.start : change.end], new[change.new_start : change.new_end]
    return hunks([*above, *sides[0], *below], [*above, *sides[1], *below], _CONTEXT, first)
