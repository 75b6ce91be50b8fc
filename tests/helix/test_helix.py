"""Helix, with nothing but the documented languages.toml, beside a session in the terminal."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.cli import terminal

PAGE = Path(__file__).parents[2] / "docs" / "other-editors.md"


@pytest.fixture
def start(root):
    """Runs a command in a pseudo-terminal."""
    started = []

    def run(*command):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
        started.append(terminal.Terminal(root, command=[*map(str, command)], PATH=path))
        return started[-1]

    yield run
    for each in started:
        each.child.close(force=True)


def configure_helix():
    folder = Path.home() / ".config" / "helix"
    folder.mkdir(parents=True)
    languages = re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1]
    (folder / "languages.toml").write_text(languages, encoding="utf-8")


def act(helix, verb):
    """Run the first code action, which the menu opens on."""
    helix.press(" a")
    helix.sees(f"Tare: {verb}", "Tare: pin")
    helix.press("\r")
    helix.until(lambda: "Tare: pin" not in helix.text)


def test_helix_weighs_excludes_and_includes_in_the_terminals_session(
    start, program, fake, home, root
):
    fake.configure(home)
    configure_helix()
    (root / ".git").mkdir()
    (root / "app.py").write_text("def greet():\n    return 'héllo walrus'\n", encoding="utf-8")
    chat = start("tare")
    fake.say(calls=[("read", {"path": "app.py"})])
    fake.say("I have read it.")
    chat.idle()
    chat.enter("Read app.py")
    chat.sees("I have read it.")
    chat.idle()

    helix = start(program("hx"), "app.py")
    helix.sees("greet")
    # Helix gives no sign that a server is ready, but says so if asked too early.
    while True:
        helix.press(" k")
        helix.until(lambda: "tokens" in helix.text or "No configured" in helix.text)
        if "tokens" in helix.text:
            break
        helix.press("h")
        helix.until(lambda: "No configured" not in helix.text)
    act(helix, "exclude")
    chat.sees("xcluded")
    fake.say("Without it.")
    chat.enter("And now?")
    chat.sees("Without it.")
    assert "[tool result excluded by user" in fake.requests[-1].text
    assert "walrus" not in fake.requests[-1].text

    act(helix, "include")
    chat.sees("ncluded")
    fake.say("With it.")
    chat.enter("And now?")
    chat.sees("With it.")
    assert "héllo walrus" in fake.requests[-1].text
