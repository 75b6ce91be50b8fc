"""The one way from a view to the terminal."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment, Segments
from rich.text import Text
from rich.theme import Theme

from tare.cli.harmless import harmless

# The terminal's own colours and background suit light and dark themes alike.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})
_MARGIN = "  │ "
_PIECE_ROWS = 100
# What a row is not broken inside: a word, or else the parts of a path or an expression.
_UNBROKEN = [re.compile(it) for it in (r"\S+|\s", r"\w+|\W", ".")]


class Screen:
    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False, theme=_THEME)

    @property
    def width(self) -> int:
        return self._console.width

    @property
    def height(self) -> int:
        return self._console.height

    def lines(self, *views: RenderableType) -> list[str]:
        return self.render(Group(*views)).split("\n")[:-1]

    def render(self, view: RenderableType) -> str:
        """Whole lines, whose only escape sequences are the view's own styles."""
        return "".join(self.pieces(view))

    def pieces(self, view: RenderableType) -> Iterator[str]:
        """The same, each laid out only when it is asked for."""
        lines = iter(Segment.split_lines(self._console.render(view)))
        while some := list(islice(lines, _PIECE_ROWS)):
            yield self._styled(some)

    def _styled(self, lines: list[list[Segment]]) -> str:
        segments: list[Segment] = []
        for line in lines:
            while line and not line[-1].text.strip(" "):
                line.pop()
            if line:
                line[-1] = line[-1]._replace(text=line[-1].text.rstrip(" "))
            # Views clean text before they measure it, but Markdown decodes `&#13;` after that.
            segments += (Segment(harmless(piece.text), piece.style) for piece in line)
            segments.append(Segment.line())
        with self._console.capture() as captured:
            self._console.print(Segments(segments), crop=False)
        return captured.get()


def plain(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)


def clipped(*parts: str | tuple[str, str]) -> Text:
    """One line of texts, or of texts with their styles, cut at the edge of the screen."""
    line = Text(no_wrap=True, overflow="ellipsis")
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        line.append(harmless(text).replace("\n", " ").expandtabs(1), style)
    return line


def elided(text: str, width: int) -> str:
    """One line without its middle, so that a path keeps its file's name."""
    text = clipped(text).plain
    if cell_len(text) <= width:
        return text
    head = set_cell_size(text, max(width // 3, 1)).rstrip()
    tail = set_cell_size(text[::-1], max(width - cell_len(head) - 1, 1)).rstrip()
    return f"{head}…{tail[::-1]}"


class Hints:
    """Keys, and what each does. A row ends only between two of them."""

    def __init__(self, *pairs: tuple[str, str]) -> None:
        self._hints = [clipped((key, "bold"), (f" {does}", "dim")) for key, does in pairs]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        row = Text()
        for hint in self._hints:
            if row and row.cell_len + 3 + hint.cell_len > options.max_width:
                yield row
                row = Text()
            row = Text.assemble(row, (" · " * bool(row), "dim"), hint)
        yield row


def wrapped(line: Text, width: int) -> list[Text]:
    """One line in rows, with every space kept. Only a word longer than a row is broken."""
    if line.cell_len <= width:
        return [line]
    breaks, at, used = [], 0, 0
    for piece in _pieces(line.plain, width):
        size = cell_len(piece)
        if used and used + size > width:
            breaks.append(at)
            used = 0
        at, used = at + len(piece), used + size
    return list(line.divide(breaks))


def _pieces(text: str, width: int, level: int = 0) -> Iterable[str]:
    for piece in _UNBROKEN[level].findall(text):
        if len(piece) > 1 and cell_len(piece) > width:
            yield from _pieces(piece, width, level + 1)
        else:
            yield piece


class Quoted:
    """Styled lines behind a margin. Long ones go on in the next row."""

    def __init__(self, lines: Iterable[tuple[str, str]], *, exact: bool = False) -> None:
        """`exact` fills each row, so that the end of one cannot be taken for a space."""
        self._lines = list(lines)
        self._exact = exact

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(options.max_width - len(_MARGIN), 2)
        margin = Segment(_MARGIN, console.get_style("dim"))
        for line, style in self._lines:
            text = harmless(line).expandtabs(4)
            if self._exact or cell_len(text) <= width:
                rows = chop_cells(text, width) or [""]
            else:
                rows = [row.plain for row in wrapped(Text(text), width)]
            for row in rows:
                yield margin
                yield Segment(row, console.get_style(style or "none"))
                yield Segment.line()
