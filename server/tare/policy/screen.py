"""A program's output as a terminal would show it: no escape codes, and only the last redraw.

The screen is as wide as any line and keeps all that scrolls off it, so nothing wraps and nothing is
lost. A full emulator has a fixed size, and takes seconds for a large log.
"""

import re

_CONTROL = re.compile(
    r"\x1b\[([0-?]*)[ -/]*([@-~])"  # A control sequence.
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"  # A title, a link or another string.
    r"|\x1b[ -/]*[0-~]?|[\r\n\x07\x08\x0e\x0f]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_BEGUN = re.compile(r"\x1b(?:\[[0-9;:]*)?\Z")
_ANY_BEGUN = re.compile(r"(?:\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*))\Z")
_TO_THE_START = re.compile(r"\x1b\[[01]?G")
_RUBBED_OUT = re.compile(r"[^\0-\x1f]\x08")
_ERASE = "\x1b[K"
_SPECIAL = ("\x1b", "\r", "\x07", "\x08", "\x0e", "\x0f")
# A move past these is cut short, so that a few bytes cannot ask for gigabytes of blanks.
_WIDTH, _HEIGHT = 250, 100


def as_shown(text: str) -> str:
    text = _COLOUR.sub("", text).replace("\r\n", "\n")
    if _only_goes_on(text):
        return text.replace(_ERASE, "")
    screen, end = _Screen(), 0
    for found in _CONTROL.finditer(text):
        screen.write(text[end : found.start()])
        end = found.end()
        if found[2]:
            screen.obey(found[2], found[1])
        else:
            screen.control(found[0])
    screen.write(text[end:])
    return "\n".join(screen.lines)


def _only_goes_on(text: str) -> bool:
    """Where the cursor never goes back, there is nothing to erase. grep asks to at each match."""
    plain = text.replace(_ERASE, "")
    return not any(char in plain for char in _SPECIAL)


class _Whole:
    """Text that arrives in pieces, with a code that has only begun held back until it ends."""

    def __init__(self, begun: re.Pattern[str], longest: int) -> None:
        self._begun, self._longest, self._held = begun, longest, ""

    def feed(self, piece: str, final: bool) -> str:
        text = self._held + piece
        begun = None if final else self._begun.search(text, max(0, len(text) - self._longest))
        cut = begun.start() if begun else len(text)
        self._held = text[cut:]
        return text[:cut]


class Uncoloured:
    """Takes the colours out of text that arrives in pieces, as they may split a secret."""

    def __init__(self) -> None:
        self._whole, self._redraws = _Whole(_BEGUN, 64), False

    def feed(self, piece: str, final: bool = False) -> str:
        text = _COLOUR.sub("", self._whole.feed(piece, final))
        self._redraws = self._redraws or not _only_goes_on(text.replace("\r\n", ""))
        return text if self._redraws else text.replace(_ERASE, "")


class Live:
    """Output to show while it arrives: no code is left in it, so none can hide a secret's parts.

    A carriage return says that the line starts afresh.
    """

    def __init__(self) -> None:
        self._whole = _Whole(_ANY_BEGUN, 2000)

    def feed(self, piece: str, final: bool = False) -> str:
        text = _TO_THE_START.sub("\r", _RUBBED_OUT.sub("", self._whole.feed(piece, final)))
        return _CONTROL.sub(lambda found: found[0] * (found[0] in "\r\n"), text)


class _Screen:
    def __init__(self) -> None:
        self.lines = [""]
        self._row = self._column = 0
        self._top = 0
        """The first line of the screen, which positions count from."""
        self._saved = 0, 0

    def write(self, text: str) -> None:
        if text:
            line, end = self.lines[self._row], self._column + len(text)
            self.lines[self._row] = line[: self._column].ljust(self._column) + text + line[end:]
            self._column = end

    def control(self, code: str) -> None:
        match code:
            case "\n":
                self._move(self._row + 1, 0)
            case "\r":
                self._column = 0
            case "\x08":
                self._move(self._row, self._column - 1)
            case "\x1bM":
                self._move(self._row - 1, self._column)
            case "\x1b7":
                self._saved = self._row, self._column
            case "\x1b8":
                self._move(*self._saved)
            case "\x1bc":
                self._clear()

    def obey(self, command: str, parameters: str) -> None:
        if parameters.startswith(("?", ">", "<", "=")):
            return
        given = [int(it[:4]) if it.isdecimal() else 0 for it in parameters.split(";")[:2]]
        mode, across = given[0], min(max(given[-1], 1), _WIDTH)
        rows, row, column = min(max(mode, 1), _HEIGHT), self._row, self._column
        line = self.lines[row]
        match command:
            case "A" | "F":
                self._move(row - rows, column if command == "A" else 0)
            case "B" | "E":
                self._move(row + rows, column if command == "B" else 0)
            case "C" | "D":
                self._move(row, column + (across if command == "C" else -across))
            case "G":
                self._move(row, across - 1)
            case "H" | "f" if rows == 1 and (len(given) == 1 or across == 1):
                self._clear()
            case "H" | "f":
                self._move(self._top + rows - 1, across - 1 if len(given) > 1 else 0)
            case "K":
                self.lines[row] = {0: line[:column], 1: " " * column + line[column:]}.get(mode, "")
            case "J" if mode == 0:
                self.lines[row:] = [line[:column]]
            case "J":
                self._clear()
            case "s" | "u":
                self.control("\x1b7" if command == "s" else "\x1b8")

    def _clear(self) -> None:
        """What a program clears away goes to the scrollback: it may be the only error message."""
        self._top = len(self.lines) - (not self.lines[-1])
        self._move(self._top, 0)

    def _move(self, row: int, column: int) -> None:
        self._row, self._column = max(row, self._top), max(column, 0)
        self.lines += [""] * (self._row + 1 - len(self.lines))
