"""Whether removed lines can still go back, after later changes around the gap that they left.

Git calls any change that touches the gap a conflict. This lets through those that only reword it.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from tare.workspace.line_changes import Change, Lines

_NEARBY = 10
_COMPARED = 200
_ALIKE, _NEARLY_THE_SAME = 0.5, 0.8
_FIRST_WORD = re.compile(r"\W*\w*")


def gap_is_plain(
    removal: Change, since: Sequence[Change], old: Lines, new: Lines, now: Lines
) -> bool:
    """`removal` is among the changes that made `new` of `old`, and `since` made `now` of that."""
    gap, removed = removal.new_start, _filled(old[removal.start : removal.end])
    nearby = [it for it in since if it.start - _NEARBY <= gap <= it.end + _NEARBY]
    added = {line for it in nearby for line in _filled(now[it.new_start : it.new_end])}
    telling = {line for line in removed if any(map(str.isalnum, line))}
    others = (line.strip() for at, line in enumerate(old) if not removal.start <= at < removal.end)
    if telling and telling <= added and telling.difference(others):
        return False  # They are back, a little way off.
    for change in (it for it in nearby if gap in (it.start, it.end)):
        was = _filled(new[change.start : change.end])
        became = _filled(now[change.new_start : change.new_end])
        edge = 0 if change.start == gap else -1
        if not (telling.isdisjoint(became) and _keeps_the_place(removed, was, became, edge)):
            return False
    return True


def _keeps_the_place(removed: Lines, was: Lines, became: Lines, edge: int) -> bool:
    """`edge` is the index of the gap's neighbour."""
    if len(became) > len(was):  # Unless it was only wrapped, the gap could be between any two.
        return _likeness(*("".join(it).replace(" ", "") for it in (was, became))) > _NEARLY_THE_SAME
    if not became:  # The lines may have belonged to what is gone, unless it was of their kind.
        return not was or (len(was) == 1 and any(_start_alike(was[0], it) for it in removed))
    likeness = _likeness(was[edge], became[edge])
    ends = (*removed[:1], *removed[-1:])
    if any(_likeness(it, became[edge]) > max(likeness, _NEARLY_THE_SAME) for it in ends):
        return False  # One is back, with a change.
    return likeness >= _ALIKE or _start_alike(was[edge], became[edge])


def _filled(lines: Lines) -> list[str]:
    return [*filter(None, map(str.strip, lines))]


def _start_alike(one: str, other: str) -> bool:
    return _FIRST_WORD.findall(one)[:1] == _FIRST_WORD.findall(other)[:1]


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:_COMPARED], other[:_COMPARED], autojunk=False).ratio()
