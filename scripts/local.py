"""Run a command against a llama-server of its own: local.py LLAMA_SERVER MODEL COMMAND…"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

WINDOW = 8192
CONFIG = """\
model = "trial/smol"
[router]
fast = "trial/smol"
balanced = "trial/smol"
powerful = "trial/smol"
[providers.trial]
api = "chat"
base_url = "{url}/v1"
[models."trial/smol"]
context_window = {window}
max_output = 400
tools = false
"""
NOTICE = """\
Using SmolLM2-135M on this machine. A model this small only proves the set-up: it chats badly and
calls no tools. For real work, run `tare login` or add a larger local model (docs/providers.md).
"""
_START_SECONDS = 120


@contextlib.contextmanager
def serving(program: Path, model: Path, log: Path, *more: str) -> Iterator[str]:
    """The address of a server on a free loopback port, which ends with the block."""
    options = f"--alias smol --host 127.0.0.1 --port 0 -c {WINDOW} -np 1 --jinja --offline"
    # Its threads spin while they wait for each other, so it crawls if it must share a core.
    options += f" --threads {min(4, (os.cpu_count() or 1) // 2 or 1)}"
    with log.open("wb") as output:
        # In a session of its own, so that the Ctrl-C that cancels a turn does not reach it.
        server = subprocess.Popen(
            [program, "--model", model, *options.split(), *more],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not (ready := re.search(rb"server is listening on (\S+)\s", log.read_bytes())):
            if server.poll() is not None or time.monotonic() > deadline:
                tail = log.read_text(errors="replace").splitlines()[-10:]
                raise SystemExit("\n".join([f"{program} did not start. Its last words:", *tail]))
            time.sleep(0.05)
        yield ready[1].decode()
    finally:
        server.kill()
        server.wait()


def main(program: str, model: str, *command: str) -> int:
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    with (
        tempfile.TemporaryDirectory(prefix="tare-local-") as scratch,
        serving(Path(program), Path(model), Path(scratch, "server.log")) as url,
    ):
        config = Path(scratch, "config.toml")
        config.write_text(CONFIG.format(url=url, window=WINDOW))
        print(NOTICE, file=sys.stderr)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the client's to handle.
        with subprocess.Popen(command, env={**os.environ, "TARE_CONFIG": str(config)}) as client:
            try:
                return client.wait()
            finally:
                client.terminate()


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
