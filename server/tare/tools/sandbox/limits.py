"""What a confined command may write, must leave alone and cannot see, on any platform."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from tare.config.mcp_files import PROJECT_FILES
from tare.disk import places
from tare.schema.entries import Confinement
from tare.workspace.secrets import (
    SECRET_FOLDERS,
    has_secret_name,
    in_secret_place,
    nearby,
    records_folder,
)
from tare.workspace.secrets.known import known_secrets

_STARTS_PROGRAMS = """
    .git .husky .githooks .tare .mcp.json .claude .agents .codex .cursor .gemini
    .vscode .devcontainer .idea .zed .helix .nvim.lua .nvimrc .exrc .lazy.lua .dir-locals.el
    .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gitconfig
"""
STARTS_PROGRAMS = frozenset(_STARTS_PROGRAMS.split())
"""Files and folders that make Tare, another agent, git, an editor or a shell run something."""
EDITOR_WORKSPACE = ".code-workspace"
"""A file whose name ends so holds tasks too."""
_HOOK_FILES = (".claude/settings.json", ".claude/settings.local.json", ".tare/settings.json")
LOCK = r"/(\.#lk[^/]*|[^/]*\.lock)$"

_HOME_KEYS = """
    .docker/config.json .config/gh .config/gcloud .config/op .config/rclone .config/sops
    .local/share/keyrings .codex/auth.json .mozilla .config/google-chrome .config/chromium
    Library/Keychains
"""
# Tare starts these by name, so none may appear in a folder of the project's that is on the PATH.
_PROGRAMS = ("bash", "git", "find", "rg", "bwrap", "nsenter")
# What packages hold is their test data, and no editor takes it for the project's settings.
_INSTALLED = frozenset(
    {"node_modules", "site-packages", "__pycache__", "_deps", ".cache", ".cargo", ".npm"}
)
_MOST_KEYS = 64


class Limits(Struct):
    """For one command. Paths are resolved, and strings because the gate asks so often."""

    kind: Confinement
    root: str
    temp: str
    cache: str
    """This project's build caches, which no unconfined program reads."""
    writable: tuple[str, ...]
    kept: dict[str, None]
    """Never changed, nor made if they are missing. The most important come first."""
    hidden: tuple[str, ...]
    shown: tuple[str, ...]
    """Readable, though inside what is hidden."""
    busy: tuple[str, ...] = ()
    """Kept folders in which locks and sockets may come and go, or gpg and ssh would not work."""
    made: set[str] = field(default_factory=set)
    """The secret files that this command has made, which are its own to change."""
    ways: set[str] = field(default_factory=set)
    """The folders that lead to what is kept. A link in the place of one would redirect it."""

    def __post_init__(self) -> None:
        for path in self.kept:
            while (path := path.rpartition("/")[0]) and path not in self.ways:
                self.ways.add(path)

    def forbids(self, path: str, is_folder: bool) -> bool:
        """Whether it is protected. That the rest of the disk is read-only is not decided here."""
        if within(self.temp, path) or within(self.cache, path):
            return False
        if any(within(at, path) for at in self.busy) and re.search(LOCK, path):
            return False
        if path in self.ways and not is_folder:
            return True
        above = path
        while above:
            if above in self.kept:
                return True
            above = above.rpartition("/")[0]
        loose = self.kind == "loose"
        top = next((at for at in self.writable if within(at, path)), "" if loose else None)
        if top is None:
            return False
        names = path[len(top) :].lower().split("/")
        for name in names:
            if name in _INSTALLED:
                return False
            if not loose and is_starter(name):
                return True
        if path.endswith("/HEAD") and not loose:  # With it, any folder can be a bare repository.
            return True
        # A folder may well be called `credentials`, and a virtual environment `.env`.
        if not (in_secret_place(path) or (not is_folder and has_secret_name(names[-1]))):
            return False
        if loose and not os.path.lexists(path):
            self.made.add(path)
        return path not in self.made

    def forbids_moving(self, folder: str, to: str) -> bool:
        """Whether that would take something protected along, or put something in such a place."""
        if any(at in self.ways or at in self.kept for at in (folder, to)):
            return True
        for parent, folders, files in os.walk(folder):
            for names, is_folder in ((folders, True), (files, False)):
                for path in (f"{parent}/{name}" for name in names):
                    if self.forbids(path, is_folder) or self.forbids(
                        to + path[len(folder) :], is_folder
                    ):
                        return True
            folders[:] = [name for name in folders if name not in _INSTALLED]
        return False


def is_starter(name: str) -> bool:
    """Of a name in lower case."""
    return name in STARTS_PROGRAMS or name.endswith(EDITOR_WORKSPACE)


def within(folder: str, path: str) -> bool:
    return path.startswith(folder) and (folder == "/" or path[len(folder) :][:1] in ("", "/"))


def file_type(path: str) -> int:
    """Such as `stat.S_IFDIR`, or 0 if there is nothing."""
    try:
        return stat.S_IFMT(os.lstat(path).st_mode)
    except OSError:
        return 0


