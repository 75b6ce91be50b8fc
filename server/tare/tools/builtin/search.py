"""The tools that look for files and for text in them."""

import asyncio
import re
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from tare.schema.base import NonNegativeInt, PositiveInt
from tare.schema.entries import Outcome
from tare.schema.errors import TareError
from tare.schema.redaction import redact
from tare.schema.text import counted
from tare.tools.arguments import UNLISTED, ToolArguments
from tare.tools.builtin.ripgrep import candidates
from tare.tools.needs import ToRead
from tare.tools.permissions.guards import RECORDS, SECRET, read_guard
from tare.tools.permissions.rules import unreadable
from tare.tools.permissions.shell_syntax import without_braces
from tare.tools.tool import Action, CallScope, TypedTool
from tare.workspace.files import MAX_FILE_BYTES, Missing, is_inside, read_text, resolve, stored_path
from tare.workspace.listing import list_files

if TYPE_CHECKING:
    import regex

MAX_FILES = 1000
MAX_MATCHES = 300
_MAX_LINE = 300
_PATTERN_SECONDS = 5


class FindArguments(ToolArguments):
    pattern: str
    path: str = "."


class Find(TypedTool[FindArguments]):
    name = "find"
    effect = "read"
    description = (
        f"List up to {MAX_FILES} files by glob, such as *.py (at any depth) or src/**. "
        "Skips ignored files unless path names their folder."
    )
    Arguments = FindArguments

    async def prepare(self, arguments: FindArguments, scope: CallScope) -> Action:
        def collect(names: Iterator[str]) -> str:
            rows = list(islice(names, MAX_FILES))
            if rest := sum(1 for _ in names):
                rows.append(f"[And {rest:,} more. Narrow the pattern or the path.]")
            return "\n".join(rows) or "No files match."

        need = ToRead.of(scope.root, arguments.path)
        top = need.path
        search = partial(
            _search,
            scope.root,
            top,
            arguments.pattern,
            lambda _: list_files(scope.root, top),
            collect,
        )
        return Action(need, search)


class GrepArguments(ToolArguments):
    pattern: str
    path: str = "."
    glob: str = ""
    context: Annotated[int, Meta(ge=0)] = 0
    ignore_case: bool = False
    output: Literal["lines", "files", "counts"] = "lines"
    before: Annotated[NonNegativeInt | None, UNLISTED] = None
    after: Annotated[NonNegativeInt | None, UNLISTED] = None
    limit: Annotated[PositiveInt | None, UNLISTED] = None

    @property
    def regex(self) -> str:
        return f"(?i){self.pattern}" if self.ignore_case else self.pattern


class Grep(TypedTool[GrepArguments]):
    name = "grep"
    effect = "read"
    description = (
        f"Search by Python regex, a line at a time, up to {MAX_MATCHES} matches. Skips secret "
        "files, and ignored ones unless path names their folder. For a common word, start with "
        "output files or counts."
    )
    Arguments = GrepArguments

    async def prepare(self, arguments: GrepArguments, scope: CallScope) -> Action:
        if (guard := read_guard(scope.root, arguments.path)) in (SECRET, RECORDS):
            raise TareError(f"{arguments.path} {guard}, so grep skips it. read asks the user.")
        need = ToRead.of(scope.root, arguments.path)
        top = need.path
        search = partial(
            _search,
            scope.root,
            top,
            arguments.glob,
            lambda over: candidates(scope, top, arguments.regex, arguments.glob, over),
            lambda names: _grep(names, top, arguments, scope),
        )
        return Action(need, search)


async def _search(
    root: Path,
    top: Path,
    glob: str,
    listed: Callable[[threading.Event], Iterator[str]],
    collect: Callable[[Iterator[str]], str],
) -> Outcome:
    """Run `collect` over the listed names that match, in a thread that a cancel stops."""
    if not top.exists():
        raise Missing(top, stored_path(root, top))
    over = threading.Event()

    def work() -> str:
        names = takewhile(lambda _: not over.is_set(), listed(over))
        return collect(filter(_matcher(glob, root, top), names))

    try:
        return Outcome(text=await asyncio.to_thread(work))
    finally:
        over.set()


