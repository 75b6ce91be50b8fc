"""The `grep` tool beside ripgrep, and what looking for secrets adds to a tool call.

    python -m benchmarks.grep [FOLDER]

Without a folder it makes one of 42,000 files, from Python's own library. ripgrep is the program
that comes with Tare, and prints the same lines to a pipe. The two take turns, on a warm disk cache.
"""

import asyncio
import json
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from tare.schema.ports import NoEditor
from tare.workspace.secrets.known import KnownSecrets
from tests.tools.bench import Bench

FILES, REPEATS = 42_000, 7
SEARCHES = [
    ("rare_needle", ""),
    (r"(?i)rare_\w+le\b", ""),
    ("rare.*needle", ""),
    ("rare_needle", "*.py"),
    ("import", ""),
    ("(?<!no_)rare_needle", ""),
]


def fill(root: Path) -> None:
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts = cycle([path.read_bytes()[:8000] for path in library])
    for n in range(FILES):
        suffix = ("py", "ts", "c", "md", "json")[n % 5]
        path = root / f"package{n // 1000}" / f"part{n // 10}" / f"file{n}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(next(texts) + b"\nrare_needle\n" * (n % 2001 == 0))
    (root / ".gitignore").write_text(".env\nbuild/\n*.log\n")
    (root / ".env").write_text("TOKEN=tok-51Hx9aQz\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)


async def in_turns(*works: Callable[[], Awaitable[object]]) -> list[float]:
    """The median of each, in milliseconds."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(REPEATS):
        for work, taken in zip(works, times, strict=True):
            started = time.perf_counter()
            await work()
            taken.append(1000 * (time.perf_counter() - started))
    return [median(taken) for taken in times]


async def measure(root: Path) -> None:
    bench = Bench(root)
    terminal = replace(bench.scope, editor=NoEditor())
    first, again = await in_turns(
        lambda: asyncio.to_thread(KnownSecrets(root).refresh),
        partial(bench.run, bench.tool("todo"), '{"items": []}', terminal),
    )
    print(f"Looking for secrets: {first:.0f} ms the first time; a later tool call {again:.1f} ms")
    print("| pattern | glob | ripgrep | terminal | editor |\n| --- | --- | --- | --- | --- |")
    for pattern, glob in SEARCHES:
        # That build has no look-arounds, so it gets the easier search.
        plain = pattern.removeprefix("(?<!no_)")
        command = [Path(sys.executable).with_name("rg"), "-n", "--hidden", "-g!.git", plain, "."]
        command += [f"-g{glob}"] * bool(glob)
        ripgrep = partial(subprocess.run, command, cwd=root, capture_output=True)
        grep = partial(
            bench.run, bench.tool("grep"), json.dumps({"pattern": pattern, "glob": glob})
        )
        theirs, *ours = await in_turns(
            partial(asyncio.to_thread, ripgrep), partial(grep, terminal), partial(grep, bench.scope)
        )
        cells = " | ".join(f"{it:.0f} ms, {it / theirs:.2f} ×" for it in ours)
        print(f"| `{pattern}` | {glob} | {theirs:.0f} ms | {cells} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
        if not sys.argv[1:]:
            fill(root)
        asyncio.run(measure(root))


if __name__ == "__main__":
    main()
