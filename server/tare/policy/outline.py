"""What a source file defines, and where. It goes by each line's look, so a fragment will do."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\([\w: ]+\))?|public|private|protected|internal|static|abstract"
    r'|final|async|unsafe|extern(?: "\w+")?|override|virtual|inline|open|data|sealed|suspend'
    r"|partial|local|declare|readonly|const(?= fn| enum))\s+)*"
)
_NAME = r"[A-Za-z_$][\w$]*+"
_GENERICS = r"(?:<(?:[^<>]|<[^<>]*>)*+>)?"
_NOT_A_STATEMENT = (
    r"(?!(?:if|else|elif|for|foreach|while|switch|match|case|catch|except|return|with|await|new"
    r"|throw|raise|yield|do|try|go|defer|assert|using|lock|when|func|function|not|and|or)\b)"
)
_DEFINITION = re.compile(
    "|".join(
        (
            # Introduced by a keyword. Go's receiver and Rust's generics stand before the name.
            rf"\s*{_MODIFIERS}(?:defp?|defmodule|class|func|function\*?|fn|fun|struct|enum|trait"
            rf"|interface|impl|module|mod|namespace|object|protocol|record|type|union|macro_rules!)"
            rf"{_GENERICS}\s+(?:\([^)]*\)\s*)?(?:[\w:]++{_GENERICS}\s+for\s+)?"
            rf"(?:{_NAME}[.:])*({_NAME}[?!]?)"
            r"(?:\s*(?:$|[(\[{<:=;,])|\s+(?:struct|interface|func|extends|implements|do|where)\b"
            r"|\s+[\w.\[\]*]+$)",
            # A variable at the margin, or a constant.
            rf"{_MODIFIERS}(?:const|let|var|val|#define)\s+({_NAME})(?! *[*&]| \w+\()",
            r"(?:(?:pub )?static (?:mut )?)?([A-Z_][A-Z0-9_]{2,})\s*(?::[^=]+)?=[^=]",
            # A function that is assigned to a field, and the name that ends a C typedef.
            rf"\s*{_MODIFIERS}(?:{_NAME}\.)*({_NAME}) = (?:async )?(?:function\b|\(.*=> \{{$)",
            rf"\}} ({_NAME});$",
            # A function or a method with no keyword, as in C, Java, TypeScript and the shell.
            rf"\s*{_NOT_A_STATEMENT}(?:[\w<>\[\],:?*&]+\s+){{0,6}}[*&]*(?:\w+::)*~?({_NAME})"
            r"(?:<[^>]*>)?\s*\((?!['\"`])(?:[^;()]|\([^()]*\))*+\)"
            r"[\w\s:<>\[\],.|?&*]*+\{\s*(?:/[/*].*)?$",
            rf"\s*(?:static )?async ({_NAME}){_GENERICS}\($",
            rf"{_NOT_A_STATEMENT}(?:[\w<>:*&]+\s+){{1,6}}[*&]*(?:\w+::)*({_NAME})\([^;=]*[,)]$",
            rf"\s*(?:public|private|protected)\s[^=(;]*?({_NAME})\s*\([^;]*$",
            r"\s*(?:describe|it|test)\(\s*['\"`](.+?)['\"`],",
        )
    )
)
# It defines something only if the next line opens a block.
_SIGNATURE = re.compile(
    rf"\s*{_NOT_A_STATEMENT}(?:[\w<>\[\],:?*&()]++\s+){{0,6}}[*&]*(?:\w+::)*~?({_NAME})"
    rf"{_GENERICS}\s*\([^;]*\)[\w ]*$"
)
# Strings that may span lines are told from the same marks in a comment or in a short string.
_QUOTE = re.compile(r"""(\"{3}|'{3}|`)|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|(?:^|\s)(?:#|//).*""")
_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_PROSE = (".md", ".markdown", ".mdx")
_LONGEST_LINE = 300
_ABOVE = ("@", "#", "//", "/*", "*", "--", "[")
_GOES_ON = re.compile(r"[)\]{]|(?:where|rescue|ensure)\b(?! *[=(.])")


class Definition(Struct, frozen=True):
    index: int
    """Of its line, from 0."""
    depth: int
    """Its indentation, or a heading's level."""
    name: str