def _matcher(glob: str, root: Path, top: Path) -> Callable[[str], bool]:
    """A glob as in .gitignore, with braces, from the workspace root or from `top`."""
    from pathspec import GitIgnoreSpec

    glob = glob.removeprefix(f"{root.as_posix()}/").removeprefix("./")
    if glob in ("", "."):
        return lambda name: True
    try:
        spec = GitIgnoreSpec.from_lines(["*"] * glob.startswith("!") + [*without_braces(glob)])
    except (ValueError, re.error):
        raise TareError(f"{glob} is not a valid glob. Try one such as src/**/*.py.") from None
    folder = f"{stored_path(root, top)}/"
    if top == root:
        return spec.match_file
    if "/" not in glob:
        return lambda name: spec.match_file(name.removeprefix(folder))
    return lambda name: spec.match_file(name) or spec.match_file(name.removeprefix(folder))


def _grep(names: Iterator[str], top: Path, arguments: GrepArguments, scope: CallScope) -> str:
    import regex

    try:
        pattern = regex.compile(arguments.regex, regex.MULTILINE)
    except regex.error as error:
        raise TareError(f"Invalid regex: {error}. Escape characters such as ( and [.") from None
    rows: list[str] = []
    output = arguments.output
    most = MAX_MATCHES if output == "lines" else MAX_FILES
    room = most = min(most, arguments.limit or most)
    oversized, ruled_out = 0, unreadable(scope.rules, scope.root)
    for name in names:
        path = scope.root / name
        try:
            text = read_text(path, scope.editor)
        except TareError:
            if path == top:
                raise
            oversized += path.is_file() and path.stat().st_size > MAX_FILE_BYTES
            continue
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        try:
            if not any(_hits(pattern, text)):
                continue
            # A line that is cut could keep half a secret, and a match could tell what one is.
            text = redact(text, scope.secrets)
            wanted = {"lines": room + 1, "files": 1, "counts": None}[output]
            hits = dict(islice(_hits(pattern, text), wanted))
        except TimeoutError:
            raise TareError("The regex takes too long. Avoid nested repetition.") from None
        # Few files match, so the costlier check comes last.
        if not hits or _hidden(scope.root, top, name) or (path != top and ruled_out(path)):
            continue
        if output == "lines":
            rows += _rows(name, text, dict(islice(hits.items(), room)), arguments, bool(rows))
        elif room:
            rows.append(name if output == "files" else f"{name}:{len(hits)}")
        room -= len(hits) if output == "lines" else 1
        if room < 0:
            what = "matches" if output == "lines" else "files"
            rows.append(f"[Stopped at {most:,} {what}. Narrow the pattern, path or glob.]")
            break
    rows = rows or ["No matches."]
    if oversized:
        rows.append(f"[Skipped {counted(oversized, 'file')} over {MAX_FILE_BYTES:,} bytes.]")
    return "\n".join(rows)


def _hidden(root: Path, top: Path, name: str) -> bool:
    """A secret, or a symlink that leads out of what may be searched."""
    guard = read_guard(root, str(root / name))
    leaves = guard and not is_inside(top, resolve(root, str(root / name)))
    return guard in (SECRET, RECORDS) or bool(leaves)


def _hits(pattern: "regex.Pattern[str]", text: str) -> Iterator[tuple[int, int]]:
    """The index of each line that matches, with the column of its first match."""
    line = position = 0
    while found := pattern.search(text, position, concurrent=True, timeout=_PATTERN_SECONDS):
        start = text.rfind("\n", 0, found.start()) + 1
        if start == len(text):
            return
        line += text.count("\n", position, start)
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        # A match such as that of ^\s*x can begin on a blank line above; it belongs to one line.
        if found.end() > end + ("\\n" in pattern.pattern):
            found = pattern.search(text, start, end, timeout=_PATTERN_SECONDS)
        if found:
            yield line, found.start() - start
        if end == len(text):
            return
        line, position = line + 1, end + 1


def _rows(
    name: str, text: str, hits: dict[int, int], arguments: GrepArguments, follows: bool
) -> Iterator[str]:
    """With context, `--` stands between lines that are not neighbours."""
    lines = text.removesuffix("\n").split("\n")
    before, after = (
        arguments.context if it is None else it for it in (arguments.before, arguments.after)
    )
    shown = 0
    for hit in hits:
        if (before or after) and (hit - before > shown if shown else follows):
            yield "--"
        for index in range(max(hit - before, shown), min(hit + after + 1, len(lines))):
            line, mark = lines[index], ":" if index in hits else "-"
            if len(line) > _MAX_LINE:
                start = max(hits.get(index, 0) - _MAX_LINE // 2, 0)
                line = f"{'…' * bool(start)}{line[start : start + _MAX_LINE]}…"
            yield f"{name}{mark}{index + 1}{mark}{line}"
            shown = index + 1