def limits_for(kind: Confinement, root: Path, temp: Path, writable: Iterable[str]) -> Limits:
    """Blocks, as it looks at the disk."""
    top, config = str(root), places.config_folder()
    cache = places.cache_folder() / "sandbox" / places.workspace_folder(root).name
    cache.mkdir(parents=True, exist_ok=True)
    own = [config, places.data_folder(), places.cache_folder()]
    own = [folder for folder in own if not Path.home().is_relative_to(folder)]
    files = [
        config / name for name in ("config.toml", "keys.json", "mcp.json", "mcp-credentials.json")
    ]
    files += [records_folder(), *_extra_config()]
    real = _Resolver()
    tares = [path for path in real([*own, *files]) if not within(path, top)]
    near = real(filter(os.path.lexists, _keys_near(root)))
    keys = [path for path in near if not within(path, top)]
    found = known_secrets(root).folders()
    # Of each, only the last part can be a symlink.
    secrets = [*found.secrets, *real(filter(os.path.islink, found.secrets))]
    settings, busy = real(program_settings(root)), []
    if kind == "loose":
        busy = real(Path.home() / name for name in (".gnupg", ".ssh"))
        keys += real([f"{busy[0]}/private-keys-v1.d", *nearby.listing(busy[1])[0]])
        kept, tops = [*settings, *tares, *secrets, *keys], [top]
        hidden = real([records_folder(), config / "keys.json", config / "mcp-credentials.json"])
    else:
        tops = [top, *real(root / Path(name).expanduser() for name in writable)]
        kept = [*settings, *real([*starting_programs(root), *found.own]), *tares, *keys]
        kept = [path for path in (*kept, *secrets) if not within(path, top)]
        # In a workspace that is the home folder, its keys are still no part of the project.
        at_home = within(top, os.path.realpath(Path.home()))
        home = real([*_home_keys(), *nearby.listing(str(Path.home()))[0]]) if at_home else []
        # The repository's own are the project's, and git would take a hidden one for changed.
        own_top = os.path.realpath(nearby.repository_above(root) or top)
        hidden = [*tares, *home, *(path for path in keys if not within(own_top, path))]
    return Limits(
        kind,
        top,
        str(temp),
        os.path.realpath(cache),
        writable=() if kind == "read-only" else tuple(tops),
        kept=dict.fromkeys([*kept, *real.links]),
        hidden=tuple(dict.fromkeys(hidden)),
        shown=tuple(real([config / "skills"])),
        busy=tuple(busy),
    )


class _Resolver:
    """Resolves paths and notes the links on the way, which have to be kept like their targets."""

    def __init__(self) -> None:
        self.links: list[str] = []
        self._known = {"": ""}

    def __call__(self, paths: Iterable[Path | str]) -> list[str]:
        return [self._real(str(path)) or "/" for path in paths]

    def _real(self, path: str) -> str:
        if path not in self._known:
            parent, _, name = path.rpartition("/")
            step = f"{self._real(parent)}/{name}"
            if is_link := file_type(step) == stat.S_IFLNK:
                self.links.append(step)
            plain = not is_link and name not in ("", ".", "..")
            self._known[path] = step if plain else os.path.realpath(step).rstrip("/")
        return self._known[path]


def _extra_config() -> list[Path]:
    name = os.environ.get("TARE_CONFIG")
    return [Path(name).expanduser().absolute()] if name else []


def program_settings(root: Path) -> list[Path]:
    """Tare starts the programs that these name, so in no mode do they change unasked."""
    names = (".tare", ".tare/config.toml", *PROJECT_FILES, *_HOOK_FILES)
    users = [places.others_folder(".claude") / "settings.json", *_extra_config()]
    return [*(root / name for name in names), *users]


def starting_programs(root: Path) -> Iterator[Path]:
    """Those whose names do not give them away: the targets of links, and Tare's own programs."""
    for path in map(root.joinpath, sorted(filter(is_starter, os.listdir(root)))):  # noqa: PTH208
        yield path
        with suppress(OSError, ValueError):
            if path.is_dir():
                yield from [Path(inner) for inner in os.scandir(path) if inner.is_symlink()]
            elif path.name == ".git":
                yield root / path.read_text().removeprefix("gitdir:").strip()
    for folder in os.get_exec_path():
        if within(str(root), folder):
            yield from (Path(folder, name) for name in _PROGRAMS)
    yield Path(sys.prefix)
    yield from (Path.home() / name for name in (".config", ".local/bin") if root == Path.home())


def _home_keys() -> list[str]:
    home = Path.home()
    return [f"{home}/{name}" for name in (*SECRET_FOLDERS, *_HOME_KEYS.split())]


def _keys_near(root: Path) -> list[str]:
    """In the usual places, and up to one folder down from the home folder and the project's own."""
    found = nearby.secrets_near([Path.home(), Path.home() / ".config", root.parent])
    return [*_home_keys(), *found[:_MOST_KEYS]]
