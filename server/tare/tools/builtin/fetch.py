"""The tool that reads a web page."""

import asyncio
import importlib
from typing import Annotated

from msgspec import Meta

from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.text import counted, split_lines
from tare.tools.arguments import ToolArguments
from tare.tools.tool import CallScope, FreeTool

_ROOM_FOR_NOTES = 400
_PAGE_CHARACTERS = 24_000
_LONGEST_LINE = 2000
_KEPT_PAGES = 4


class FetchArguments(ToolArguments):
    url: str
    offset: Annotated[int, Meta(ge=0, description="First line")] = 1
    limit: Annotated[int, Meta(gt=0)] | None = None


class Fetch(FreeTool[FetchArguments]):
    name = "fetch"
    effect = "read"
    description = "Get a web page as Markdown, a page of lines at a time. It runs no JavaScript."
    Arguments = FetchArguments

    def __init__(self) -> None:
        self._pages: dict[str, tuple[str, list[str]]] = {}
        """The latest, so that a later part is of the same version and needs no new request."""

    async def act(self, arguments: FetchArguments, scope: CallScope) -> Outcome:
        url, start = arguments.url.strip(), max(arguments.offset, 1)
        if start == 1 or url not in self._pages:
            web = await asyncio.to_thread(importlib.import_module, "tare.tools.builtin.web")
            reached, text = await web.page(url, scope)
            self._pages.pop(url, None)
            self._pages = dict(
                [*self._pages.items(), (url, (reached, _lines(text)))][-_KEPT_PAGES:]
            )
        reached, lines = self._pages[url]
        if start > max(len(lines), 1):
            raise TareError(f"It has only {counted(len(lines), 'line')}. Use a smaller offset.")
        shown: list[str] = []
        room = min(scope.max_characters, _PAGE_CHARACTERS) - _ROOM_FOR_NOTES
        for line in lines[start - 1 :][: arguments.limit]:
            if (room := room - len(line) - 1) < 0 and shown:
                break
            shown.append(line)
        if (following := start + len(shown)) <= len(lines):
            shown.append(f"[{len(lines):,} lines in all. Continue with offset {following}.]")
        moved = [f"[Redirected to {reached}]"] * bool(reached and start == 1)
        return Outcome(text="\n".join([*moved, *(shown or ["[The page has no text.]"])]))


def _lines(text: str) -> list[str]:
    """Minified JSON is one line, which no page could hold."""
    return [
        line[at : at + _LONGEST_LINE]
        for line in (split_lines(text.strip()) if text.strip() else ())
        for at in range(0, len(line) or 1, _LONGEST_LINE)
    ]
