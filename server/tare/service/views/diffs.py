"""A unified diff as numbered lines, for every client that is written in Python."""

import re
from typing import Literal, NamedTuple

from tare.schema.text import one_line

_HEAD = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_NAMED = re.compile(r'(?:\+\+\+ (?:"?b/)?|--- (?:"?a/)?|\*\*\* \w+ File: )(.+)')
_UNSAID = ("diff --git ", "index ", "*** Begin Patch", "*** End ")
_KINDS: dict[str, Literal["same", "added", "removed"]] = {"+": "added", "-": "removed", " ": "same"}


class DiffLine(NamedTuple):
    kind: Literal["file", "gap", "same", "added", "removed", "note"]
    old: int | None
    new: int | None
    text: str


def numbered(diff: str) -> list[DiffLine]:
    """Lines that no `@@` head places, as in some imports or after a cut, have no numbers."""
    found: list[DiffLine] = []
    old = new = old_left = new_left = 0
    for line in diff.removesuffix("\n").split("\n"):
        line, inside = line.removesuffix("\r"), old_left > 0 or new_left > 0
        if line.startswith("@@"):
            if found and found[-1].kind != "file":
                found.append(DiffLine("gap", None, None, ""))
            head = _HEAD.match(line)
            old, old_left, new, new_left = map(int, head.groups("1") if head else "0000")
        elif not inside and (named := _NAMED.fullmatch(line)):
            if named[1] != "/dev/null":
                if line.startswith("+++") and found and found[-1].kind == "file":
                    found.pop()
                found.append(DiffLine("file", None, None, _name_in(named)))
        elif kind := _KINDS.get(line[:1] or " " * inside):
            in_old, in_new = inside and kind != "added", inside and kind != "removed"
            found.append(DiffLine(kind, old if in_old else None, new if in_new else None, line[1:]))
            old, old_left = old + in_old, old_left - in_old
            new, new_left = new + in_new, new_left - in_new
        elif line and not line.startswith(_UNSAID):
            if not line.startswith("\\"):
                old_left = new_left = 0
            found.append(DiffLine("note", None, None, line.removeprefix("\\ ")))
    return found


def _name_in(named: re.Match[str]) -> str:
    if named[0][4] != '"' or not named[1].endswith('"'):
        return named[1]
    quoted = named[1][:-1].encode(errors="replace")
    name = re.sub(rb"\\([0-3][0-7]{2})", lambda it: bytes([int(it[1], 8)]), quoted)
    return one_line(name.decode(errors="replace"), 1000)


def opening(diff: str, most: int) -> str:
    """Whole lines from the start, so that their numbers stay true."""
    if len(diff) <= most:
        return diff
    kept = diff[:most].rpartition("\n")[0]
    rest = diff.count("\n", len(kept) + 1)
    return f"{kept}\n… {rest:,} more lines; /changes shows them all\n"
