"""One session's sandbox: whether it holds, and how a command is started in it."""

import hashlib
import os
import re
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field

from tare.schema.entries import Confinement
from tare.schema.errors import TareError
from tare.tools.sandbox.limits import Limits, limits_for, within

_PROOF = """
echo > "$1/allowed" || exit
echo changed > "$1/outside/canary"
mkdir "$1/.git"
echo > "/dev/tcp/127.0.0.1/$2"
exit 0
"""
_PROOF_SECONDS = 20
# Compilers that are slow without a cache that lasts from one command to the next.
_LASTING_CACHES = ("GOCACHE", "CCACHE_DIR", "ZIG_GLOBAL_CACHE_DIR")
_REFUSED_WRITE = r"read-only file ?system|EROFS|no new privileges|must be (owned by uid 0|setuid)"
_NO_NETWORK = (
    r"network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|could(n't| not) resolve"
    r"|failure in name resolution|name or service not known|dns error|dial (tcp|udp|unix)"
    r"|(error|failed|unable|cannot|could not|couldn't) (to )?connect|connection refused"
    r"|ECONNREFUSED|fetch failed"
)
# The system's own words for it, which count wherever they stand in a long output.
_SURE_SIGNS = ("Read-only file system", "Network is unreachable", "failure in name resolution")
_FAILS_SILENTLY = re.compile(r"(^|[;&|(]\s*)git stash\b(?! +(list|show))", re.MULTILINE)
_DENIED = r"permission denied|not permitted|EACCES|EPERM|resource busy|cross-device"


_Popen = Callable[[], subprocess.Popen[bytes]]


class Platform(Protocol):
    def wrapper(self, limits: Limits) -> list[str]:
        """The words that go before the program."""

    def start(self, limits: Limits, popen: _Popen) -> subprocess.Popen[bytes]:
        """Calls `popen`, with any limits that the wrapper cannot set."""

    def close(self) -> None: ...


class Launch(Struct, frozen=True):
    """How one command is started. The defaults run it as the user."""

    kind: Confinement = "none"
    wrapper: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    start: Callable[[_Popen], subprocess.Popen[bytes]] | None = None
    hidden: tuple[str, ...] = ()

    def hindrance(self, command: str, output: str, failed: bool) -> str:
        """What to tell the model if the output looks like the sandbox's doing.

        A pipeline hides a failure, so the clearer signs count whatever the exit code. But what
        a search of the project prints is no sign.
        """
        if self.kind == "none":
            return ""
        signs = [_REFUSED_WRITE, *[_NO_NETWORK] * (self.kind != "loose")]
        signs += [_DENIED, *map(re.escape, self.hidden)] * failed
        end = output[-4000:] if failed or self.kind != "read-only" else ""
        sure = _SURE_SIGNS[:1] if self.kind == "loose" else _SURE_SIGNS
        shown = any(sign in output for sign in sure) or re.search("|".join(signs), end, re.I)
        silent = self.kind != "loose" and _FAILS_SILENTLY.search(command)
        if not (shown or silent):
            return ""
        temp = f"$TMPDIR ({self.environment['TMPDIR']})"
        limits = {
            "loose": "keeps secret files, keys and Tare's settings from change, and has no sudo, "
            "so see first whether the command is half done",
            "read-only": f"has no network and no keys, and can write only {temp}",
            "workspace": f"has no network and no keys, and can write only {temp} and the "
            "workspace, less .git, secret files and the settings of Tare and editors",
        }
        return (
            f"This may be the doing of the sandbox, which {limits[self.kind]}. If the task needs "
            "more, run it again with unsandboxed: true and a reason, and the user will be asked."
        ) + " In plan mode, put it in the plan instead." * (self.kind == "read-only")


