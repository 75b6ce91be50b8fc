"""`tare acp`, to the end of its answer. What an editor then takes to draw it is left out."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmarks.features.driver import PAUSE, Driver
from benchmarks.features.project import Project
from benchmarks.peers import TARE, Peer


class Agent(Peer, Driver):
    def __init__(self, project: Project) -> None:
        super().__init__([TARE, "acp"], project.root, project.provider.environment)
        self._place = {"cwd": str(project.root), "mcpServers": []}
        self._session = self._heard = self._file = ""
        self._question: Any = None
        self._ask("initialize", "", protocolVersion=1)
        self._ask("session/new", "", **self._place)
        self._session = json.loads(self._heard.splitlines()[-1])["result"]["sessionId"]

    def _timed(self, message: dict[str, Any], shown: str, *, ends: bool = True) -> float:
        """Until the answer; unless `ends`, until a question or an update that shows it."""
        time.sleep(PAUSE)
        began, lines = time.perf_counter(), []
        self._write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        while True:
            lines.append(self._out.readline().decode())
            heard = json.loads(lines[-1])
            if "id" in heard or (not ends and re.search(shown, lines[-1])):
                break
        seconds, self._heard, self._question = time.perf_counter() - began, "".join(lines), heard
        assert "error" not in heard and re.search(shown, self._heard), self._heard[-3000:]
        return seconds

    def _ask(self, method: str, shown: str, *, ends: bool = True, **params: Any) -> float:
        params = {"sessionId": self._session, **params}
        return self._timed({"id": 0, "method": method, "params": params}, shown, ends=ends)

    def send(self, line: str, shown: str, *, ends: bool = False) -> float:
        prompt = [{"type": "text", "text": line}]
        return self._ask("session/prompt", shown, ends=not shown.startswith("Begun"), prompt=prompt)

    def rest(self) -> None:
        pass

    def sessions(self, shown: str) -> float:
        return self._ask("session/list", "Why does", cwd=self._place["cwd"])

    def resume(self, session: str, shown: str) -> float:
        self._session = session
        return self._ask("session/load", shown, **self._place)

    def exclude(self, run: int) -> float:
        return self.send(f"/exclude {1 + 4 * run}", "Excluded 1 block")

    def mode(self, name: str) -> float:
        return self._ask("session/set_mode", name, modeId=name)

    def open_file(self, number: int, shown: str) -> float:
        return self.send(f"/changes show f{number:03}.py", shown)

    def keep(self) -> float:
        return self._pick("Keep line 200", "Undo line 200")

    def undo(self) -> float:
        return self._pick("Undo line 400", "partly undone")

    def _pick(self, choice: str, shown: str) -> float:
        return self.send(re.findall(rf"(\d+)\. \W*{choice}", self._heard)[0], shown)

    def approve(self, shown: str) -> float:
        yes = {"outcome": {"outcome": "selected", "optionId": "once"}}
        return self._timed({"id": self._question["id"], "result": yes}, shown)

    def queue(self, line: str) -> None:
        return None

    def stop(self) -> float:
        cancel = {"method": "session/cancel", "params": {"sessionId": self._session}}
        return self._timed(cancel, '"stopReason": ?"cancelled"')


@contextmanager
def start(project: Project) -> Iterator[Agent]:
    with Agent(project) as agent:
        yield agent
