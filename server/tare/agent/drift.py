"""Tells the model when a file that it has read or edited changes under it."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable
from itertools import islice

from msgspec import Struct

from tare.context.context import Context
from tare.context.history import History
from tare.disk.saved import stamp
from tare.runtime.workbench import Workbench
from tare.schema.entries import FileCopy, Note, Outcome
from tare.schema.errors import TareError
from tare.schema.redaction import redact
from tare.schema.text import file_digest, one_line, split_lines
from tare.tools.permissions.guards import read_guard
from tare.workspace.files import read_text
from tare.workspace.secrets.known import known_secrets

_WATCHED = 50
"""The files that were worked on last."""
_MOST_COMPARED, _MOST_SHOWN = 200_000, 2000


class _Look(Struct, frozen=True):
    stamp: object
    """It changes whenever the text does."""
    digest: str | None
    """None for a file that is gone, or is no longer text."""
    text: str | None


class Drift:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._looks: dict[str, _Look] = {}

    async def note(
        self, history: History, context: Callable[[], Awaitable[Context]]
    ) -> Note | None:
        """Only of files that the model still has in front of it, so never of an excluded one."""
        known = dict(islice(reversed(history.trail.known.items()), _WATCHED))
        before, stamps = self._looks, {name: self._stamp(name) for name in known}
        stale = {n: it for n, it in stamps.items() if n not in before or before[n].stamp != it}
        fresh = await asyncio.to_thread(self._look, stale) if stale else {}
        self._looks = {name: fresh.get(name) or before[name] for name in known}
        changed = [name for name, look in fresh.items() if look.digest != known[name]]
        if not (changed := changed and sorted(_in_view(await context()).intersection(changed))):
            return None
        old = {n: before[n].text for n in changed if n in before and before[n].digest == known[n]}
        text = await asyncio.to_thread(self._describe, changed, old)
        return Note(
            label=one_line(f"changed since read: {', '.join(changed)}"),
            outcome=Outcome(text=text),
            changed=tuple(FileCopy(path=name, digest=fresh[name].digest) for name in changed),
        )

    def _stamp(self, name: str) -> object:
        path = self._bench.root / name
        typed = self._bench.editor.unsaved(path)
        return stamp(path) if typed is None else typed

    def _look(self, stamps: dict[str, object]) -> dict[str, _Look]:
        looks = {}
        for name, taken in stamps.items():
            try:
                text = read_text(self._bench.root / name, self._bench.editor)
            except (TareError, ValueError):
                looks[name] = _Look(taken, None, None)
            else:
                kept = text if len(text) <= _MOST_COMPARED else None
                looks[name] = _Look(taken, file_digest(text), kept)
        return looks

    def _describe(self, changed: list[str], old: dict[str, str | None]) -> str:
        root, room, rows = self._bench.root, _MOST_SHOWN, []
        (secrets := known_secrets(root)).refresh()
        for name in changed:
            look, before = self._looks[name], old.get(name)
            told = "read it again before you rely on it."
            if look.digest is None:
                told = "it is gone, or can no longer be read."
            elif before is not None and look.text is not None and not read_guard(root, name):
                lines = redact(_new_lines(before, look.text), secrets.values())
                if len(lines) <= room:
                    told, room = f"these lines are new:\n{lines}", room - len(lines)
            rows.append(f"{name}: {told}")
        lead = "These files have changed since you saw them. Keep any change that you did not make."
        return "\n".join([f"[{lead}]", *rows])


def _in_view(context: Context) -> set[str]:
    """A pinned file is left out, as it is kept current."""
    held = [block.logged for block in context.blocks if block.state == "included"]
    read = {it.file.path for it in held if it.file}
    edited = {change.path for it in held if it.outcome for change in it.outcome.changes}
    return (read | edited) - {it.file.path for it in held if it.file and it.kind == "pin"}


def _new_lines(before: str, after: str) -> str:
    """No old line is quoted, as the user may yet exclude the block that holds it."""
    lines, rows = split_lines(after), []
    steps = difflib.SequenceMatcher(None, split_lines(before), lines).get_opcodes()
    for how, old_start, old_end, start, end in steps:
        if how == "delete":
            rows.append(f"({old_end - old_start} removed after line {start})")
        elif how != "equal":
            rows += (f"{at + 1}\t{lines[at]}" for at in range(start, end))
    return "\n".join(rows)
