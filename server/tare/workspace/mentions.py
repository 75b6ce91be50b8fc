"""Finding `@path` in a message or an instruction file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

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
_TRAILING = re.compile(r"""(['’]s|[.,;:!?)\]}>"'”’*…])$""")


@dataclass(frozen=True, slots=True)
class Mention:
    path: str
    start: int | None = None
    end: int | None = None


def mentions(text: str, exists: Callable[[str], bool]) -> Iterator[tuple[int, Mention]]:
    """Each mention of something that exists, outside code, with its offset in the text."""
    for match in _CODE_OR_MENTION.finditer(text):
        if match["quoted"]:
            spellings = [match["quoted"] + (match["lines"] or "")]
        elif match["bare"] and (match["bare"] in (".", "./") or re.search(r"\w", match["bare"])):
            spellings = [match["bare"].replace("\\ ", " ")]
            while (shorter := _TRAILING.sub("", spellings[-1])) not in ("", spellings[-1]):
                spellings.append(shorter)
        else:
            continue
        readings = (reading for spelling in spellings for reading in _readings(spelling))
        if found := next((reading for reading in readings if exists(reading.path)), None):
            yield match.start(), found


def _readings(spelling: str) -> Iterator[Mention]:
    yield Mention(spelling)
    if ranged := _RANGE.fullmatch(spelling):
        yield Mention(ranged[1], int(ranged[2]), int(ranged[3] or ranged[2]))
