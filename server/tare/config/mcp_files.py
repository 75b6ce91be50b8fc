"""The files that list MCP servers. Other tools share them, so nothing in one is ever an error."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from tare.config.checking import Misfit, Tables, checked
from tare.config.mcp_entries import understood
from tare.disk.saved import read_saved
from tare.schema.errors import TareError
from tare.schema.text import one_line, well_formed

USER_FILE = "mcp.json"
EDITOR_FILES = (".cursor/mcp.json", ".vscode/mcp.json")
"""Written for another program, so they never replace a server of the user's own."""
PROJECT_FILES = (*EDITOR_FILES, ".mcp.json")

_WRAPPERS = ("servers", "mcpServers")
# json5 reads about 100 kB a second, and a start waits for it.
_MAX_LOOSE_CHARACTERS = 50_000
_MAX_PROBLEMS = 10


def read_mcp_file(path: Path, root: Path) -> tuple[Tables, list[str]]:
    """The servers that can be used, as config.toml would set them, and warnings about the rest."""
    try:
        entries = _entries(path, parsed_loosely(path, read_saved(path)))
    except TareError as error:
        return {}, [well_formed(f"{error} Until then, its MCP servers are left out.")]
    return servers_in(path, entries, root)


def servers_in(path: Path, entries: dict[str, Any], root: Path) -> tuple[Tables, list[str]]:
    servers, problems = {}, []
    for name, entry in entries.items():
        about = well_formed(f"{path}: the MCP server “{one_line(name)}”")
        try:
            server, warnings = understood(entry, root)
            checked({"mcpServers": {name: server}})
        except (TareError, Misfit) as error:
            cause = error.cause(skip=2) if isinstance(error, Misfit) else error
            problems.append(f"{about} is left out, as {cause}. Fix or remove it.")
        else:
            servers[name] = server
            problems += [f"{about} {warning}" for warning in warnings]
    return {"mcpServers": servers}, problems[:_MAX_PROBLEMS]


def parsed_loosely(path: Path, text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text.strip() or "{}")
    if len(text) > _MAX_LOOSE_CHARACTERS:
        raise TareError(
            f"{path} has over {_MAX_LOOSE_CHARACTERS:,} characters, so it must be plain JSON, "
            "with no comments or trailing commas. Fix or shorten it."
        )
    import json5

    try:
        return json5.loads(text)
    except (ValueError, RecursionError) as error:
        line = found[1] if (found := re.match(r"<string>:(\d+)", str(error))) else 1
        raise TareError(f"{path}, line {line}: this is not valid JSON. Fix that line.") from None


def _entries(path: Path, whole: object) -> dict[str, Any]:
    if isinstance(whole, dict):
        # As in VS Code's settings, and OpenCode's.
        if isinstance(inner := whole.get("mcp"), dict) and not _is_entry(inner):
            whole = whole if whole.keys() & _WRAPPERS else inner
        if wrapped := [whole[key] or {} for key in _WRAPPERS if key in whole]:
            if all(isinstance(each, dict) for each in wrapped):
                return {name: entry for each in wrapped for name, entry in each.items()}
        else:
            flat = {name: entry for name, entry in whole.items() if isinstance(entry, dict)}
            if not whole or any(map(_is_entry, flat.values())):
                return flat
    raise TareError(f'{path} lists no servers. Write it as {{"mcpServers": {{"NAME": {{…}}}}}}.')


def _is_entry(table: dict[str, Any]) -> bool:
    return bool(table.keys() & {"command", "url", "serverUrl", "httpUrl", "transport"})
