"""The client's files, as the agent's Editor.

ACP does not say what is open or unsaved. So a file is asked for just before it is used, and the
answer counts as unsaved if it differs from the disk and does not lag behind it.
"""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from pathlib import Path

from acp import Client, RequestError
from msgspec import Struct

from tare.acp import lagging
from tare.acp.abilities import Abilities
from tare.disk import places
from tare.disk.saved import Stamp, stamp
from tare.disk.writing import make_private, write_atomic
from tare.schema.errors import TareError
from tare.schema.ports import NoEditor
from tare.schema.text import counted, file_digest, one_line, well_formed
from tare.workspace.excerpts import withheld_because
from tare.workspace.files import BOM, Missing, exact_bytes, is_inside, read_exact

_READ_SECONDS = 5
_WRITE_SECONDS = 120  # Some clients ask their user.


class Asker(Struct, frozen=True):
    session_id: str
    since: float
    tell: Callable[[str], None]


asker: ContextVar[Asker] = ContextVar("asker")
"""The prompt that is being answered. The turn and its sub-agents inherit it."""


class _Buffer(Struct, frozen=True):
    unsaved: str | None
    """With the file's own line ends, and no BOM."""
    stamp: Stamp
    """Of the file that it was compared with."""
    shows_bom: bool = False
    hides_returns: bool = False


class _Base(Struct, frozen=True):
    """The saved text that a buffer started from."""

    text: str
    sure: bool = True


