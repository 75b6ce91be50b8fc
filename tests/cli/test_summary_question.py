import sys

import pytest

from tests.cli.terminal import CHOICES, CONTROL_C, DOWN

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def test_the_chat_shows_grants_and_asks_outside_a_turn(model, terminal, editor, tmp_path):
    model.say(calls=[("write", {"path": "a.txt", "content": "a\n"})])
    model.say("Written. " + "Every word of it counts. " * 60)
    model.say("## Goal\nA summary.\n\n## Next\nMore.")
    chat = terminal(EDITOR=editor)
    chat.idle()
    chat.enter("go")
    chat.sees(CHOICES)
    chat.enter("s")
    chat.sees("Written.", "ask mode + all edits")
    chat.idle()
    chat.enter("/compact")
    chat.sees("Compacted")
    chat.idle()
    chat.enter("/summary")
    chat.sees("│ edited ## Goal", "❯ Accept it")
    assert "Tare ignores this line" in (tmp_path / "edited").read_text()
    chat.enter(DOWN)
    chat.sees("│ edited edited ## Goal", "❯ Accept it")
    chat.enter("")
    chat.sees("now gets your summary")
    chat.idle()

    assert "Tare ignores" not in chat.text

    chat.enter("/undo")
    chat.sees("Discard your edits", CHOICES)
    chat.press(CONTROL_C)
    chat.sees("→ No", "✗")
    chat.holds("/undo")
    chat.enter("")
    chat.sees(CHOICES)
    chat.enter("y")
    chat.sees("Undid")
