"""The settings in force in a workspace, and the answers that Tare saves among the user's own."""

import codecs
import os
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from tare.config import customs, mcp_files
from tare.config.checking import Tables, checked
from tare.config.reading import read_config
from tare.disk import places
from tare.disk.locks import locked
from tare.disk.saved import Stamp, read_saved, stamp
from tare.disk.writing import make_private, write_atomic
from tare.schema.config import Config
from tare.schema.customs import Customs
from tare.schema.entries import Mode
from tare.schema.errors import TareError
from tare.schema.text import one_line

# What is allowed is listed, so that a setting added later needs trust until it is named here.
_HARMLESS = {"model", "effort", "router", "context", "editor"}
_HARMLESS_OF_A_MODEL = {"context_window", "max_output", "images", "tools"}
_RULES = ("allow_commands", "allow_tools")


class Settings(Struct, frozen=True):
    config: Config
    trusted: bool
    ignored: tuple[str, ...]
    """What the project's files set that is held back until the project is trusted."""
    problems: tuple[str, ...] = ()
    """Warnings about MCP servers, hooks and rules that could not be read and are left out."""
    customs: Customs = field(default_factory=Customs)


_loaded: dict[Path, tuple[list[tuple[Path, Stamp]], Settings]] = {}


def user_file() -> Path:
    return places.config_folder() / "config.toml"


def load(root: Path) -> Settings:
    """The identical object for as long as no file changes."""
    extra = os.environ.get("TARE_CONFIG")
    own, project = _files(root, places.config_folder(), extra)
    if extra and not own[-1].exists():
        raise TareError(f"$TARE_CONFIG names {extra}, which is missing. Correct or unset it.")
    stamps = [(path, stamp(path)) for path in (*own, *project, *_customs_files(root))]
    if root not in _loaded or _loaded[root][0] != stamps:
        _loaded[root] = stamps, _combine(root, own, project)
    return _loaded[root][1]


def trust(root: Path, trusted: bool) -> None:
    with _saved_for(root) as saved:
        saved["trusted"] = trusted
    if extra := os.environ.get("TARE_CONFIG"):
        theirs = read_config(Path(extra).expanduser()).get("projects", {}).get(str(root), {})
        if theirs.get("trusted", trusted) != trusted:
            raise TareError(f"{extra} ($TARE_CONFIG) says otherwise. Change `trusted` there.")


def start_in(root: Path, mode: Mode) -> None:
    with _saved_for(root) as saved:
        saved["mode"] = mode


def start_with(model: str) -> None:
    import tomlkit

    with _edited(tomlkit.parse, "model") as document:
        document["model"] = model


def allow_command(root: Path, prefix: str) -> None:
    _allow(root, "allow_commands", prefix)


def allow_tool(root: Path, name: str) -> None:
    _allow(root, "allow_tools", name)


def switch_mcp_server(root: Path, name: str, *, on: bool) -> None:
    with _saved_for(root) as saved:
        while name in saved.get("mcp_off", ()):
            saved["mcp_off"].remove(name)
        if not on:
            saved.setdefault("mcp_off", []).append(name)


def revoke(root: Path, rule: str) -> bool:
    """Forget a prefix or a tool that was saved for this project. False if it was not."""
    found = False
    with _saved_for(root) as saved:
        for kind in _RULES:
            while rule in saved.get(kind, ()):
                saved[kind].remove(rule)
                found = True
    return found


@cache
def _files(root: Path, folder: Path, extra: str | None) -> tuple[list[Path], list[Path]]:
    """The user's own and the project's. Making the paths costs more than looking at the files."""
    own = [folder / mcp_files.USER_FILE, folder / "config.toml"]
    own += [Path(extra).expanduser()] if extra else []
    project = (root / name for name in (*mcp_files.PROJECT_FILES, ".tare/config.toml"))
    return own, [it for it in project if it not in own]


def _customs_files(root: Path) -> dict[Path, bool]:
    """Each with whether it is the user's own."""
    homes = os.environ.get("HOME"), os.environ.get("CLAUDE_CONFIG_DIR")
    return _customs_files_for(root, places.config_folder(), homes)


@cache
def _customs_files_for(root: Path, folder: Path, _homes: object) -> dict[Path, bool]:
    own = dict.fromkeys(customs.user_files(folder), True)
    return own | {it: False for it in customs.project_files(root) if it not in own}


