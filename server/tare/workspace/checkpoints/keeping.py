"""What the user has kept must outlive the undoing of a later change to the same lines."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from tare.workspace.checkpoints.comparing import (
    Run,
    as_made,
    changing_runs,
    goes_by_lines,
    hunks_of,
)
from tare.workspace.checkpoints.store import Difference, Store
from tare.workspace.checkpoints.versions import LeftAlone, Version, put_version, version_of
from tare.workspace.files import exact_bytes
from tare.workspace.hunks import reverted


class Keep(NamedTuple):
    steps: range
    """Those that the user was looking at."""
    hunks: set[str]
    whole: set[str]
    """The files of which all was kept."""


class Verdicts(NamedTuple):
    """What the user has made of the changes so far."""

    keeps: Sequence[Keep] = ()
    rewinds: Collection[int] = ()
    """The steps in which they took some back."""


class Rest(NamedTuple):
    changes: Sequence[Difference]
    since_kept: bool


def less_kept(store: Store, history: Sequence[Difference], said: Verdicts) -> Rest:
    """One file's changes. A kept hunk that would merge into another counts as the user's edit."""
    changes = standing = _less_rewound(history, said.rewinds) if said.keeps else history
    # The narrowest come first, as the changes that one has seen may be joined into one.
    for keep in sorted(said.keeps, key=lambda it: len(it.steps)):
        seen = [it for it in changes if it.step in keep.steps]
        if 0 < len(seen) < len(changes):
            with suppress(LeftAlone):
                path, runs = seen[0].path, changing_runs(store, seen)
                kept = _ids(path, runs)
                kept = kept if path in keep.whole else kept & keep.hunks
                later = (it for it in changes if it.step >= keep.steps.stop)
                if kept and (last := next((it for it in later if it.step in said.rewinds), None)):
                    left = hunks_of(path, runs, version_of(store, last.after))
                    kept &= {it.id for it in left if it.standing != "undone"}
                if merged := kept and kept - _ids(path, changing_runs(store, changes)):
                    others = (it for it in changes if it.step not in keep.steps)
                    rest = _without(store, seen, runs, merged)
                    changes = sorted([*others, *rest], key=lambda it: -it.step)
    return Rest(changes, since_kept=changes is not standing)


def _less_rewound(history: Sequence[Difference], rewinds: Collection[int]) -> list[Difference]:
    """Without each rewind that went back to an earlier version, and all that it went over."""
    changes = [*reversed(history)]
    for only_rewinds in (True, False):  # First those that were themselves undone.
        left: list[Difference] = []
        for change in changes:
            starts = [
                at
                for at, it in enumerate(left if change.step in rewinds else ())
                if it.before == change.after and (it.step in rewinds or not only_rewinds)
            ]
            left = left[: starts[-1]] if starts else [*left, change]
        changes = left
    return changes[::-1]


def _without(
    store: Store, seen: Sequence[Difference], runs: Sequence[Run], kept: Collection[str]
) -> Iterator[Difference]:
    newest = replace(
        seen[0],
        by_command=any(it.by_command for it in seen),
        doubt=next((it.doubt for it in seen if it.doubt), ""),
    )
    for old, new in runs if goes_by_lines(runs, runs[0][1]) else ():
        assert new
        if others := [it for it in as_made(newest.path, (old, new)) if it.id not in kept]:
            start = Version(exact_bytes("".join(reverted(new.lines, others))), new.mode)
            after = newest.after if new is runs[0][1] else put_version(store, new)
            yield replace(newest, before=put_version(store, start), after=after)


def _ids(path: str, runs: Sequence[Run]) -> set[str]:
    return {hunk.id for hunk in hunks_of(path, runs, runs[0][1])} if runs else set()
