"""What a user waits for in each client, at a small size and at ten times that.

    python -m benchmarks.features [CLIENT…] [SIZE…]

CLIENT is terminal, nvim, vscode, acp or git; the default is all. SIZE multiplies every part of the
project; the default is 1 and 10. A cell has a figure for each size: the median of the later times,
and the first time in brackets. The time that the fake provider takes to answer is left out.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import vocabulary
from benchmarks.features import acp, git, nvim, scenario, terminal, vscode
from benchmarks.features.project import Project, project

DRIVERS = {
    "terminal": terminal.start,
    "nvim": nvim.start,
    "vscode": vscode.start,
    "acp": acp.start,
}


def timings(client: str, made: Project) -> Iterator[tuple[str, float | None]]:
    if client == "git":
        yield from git.play(made)
    else:
        with DRIVERS[client](made) as driver:
            yield from scenario.play(driver, made)


def measure(client: str, size: int) -> dict[str, str]:
    waits = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, project(Path(folder).resolve(), size) as made:
        for feature, seconds in timings(client, made):
            if seconds is not None:
                waits[feature].append((seconds - made.provider.take_seconds()) * 1000)
    return {name: f"{median(later):,.0f} ({first:,.0f})" for name, (first, *later) in waits.items()}


def main() -> None:
    sizes = [int(word) for word in sys.argv[1:] if word.isdecimal()] or [1, 10]
    clients = [word for word in sys.argv[1:] if not word.isdecimal()] or [*DRIVERS, "git"]
    if {*clients} - {*DRIVERS, "git"}:
        sys.exit(__doc__)
    rows: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for client in clients:
        for size in sizes:
            measured = measure(client, size)
            print(f"{client}, {size} ×: {measured}", file=sys.stderr)
            for feature, figures in measured.items():
                rows[feature][client].append(figures)
    print(f"| ms (the first time), at {' / '.join(f'{size} ×' for size in sizes)} |", end="")
    print(
        "".join(f" {client} |" for client in clients),
        "| --- |" + " ---: |" * len(clients),
        sep="\n",
    )
    for feature, cells in rows.items():
        print(f"| {feature} |" + "".join(f" {' / '.join(cells[it])} |" for it in clients))


if __name__ == "__main__":
    with vocabulary.on_disk():
        main()
