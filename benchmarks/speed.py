"""Tare's speed and memory, beside pi's on the same session and the same loopback API.

    TARE_RECORDINGS=FOLDER python -m benchmarks.speed [SIZE…]

SIZE multiplies the session, the file and the archive; the default is 1 and 10. pi is looked for
on PATH (`npm install -g @earendil-works/pi-coding-agent`, Node 22), and left out if it is missing.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks import vocabulary
from benchmarks.peers import MODEL, Api, Pi, Tare

STARTS, REPEATS = 9, 21
PAUSE = 0.25
"""Between acts, as a user leaves; work that an act defers is not charged to the next."""
CONFIG = f"""
model = "anthropic/{MODEL}"
[models."anthropic/{MODEL}"]
context_window = 10_000_000
[context]
budget = 10_000_000
prune = false
"""


class Run:
    def __init__(self, folder: Path, recording: Path, size: int) -> None:
        self.folder, self.size, self.api = folder, size, Api()
        self.root, self.home = folder / "project", folder / "home"
        self.root.mkdir()
        self.home.mkdir()
        (self.home / "config.toml").write_text(CONFIG)
        self.transcript = folder / "transcript.jsonl"
        self.transcript.write_text(_repeated(recording, size, self.root), "utf-8")
        self.source = "".join(
            f"    total_{n} = compute(order.lines[{n}], rate={n % 97}.5)  # line {n}\n"
            for n in range(2000 * size)
        )
        self.uri, self.version = (self.root / "a.py").as_uri(), 1
        (self.root / "a.py").write_text(self.source)
        self.session: dict[str, str] = {}
        self.figures: dict[str, float] = {}

    def tare(self) -> Tare:
        return Tare(self.root, self.home, self.api)

    def note(self, name: str, *seconds: float) -> None:
        self.figures[f"{name} (ms)"] = median(seconds) * 1000

    def hover(self, tare: Tare) -> float:
        place = {"textDocument": {"uri": self.uri}, "position": {"line": 9, "character": 6}}
        seconds, result = tare.timed("textDocument/hover", **place)
        assert "tokens" in result["contents"]["value"]
        return seconds

    def open_file(self, tare: Tare) -> float:
        item = {"uri": self.uri, "languageId": "python", "version": 1, "text": self.source}
        tare.tell("textDocument/didOpen", textDocument=item)
        return self.hover(tare)

    def during(self, tare: Tare, name: str, method: str, **params: Any) -> Any:
        request, waits = tare.ask(method, **params), []
        while request not in tare.answered:
            waits.append(self.hover(tare))
            time.sleep(0.005)
        self.note(f"longest hover during {name}", max(waits))
        return tare.answered[request][1]

    def importing(self) -> None:
        with self.tare() as tare:
            tare.timed("tare/session/new", draft=True)
            self.note("first hover, cold", self.open_file(tare))
            imported = self.during(
                tare, "an import", "tare/session/import", path=str(self.transcript)
            )
        self.session = {"sessionId": imported["sessionId"]}

    def reopen(self) -> tuple[float, float]:
        with self.tare() as tare:
            tare.timed("tare/session/open", **self.session)
            inspected = tare.wait(tare.ask("tare/context/inspect", **self.session))[0]
            return tare.ready, inspected - tare.spawned

    def starting(self, pi: str | None) -> None:
        shutil.rmtree(self.home / "cache")
        self.note("reopen and inspect, cold weights", self.reopen()[1])
        starts, peers = [], []
        for _ in range(STARTS):  # In turns, so that both meet the same noise.
            starts.append(self.reopen())
            if pi:
                with self.pi(pi) as peer:
                    peers.append(peer.ready)
        self.note("spawn to initialize", *(ready for ready, _ in starts))
        self.note("reopen and inspect", *(inspected for _, inspected in starts))
        if pi:
            self.note("pi: spawn to ready", *peers[1:])  # Its first start migrates the file.

    def pi(self, program: str) -> Pi:
        session = self.folder / "pi.jsonl"
        if not session.exists():
            shutil.copy(self.transcript, session)
        return Pi(program, self.root, self.folder / "pi", self.api, session)

    def sending(self, pi: str | None) -> None:
        with self.tare() as tare, self.pi(pi) if pi else nullcontext() as peer:
            tare.timed("tare/session/open", **self.session)
            peers = {"": tare, "pi: ": peer} if peer else {"": tare}
            waits: dict[str, list[float]] = {name: [] for name in peers}
            for turn in range(2 * REPEATS):
                for name, sender in peers.items():  # In turns, as above.
                    time.sleep(PAUSE)
                    started = time.perf_counter()
                    sender.send(f"Message {turn}", **self.session)
                    arrived, size = self.api.arrivals.get()
                    waits[name].append(arrived - started)
                    self.figures[f"{name}request (kB)"] = size / 1000
            for name, sender in peers.items():
                self.note(f"{name}first send to request", waits[name][0])
                self.note(f"{name}send to request", *waits[name][1:])
                self.figures[f"{name}resident memory (MB)"] = sender.megabytes

    def editing(self) -> None:
        with self.tare() as tare:
            tare.timed("tare/session/open", **self.session)
            self.open_file(tare)
            self.note("hover, unchanged", *(self.hover(tare) for _ in range(REPEATS * 5)))
            self.note("hover after a keystroke", *(self.type(tare) for _ in range(REPEATS)))
            blocks = tare.timed("tare/context/inspect", **self.session)[1]["blocks"]
            self.figures["blocks"], waits = len(blocks), []
            results = [block["id"] for block in blocks if block["kind"] == "toolResult"]
            for block in results[:: len(results) // REPEATS]:
                time.sleep(PAUSE)
                waits.append(
                    tare.timed("tare/context/exclude", blockIds=[block], **self.session)[0]
                )
            self.note("exclude to inspection", *waits)
            time.sleep(1)
            process = psutil.Process(tare.process.pid)
            self.figures["idle CPU (%)"] = process.cpu_percent(interval=5)
            self.during(tare, "the first turn", "tare/chat/send", text="One", **self.session)
            self.during(tare, "a later turn", "tare/chat/send", text="Two", **self.session)
            self.during(tare, "a compaction", "tare/context/compact", **self.session)

    def type(self, tare: Tare) -> float:
        self.version += 1
        at = self.source.index("# line", len(self.source) * self.version // (REPEATS + 3))
        self.source = f"{self.source[:at]}x{self.source[at:]}"
        started = time.perf_counter()
        tare.tell(
            "textDocument/didChange",
            textDocument={"uri": self.uri, "version": self.version},
            contentChanges=[{"text": self.source}],
        )
        self.hover(tare)
        return time.perf_counter() - started

    def searching(self, recording: Path) -> None:
        shutil.rmtree(self.home / "workspaces")
        with self.tare() as tare:
            tare.timed("tare/session/import", path=str(recording))
            (log,) = self.home.rglob("*.jsonl")
            for copy in range(200 * self.size - 1):
                os.link(log, log.with_stem(f"copy{copy}"))
            absent = {"text": "a phrase that no session holds"}
            self.note("search, cold index", tare.timed("tare/session/search", **absent)[0])
            for name, params in (("search, no match", absent), ("search", {"text": "theme"})):
                self.note(name, *(tare.timed("tare/session/search", **params)[0] for _ in range(5)))


def _repeated(recording: Path, times: int, root: Path) -> str:
    """Each repeat has ids and texts of its own, so that no cache can tell that it is one."""
    header, *lines = recording.read_text("utf-8").strip().split("\n")
    found = [json.dumps(json.loads(header) | {"cwd": str(root)})]
    for repeat in range(times):
        salt = str(repeat) if repeat else ""
        found += [
            line.replace('"toolu_', f'"toolu_{salt}').replace('"text":"', f'"text":"{salt}')
            for line in lines
        ]
    return "\n".join([*found, ""])


def main() -> None:
    if "TARE_RECORDINGS" not in os.environ:
        sys.exit("Set TARE_RECORDINGS to a folder that holds sessions/pi-large-session.jsonl.")
    recording = Path(os.environ["TARE_RECORDINGS"], "sessions/pi-large-session.jsonl").resolve()
    sizes, pi = [int(size) for size in sys.argv[1:]] or [1, 10], shutil.which("pi")
    columns = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            run = Run(Path(folder).resolve(), recording, size)
            run.importing()
            run.starting(pi)
            run.sending(pi)
            run.editing()
            run.searching(recording)
            columns.append(run.figures)
    print(" " * 46 + "".join(f"{f'{size} ×':>10}" for size in sizes))
    for name in columns[0]:
        print(f"{name:<46}" + "".join(f"{column[name]:>10,.1f}" for column in columns))


if __name__ == "__main__":
    with vocabulary.on_disk():
        main()
