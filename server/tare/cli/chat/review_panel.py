"""The files that the agent changed: a list, each file's diff, and keep or undo."""

from itertools import islice

from msgspec.structs import asdict
from rich.text import Text

from tare.cli.chat.panel import Panel, following
from tare.cli.views import diffs
from tare.cli.views.screen import Screen, clipped, elided, plain
from tare.service import reviewing
from tare.service.app import App
from tare.service.views.diffs import numbered
from tare.service.wire.base import SessionRef
from tare.service.wire.review import ChangedFileRef, FileReview, Review, Reviewed, ReviewRef

_MARKS = {
    "open": ("●", "cyan"),
    "kept": ("✓", "green"),
    "undone": ("↶", "yellow"),
    "overwritten": ("!", "yellow"),
}
_STATES = {"kept": "kept", "undone": "undone", "overwritten": "changed again since"}
_PREVIEWED = 10_000
"""Characters of a hunk."""


class ReviewPanel(Panel):
    """In the list, the keys act on a file. In a file, they act on a hunk."""

    _review: Review

    def __init__(self, app: App, session: SessionRef, turn: int | None) -> None:
        super().__init__()
        self._app, self._ref = app, ReviewRef(session_id=session.session_id, turn=turn)
        self._file: FileReview | None = None
        self._inside = False
        self._at = self._first = self._hunk = self._top = 0
        self._rows: list[Text] = []
        self._heads: list[int] = []
        """The row at which each hunk begins."""
        self._laid_out: object = None
        self._width = 80

    async def load(self) -> None:
        await self._take(await reviewing.list_files(self._app, self._ref))

    async def _take(self, review: Review) -> None:
        paths = [file.path for file in review.files]
        if self._file and self._file.file.path in paths:
            self._at = paths.index(self._file.file.path)
        self._review = review
        self.message = review.message or self.message
        await self._choose(max(min(self._at, len(paths) - 1), 0))

    async def _choose(self, at: int) -> None:
        if not self._review.files:
            self._file, self._inside = None, False
            return
        wanted = ChangedFileRef(**asdict(self._ref), path=self._review.files[at].path)
        self._file = await reviewing.show_file(self._app, wanted)
        if at != self._at:
            self._at, self._hunk, self._top = at, 0, 0
        self._hunk = max(min(self._hunk, len(self._file.hunks) - 1), 0)

    async def act(self, key: str) -> None:
        if key == "q" or (key == "escape" and not self._inside):
            self.close()
        elif not self._file:
            return
        elif key in ("k", "K"):
            await self._take(await reviewing.keep(self._app, self._target(key)[0]))
            if key == "k":
                await self._move("n" if self._inside else "down")
        elif key in ("u", "U"):
            target, what = self._target(key)
            self.confirm(f"Undo {what}", lambda: self._undo(target))
        elif key in ("enter", "escape"):
            self._inside = key == "enter"
            self._hunk = self._top = 0
        else:
            await self._move(key)

    async def _undo(self, target: Reviewed) -> None:
        await self._take(await reviewing.undo(self._app, target))

    def _target(self, key: str) -> tuple[Reviewed, str]:
        """A capital letter acts on one size more."""
        assert self._file
        path, hunk = self._file.file.path, self._file.hunks[self._hunk]
        targets = [
            (Reviewed(**asdict(self._ref)), "every change that is not kept"),
            (Reviewed(**asdict(self._ref), path=path), f"the changes to {path}"),
            (Reviewed(**asdict(self._ref), path=path, hunk=hunk.id), f"{hunk.title} in {path}"),
        ]
        return targets[self._inside + key.islower()]

    async def _move(self, key: str) -> None:
        assert self._file
        files = len(self._review.files)
        if self._inside:  # Keys can come faster than the screen is drawn.
            self._lay_out(self._file)
        heads = self._heads
        if not self._inside or key in ("left", "right"):
            at = self.moved({"left": "up", "right": "down"}.get(key, key), self._at, files)
            if at != self._at:
                await self._choose(at)
        elif heads and (step := {"n": "down", "tab": "down", "p": "up", "s-tab": "up"}.get(key)):
            self._hunk = self.moved(step, self._hunk, len(heads))
            self._top = min(heads[self._hunk], max(len(self._rows) - self.page, 0))
        elif heads:
            key = "pagedown" if key == " " else key
            top = self.moved(key, self._top, max(len(self._rows) - self.page, 0) + 1)
            if top == self._top:  # At an end, the arrows go on through the hunks in view.
                self._hunk = self.moved(key, self._hunk, len(heads))
            self._top = top
            ends = [*heads[1:], len(self._rows)]
            seen = [at for at, end in enumerate(ends) if end > top and heads[at] < top + self.page]
            self._hunk = min(max(self._hunk, seen[0]), seen[-1])

    def draw(self, screen: Screen, height: int) -> list[str]:
        files = self._review.files
        shown = 1 if self._inside else min(len(files), max(height // 3, 1))
        self._first = following(self._first, self._at, len(files), shown)
        place = f"  file {self._at + 1:,} of {len(files):,}" * bool(files)
        head = [clipped((self._review.title, "bold"), (place, "dim"))]
        for at, file in enumerate(files[self._first : self._first + shown], self._first):
            chosen = at == self._at and not self._inside
            path = elided(file.path, max(screen.width - 6 - min(len(file.detail), 24), 12))
            lead, name = ("❯ " if chosen else "  ", "cyan"), (f" {path}", "bold cyan" * chosen)
            head.append(clipped(lead, _MARKS[file.state], name, (f"  {file.detail}", "dim")))
        if self._inside:
            hints = [("↑↓", "scroll"), ("n p", "hunks"), ("k u", "keep, undo it")]
            hints += [("K U", "whole file"), ("←→", "files"), ("Esc", "list")]
        else:
            hints = [("↑↓", "move"), ("Enter", "open"), ("k u", "keep, undo it")]
            hints += [("K U", "all files"), ("Esc", "close")]
        foot = self.footed(*(hints if files else hints[-1:]))
        return self.framed(screen, height, head, lambda rows: self._diff(screen, rows), foot)

    def _diff(self, screen: Screen, rows: int) -> list[str]:
        if not self._file:
            return []
        self._width = screen.width
        self._lay_out(self._file)
        self._top = min(self._top, max(len(self._rows) - rows, 0))
        shown = self._rows[self._top : self._top + rows]
        for at, (row, hunk) in enumerate(zip(self._heads, self._file.hunks, strict=False)):
            chosen = self._inside and at == self._hunk
            end = self._heads[at + 1] if at + 1 < len(self._heads) else len(self._rows)
            if row < self._top < end - 1 and chosen:
                row = self._top
            if 0 <= row - self._top < len(shown):
                shown[row - self._top] = clipped(
                    ("❯ " if chosen else "  ", "cyan"),
                    _MARKS[hunk.state],
                    (f" {hunk.title}", "bold cyan" if chosen else "bold"),
                    (f"  {_STATES.get(hunk.state, '')}", _MARKS[hunk.state][1]),
                )
        return screen.lines(*shown)

    def _lay_out(self, file: FileReview) -> None:
        """Under the list, only as much as is in view, so that a huge file is quick to pass."""
        width, most = self._width, None if self._inside else self.page
        if self._laid_out == (file, width, most):
            return
        self._rows, self._heads, self._laid_out = [], [], (file, width, most)
        two = width >= diffs.SIDE_BY_SIDE and file.file.change == "modified"
        for hunk in file.hunks[:most]:
            self._heads.append(len(self._rows))
            lines = numbered(hunk.diff[: most and max(most * width, _PREVIEWED)])
            rows = list(islice(diffs.rows(lines, width, path=file.file.path, two=two), most))
            self._rows += [
                Text(),
                *(rows or [plain("  There are no lines to show.", "dim")]),
                Text(),
            ]
