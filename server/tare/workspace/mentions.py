"""Finding `@path` in a message or an instruction file."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

_CODE_OR_MENTION = re.compile(
    r"""
      ^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n (?s:.*?) (?:^[ \t]*(?P=fence)|\Z)
    | `[^`\n]+`
    | (?<![^\s(\[{"'“‘*,;]) @ (?: "(?P<quoted>[^"\n]+)" (?P<lines>:\d+(?:-\d+)?)?
                               | (?P<bare>(?:\\[ ]|(?![,;]@)\S){1,1000}) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_RANGE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
_LIKE_A_FILE = re.compile(
    r"(\.{0,2}|~)/[^:(]+|[^:(]+/([^:(/]*\.[A-Za-z]\w*|[^:(]+/[^:(]*)?|[^:(]*\.(?i:"
    r"py[ix]?|[cm]?[jt]sx?|json[lc]?|mdx?|rst|txt|ya?ml|toml|ini|cfg|lock|env|csv|log|xml|html?|s?css"
    r"|go|rs|java|kt|swift|rb|php|cs|[ch](pp|c)?|lua|sh|sql|vue|svelte|ipynb|png|jpe?g|svg|pdf)"
)
_TRAILING = re.compile(r"""(['’]s|[.,;:!?)\]}>"'”’*…])$""")


class Mention(Struct, frozen=True):
    path: str
    start: int | None = None
    end: int | None = None


def mentions(text: str, exists: Callable[[str], bool]) -> Iterator[tuple[int, Mention]]:
    """Each mention of something that exists, outside code, with its offset in the text."""
    for start, readings in _written(text):
        if found := next((reading for reading in readings if exists(reading.path)), None):
            yield start, found


def missing_files(text: str, exists: Callable[[str], bool]) -> Iterator[str]:
    """The mentions that look like a file and name none. A person or a decorator does not."""
    for start, readings in _written(text):
        path = readings[-1].path
        like_one = text.startswith('@"', start) or _LIKE_A_FILE.fullmatch(path)
        if like_one and not any(exists(reading.path) for reading in readings):
            yield path


def _written(text: str) -> Iterator[tuple[int, list[Mention]]]:
    """Each mention's offset, and the ways to read it, the longest first."""
    for match in _CODE_OR_MENTION.finditer(text):
        if match["quoted"]:
            spellings = [match["quoted"] + (match["lines"] or "")]
        elif match["bare"] and (match["bare"] in (".", "./") or re.search(r"\w", match["bare"])):
            spellings = [match["bare"].replace("\\ ", " ")]
            while (shorter := _TRAILING.sub("", spellings[-1])) not in ("", spellings[-1]):
                spellings.append(shorter)
        else:
            continue
        yield match.start(), [reading for spelling in spellings for reading in _readings(spelling)]


def _readings(spelling: str) -> Iterator[Mention]:
    yield Mention(spelling)
    if ranged := _RANGE.fullmatch(spelling):
        yield Mention(ranged[1], int(ranged[2]), int(ranged[3] or ranged[2]))
