"""What is worth keeping of a pruned text: a read's outline, a search's files, a run's verdict."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tare.policy.failures import SURE_FAILURE
from tare.policy.memos import remembered
from tare.policy.names import names_in
from tare.policy.outline import definitions
from tare.schema.text import one_line

_NUMBERED = re.compile(r"\s*(\d+)(?:[\t→:-]|$)")
_MATCH = re.compile(r"([^\s:]+?\.\w+)(?:[:-](\d+)[:-]|:|$)")
_FILE_OF_A_DIFF = re.compile(r"(?:\+\+\+ b/|\*\*\* (?:Update|Add) File: ).+")
_MOST_FAILURES = 8
_LONGEST_LINE = 400
_LONGEST_ROW = 1000

_Place = tuple[str, tuple[str, ...]]
"""A definition, a file or a verdict, and the code names that occur there."""


def gist_of(text: str, known: set[str] | None, room: int, path: str = "", ran: bool = False) -> str:
    """At most about `room` characters. `path` is that of the file that the text shows.

    Each place also lists its code names that are not yet `known`, and adds them to that set. The
    model then knows where to look for a name that nothing else in its context holds.
    """
    places = _places(text, path, ran and not path)
    rows: list[str] = []
    titled = {name for title, _ in places for name in names_in(title)}
    for at, (title, names) in enumerate(places):
        new = [] if known is None else [it for it in names if it not in known and it not in titled]
        row = f"{title} has {', '.join(new)}".lstrip()
        if not new or len(row) > min(room, _LONGEST_ROW):  # Such as a table of constants.
            row, new = title, []
        if (room := room - len(row) - 1) < 0:
            rows.append(f"… and {len(places) - at:,} more" if rows else "")
            break
        if known is not None:
            known.update(new, names_in(title))
        rows.append(row)
    return "\n".join(filter(None, rows))


@remembered(1024)
def _places(text: str, path: str, ran: bool) -> list[_Place]:
    lines = [line[:_LONGEST_LINE] for line in text.split("\n")]
    matches = [] if path else _matches(lines)
    found = list(_by_file(lines, matches) if matches else _by_definition(lines, path))
    return [*_verdict(lines, always=not matches and len(found) == 1), *found] if ran else found


@remembered(16_384)  # Each inspection asks of every result.
def files_found(text: str) -> frozenset[str]:
    """Empty unless the text is a search's result, or a list of files."""
    lines = [line[:_LONGEST_LINE] for line in text.split("\n")]
    found = frozenset(match[1] for match in _matches(lines) if match)
    # A compiler's errors have the same shape.
    return frozenset() if found and any(map(SURE_FAILURE.search, lines)) else found


def _matches(lines: list[str]) -> list[re.Match[str] | None]:
    """One for each line, if most of them begin with a file's name."""
    matches = [_MATCH.match(line) for line in lines]
    return matches if 2 * sum(map(bool, matches)) > len(lines) else []


def _verdict(lines: list[str], *, always: bool) -> list[_Place]:
    """The failures, and the last line."""
    failures = [line for line in lines if SURE_FAILURE.search(line)]
    if not (failures or always):
        return []
    last = next((line for line in reversed(lines) if line.strip()), "")
    told = [*dict.fromkeys(one_line(line, 160) for line in (*failures, last))]
    if len(told) > _MOST_FAILURES:
        half = _MOST_FAILURES // 2
        told[half:-half] = [f"… and {len(told) - 2 * half:,} more"]
    return [(line, ()) for line in told]


def _by_file(lines: list[str], matches: list[re.Match[str] | None]) -> Iterator[_Place]:
    files: dict[str, tuple[str, list[str]]] = {}
    for line, match in zip(lines, matches, strict=True):
        title = ":".join(filter(None, match.groups())) if match else ""
        files.setdefault(match[1] if match else "", (title, []))[1].append(line)
    for title, held in files.values():
        yield title, names_in("\n".join(held))


def _by_definition(lines: list[str], path: str) -> Iterator[_Place]:
    numbered = [_NUMBERED.match(line) for line in lines]
    if 2 * sum(map(bool, numbered)) <= len(lines):
        numbered = [None] * len(lines)
    code = [
        line[number.end() :] if number else line.removeprefix("+")
        for line, number in zip(lines, numbered, strict=True)
    ]
    titles = {0: ""}
    for found in definitions(code, path):
        number = numbered[found.index]
        titles[found.index] = f"{number[1]} {found.name}" if number else found.name
    titles |= {index: line for index, line in enumerate(lines) if _FILE_OF_A_DIFF.match(line)}
    for start, end in pairwise([*sorted(titles), len(lines)]):
        yield titles[start], names_in("\n".join(code[start:end]))
