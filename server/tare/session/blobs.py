"""Large payloads, in files named by their content."""

import hashlib
import os
import re
import tempfile
from pathlib import Path

from tare.schema.errors import TareError
from tare.session.lines import without_keys


class BlobFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.secrets: frozenset[str] = frozenset()

    def put(self, data: bytes) -> str:
        """Returns once the data is on disk, so that no entry can name a missing file."""
        data = without_keys(data, self.secrets)
        name = hashlib.sha256(data).hexdigest()
        if not (self.folder / name).exists():
            make_private_folder(self.folder)
            replace_file(self.folder / name, data, sync=True)
        return name

    def get(self, name: str) -> bytes:
        path = self.folder / name
        if not re.fullmatch("[0-9a-f]{64}", name) or not path.is_file():
            raise TareError(
                f"The stored file {path} is missing. Restore it, or exclude the block that it "
                "belongs to (an image or a long output)."
            )
        return path.read_bytes()


class UnsavedBlobs:
    """For looking ahead: names data as a BlobFolder would, and stores none."""

    def __init__(self, stored: BlobFolder) -> None:
        self.get = stored.get

    def put(self, data: bytes) -> str:
        return hashlib.sha256(data).hexdigest()


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def replace_file(path: Path, data: bytes, *, sync: bool) -> None:
    """Write a file whole or not at all, for its owner alone."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    if sync and os.name == "posix":  # Windows cannot open a folder, and journals the rename.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
