"""The chat, in a pseudo-terminal. Each start costs seconds, so each test is a whole scene."""

import signal
import stat
import sys

import psutil
import pytest

from tare.disk import places
from tests.cli.terminal import CHOICES, CONTROL_C, CONTROL_D, CONTROL_U, DOWN, ESCAPE, UP

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def test_a_conversation_streams_stops_and_is_continued(model, terminal, tare, root):
    attack = "Hello **there** \x1b]0;owned\x07 [red]x[/red]"
    reply = model.say(f"{attack}\n\n```python\nprint(1)\n```\n\nBye.", pause=True)
    chat = terminal()
    chat.idle()
    chat.paste("first\rsecond")
    chat.press("\x1b\rthird\\\rfourth")
    chat.holds("first\n  second\n  third\n  fourth")
    chat.enter("")
    chat.sees("Hello there ␛]", "Esc stops")
    assert "Bye." not in chat.text
    reply.release()
    chat.sees("[red]x[/red]", "\nprint(1)\n", "Bye.", "$0.0")
    chat.idle()
    assert chat.text.count("Hello there") == chat.text.count("Bye.") == 1
    assert "\x1b]0" not in chat.raw
    assert "first\nsecond\nthird\nfourth" in model.requests[0].text

    model.say("Partial answer, and much more that never comes", pause=True)
    chat.enter("again")
    chat.sees("Partial")
    chat.press(ESCAPE)
    chat.idle()
    chat.press(CONTROL_C)
    chat.sees("Ctrl-D or /exit leaves.")

    chat.enter("/context")
    chat.sees("▕█", "System prompt", "Conversation", "reported")
    seen = tare.json("context")
    block = next(each["id"] for each in seen["blocks"] if each["kind"] == "user")
    tare("exclude", seen["sessionId"], block)
    chat.sees("○ not sent")
    chat.leave_panel()
    chat.sees(f"#{block} excluded")
    chat.press(CONTROL_D)
    assert chat.status() == 0
    assert f"tare --session {seen['sessionId']}" in chat.text

    history = places.workspace_folder(root) / "typed"
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    later = terminal("--continue", NO_COLOR="1")
    later.sees("Hello there", "Partial", "excluded")
    later.idle()
    later.press(UP + UP)
    later.holds("again")
    assert {cell.fg for row in later.screen.buffer.values() for cell in row.values()} == {"default"}


def test_approvals_are_answered_on_purpose_only(model, terminal, root):
    write = ("write", {"path": "a.txt", "content": "new line\n"})
    first = model.say("Let me write that.", calls=[write], pause=True)
    chat = terminal()
    chat.idle()
    chat.enter("go")
    chat.sees("Let me")
    chat.press("y")
    chat.holds("y")
    first.release()
    chat.sees("1 + new line", "You are typing")
    assert chat.colour_of("new line") == "green"
    chat.enter("")
    chat.sees(CHOICES, "queued › y")
    assert chat.screen.title.startswith("? Waiting for you")
    chat.paste("s")
    chat.sees("You are typing")
    chat.press(CONTROL_U)
    chat.sees(CHOICES)
    chat.press("also this")
    chat.sees("You are typing")
    chat.press("\t")
    chat.sees(CHOICES)
    assert not (root / "a.txt").exists()

    command = "echo started-$((6*7)); until test -e go; do sleep 0.02; done"
    tasks = [{"text": "Run it", "status": "doing"}]
    model.say(calls=[("todo", {"items": tasks}), ("bash", {"command": command})])
    model.say(calls=[("bash", {"command": "touch refused"})])
    model.say(calls=[("bash", {"command": "touch stopped"})])
    chat.press("y")
    chat.sees(f"│ {command}", "You are typing")
    chat.holds("also this")
    chat.press(CONTROL_U)
    chat.sees(CHOICES)
    assert (root / "a.txt").read_text() == "new line\n"
    assert "\ny\n" in model.requests[-1].text + "\n"
    chat.enter("y")
    chat.sees("started-42", "] Run it", "Esc stops")
    (root / "go").touch()
    chat.sees("│ touch refused", CHOICES)
    chat.enter("\tuse make")
    chat.sees("│ touch stopped", CHOICES)
    assert "use make" in model.requests[-1].text
    chat.press(CONTROL_C)
    chat.until(lambda: CHOICES not in chat.text)
    chat.idle()
    assert "] Run it" not in chat.text
    assert chat.screen.title == "Tare · go"
    assert not (root / "refused").exists()
    assert not (root / "stopped").exists()


