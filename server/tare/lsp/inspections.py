"""Spares an editor the rows of an inspection that it already has."""

from collections.abc import Sequence
from uuid import uuid4

from msgspec.structs import replace

from tare.service.wire.context import Inspection, Row, Total

# A click can come before the answer to the one before it.
_REMEMBERED = 4
_LISTS = ("blocks", "files", "turns")


class SentInspections:
    def __init__(self) -> None:
        self._sent: dict[str, Inspection] = {}

    def since(self, revision: str | None, inspection: Inspection) -> Inspection:
        """Only the rows that differ from that revision's, if it lists the same ones."""
        old, name = self._sent.get(revision or ""), uuid4().hex
        own = [it for it in self._sent.items() if it[1].session_id == inspection.session_id]
        self._sent = dict([*own, (name, inspection)][-_REMEMBERED:])
        update: dict[str, object] = {"revision": name}
        if old:
            changed = {it: _changed(getattr(old, it), getattr(inspection, it)) for it in _LISTS}
            if None not in changed.values():
                update |= {**changed, "partial": True}
        return replace(inspection, **update)


def _changed(
    old: Sequence[Row | Total], new: Sequence[Row | Total]
) -> tuple[Row | Total, ...] | None:
    """None if the lists differ in their members or their order."""
    if len(old) != len(new):
        return None
    # Most are the very same object.
    pairs = [(was, it) for was, it in zip(old, new, strict=True) if was is not it and was != it]
    return tuple(it for _, it in pairs) if all(was.id == it.id for was, it in pairs) else None
