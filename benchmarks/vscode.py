"""How a session of 5,000 entries opens, scrolls and streams in real VS Code.

python -m benchmarks.vscode [ENTRIES]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import vocabulary
from benchmarks.nvim import write_session
from tests.fakes.server import Fake
from tests.vscode.packaging import CLIENT, package
from tests.vscode.window import Window
from tests.vscode.workbench import CodeServer

RUNS = 5
SETTLING_MILLISECONDS = 4000
"""A window that has just loaded is still starting its other extensions."""
WINDOW = 10_000_000
CONFIG = f"""
[context]
budget = {WINDOW}
prune = false
[models."local/any"]
context_window = {WINDOW}
"""
# Each script runs inside the view, so that no time of the driver's is counted.
OPEN = """async (count) => {
  const drawn = async (selector) => {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - began;
  };
  const began = performance.now();
  document.querySelector(".session").click();
  return [await drawn(".entry"), await drawn(`[data-index="${count - 1}"]`)];
}"""
FRAMES = """async (step) => {
  const frames = [];
  let last = await new Promise(requestAnimationFrame);
  for (let count = 0; count < 300; count += 1) {
    step(count);
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}"""
IDLE = "() => {}"
SCROLL = "() => document.querySelector('.scroller').scrollBy(0, -60)"
# A piece for every frame is more than the server ever sends, and the fake sends only four.
STREAM = """(count) => {
  const { sessionId, itemId } = window.growth;
  const text = count % 20 ? "some **more** words " : "\\n\\n```python\\nrows = load()\\n```\\n\\n";
  postMessage({ type: "appended", growth: { sessionId, itemId, text } }, "*");
}"""
WATCH = """() => addEventListener("message", ({ data }) => {
  const live = data.change?.placed.find(({ item }) => item.live);
  if (live) window.growth = { sessionId: data.change.sessionId, itemId: live.item.id };
})"""


def open_session(window: Window, count: int) -> list[float]:
    """In a server that has just started, and so has not read it."""
    window.chat.locator(".session").wait_for()
    window.page.wait_for_timeout(SETTLING_MILLISECONDS)
    times: list[float] = window.chat.evaluate(OPEN, count)
    return times


def frames(window: Window, step: str) -> str:
    times = window.chat.evaluate(f"({FRAMES})({step})")
    slow = statistics.quantiles(times, n=20)[-1]
    return f"median {statistics.median(times):5.1f} ms, 95th percentile {slow:5.1f} ms"


def measure(window: Window, fake: Fake, count: int) -> None:
    cold, _ = open_session(window, count)
    warm = []
    for _ in range(RUNS):
        window.reload()
        warm.append(open_session(window, count))
    end, whole = (statistics.median(column) for column in zip(*warm, strict=True))
    print(f"open, click to drawn  {end:5.0f} ms   ({cold:.0f} ms before any is weighed)")
    print(f"  to all of it loaded {whole:5.0f} ms")
    print(f"a frame, idle         {frames(window, IDLE)}")
    print(f"a frame, scrolling    {frames(window, SCROLL)}")
    window.chat.evaluate(WATCH)
    reply = fake.say("The reply begins here, and then waits.", pause=True)
    window.send("Go on")
    window.until(lambda: window.chat.evaluate("window.growth"))
    print(f"a frame, streaming    {frames(window, STREAM)}")
    reply.release()


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 5000
    fetch = CLIENT.parents[1] / "scripts" / "fetch"
    program = Path(subprocess.check_output([fetch, "code-server"], text=True).strip())
    with tempfile.TemporaryDirectory() as scratch:
        folder, fake = Path(scratch).resolve(), Fake()
        home, root = folder / "home", folder / "project"
        server = CodeServer(program, folder / "extensions")
        server.install(package(folder), folder)
        home.mkdir()
        root.mkdir()
        os.environ["TARE_HOME"] = str(home)
        fake.window = WINDOW
        fake.configure(home, "local/any", CONFIG)
        write_session(root, count)
        print(f"{count:,} entries; opening is the median of {RUNS}, each with a new server")
        with server.window(folder) as window:
            window.open(root).show_chat()
            measure(window, fake, count)
        fake.close()


if __name__ == "__main__":
    with vocabulary.on_disk():
        main()
