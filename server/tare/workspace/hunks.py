"""A change to a text as hunks, and where each one stands in the text as it now is."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

from tare.workspace.gaps import gap_is_plain
from tare.workspace.line_changes import Change, Lines, added_and_removed, hunks, line_changes

Standing = Literal["open", "undone", "overwritten"]

HUNK_ID = re.compile(r"[0-9a-f]{10}(-\d+)?")

_JOINED_ACROSS = 2
_CONTEXT = 3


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
            as_new = gap_is_plain(change, since_new, old, new, now)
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


def _diff(old: Lines, new: Lines, change: Change) -> str:
    start = max(change.start - _CONTEXT, 0)
    above, below = old[start : change.start], old[change.end : change.end + _CONTEXT]
    first = start + 1, max(change.new_start - len(above), 0) + 1
    sides = old[change.start : change.end], new[change.new_start : change.new_end]
    return hunks([*above, *sides[0], *below], [*above, *sides[1], *below], _CONTEXT, first)
