"""What a day's work meets: quiet rows, the queue, errors, review, and coming back."""

import re

from tests.nvim.test_approvals import READ, approve

STEPS = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(20))
FAILING = "seq 100 130; echo 'FAILED test_sum - 1 != 2'; echo '3 failed, 2 passed'; exit 1"


def edit(old, new):
    return "edit", {
        "path": "steps.py",
        "old_text": f"return {old}\n",
        "new_text": f"return {new}\n",
    }


def in_mode(editor, mode):
    editor.until(lambda: editor.lua("return (require('tare.session').status or {}).mode") == mode)


def look_of(editor, line_with, word):
    rows = enumerate(editor.screen.split("\n"), 1)
    row, line = next(it for it in rows if line_with in it[1])
    return editor.nvim.funcs.screenattr(row, line.rindex(word) + 1)


def test_a_turn_is_a_few_rows_and_its_changes_are_kept_or_undone(editor, fake, root):
    steps = root / "steps.py"
    steps.write_text(STEPS)
    editor.nvim.command("set foldminlines=20 foldlevel=99")
    editor.run("Tare mode auto")
    in_mode(editor, "auto")
    fake.say(calls=[("read", {"path": "steps.py"}), READ])
    fake.say(calls=[edit(2, "two"), edit(17, "seventeen")])
    fake.say(calls=[("write", {"path": "new file.txt", "content": "fresh\n"})])
    fake.say(calls=[("bash", {"command": FAILING})])
    fake.say("Done.")
    editor.nvim.ui_try_resize(160, 60)
    editor.turn("Rename the steps", "files changed")
    editor.sees("✓ read 2 files", "10 +     return two", "FAILED test_sum", "g1 Review")
    assert re.search(r"✗ .*: 3 failed +\d+ tok", editor.screen)
    assert not re.search(r"@@|read app\.py|│115\n", editor.screen)
    assert editor.transcript.count("claude-sonnet") == 1
    editor.until(
        lambda: (
            look_of(editor, "+     return two", "return")
            != look_of(editor, "+     return two", "two")
        )
    )
    editor.go_to("tare://session", "Rename the steps")
    began = editor.lua("return require('tare.transcript').item_at_cursor().block")
    editor.go_to("tare://session", "read 2 files")
    editor.press("zo")
    editor.sees("✓ read steps.py, lines 1–", "✓ read app.py")
    assert "import sys" not in "\n".join(line[92:] for line in editor.screen.split("\n"))

    editor.press("g1")
    editor.sees("2 files changed, +3 −2", "before · new file.txt", "fresh")
    editor.press("a")
    editor.sees("✓ new file.txt")
    editor.press("<Tab><CR>]cu")  # Typed ahead of the server's answers.
    editor.sees("before · steps.py", "partly undone")
    assert editor.nvim.current.window.options["diff"]
    assert steps.read_text() == STEPS.replace("return 2\n", "return two\n")
    editor.run("Tare undo")
    editor.sees("2 files changed, +3 −2", "return seventeen")
    editor.go_to("tare://review", "steps.py")
    editor.press("U")
    editor.sees("↶ steps.py")
    assert steps.read_text() == STEPS
    assert (root / "new file.txt").exists()
    editor.press("q")
    editor.at("tare://session")
    editor.turn("Go on", "OK.")
    assert "The user undid your change to steps.py" in fake.requests[-1].text

    editor.run("Tare changes")
    editor.sees("✓ new file.txt")
    editor.run(f"Tare rewind {began}")
    editor.pick("and 1 file")
    editor.sees("Every change is undone")

    editor.press("q")
    fake.say(calls=[("bash", {"command": r"perl -pi -e 's/(return [29])$/$1\r/' steps.py"})])
    editor.turn("Convert it", "1 file changed")
    editor.press("<Esc>g1")
    editor.sees("line 10, +1 −1, only line ends")
    editor.press("]cu")
    editor.sees("partly undone")
    assert steps.read_bytes() == STEPS.replace("return 2\n", "return 2\r\n").encode()
    steps.write_text("rewritten\n")
    editor.press("U")
    editor.sees("Left as it is")
    editor.press("q")
    editor.until(lambda: len(editor.nvim.tabpages) == 1)


def test_queued_messages_are_taken_back_and_return_after_a_stop(editor, fake):
    fake.say("Thinking on and on", pause=True)
    editor.send("Begin")
    editor.sees("Thinking")
    for count, words in enumerate(("first", "second", "unwanted", "amended"), 1):
        editor.send(words)
        editor.until(lambda count=count: editor.transcript.count("· queued") == count)
    assert editor.transcript.index("Thinking") < editor.transcript.index("first")
    editor.sees("g1 Edit  g2 Remove")
    editor.press("<Esc>g1")
    editor.until(lambda: editor.prompt == "amended" and "amended" not in editor.transcript)
    editor.press("g2")
    editor.until(lambda: "unwanted" not in editor.transcript)
    editor.run("Tare stop")
    editor.until(lambda: editor.prompt == "amended\nfirst\nsecond")
    editor.idle()
    assert "queued" not in editor.transcript


def test_an_error_is_mended_by_its_own_key(neovim, fake, home, monkeypatch):
    fake.configure(home)
    fake.tolerate("key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-revoked")
    editor = neovim()
    editor.send("Hello")
    editor.sees("401", "g1 Replace the key")
    fake.say("Let in.")
    editor.press("<Esc>g1")
    editor.give_secret(fake.keys["messages"])
    editor.sees("Let in.")
    editor.idle()
    assert "Replace the key" not in editor.screen

    fake.say(status=529, headers={"retry-after": "0"}, times=8)
    editor.send("More")
    editor.sees("attempts", "g1 Retry  g2 Choose a model")
    fake.say("At last.")
    editor.press("<Esc>g1")
    editor.sees("At last.")
    editor.idle()
    editor.run("Tare copy")
    editor.until(lambda: editor.nvim.funcs.getreg('"') == "At last.")
    editor.press("gH")
    editor.until(lambda: editor.prompt.startswith("/handoff"))
    editor.press("A<S-Tab>")
    in_mode(editor, "edits")


def test_each_session_keeps_its_draft_its_notes_and_its_question(editor, neovim, fake):
    reply = fake.say("Let me see.", calls=[("bash", {"command": "touch made"})], pause=True)
    editor.send("About walruses")
    editor.sees("Let me")
    assert "About walruses" in editor.screen.split("\n")[0]
    walruses = editor.session
    editor.type("half a thought")
    editor.run("Tare nonsense")
    editor.until(lambda: "nonsense" in editor.text("tare://notes"))
    editor.run("Tare new")
    editor.until(lambda: editor.session != walruses)
    assert editor.prompt == ""
    assert "nonsense" not in editor.screen.rpartition("\n")[0]
    reply.release()
    editor.sees("Asked in another session: About walruses")
    approve(editor, "o")
    editor.until(lambda: editor.session == walruses and editor.prompt == "half a thought")
    assert "another session" not in editor.screen
    approve(editor, "n")
    editor.sees("OK.")
    editor.idle()

    editor.leave(killed=True)
    editor = neovim()
    editor.chat()
    editor.sees("you said no", "half a thought")


def test_a_first_run_says_what_tare_is_and_offers_ways_to_begin(neovim):
    editor = neovim()
    editor.chat()
    editor.sees("Tare is a coding agent", "g1 Add a key", "g2 Use a local model", "g3 See what")
    editor.press("<Esc>g1")
    assert any("anthropic" in it for it in editor.choices())