def _combine(root: Path, own: list[Path], project: list[Path]) -> Settings:
    tables: Tables = {}
    problems: list[str] = []

    def read(path: Path) -> Tables:
        if path.name.endswith(mcp_files.USER_FILE):
            found, (servers, warnings) = {}, mcp_files.read_mcp_file(path, root)
        else:
            found = read_config(path)
            servers, warnings = mcp_files.servers_in(path, found.get("mcpServers", {}), root)
        problems.extend(warnings)
        return found | servers

    for path in own:
        _merge(tables, read(path))
    trusted = tables.get("projects", {}).get(str(root), {}).get("trusted", False)
    ignored: list[str] = []
    users = dict(tables.get("mcpServers", {}))
    found, waiting, warnings = customs.read_customs(root, _customs_files(root), trusted)
    for path in project:
        theirs = read(path)
        if path.relative_to(root).as_posix() in mcp_files.EDITOR_FILES:
            for name in users:
                theirs.get("mcpServers", {}).pop(name, None)
        for name in found.servers_off if path.name == ".mcp.json" else ():
            theirs.get("mcpServers", {}).get(name, {})["disabled"] = True
        if not trusted:
            ignored += _hold_back(theirs)
        _merge(tables, theirs)
    prefixes = tables.get("projects", {}).get(str(root), {}).get("allow_commands", [])
    _merge(tables, {"permissions": {"allow_commands": prefixes}})
    if mode := tables.get("projects", {}).get(str(root), {}).get("mode"):
        tables["permissions"]["mode"] = mode
    for name in tables.get("projects", {}).get(str(root), {}).get("mcp_off", ()):
        tables.get("mcpServers", {}).get(name, {})["disabled"] = True
    held_back = tuple(dict.fromkeys(one_line(it, 300) for it in (*ignored, *waiting)))
    return Settings(checked(tables), trusted, held_back, (*problems, *warnings), found)


def _hold_back(tables: Tables) -> list[str]:
    """Remove what needs trust, and name it."""
    names = []
    denied = tables.get("permissions", {}).pop("deny_commands", [])
    for section in [key for key in tables if key not in _HARMLESS and key != "models"]:
        names += [f"{section}.{key}" for key in tables.pop(section)]
    for model, facts in tables.get("models", {}).items():
        for key in [key for key in facts if key not in _HARMLESS_OF_A_MODEL]:
            del facts[key]
            names.append(f"models.{model}.{key}")
    tables["permissions"] = {"deny_commands": denied}  # These can only add to the user's own.
    return names


def _merge(tables: Tables, later: Tables) -> None:
    for key, value in later.items():
        if key == "mcpServers":  # Half of one server and half of another would be neither.
            tables.setdefault(key, {}).update(value)
        elif isinstance(value, dict):
            _merge(tables.setdefault(key, {}), value)
        elif isinstance(value, list):
            tables[key] = list(dict.fromkeys([*tables.get(key, ()), *value]))
        else:
            tables[key] = value


def _allow(root: Path, kind: str, rule: str) -> None:
    if not rule.strip():
        raise TareError("An empty rule cannot be saved. Name the command or the tool to allow.")
    with _saved_for(root) as saved:
        if rule not in saved.setdefault(kind, []):
            saved[kind].append(rule)


@contextmanager
def _saved_for(root: Path) -> Iterator[Any]:
    """This project's table in the user's config, written back if it is changed."""
    import tomlkit.items

    def with_table(text: str) -> Any:
        document: Any = tomlkit.parse(text)
        projects = document.get("projects", {})
        if isinstance(projects, tomlkit.items.InlineTable):
            projects.setdefault(str(root), {})
        elif str(root) not in projects:
            # Left to itself, tomlkit may put the header above keys that it would then capture.
            header = f"[projects.{tomlkit.key(str(root)).as_string()}]"
            document = tomlkit.parse(f"{text.rstrip()}\n\n{header}\n".lstrip())
        return document

    with _edited(with_table, "projects") as document:
        yield document["projects"][str(root)]


@contextmanager
def _edited(parse: Callable[[str], Any], setting: str) -> Iterator[Any]:
    path = user_file().resolve()
    with locked(path):
        read_config(path)
        document = parse(text := read_saved(path))
        unchanged = document.as_string()
        yield document
        edited = document.as_string()
        if edited == unchanged:
            return
        try:
            checked(tomllib.loads(edited))
        except ValueError:
            raise TareError(f"{path} could not be updated. Edit `{setting}` there.") from None
        before = path.read_bytes() if text else b""
        if b"\r\n" in before:
            edited = edited.replace("\n", "\r\n")
        make_private(path.parent)
        encoding = "utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"
        write_atomic(path, edited.encode(encoding), private=not path.exists())
