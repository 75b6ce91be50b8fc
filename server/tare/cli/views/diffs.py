"""Diffs with line numbers and syntax colour, in one column or side by side."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, zip_longest
from pathlib import PurePath

from rich.console import Console, ConsoleOptions, RenderResult
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from tare.cli.harmless import harmless
from tare.cli.views.screen import clipped, wrapped
from tare.schema.text import counted
from tare.service.views.diffs import DiffLine, numbered

SIDE_BY_SIDE = 100
"""The least width at which two columns can be read."""
_MOST_COLOURED = 100_000
"""Characters. Colouring more would be a wait."""
_SIGNS = {"same": (" ", "dim"), "added": ("+", "green"), "removed": ("-", "red")}
_UNENDED = DiffLine("note", None, None, "No newline at end of file")
# No green and no red, which say what was added and removed.
_THEME = ANSISyntaxTheme(
    {
        ("Comment",): Style(dim=True, italic=True),
        ("Keyword",): Style(color="magenta"),
        ("Operator", "Word"): Style(color="magenta"),
        ("Literal",): Style(color="cyan"),
        **{("Name", it): Style(color="blue") for it in ("Function", "Class", "Tag")},
    }
)
_Coloured = tuple[DiffLine, Text]


class Diff:
    """In one column. Files are named where there are several, or if `names` is set."""

    def __init__(self, diff: str, *, most: int | None = None, names: bool = False) -> None:
        self._diff, self._most, self._names = diff, most, names

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = numbered(self._diff)
        names = self._names or sum(line.kind == "file" for line in lines) > 1
        shown = lines[: self._most] if self._most and len(lines) > self._most + 1 else lines
        for row in rows(shown, options.max_width, names=names):
            yield from row.render(console, end="\n")  # It fits already; rich would wrap it anew.
        if rest := len(lines) - len(shown):
            yield clipped((f"  … {counted(rest, 'more line')}: Ctrl-O", "dim"))


def rows(
    lines: Sequence[DiffLine], width: int, *, path: str = "", names: bool = False, two: bool = False
) -> Iterator[Text]:
    """`path` says what language they are in, until a line names a file."""
    digits = len(str(max((max(line.old or 0, line.new or 0) for line in lines), default=0))) + 2
    colour = sum(len(line.text) for line in lines) <= _MOST_COLOURED
    # As a row of its own, this note would part a line from the one that replaces it.
    unended = {line for line, after in pairwise(lines) if after == _UNENDED}
    lines = [line for line in lines if line != _UNENDED]
    for is_code, group in groupby(lines, lambda line: line.kind in _SIGNS):
        if is_code:
            code = _coloured(list(group), PurePath(path).suffix * colour)
            for text in (text for line, text in code if line in unended):
                text.append("  (no newline at the end)", "dim italic")
            yield from (_two_columns if two else _one_column)(code, width, digits)
            continue
        for line in group:
            path = line.text if line.kind == "file" else path
            if line.kind == "gap":
                yield Text.assemble(("⋮".rjust(digits), "dim"))
            elif line.kind == "note" or names:
                text = Text(_cleaned(line.text), "dim" if line.kind == "note" else "bold")
                yield from (Text("  ") + row for row in wrapped(text, max(width - 2, 2)))


def _one_column(code: list[_Coloured], width: int, digits: int) -> Iterator[Text]:
    for line, text in code:
        yield from _cell(line, line.new or line.old, text, width, digits)


def _two_columns(code: list[_Coloured], width: int, digits: int) -> Iterator[Text]:
    half = (width - 2) // 2
    for _, group in groupby(code, lambda it: it[0].kind == "same"):
        run = list(group)
        old = [_cell(it, it.old, text, half, digits) for it, text in run if it.kind != "added"]
        new = [_cell(it, it.new, text, half, digits) for it, text in run if it.kind != "removed"]
        for before, after in zip_longest(old, new, fillvalue=()):
            for left, right in zip_longest(before, after, fillvalue=Text()):
                yield Text.assemble(left, " " * (half - left.cell_len), (" │", "dim"), right)


def _cell(line: DiffLine, number: int | None, text: Text, width: int, digits: int) -> list[Text]:
    sign, style = _SIGNS[line.kind]
    gutters = f"{number or '':>{digits}} {sign} ", f"{'':>{digits}} ↪ "
    return [
        Text.assemble((gutters[at > 0], style), row)
        for at, row in enumerate(wrapped(text, max(width - digits - 3, 2)))
    ]


def _coloured(lines: list[DiffLine], suffix: str) -> list[_Coloured]:
    """Each side is read as a whole, so that a string of several lines is one."""
    pairs = [
        (it, Text(_cleaned(it.text), _SIGNS[it.kind][1] * (it.kind != "same"))) for it in lines
    ]
    if syntax := _syntax(suffix):
        for other in ("added", "removed"):
            side = [text for line, text in pairs if line.kind != other]
            coloured = syntax.highlight("\n".join(text.plain for text in side)).split()
            for text, like in zip(side, coloured, strict=False):
                text.spans = like.spans
    return pairs


def _cleaned(text: str) -> str:
    return harmless(text).expandtabs(4)


@lru_cache(maxsize=64)
def _syntax(suffix: str) -> Syntax | None:
    language = Syntax.guess_lexer(f"name{suffix}")
    return None if language == "default" else Syntax("", language, theme=_THEME)
