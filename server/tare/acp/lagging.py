"""Tells unsaved text from a buffer that lags behind the disk. ACP gives only the buffer's text."""

import hashlib
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tare.schema.text import file_digest, split_lines
from tare.workspace.files import BOM
from tare.workspace.programs import run_git

_GIT_SECONDS = 2


def digest(text: str) -> str:
    """Editors differ from the disk in the BOM, in line ends and in the last of them."""
    return file_digest("\n".join(split_lines(text)).removesuffix("\n"))


def lacking(text: str, other: str) -> int:
    """How many lines of `other` are not in `text`."""
    return (Counter(_lines(other)) - Counter(_lines(text))).total()


def _lines(text: str) -> list[str]:
    *ended, last = split_lines(text.removeprefix(BOM))
    return [*ended, last] if last else ended


def lags(shown: str, earlier: str, disk: str) -> bool:
    """Whether the buffer is more like the file's earlier text than like the present one."""

    def distance(other: str) -> int:
        return lacking(shown, other) + lacking(other, shown)

    return digest(shown) == digest(earlier) or distance(earlier) < distance(disk)


def was_outdated(path: Path, shown: bytes, since: float) -> bool:
    """For a buffer that is seen for the first time: the file is brand new, or git once held this.

    The latter is what a pull, a checkout or a formatter leaves in an editor that does not reload.
    """
    with suppress(OSError, subprocess.SubprocessError):
        if path.stat().st_mtime >= since:
            return True
        name = hashlib.sha1(b"blob %d\0%b" % (len(shown), shown), usedforsecurity=False)
        run_git(path.parent, "cat-file", "-e", name.hexdigest(), seconds=_GIT_SECONDS)
        return bool(shown)
    return False
