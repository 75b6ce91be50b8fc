"""Fuzzy completion of the path after an `@`."""

import re
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec import Struct

from tare.workspace.listing import list_files
from tare.workspace.secrets import is_secret

_MAX_FILES = 200_000
_MAX_QUERY = 200


class _Listing(Struct, frozen=True):
    expires: float
    paths: list[str]
    """Files and folders, the shallowest and shortest first."""
    folded: list[str]
    names: list[str]


_listings: dict[Path, _Listing] = {}


def complete_path(root: Path, prefix: str, limit: int = 50) -> list[str]:
    """Stored paths, the best first. Folders end in a slash."""
    query = prefix.removeprefix("@").strip('"').replace("\\", "/").removeprefix("./").lower()
    listing = _listing(root)
    found: dict[str, None] = {}
    for index in _ranked(listing, query[:_MAX_QUERY]):
        if len(found) >= limit:
            break
        if not is_secret(root / listing.paths[index]):
            found[listing.paths[index]] = None
    return list(found)


def _ranked(listing: _Listing, query: str) -> Iterator[int]:
    """Lazily, so that a query with many good matches never pays for the fuzzy ones."""
    paths, names = listing.folded, listing.names
    whole = [n for n, path in enumerate(paths) if query in path]
    if query:
        yield from (n for n in whole if query in (names[n], names[n].partition(".")[0]))
    yield from (n for n in whole if paths[n].startswith(query) and paths[n] != query)
    yield from (n for n in whole if names[n].startswith(query))
    yield from (n for n in whole if query in names[n])
    yield from whole
    letters = [re.escape(letter) for letter in query]
    scattered = re.compile("".join(f"[^{letter}]*+{letter}" for letter in letters)).match
    loose = [n for n, path in enumerate(paths) if scattered(path)]
    in_name = [(found.end(), n) for n in loose if (found := scattered(names[n]))]
    yield from (n for _, n in sorted(in_name))
    yield from loose


def _listing(root: Path) -> _Listing:
    started = time.monotonic()
    if (kept := _listings.get(root)) and started < kept.expires:
        return kept
    files = [path for path in islice(list_files(root), _MAX_FILES) if path.isprintable()]
    parents = {path[: path.rfind("/") + 1] for path in files}
    folders = {path[: cut.end()] for path in parents for cut in re.finditer("/", path)}
    paths = sorted([*sorted(folders), *files], key=lambda path: (path.count("/", 0, -1), len(path)))
    folded = [path.lower() for path in paths]
    names = [path.rstrip("/").rpartition("/")[2] for path in folded]
    # A small project is always fresh; a huge one is not listed again at each keystroke.
    now = time.monotonic()
    listing = _listings[root] = _Listing(now + 30 * (now - started), paths, folded, names)
    return listing
