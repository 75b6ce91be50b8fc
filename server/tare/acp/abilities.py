"""What a client can do: by its own word, or by its name where the protocol has none."""

import re

from acp import schema as s
from msgspec import Struct


class Abilities(Struct, frozen=True):
    reads: bool = False
    writes: bool = False
    terminals: bool = False
    """It draws a terminal for output that it is sent. Zed shows a command's output no other way."""
    names_answers: bool = True
    """CodeCompanion shows an answer's kind in place of its name, and picks the last of a kind."""
    shows_errors: bool = True
    """Zed keeps a thread's first error in its banner, in place of each later one."""
    loads_anywhere: bool = True
    """Zed lists every folder's sessions, but asks for each in the folder that it has open."""
    shows_usage: bool = True
    """Zed drops `usage_update` before 1.7."""


def abilities(able: s.ClientCapabilities, client: s.Implementation | None) -> Abilities:
    files, name = able.fs or s.FileSystemCapabilities(), client.name if client else ""
    version = [int(it) for it in re.findall(r"\d{1,9}", client.version if client else "")[:2]]
    return Abilities(
        reads=bool(files.read_text_file),
        writes=bool(files.write_text_file),
        terminals=bool((able.field_meta or {}).get("terminal_output")),
        names_answers=not name.startswith("CodeCompanion"),
        shows_errors=name != "zed",
        loads_anywhere=name != "zed",
        shows_usage=name != "zed" or version >= [1, 7],
    )
