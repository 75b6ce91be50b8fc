import re
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.editors import write_session
from tests.importers.samples import Claude, text, write
from tests.vscode.window import SLOW

pytestmark = SLOW

HOSTILE = """<img src=x onerror="document.title='ran'"> <script>document.title='ran'</script>

![chart](http://127.0.0.1:9/leak.png) [run](command:workbench.action.closeSidebar)
[script](javascript:alert(1)) [page](https://example.invalid/a)

```html
<b onclick="x()">bold</b>
```

The end."""


def test_the_chat_by_keyboard_with_streams_approvals_and_hostile_text(vscode, fake, home, root):
    fake.configure(home)
    file = root / "notes.txt"
    file.write_text("Remember the milk\n")
    window = vscode().open(root, file)
    chat, keys = window.show_chat(), window.page.keyboard
    prompt, completions = window.prompt, chat.get_by_role("listbox", name="Completions")

    prompt.press_sequentially("Read @no")
    expect(completions).to_have_text("@notes.txt")
    (server,) = window.servers()
    server.suspend()  # Tab comes before the list for the last key.
    keys.type("t")
    keys.press("Tab")
    server.resume()
    expect(prompt).to_have_value("Read @notes.txt ")
    window.paste_image()
    fake.say("One two three four five six seven.", pause=True)
    keys.press("Enter")
    expect(window.entries("assistant")).to_contain_text("One two")
    keys.press("Escape")
    window.await_answer("One two")
    assert "seven" not in window.entries("assistant").inner_text()
    assert "Remember the milk" in fake.requests[-1].text
    assert "image/png" in fake.requests[-1].text
    keys.press("ArrowUp")
    expect(prompt).to_have_value(re.compile("^Read @notes.txt"))

    prompt.fill("/nonesuch")
    keys.press("Enter")
    expect(chat.locator(".notice.error")).to_contain_text("There is no command /nonesuch")
    expect(prompt).to_have_value("/nonesuch")
    fake.say(status=400, error="The moon is full")
    window.send("Fail, please")
    expect(window.entries("error")).to_contain_text("The moon is full")
    expect(chat.locator("main")).to_have_attribute("data-running", "false")
    expect(chat.locator(".notice")).to_have_count(0)
    expect(prompt).to_have_value("")

    steps = [{"text": "Look", "status": "done"}, {"text": "Leap", "status": "doing"}]
    fake.say(calls=[("todo", {"items": steps}), ("bash", {"command": "rm notes.txt #\u202e"})])
    waiting = "echo started; until [ -e go ]; do sleep 0.1; done"
    fake.say(calls=[("bash", {"command": waiting})])
    ending = fake.say(HOSTILE, pause=True)
    window.send("Tidy up")
    expect(chat.locator(".question")).to_contain_text("rm notes.txt #⟨U+202E⟩")
    expect(chat.locator(".checklist summary")).to_contain_text(re.compile("Leap.*1/2"))
    chat.get_by_label("Say no, with a reason").fill("I need that file")
    keys.press("Enter")
    expect(chat.locator(".question")).to_contain_text(waiting)
    assert "I need that file" in fake.requests[-1].text
    assert file.exists()
    prompt.press("Control+Enter")
    expect(window.entries("toolCall").last.locator("pre.output")).to_contain_text("started")
    (root / "go").touch()
    window.until(ending.paused.is_set)
    window.command("View: Show Explorer")
    expect(window.page.locator(".explorer-folders-view")).to_be_visible()
    ending.release()
    expect(window.toasts).to_contain_text("turn has ended")
    window.toasts.get_by_role("button", name="Show", exact=True).click()
    window.await_answer("The end.")

    reply = window.entries("assistant").last
    expect(reply).to_contain_text("<script>document.title='ran'</script>")
    expect(reply.locator("img, script, b")).to_have_count(0)
    assert reply.locator("a").evaluate_all("links => links.map((link) => link.href)") == [
        "http://127.0.0.1:9/leak.png",
        "https://example.invalid/a",
    ]
    expect(reply.locator(".hljs-name").first).to_have_text("b")
    window.act_on(reply.locator(".code"), "Copy the code")
    copied = '<b onclick="x()">bold</b>'
    window.until(lambda: window.page.evaluate("navigator.clipboard.readText()") == copied)
    window.act_on(reply.locator(".code"), "Insert")
    expect(window.editor).to_contain_text("bold</b>Remember")
    expect(window.page.locator(".editor-instance .monaco-editor.focused")).to_be_visible()

    chat.get_by_role("feed").focus()
    keys.press("ArrowUp")
    expect(window.entries("event").last).to_be_focused()
    keys.press("ArrowUp")
    expect(reply).to_be_focused()
    keys.press("Tab")
    expect(reply.get_by_role("button", name="Exclude")).to_be_focused()
    keys.press("Shift+Tab")
    expect(reply).to_be_focused()
    keys.press("x")
    expect(reply).to_have_attribute("data-state", "excluded")

    prompt.press_sequentially("/mode")
    expect(completions.get_by_role("option", selected=True)).to_contain_text(
        re.compile(r"^/mode\b")
    )
    keys.press("Enter")
    window.pick("Accept edits")
    expect(chat.get_by_role("button", name="Mode: Accept edits")).to_be_visible()
    chat.get_by_role("button", name="Model:").click()
    window.pick("The router picks")
    expect(chat.get_by_role("button", name="Model: auto")).to_be_visible()

    slow = fake.say("Finished while you were away.", pause=True)
    window.send("Take your time")
    window.until(slow.paused.is_set)
    window.send("/new")
    expect(chat.locator(".welcome")).to_be_visible()
    slow.release()
    expect(window.toasts).to_contain_text("ended in another session")
    window.toasts.get_by_role("button", name="Show", exact=True).click()
    window.await_answer("while you were away.")


