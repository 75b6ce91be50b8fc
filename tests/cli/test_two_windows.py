import os
import subprocess
import sys
from subprocess import DEVNULL

import pytest

from tests.cli.terminal import COMMAND

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def test_a_call_of_another_window_is_printed_once_it_has_ended(model, terminal, root):
    def elsewhere(message):
        words = [*COMMAND, "-c", "--mode", "auto", "-p", message]
        return subprocess.Popen(words, cwd=root, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)

    os.mkfifo(root / "gate")
    model.say("Hello.")
    model.say(calls=[("bash", {"command": "cat gate"})])
    model.say("Through.")
    model.say(calls=[("bash", {"command": "cat gate gate"})])
    chat = terminal()
    chat.idle()
    chat.enter("hi")
    chat.sees("Hello.")
    chat.idle()

    other = elsewhere("go")
    chat.sees("cat gate: in another window")
    (root / "gate").write_text("open\n")
    chat.sees("✓ cat gate", "Through.")
    assert other.wait() == 0

    other = elsewhere("again")
    chat.sees("cat gate gate: in another window")
    other.kill()
    other.wait()
    chat.sees("cat gate gate: interrupted")
    chat.until(lambda: "another window" not in chat.text)
