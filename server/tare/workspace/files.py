"""Naming, reading and writing the workspace's files."""

import contextlib
import io
import os
import stat
import uuid
from pathlib import Path

from tare.schema.errors import TareError
from tare.schema.ports import Editor
from tare.schema.text import one_line, well_formed

MAX_FILE_BYTES = 20_000_000
BOM = "\ufeff"


def resolve(root: Path, path: str) -> Path:
    """The file that a path really names, whether or not it exists."""
    try:
        return Path(os.path.realpath(root / Path(path).expanduser()))
    except (ValueError, RuntimeError) as error:
        raise TareError(f"{one_line(path)} is not a valid path: {error}") from None


def stored_path(root: Path, path: Path) -> str:
    """Relative to the workspace, with forward slashes; absolute outside it."""
    return well_formed((path.relative_to(root) if is_inside(root, path) else path).as_posix())


def is_inside(root: Path, path: Path) -> bool:
    """Both paths must be resolved already."""
    return path.is_relative_to(root)


def read_bytes(path: Path) -> bytes:
    """A regular file's content. Anything else is refused unopened, since a FIFO would block."""
    file = str(path)
    name = well_formed(file)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise TareError(f"{name} is a folder. Name a file in it.")
        if not stat.S_ISREG(status.st_mode):
            raise TareError(f"{name} is a pipe, socket or device, not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise TareError(
                f"{name} is too large: {status.st_size:,} bytes, and the limit is "
                f"{MAX_FILE_BYTES:,}. Take a part of it with a command such as head or grep."
            )
        with io.FileIO(file) as opened:
            return opened.readall()
    except (FileNotFoundError, NotADirectoryError):
        raise TareError(f"{name} does not exist. Check the path.") from None
    except OSError as error:
        raise TareError(f"{name} cannot be read: {error.strerror}.") from None


def read_exact(path: Path) -> str:
    """The disk's text, such that `exact_bytes` gives back every byte, UTF-8 or not."""
    data = read_bytes(path)
    if b"\0" in data:
        raise TareError(
            f"{well_formed(str(path))} holds NUL bytes: it is binary, or text in UTF-16. "
            "If it is text, save it as UTF-8."
        )
    return data.decode(errors="surrogateescape")


def exact_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def read_text(path: Path, editor: Editor) -> str:
    """What the user sees: the unsaved buffer, else the disk."""
    unsaved = editor.unsaved(path)
    return well_formed((read_exact(path) if unsaved is None else unsaved).removeprefix(BOM))


def write_atomic(path: Path, data: bytes, private: bool = False) -> None:
    """Replace a file's content all at once, keeping its mode and any symlink to it.

    Missing folders are made. A private file is readable by its owner alone.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    old = target.stat() if target.exists() else None
    draft = target.with_name(f".tare-{uuid.uuid4().hex[:12]}.tmp")
    mode = 0o600 if private or old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old and not private:
            _inherit(draft, old)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _inherit(draft: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(draft, old.st_uid, old.st_gid)
    draft.chmod(stat.S_IMODE(old.st_mode))