def test_sessions_are_forked_rewound_found_imported_and_outlive_a_crash(
    vscode, fake, home, root, monkeypatch
):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(name, raising=False)
    fake.configure(home)
    (root / "orchard.txt").write_text("40\n")
    window = vscode().open(root)
    chat, page = window.show_chat(), window.page

    def crash():
        (server,) = window.servers()
        server.kill()
        window.until(lambda: [it for it in window.servers() if it.pid != server.pid])

    window.prompt.fill("Ask about apples")
    crash()
    expect(window.prompt).to_have_value("Ask about apples")
    fake.say(calls=[("delegate", {"task": "Count the orchard"})])
    fake.say("Far too long. " * 300, times=2)
    fake.say("**Forty** trees, says `orchard.txt:1`.")
    fake.say("Apples are red.")
    window.converse("Ask about apples", "Apples are red.")
    result, failure = window.entries("toolCall"), window.entries("event")
    result.locator(".head").click()
    expect(result.locator("strong")).to_have_text("Forty")
    expect(result.get_by_role("link")).to_have_text("orchard.txt:1")
    for entry, last_words in (result, "Forty trees"), (failure, "Far too long"):
        entry.get_by_role("button", name="trace").click()
        expect(window.entries("assistant").last).to_contain_text(last_words)
        chat.get_by_role("button", name="Back from").click()
        expect(entry).to_be_focused()

    fake.say(calls=[("bash", {"command": "touch pears"})])
    window.send("Ask about pears")
    expect(chat.locator(".question")).to_be_visible()
    crash()
    expect(chat.locator(".question")).to_have_count(0)
    expect(window.entries("user")).to_have_count(2)
    expect(chat.locator(".notice")).to_contain_text("The server stopped")
    expect(window.prompt).to_have_value("")

    window.act_on(window.entries("user").last, "Rewind")
    expect(window.prompt).to_have_value("Ask about pears")
    expect(window.entries("user")).to_have_count(1)
    window.command("Tare: Show the Session's Tree")
    window.picker.locator("input").fill("pears")
    expect(window.picker).to_contain_text("Ask about pears")
    page.keyboard.press("Escape")

    window.act_on(window.entries("assistant").last, "Fork")
    expect(window.prompt).to_be_focused()
    window.command("Tare: Open a Session")
    fork = window.picker.locator(".monaco-list-row", has_text="Fork of")
    window.act_on(fork, "Rename")
    expect(window.picker).to_contain_text("Rename the session")
    window.picker.locator("input").fill("Second $(bug) opinion")
    page.keyboard.press("Enter")
    renamed = window.picker.locator(".monaco-list-row", has_text="Second $(bug) opinion")
    window.act_on(renamed, "Delete")
    page.locator(".monaco-dialog-box").get_by_role("button", name="Delete").click()
    expect(chat.locator(".session")).to_have_text([re.compile("Ask about apples")])
    window.act_on(window.picker.locator(".monaco-list-row", has_text="apples"), "Rename")
    expect(window.picker).to_contain_text("Rename the session")
    window.picker.locator("input").fill("Orchard")
    page.keyboard.press("Enter")
    expect(chat.locator(".session")).to_have_text([re.compile("Orchard")])

    window.picker.get_by_role("button", name="Search every session").click()
    expect(window.picker).to_contain_text("Search every session")
    window.picker.locator("input").fill("are red")
    window.pick("Apples are red")
    expect(window.entries("assistant").last).to_be_focused()

    inspector = window.inspect()
    inspector.get_by_label("Filter").fill("apples")
    rows = inspector.locator(".block")
    expect(rows).to_have_count(2)
    rows.first.locator(".tick").click()
    rows.last.click(modifiers=["Shift"])
    expect(inspector.locator(".forecast")).to_contain_text(re.compile(r"2 chosen.*\d"))
    inspector.locator("footer").get_by_role("button", name="Exclude").click()
    expect(inspector.locator('.block[data-state="excluded"]')).to_have_count(2)
    window.act_on(rows.last, "Open the exact text")
    expect(window.editor).to_have_text("Apples are red.")

    folder = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root))
    for path in folder / "plums.jsonl", root / "ripe figs.jsonl":
        records = [Claude.user("1", None, path.stem), Claude.reply("2", "1", text("Sweet."))]
        write(path, [record | {"cwd": str(root)} for record in records])
    window.command("Tare: Import")
    window.pick("plums")
    expect(window.entries("user")).to_contain_text(["plums"])
    expect(chat.locator(".notice")).to_contain_text("from Claude Code")
    window.command("Tare: Import")
    window.pick("Choose a file")
    window.pick("ripe figs.jsonl")
    expect(window.entries("user")).to_contain_text(["ripe figs"])

    window.send(f"/open {write_session(root, 1000)}")
    expect(window.entries("assistant").last).to_contain_text("Step 997")
    expect(window.entries("assistant").last).to_be_in_viewport()
    assert chat.locator(".entry").count() < 200
    chat.get_by_role("feed").press("Home")
    expect(window.entries("user").first).to_contain_text("step 1 of")
    expect(window.entries("user").first).to_be_in_viewport()
    window.send("/search step 501 of")
    window.pick("step 501 of")
    expect(chat.locator(".entry.user", has_text="step 501 of")).to_be_in_viewport()
    chat.get_by_label("Go to the end").click()
    expect(window.entries("assistant").filter(has_text="Step 997")).to_be_in_viewport()
