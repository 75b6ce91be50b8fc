"""A user's project and set-up, at a size. No setting is changed that a feature does not need."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from msgspec.structs import replace

from benchmarks import editors
from benchmarks.peers import environment_of
from tare.disk import places
from tare.schema import entries as e
from tare.schema.models import Usage
from tare.store.archive import Archive
from tests.fakes.script import Reply, Request
from tests.fakes.server import Fake

REPOSITORY = Path(__file__).resolve().parents[2]
RUNS = range(4)
CHANGE = "sed -i '0~200s/$/  # changed/' f*.py"
"""Five places in each file."""


class Provider(Fake):
    """It answers by a script that a request for a summary does not use up, and times itself."""

    def __init__(self) -> None:
        super().__init__(os.environ.__setitem__)
        self.script: list[Reply] = []
        self.turns = 0
        self.respond, self._seconds = self._next, 0.0

    def answer(self, *request: Any) -> Any:
        began = time.perf_counter()
        try:
            return super().answer(*request)
        finally:
            self._seconds += time.perf_counter() - began
            del self.requests[:-1]

    def take_seconds(self) -> float:
        seconds, self._seconds = self._seconds, 0.0
        return seconds

    def _next(self, request: Request) -> Reply | None:
        is_turn = "Task " in json.dumps(request.body["messages"][-3:]) and request.body.get("tools")
        return self.script.pop(0) if is_turn and self.script else None


@dataclass
class Project:
    root: Path
    size: int
    provider: Provider
    sessions: list[tuple[str, int]]
    """The long ones, each with the step that its last answer names."""

    def last_message(self) -> int:
        log = Archive(places.workspace_folder(self.root) / "sessions", self.root)
        entries = log.open(self.sessions[-1][0]).entries
        return next(it.id for it in reversed(entries) if it.type == "user")


def fetched(program: str) -> Path:
    return Path(subprocess.check_output([REPOSITORY / "scripts/fetch", program], text=True).strip())


@contextmanager
def project(folder: Path, size: int) -> Iterator[Project]:
    home, root = folder / "home", folder / "project"
    (home / "commands").mkdir(parents=True)
    root.mkdir()
    own = environment_of({"HOME": str(home), "TARE_HOME": str(home), "XDG_STATE_HOME": str(home)})
    with mock.patch.dict(os.environ, own, clear=True):
        provider = Provider()
        try:
            _set_up(home, provider, size)
            _write_files(root, size)
            for _ in range(20 * size - len(RUNS)):
                editors.write_session(root, 20)
            counts = [500 * size + 4 * run for run in RUNS]
            long = [(editors.write_session(root, it, _turns), it - 3) for it in counts]
            yield Project(root, size, provider, long)
            provider.verify()
        finally:
            provider.close()


def _turns() -> Iterator[e.Entry]:
    """With a bill for /cost, and a green log in every fifth turn for /trim."""
    price = {"usage": Usage(input=1100, cache_read=1000, output=30), "cost": 0.001}
    for at, entry in enumerate(editors.turns()):
        if isinstance(entry, e.Reply):
            yield replace(entry, **price)
        elif isinstance(entry, e.Result) and at % 20 == 2:
            passed = e.Outcome(text=f"{entry.outcome.text}\n20 passed", exit_code=0)
            yield replace(entry, outcome=passed)
        else:
            yield entry


def _set_up(home: Path, provider: Provider, size: int) -> None:
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    tools = [
        {
            "name": f"find_{n}",
            "description": f"Search shelf {n} of the docs.",
            "inputSchema": schema,
        }
        for n in range(20 * size)
    ]
    (home / "tools.json").write_text(json.dumps({"tools": tools}))
    arguments = [str(REPOSITORY / "tests/tools/scripted_server.py"), str(home / "tools.json")]
    servers = {"docs": {"command": sys.executable, "args": arguments}}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    hooks = {"PreToolUse": [{"matcher": "Read", "hooks": [{"type": "command", "command": "cat"}]}]}
    settings = {"hooks": hooks, "permissions": {"allow": ["mcp__docs"]}}
    (home / "settings.json").write_text(json.dumps(settings))
    for n in range(10 * size):
        text = f"---\ndescription: Check rule {n}\n---\nCheck $ARGUMENTS against rule {n}.\n"
        (home / "commands" / f"check-{n}.md").write_text(text)
    provider.configure(home, editors.PROFILE.model)


def _write_files(root: Path, size: int) -> None:
    for number in range(10 * size):
        lines = (f"total_{number}_{at} = compute({at})\n" for at in range(1000))
        (root / f"f{number:03}.py").write_text("".join(lines))
    for git in ("init -q", "add .", "-c user.name=A -c user.email=a@example.com commit -qm First"):
        subprocess.run(["git", *git.split()], cwd=root, check=True)
