"""Titles, steps and errors: plain text to some clients, and Markdown to others, such as Zed.

Backslashes would show in the former, so what looks like markup is put in a code span.
"""

import re

from tare.service.views import markdown

_SPAN_OR_BREAK = re.compile(r"((?<!\S)\(?`[^`\n]+`[.,;:)]*(?!\S)|\n)")


def literal(line: str) -> str:
    words = re.finditer(r"\S+", line)
    marked = [it for it in words if markdown.escaped(it[0]) != it[0]]
    if not marked:
        return line
    start, end = marked[0].start(), marked[-1].end()
    ticks = "`" * (1 + max(map(len, re.findall("`*", line))))
    gap = " " * (len(ticks) > 1)
    return f"{line[:start]}{ticks}{gap}{line[start:end]}{gap}{ticks}{line[end:]}"


def prose(text: str) -> str:
    """Keeps the code spans that it has."""
    pieces = _SPAN_OR_BREAK.split(text)
    return "".join(piece if at % 2 else literal(piece) for at, piece in enumerate(pieces))
