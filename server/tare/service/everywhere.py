"""The sessions of every workspace, for a client that keeps one list of them all."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from tare.disk import places
from tare.schema.entries import Header
from tare.schema.errors import TareError
from tare.store import index
from tare.store.archive import Archive

_PAGE = 100


class Listed(Struct, frozen=True):
    session_id: str
    workspace: str
    title: str
    updated: float


def page(root: Path | None, cursor: str | None) -> tuple[list[Listed], str | None]:
    """The latest first, of one workspace or of all; and the cursor of the next page, if any."""
    if cursor is not None and not re.fullmatch(r"\d{20} [\w-]+", cursor):
        raise TareError("That cursor is not one of Tare's. List the sessions from the start.")
    files: dict[str, Path] = {}
    for archive in _archives(root):
        for name in archive.ids():
            with suppress(TareError, OSError):  # Deleted just now by another process.
                path = archive.path(name)
                files[f"{path.stat().st_mtime_ns:020} {name}"] = path
    keys = sorted((key for key in files if cursor is None or key < cursor), reverse=True)
    found = []
    for path in map(files.__getitem__, keys[:_PAGE]):
        with suppress(TareError, OSError, ValueError):
            workspace, title = str(root or _workspace_of(path)), index.listing(path).title
            found.append(Listed(path.stem, workspace, title, path.stat().st_mtime))
    return found, keys[_PAGE - 1] if keys[_PAGE:] else None


def delete(session_id: str) -> None:
    """One that is already gone is no error."""
    for archive in _archives(None):
        if session_id in archive.ids():
            archive.delete(session_id)


def _archives(root: Path | None) -> list[Archive]:
    folders = [places.workspace_folder(root)] if root else places.data_folder().glob("workspaces/*")
    return [Archive(folder / "sessions", root or Path()) for folder in folders]


def _workspace_of(path: Path) -> str:
    with path.open("rb") as file:
        return msgspec.json.decode(file.readline(), type=Header).workspace