def definitions(lines: Sequence[str], path: str = "") -> Iterator[Definition]:
    """Those of code, or the headings of Markdown."""
    prose, fenced = path.lower().endswith(_PROSE), False
    for index, line in enumerate(lines):
        if prose:
            fenced ^= line.startswith(("```", "~~~"))
            if not fenced and (heading := _HEADING.match(line)):
                yield Definition(index, len(heading[1]), heading[2].strip())
        elif len(line) <= _LONGEST_LINE:
            opens = _heads_a_block(lines, index)
            if found := _DEFINITION.match(line.rstrip()) or (opens and _SIGNATURE.match(line)):
                yield Definition(index, _indent(line), found[found.lastindex or 0])


def outline_of(lines: Sequence[str], path: str, room: int) -> str:
    """Each definition's line number and name. The innermost go first if `room` is short."""
    found = list(definitions(lines, path))
    depths = sorted({it.depth for it in found})
    rows: list[str] = []
    for deepest in reversed(depths):
        shown = (it for it in found if it.depth <= deepest)
        rows = [f"{it.index + 1} {' ' * depths.index(it.depth)}{it.name}" for it in shown]
        if sum(len(row) + 1 for row in rows) <= room:
            return "\n".join(rows)
    fitting = bisect_right([*accumulate(len(row) + 1 for row in rows)], room)
    return "\n".join([*rows[:fitting], f"… and {len(rows) - fitting:,} more"]) if rows else ""


def named(lines: Sequence[str], path: str, wanted: str) -> list[Definition]:
    """Those with this name. `Row.dump` and `Row::dump` name one inside another."""
    found, wanted = list(definitions(lines, path)), wanted.strip().removesuffix("()")
    if exact := [it for it in found if it.name == wanted.lstrip("# ")]:
        return exact
    *outer, name = re.split(r"\.|::|#", wanted)
    inner = [it for it in found if it.name == name]
    spans = [extent(lines, it, path) for it in found if [it.name] == outer[-1:]]
    # Go and C++ name the type in the method's own line.
    return [
        it
        for it in inner
        if any(it.index in span for span in spans) or outer[-1] in lines[it.index]
    ]


def extent(lines: Sequence[str], found: Definition, path: str = "") -> range:
    """The indexes of a definition's lines, with the comments and decorators above it."""
    if path.lower().endswith(_PROSE):
        later = (it for it in definitions(lines, path) if it.index > found.index)
        return range(
            found.index, next((it.index for it in later if it.depth <= found.depth), len(lines))
        )
    start = end = found.index
    while (above := _above(lines, start, found)) is not None:
        start = above
    if lines[end].startswith("}"):  # A typedef's name comes last.
        return range(start, end + 1)
    quote = ""
    for index in range(found.index, len(lines)):
        line, inside = lines[index], quote or index == found.index
        quote = _open_quote(line, quote)
        if not (text := line.strip()):
            continue
        if inside or _indent(line) > found.depth or _GOES_ON.match(text):
            end = index
        elif text.startswith("}") or text == "end":
            end = index
            if not text.endswith("{"):
                break
        elif not (text.startswith("#") or re.fullmatch(r"\w+:", text)):  # A label or a directive.
            break
    return range(start, end + 1)


def _heads_a_block(lines: Sequence[str], index: int) -> bool:
    """Whether a brace follows on a line of its own, and this is no C++ member's initialiser."""
    if index + 1 == len(lines) or lines[index + 1].strip() != "{":
        return False
    continues = index and lines[index - 1].rstrip().endswith(",")
    return not (continues or lines[index].lstrip().startswith((":", ",")))


def _above(lines: Sequence[str], start: int, found: Definition) -> int | None:
    """Where the comment, the decorator or the typedef's body just above `start` begins."""
    at, closing = start - 1, lines[start].startswith("}")
    if at < 0:
        return None
    if closing or lines[at].strip() in (")", "})", ")]"):
        margin = (it for it in range(at - (not closing), -1, -1) if lines[it].strip(" \t{"))
        at = next((it for it in margin if _indent(lines[it]) <= found.depth), 0)
        return at if lines[at].lstrip().startswith(("@", "#[", "typedef")) else None
    beside = found.depth <= _indent(lines[at]) <= found.depth + 1
    return at if beside and lines[at].lstrip().startswith(_ABOVE) else None


def _open_quote(line: str, quote: str) -> str:
    """The mark of the string that is open after this line, given the one that was open before."""
    at = 0
    while True:
        if quote:
            if (close := line.find(quote, at)) < 0:
                return quote
            at = close + len(quote)
        if not (found := _QUOTE.search(line, at)):
            return ""
        quote, at = found[1] or "", found.end()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