class Sandbox:
    """Its methods block. Nothing is started or made before the first command."""

    def __init__(self, session: str | None = None) -> None:
        self.hindered = False
        """The last loose command seems to have met a limit."""
        self._session = session or uuid.uuid4().hex
        self._platform: Platform | None = None
        self._problem: str | None = None
        self._lock = threading.Lock()

    @property
    def temp(self) -> Path:
        """The same in every process that opens the session. Short, as sockets are made in it."""
        name = hashlib.sha256(self._session.encode()).hexdigest()[:12]
        return Path(tempfile.gettempdir(), f"tare-{name}")

    def follow(self, other: "Sandbox") -> None:
        """Take over its temp folder, since a fork or a handoff speaks of the files in it."""
        self._session = other._session

    def problem(self, root: Path) -> str:
        """Why there is no sandbox, and how to get one. Empty once it has been proved to hold."""
        with self._lock:
            if self._problem is None:
                try:
                    self._platform = _platform(root)
                    with closing(self._platform):
                        _prove(self._platform)
                    self._problem = ""
                except (OSError, ValueError, subprocess.SubprocessError) as error:
                    self._problem = f"There is no sandbox ({error}).{_remedy()}"
            return self._problem

    def launch(self, kind: Confinement, root: Path, writable: Iterable[str]) -> Launch:
        if problem := self.problem(root):
            raise TareError(problem)
        platform = self._platform
        assert platform
        with self._lock:
            limits = limits_for(kind, root, self._made_temp(), writable)
            wrapper = platform.wrapper(limits)
        environment = {"TMPDIR": limits.temp}
        if kind != "loose":
            # Java and tmux ignore TMPDIR.
            java = f'-Djava.io.tmpdir="{limits.temp}" {os.environ.get("JAVA_TOOL_OPTIONS", "")}'
            environment |= {"JAVA_TOOL_OPTIONS": java.strip(), "TMUX_TMPDIR": limits.temp}
            environment |= {name: f"{limits.cache}/{name.lower()}" for name in _LASTING_CACHES}
        return Launch(kind, wrapper, environment, partial(platform.start, limits), limits.hidden)

    def close(self) -> None:
        """What is in the temp folder stays, for when the session is resumed."""
        with self._lock:
            if self._platform:
                self._platform.close()
                with suppress(OSError):
                    self.temp.rmdir()

    def _made_temp(self) -> Path:
        self.temp.mkdir(mode=0o700, exist_ok=True)
        status = self.temp.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
            raise TareError(f"{self.temp} is not your own folder. Remove it, or start a session.")
        return self.temp.resolve()


def _platform(root: Path) -> Platform:
    if sys.platform == "linux":
        from tare.tools.sandbox.bubblewrap import Bubblewrap

        if os.geteuid() == 0 != root.stat().st_uid:
            raise OSError("in it, root cannot write a workspace that belongs to another user")
        # A command could put a program of its own in the workspace.
        search = [at for at in os.get_exec_path() if at[:1] == "/" and not within(str(root), at)]
        return Bubblewrap(os.pathsep.join([*search, "/usr/bin", "/bin"]))
    if sys.platform == "darwin":
        from tare.tools.sandbox.seatbelt import Seatbelt

        return Seatbelt()
    raise OSError("it takes Linux or macOS")


def _remedy() -> str:
    linux = " To get one, install bubblewrap, and let it use user namespaces."
    return {"linux": linux, "win32": " To get one, run Tare in WSL 2."}.get(sys.platform, "")


def _prove(platform: Platform) -> None:
    """Raises unless a write that is allowed works, and two others and a connection fail."""
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as server:
        top = Path(name).resolve()
        root, temp, canary = top / "workspace", top / "temp", top / "canary"
        root.mkdir()
        temp.mkdir()
        canary.touch()
        (root / "outside").symlink_to(top)
        limits = Limits("workspace", str(root), str(temp), str(temp), (str(root),), {}, (), ())
        bash = shutil.which("bash", path=os.defpath) or shutil.which("bash") or "bash"
        words = [*platform.wrapper(limits), bash, "--norc", "-c", _PROOF, "proof", str(root)]
        words.append(str(server.getsockname()[1]))
        child = platform.start(
            limits,
            lambda: subprocess.Popen(
                words, env={}, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
            ),
        )
        try:
            said = os.fsdecode(child.communicate(timeout=_PROOF_SECONDS)[1])
        finally:
            child.kill()
        if child.returncode or not (root / "allowed").exists():
            raise OSError(said.partition("\n")[0] or "it does not start")
        if canary.read_text() or (root / ".git").exists():
            raise OSError("a forbidden write got through it")
        server.setblocking(False)
        with suppress(BlockingIOError):
            server.accept()[0].close()
            raise OSError("a connection got through it")
