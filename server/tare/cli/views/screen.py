"""The one way from a view to the terminal."""

from collections.abc import Iterable

from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment, Segments
from rich.text import Text
from rich.theme import Theme

from tare.cli.harmless import harmless

# The terminal's own colours and background suit light and dark themes alike.
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})


class Screen:
    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False, theme=_THEME)

    def render(self, view: RenderableType) -> str:
        """Whole lines, whose only escape sequences are the view's own styles."""
        segments: list[Segment] = []
        for line in Segment.split_lines(self._console.render(view)):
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


class Quoted:
    """Styled lines behind a margin. Long ones go on in the next row, with every space kept."""

    def __init__(self, lines: Iterable[tuple[str, str]], margin: str = "  │ ") -> None:
        self._lines = list(lines)
        self._margin = margin

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(options.max_width - len(self._margin), 2)
        margin = Segment(self._margin, console.get_style("dim"))
        for line, style in self._lines:
            for row in chop_cells(harmless(line).expandtabs(4), width) or [""]:
                yield margin
                yield Segment(row, console.get_style(style or "none"))
                yield Segment.line()


def diff_lines(diff: str) -> list[tuple[str, str]]:
    styles = {"+": "green", "-": "red", "@": "cyan"}
    return [(line, styles.get(line[:1], "")) for line in diff.removesuffix("\n").split("\n")]
