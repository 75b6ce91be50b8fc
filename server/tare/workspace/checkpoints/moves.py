"""Telling a file that a turn made from one that it moved in, of which there is no other copy."""

import functools
import os
from collections.abc import Mapping, Sequence

from tare.workspace.checkpoints.store import Difference, Store


def moved_in(store: Store, histories: Mapping[str, Sequence[Difference]]) -> set[str]:
    """The paths that came to hold such a file, through any later edits and renames."""
    changes = [change for history in histories.values() for change in history]
    arrivals = set(store.sql("SELECT path, id FROM arrivals"))
    held = functools.cache(lambda tree: store.reachable([tree]))
    # One command can move a file and edit it, which leaves only its name to go by.
    vanished = {
        _name_in_turn(change)
        for change in changes
        if change.before and not change.before.copied and not change.after
    }
    found = {
        change.path
        for change in changes
        if change.after
        and change.after.copied
        and (
            (os.fsencode(change.path), change.after.id) in arrivals
            or _name_in_turn(change) in vanished
        )
        and change.after.id not in held(change.since)
    }
    while True:
        left = {
            (change.since, change.before.id)
            for change in changes
            if change.path in found and change.before and not change.after
        }
        renamed = {c.path for c in changes if c.after and (c.since, c.after.id) in left}
        if renamed <= found:
            return found
        found |= renamed


def _name_in_turn(change: Difference) -> tuple[str, str]:
    return change.since, change.path.rpartition("/")[2]