def test_a_mode_that_an_answer_chose_is_told_before_the_calls_that_it_lets_through(
    model, terminal, sandbox
):
    model.say(calls=[("write", {"path": f"{name}.txt", "content": "a\n"}) for name in "ab"])
    model.say("Both are there.")
    chat = terminal()
    chat.idle()
    chat.enter("go")
    chat.sees(CHOICES)
    chat.press("e")
    chat.sees("Both are there.")
    assert chat.text.index("Mode: edits.") < chat.text.index("write b.txt")


def test_without_a_key_it_opens_and_logs_in(fake, terminal, tare, root, editor):
    (root / "my notes.md").write_text("text")
    chat = terminal(ANTHROPIC_BASE_URL=fake.url, EDITOR=editor)
    chat.sees("Tare is", "Enter picks")
    chat.idle()
    chat.enter("/context")
    chat.sees("System prompt")
    chat.leave_panel()
    assert tare.json("sessions") == {"sessions": []}

    chat.enter("/nonsense")
    chat.sees("✗")
    chat.holds("/nonsense")
    chat.press(CONTROL_U + '/pin "my n')
    chat.sees("my notes.md")
    chat.press("\t")
    chat.until(lambda: chat.prompt.startswith('/pin "my notes.md"'))
    chat.press(CONTROL_U + "see @not")
    chat.until(lambda: chat.prompt.startswith("see @not"))
    chat.sees("notes.md")
    chat.press("\t")
    chat.until(lambda: chat.prompt.startswith('see @"my notes.md"'))
    chat.press("\x07")
    chat.until(lambda: chat.prompt.startswith("edited see"))
    chat.press(CONTROL_C)
    chat.holds("")

    chat.enter("/login")
    chat.sees("❯ anthropic")
    chat.press(DOWN)
    chat.sees("❯ openai")
    chat.enter("anth")
    chat.sees("Paste your key for anthropic")
    key = fake.keys["messages"]
    chat.enter(key)
    chat.sees("is stored")
    assert key not in chat.raw

    chat.enter("/model")
    chat.sees("Esc to close")
    chat.press(ESCAPE)
    chat.until(lambda: "Esc to close" not in chat.text)
    fake.say("It works.")
    chat.press(f"/model anthropic/claude-haiku-5-5\rmy key is {key}\r")
    chat.sees("It works.")
    assert fake.requests[-1].model == "claude-haiku-5-5"
    assert key not in (places.workspace_folder(root) / "typed").read_text()

    chat.idle()
    fake.say("A short brief")
    chat.enter("/handoff ship it")
    chat.until(lambda: chat.prompt.endswith("A short brief"))
    chat.enter(", amended")
    chat.holds("Go ahead.")
    fake.say("Going ahead.")
    chat.enter("")
    chat.sees("Going ahead.")
    assert "A short brief, amended" in fake.requests[-1].text
    chat.enter("/exit")
    assert chat.status() == 0


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_child(terminal, ending):
    chat = terminal()
    chat.idle()
    chat.enter("!echo began-$((6*7)); sleep 600")
    chat.sees("began-42")
    children = psutil.Process(chat.child.pid).children(recursive=True)
    assert children
    if ending == "SIGHUP":
        chat.child.ptyproc.fileobj.close()
        chat.child.wait()
    else:
        chat.child.kill(signal.SIGTERM)
        assert chat.status() == 128 + signal.SIGTERM
    assert not [child for child in children if _runs(child)]


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
