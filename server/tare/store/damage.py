"""The lines of a session file that cannot be read, and which of them may have been exclusions."""

import re

from tare.schema.entries import DamageSeen, Entry, Exclusion

_OTHER_ENTRY = re.compile(rb'\{"id":\d+,("parent":\d+,)?"time":[\d.]+,"type":"(?!exclude)\w+"[,}]')
_KEPT_BYTES = 300


class Damage:
    def __init__(self) -> None:
        self.unreadable: dict[int, bytes] = {}
        """The lines since the last entry that could be read, by number."""
        self._lost: dict[int, bytes] = {}
        self._seen: set[int] = set()

    @property
    def doubtful(self) -> dict[int, str]:
        """The lines that the user has yet to decide on, each with what is left of it."""
        last = {number: line for number, line in self.unreadable.items() if _may_exclude(line)}
        return {
            number: line[:_KEPT_BYTES].decode(errors="replace").strip()
            for number, line in (self._lost | last).items()
            if number not in self._seen
        }

    def follow(self, number: int, line: bytes, entry: Entry, skipped: int, orphan: bool) -> None:
        """An entry was read. It left `skipped` ids unused, and an `orphan` has lost its parent.

        A torn line never counted, so the entry after it takes its id and skips none.
        """
        if skipped > 0:
            more = skipped > len(self.unreadable)  # One damaged line has swallowed others.
            self._lost |= {n: it for n, it in self.unreadable.items() if more or _may_exclude(it)}
            if orphan and not self.unreadable:
                self._lost[number] = b"(the line before this one is missing)"
        self.unreadable = {}
        if type(entry) is DamageSeen:
            self._seen.update(entry.lines)
        elif type(entry) is Entry and (entry.type == "exclude" or b'"stubs":' in line):
            self._lost[number] = line

    def repeats(self, number: int, line: bytes, entry: Entry) -> None:
        """An entry was left out for having the id of an earlier one."""
        if type(entry) is Exclusion:
            self._lost[number] = line


def _may_exclude(line: bytes) -> bool:
    return b'"type":"exclude"' in line or not _OTHER_ENTRY.match(line) or b'"stubs":' in line[:100]
