"""Titles, steps and errors: plain text to some clients, and Markdown to others, such as Zed.

Backslashes would show in the former, so what looks like markup is put in a code span.
"""

import re

from tare.service.views import markdown

_SPAN_OR_BREAK = re.compile(r"((?<!\S)\(?`[^`\n]+`[.,;:)]*(?!\S)|\n)")
_ARGUMENT = r"(?:\[\S+(?: [A-Z]+)*\]|--[a-z-]+|[A-Z]{2,}(?:\[\S+\]|…)?|\d+)(?![\w-])"
_USAGE = rf"(?:/[a-z]+(?: [a-z]+)?(?: {_ARGUMENT})+|--[a-z-]+(?: [A-Z]{{2,}})?)"
_USAGE_OR_WORD = re.compile(rf"{_USAGE}(?=[.,;:]?(?!\S))|\S+?(?=[.,:]?(?!\S))")


def literal(line: str) -> str:
    words = re.finditer(r"\S+", line)
    marked = [it for it in words if markdown.escaped(it[0]) != it[0]]
    if not marked:
        return line
    start, end = marked[0].start(), marked[-1].end()
    return f"{line[:start]}{_span(line[start:end])}{line[end:]}"


def prose(text: str) -> str:
    """Keeps the code spans that it has. A new one holds a word, or a command with its arguments."""

    def marked(found: re.Match[str]) -> str:
        return found[0] if markdown.escaped(found[0]) == found[0] else _span(found[0])

    pieces = _SPAN_OR_BREAK.split(text)
    return "".join(it if at % 2 else _USAGE_OR_WORD.sub(marked, it) for at, it in enumerate(pieces))


def _span(text: str) -> str:
    ticks = "`" * (1 + max(map(len, re.findall("`*", text))))
    gap = " " * (len(ticks) > 1)
    return f"{ticks}{gap}{text}{gap}{ticks}"
