"""A model's Markdown, whole or while it arrives."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.syntax import Syntax
from rich.table import Table

from tare.cli.harmless import harmless

# As HTML, `List<String>` would vanish; so would a reference's line, or an image's address.
_PARSER = (
    MarkdownIt(options_update={"html": False})
    .enable(["strikethrough", "table"])
    .disable(["reference", "image"])
)


class _Heading(markdown.Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # No padding, so that it can be copied as it stands.
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme=self.theme, word_wrap=True)


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Markdown(markdown.Markdown):
    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str, style: str = "none") -> None:
        super().__init__("", code_theme="ansi_dark", style=style, hyperlinks=False)
        self.parsed = _PARSER.parse(harmless(text))
        for token in self.parsed:
            for child in token.children or ():
                if child.type == "softbreak":
                    child.type = "hardbreak"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # Rich opens a list, a quotation or a table with a blank line even at the very top.
        parts = iter(super().__rich_console__(console, options))
        for part in parts:
            if getattr(part, "text", None) != "\n":
                yield part
                break
        yield from parts


class Stream:
    """Parts arriving text into blocks that can no longer change, and the one that still can."""

    def __init__(self) -> None:
        self.rest = ""
        self._parsed = 0

    def settled(self) -> str:
        """Take the finished blocks."""
        whole_lines = self.rest.rfind("\n") + 1
        if whole_lines == self._parsed:
            return ""
        text = harmless(self.rest[:whole_lines])
        starts = [token.map[0] for token in _PARSER.parse(text) if token.map and not token.level]
        *_, unsettled = text.split("\n", starts[-1] if starts else 0)
        self.rest = unsettled + self.rest[whole_lines:]
        self._parsed = len(unsettled)
        return text[: len(text) - len(unsettled)]

    def take(self) -> str:
        rest, self.rest, self._parsed = self.rest, "", 0
        return rest

    def tail(self, rows: int) -> str:
        """The end of the open block, so that drawing it costs the same however long it is."""
        lines = self.rest.lstrip("\n").split("\n")
        if len(lines) > rows + 2:
            # A fence's or a table's first lines say how the others are read.
            del lines[2:-rows]
        return "\n".join(line[-rows * 200 :] for line in lines)