class Buffers(NoEditor):
    def __init__(self, client: Client, able: Abilities, folder: Path) -> None:
        self._client, self._able = client, able
        self._folder, self._root = folder, folder.resolve()
        self._open: dict[Path, _Buffer] = {}
        self._bases: dict[Path, _Base] = {}

    def named(self, path: Path | str) -> str:
        """As the client knows it, which may be by way of a symlink."""
        whole = self._root / path
        inside = is_inside(self._root, whole)
        return str(self._folder / whole.relative_to(self._root) if inside else whole)

    async def look(self, paths: Iterable[Path]) -> None:
        if self._able.reads or self._able.writes:
            await asyncio.gather(*map(self._look, set(paths)))

    def is_open(self, path: Path) -> bool:
        return path in self._open and bool(self._able.writes or self.unsaved(path))

    def open_paths(self) -> list[Path]:
        return [path for path, buffer in [*self._open.items()] if buffer.unsaved is not None]

    def unsaved(self, path: Path) -> str | None:
        buffer = self._open.get(path)
        if buffer is None or buffer.unsaved is None or buffer.stamp != stamp(path):
            return None
        return buffer.unsaved

    async def apply(self, path: Path, text: str) -> None:
        buffer, before = self._open.get(path), _on_disk(path)
        if buffer is None or before is None or not self._able.writes:
            raise TareError(f"The editor takes no edit to {path.name}. Ask the user to save it.")
        sent = text.replace("\r\n", "\n") if buffer.hides_returns else text
        was = stamp(path)
        self._keep_if_doubtful(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            async with asyncio.timeout(_WRITE_SECONDS):
                await self._client.write_text_file(
                    session_id=asker.get().session_id,
                    path=self.named(path),
                    content=BOM * buffer.shows_bom + sent,
                )
        except (RequestError, ConnectionError, TimeoutError) as error:
            why = one_line(str(error), 200) or "no answer"
            raise TareError(f"The editor refused the edit to {path.name}: {why}.") from None
        kept = buffer.shows_bom, buffer.hides_returns
        wanted, saved = BOM * before.startswith(BOM) + text, _on_disk(path) or ""
        if (stamp(path), saved) == (was, before):
            self._open[path] = _Buffer(text, was, *kept)
            return
        if saved.endswith("\n") and not wanted.endswith(("\n", "\r")):  # The user's own setting.
            wanted += "\r\n" if "\r\n" in wanted else "\n"
        # Most clients save at once, and some of them lose the BOM or change the line ends.
        if saved != wanted and lagging.digest(saved) == lagging.digest(wanted):
            write_atomic(path, wanted.encode())
        self._open[path], self._bases[path] = _Buffer(None, stamp(path), *kept), _Base(saved)

    async def save(self, path: Path) -> bool:
        """ACP cannot tell a client to save, so what it holds is written here."""
        if (text := self.unsaved(path)) is not None:
            bom = BOM * (_on_disk(path) or "").startswith(BOM)
            self._keep_if_doubtful(path)
            write_atomic(path, (bom + text).encode())
            self._bases[path] = _Base(text)
        return True

    def _keep_if_doubtful(self, path: Path) -> None:
        """Lines that only the disk has were removed by the user, or never reached the buffer."""
        typed, base = self.unsaved(path), self._bases.get(path)
        if typed is None or base is None or base.sure:
            return
        if lost := lagging.lacking(typed, base.text):
            folder = places.workspace_folder(self._root) / "replaced" / file_digest(base.text)[:12]
            make_private(folder)
            write_atomic(folder / path.name, base.text.encode(), private=True)
            asker.get().tell(
                f"Tare edits your editor's text of {path.name}, which lacks "
                f"{counted(lost, 'line')} of the saved file. If you did not change that yourself, "
                f"the saved file is kept as {folder / path.name}"
            )
        self._bases[path] = _Base(base.text)

    async def _look(self, path: Path) -> None:
        if buffer := await self._buffer(path):
            self._open[path] = buffer
        else:
            self._open.pop(path, None)

    async def _buffer(self, path: Path) -> _Buffer | None:
        """None for a file that is read and written on disk alone."""
        # Clients log their traffic, and nobody has yet approved the reading of a secret.
        if not is_inside(self._root, path) or withheld_because(self._root, str(path)):
            return None
        compared = stamp(path)
        if (disk := await asyncio.to_thread(_on_disk, path)) is None:
            return None
        shown = await self._read(path) if self._able.reads else disk
        if shown is None:
            return None if os.path.lexists(path) else _Buffer(None, compared)
        form = shown.startswith(BOM), "\r\n" in disk and "\r\n" not in shown
        text = shown.removeprefix(BOM).replace("\n", "\r\n" if form[1] else "\n")
        if lagging.digest(shown) == lagging.digest(disk):
            self._bases[path] = _Base(disk)
            return _Buffer(None, compared, *form)
        # Writing through a buffer that lags would undo what has happened on disk since.
        if await asyncio.to_thread(self._lags, path, text, disk):
            return None
        return _Buffer(text, compared, *form)

    def _lags(self, path: Path, text: str, disk: str) -> bool:
        if (base := self._bases.get(path)) is None:
            saved = exact_bytes(BOM * disk.startswith(BOM) + text)
            if lagging.was_outdated(path, saved, asker.get().since):
                self._bases[path] = _Base(text)
                return True
        elif lagging.digest(base.text) == lagging.digest(disk):
            return False
        elif lagging.lags(text, base.text, disk):
            return True
        self._bases[path] = _Base(disk, sure=False)
        return False

    async def _read(self, path: Path) -> str | None:
        session_id, name = asker.get().session_id, self.named(path)
        try:
            async with asyncio.timeout(_READ_SECONDS):
                return (await self._client.read_text_file(session_id=session_id, path=name)).content
        except TimeoutError:
            asker.get().tell(
                f"The editor did not hand over {path.name} in time, so Tare used the saved file. "
                "If you have unsaved changes in it, save them."
            )
        except (RequestError, ConnectionError, ValueError):
            pass
        return None


def _on_disk(path: Path) -> str | None:
    """Empty if there is no such file, and None unless it is UTF-8 text, which alone ACP carries."""
    try:
        text = read_exact(path)
    except TareError as error:
        return "" if isinstance(error, Missing) else None
    return text if well_formed(text) == text else None
