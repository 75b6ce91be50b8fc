"""One long seeded session with everything on, and the memory of the server that lives through it.

python -m benchmarks.soak [STEPS [SEED]]
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import vocabulary
from tests.conftest import is_provider_setting
from tests.fakes.server import Fake
from tests.soak.session import Soak

PARTS = 5
SESSIONS = 20
SWEEP_SECONDS = 16


async def wander(session: Soak) -> None:
    """The user goes through that many sessions of the same size."""
    client, before = session.clients[0], session.megabytes(0)
    for _ in range(SESSIONS):
        fork = (await client.send("/fork"))["switchTo"]
        await client.call("tare/session/close")
        await client.open(fork)
        await client.call("tare/context/inspect")
        await asyncio.sleep(2)
    await asyncio.sleep(SWEEP_SECONDS)
    print(f"{SESSIONS} more such sessions: memory {before:.0f} → {session.megabytes(0):.0f} MB")


async def soak(folder: Path, steps: int = 1000, seed: int = 2) -> None:
    root, home, user = (folder / name for name in ("project", "tare", "user"))
    for made in (root, home, user):
        made.mkdir()
    for name in [it for it in os.environ if is_provider_setting(it) or it.startswith("XDG_")]:
        del os.environ[name]
    os.environ.update(HOME=str(user), TARE_HOME=str(home))
    session = Soak(root, home, Fake(os.environ.__setitem__), seed)
    try:
        await session.start(os.environ.__setitem__)
        for part in range(1, PARTS + 1):
            await session.run(steps // PARTS)
            size = sum(log.stat().st_size for log in home.rglob("*.jsonl")) / 1e6
            print(f"{part}/{PARTS}: log {size:.1f} MB, memory {session.megabytes(0):.0f} MB")
        await session.finish()
        print(*(f"{number:>7,} {name}" for name, number in session.done.items()), sep="\n")
        await wander(session)
    finally:
        await session.close()


if __name__ == "__main__":
    with vocabulary.on_disk(), tempfile.TemporaryDirectory() as temporary:
        asyncio.run(soak(Path(temporary).resolve(), *map(int, sys.argv[1:])))
