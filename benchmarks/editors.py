"""What the benchmarks of the two editors share."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tare.disk import places
from tare.schema import entries as e
from tare.schema.models import Profile
from tare.store.archive import Archive
from tests.fakes.script import Request
from tests.fakes.server import Fake

RUNS = 5
CLICKS = 11
PAUSE_SECONDS = 2
"""Between two of the user's actions, and while they read a question."""
SMALLER = 1000
PROFILE = Profile(provider="anthropic", name="claude-sonnet-5-6", api="messages")


def turns() -> Iterator[e.Entry]:
    """Four entries a turn: a question, a call, 20 lines of output and an answer with code."""
    for first in range(1, sys.maxsize, 4):
        yield e.UserMessage(text=f"Why does step {first} of the export time out?")
        arguments = json.dumps({"command": f"pytest -k step_{first}"})
        call = e.ToolCall(call_id=f"call_{first}", name="bash", arguments=arguments)
        yield e.Reply(call=e.Call(seen=first, profile=PROFILE), parts=(call,), stop="toolUse")
        output = "\n".join(f"tests/test_export.py::step_{first}[{n}] PASSED" for n in range(20))
        yield e.Result(call=e.part_id(first + 1, 0), outcome=e.Outcome(text=output))
        answer = f"Step {first} reads **each row** twice.\n\n```lua\nrows = load({first})\n```"
        yield e.Reply(call=e.Call(seen=first + 2, profile=PROFILE), parts=(e.Text(text=answer),))


def write_session(root: Path, count: int, source: Callable[[], Iterator[e.Entry]] = turns) -> str:
    entries: list[e.Entry] = []
    for _, entry in zip(range(count), source(), strict=False):
        entries.append(e.following(entry, entries[-1] if entries else None, time.time()))
    log = Archive(places.workspace_folder(root) / "sessions", root).draft()
    log.save(entries)
    return log.id


@contextmanager
def workspace(folder: Path, model: str, config: str = "") -> Iterator[tuple[Path, Fake]]:
    """An empty project and a new home, in which nothing has been weighed."""
    home, root = folder / "home", folder / "project"
    home.mkdir(parents=True)
    root.mkdir()
    os.environ["TARE_HOME"] = os.environ["XDG_STATE_HOME"] = str(home)
    fake = Fake(os.environ.__setitem__)
    fake.configure(home, model, config)
    try:
        yield root, fake
    finally:
        fake.close()


def approved_edits(fake: Fake, name: str, turn: Callable[[], float]) -> str:
    """From a yes to the next request's arrival. The file holds the number 1000.

    `turn` sends a message, says yes, waits for the end, and gives the time of the yes.
    """
    arrivals: list[float] = []

    def respond(request: Request) -> None:
        arrivals.append(time.time())

    fake.respond, waits = respond, []
    for number in range(1000, 1000 + RUNS + 1):
        edit = {"path": name, "old_text": str(number), "new_text": str(number + 1)}
        fake.say(calls=[("edit", edit)])
        approved = turn()
        waits.append((arrivals.pop() - approved) * 1000)
    fake.respond = None
    return spread(waits)


def spread(milliseconds: list[float]) -> str:
    first, *later = milliseconds
    return f"{statistics.median(later):6.0f} ms   (the first {first:.0f} ms)"
