"""What arrives, or is cut off, while the user is in the middle of something."""

import re
from contextlib import suppress

import psutil
from playwright.sync_api import expect

from benchmarks.editors import write_session
from tests.fakes.script import Reply
from tests.vscode.window import SLOW

pytestmark = SLOW

WRITE = ("write", {"path": "new.txt", "content": "proposed\n"})
RECORD = """(left) => {
  window.heard = [];
  addEventListener("blur", () => heard.push("blur"));
  addEventListener("message", ({ data }) => {
    heard.push(data.type);
    if (data.scene && data.scene.sessionId !== left)
      window.rowsOnMoving ??= document.querySelectorAll(".block").length;
  });
}"""


def test_typing_is_left_alone_grants_are_shown_and_a_reload_is_no_refusal(vscode, fake, home, root):
    fake.configure(home)
    file = root / "thesis.txt"
    file.write_text("")
    window = vscode().open(root, file)
    chat, page, keys = window.show_chat(), window.page, window.page.keyboard

    reply = fake.say("I will write it.", calls=[WRITE], pause=True)
    fake.say("Written.")
    window.send("Write it")
    window.until(reply.paused.is_set)
    window.editor.click()
    keys.type("before ")
    reply.release()
    expect(page.locator(".monaco-diff-editor .editor.modified")).to_contain_text("proposed")
    keys.type("during")
    expect(window.editor).to_have_text("before during")
    chat.get_by_role("button", name="all edits in this session").click()
    window.await_answer("Written.")
    expect(page.locator(".editor-group-container")).to_have_count(1)

    chat.get_by_role("button", name="Mode: Ask + all edits").click()
    window.pick("Ask before edits")
    expect(chat.get_by_role("button", name="Mode: Ask", exact=True)).to_be_visible()

    (server,) = window.servers()
    server.suspend()
    window.send("/mode")
    window.editor.click()
    keys.type(" late")
    expect(window.editor).to_have_text("before during late")
    server.resume()
    expect(window.toasts).to_contain_text("while you were typing")
    keys.type("r")
    expect(window.editor).to_have_text("before during later")
    window.toasts.get_by_role("button", name="Show", exact=True).click()
    window.pick("Ask before edits")

    window.prompt.fill("draft")
    keys.press("Control+k")
    keys.press("x")
    inspector = window.view("inspector")
    row = inspector.locator(".block", has_text="Written.")
    row.locator(".tick").click()
    expect(row).to_be_focused()
    for chord in "xa":
        keys.press("Control+k")
        keys.press(chord)
    expect(window.prompt).to_be_focused()
    keys.press("Control+k")
    keys.press("q")  # It is bound to nothing, so no move of the focus races the next key.
    keys.type("s")
    expect(window.prompt).to_have_value("drafts")

    fake.say(calls=[("write", {"path": "other.txt", "content": "more\n"})])
    window.send("Write another")
    expect(chat.locator(".question")).to_contain_text("other.txt")
    assert "Written." in fake.requests[-1].text
    asked = len(fake.requests)
    chat = window.reload()
    window.until(lambda: not server.is_running())
    assert len(fake.requests) == asked
    expect(window.entries("toolCall").last).to_have_attribute("data-status", "stopped")
    fake.say("Back again.")
    window.converse("Go on", "Back again.")
    assert "denied" not in fake.requests[-1].text
    assert not (root / "other.txt").exists()


def test_what_is_typed_while_a_session_opens_or_the_server_hangs_is_not_lost(
    vscode, fake, home, root
):
    fake.configure(home)
    session = write_session(root, 80)
    window = vscode().open(root)
    chat, prompt = window.show_chat(), window.prompt
    expect(chat.locator(".session")).to_have_count(1)
    (server,) = window.servers()

    server.suspend()
    chat.locator(".session").click()
    window.send("Go on")
    prompt.fill("And then")
    window.await_stored("And then")
    fake.say("Going on.")
    server.resume()
    window.await_answer("Going on.")
    assert "step 1 of" in fake.requests[-1].text
    expect(prompt).to_have_value("And then")

    inspector = window.inspect()
    inspector.evaluate(RECORD, session)
    prompt.click()
    prompt.fill("/new")
    window.await_stored("/new")
    chat.evaluate(RECORD, session)
    window.page.keyboard.press("Enter")
    # A key that is pressed while the prompt has lost the focus goes nowhere.
    window.until(lambda: "focus" in chat.evaluate("heard"))
    assert "blur" not in chat.evaluate("heard")
    inspector.wait_for_function("() => 'rowsOnMoving' in window")
    assert inspector.evaluate("rowsOnMoving") == 0

    server.suspend()
    window.paste_image()
    window.send("Is anyone there?")
    prompt.fill("Hello?")
    window.await_stored("Hello?")
    chat = window.reload()
    with suppress(psutil.NoSuchProcess):
        server.kill()
    expect(window.prompt).to_have_value("Is anyone there?\nHello?")
    expect(chat.locator(".chip img")).to_have_count(1)


def test_keys_and_messages_go_where_the_user_is_after_a_picker_or_a_new_session(
    vscode, fake, home, root
):
    fake.configure(home)
    (file := root / "a.txt").write_text("untouched\n")
    window = vscode().open(root, file)
    chat = window.show_chat()
    fake.say("Of apples.")
    window.converse("Apples", "Of apples.")
    for key in ("Escape", "Enter"):
        window.prompt.click()
        window.send("/mode")
        expect(window.picker.locator("input")).to_be_focused()
        expect(window.picker).to_contain_text("plan", ignore_case=True)
        window.page.keyboard.press(key)
        window.until(lambda: chat.evaluate("document.hasFocus()"))
        expect(window.prompt).to_be_focused()

    (server,) = window.servers()
    window.paste_image()
    server.suspend()
    window.send("/new")
    window.send("")
    window.prompt.fill("Next")
    window.await_stored("Next")
    reply = fake.say("A picture.", pause=True)
    server.resume()
    window.until(reply.paused.is_set)
    assert "Apples" not in fake.requests[-1].text
    expect(window.entries("attachment").filter(has_not_text="a.txt")).to_have_count(1)
    window.prompt.fill("Later")
    window.await_stored("Later")
    chat = window.reload()
    reply.release()
    expect(window.prompt).to_have_value("Later")
    expect(chat.locator(".chip img")).to_have_count(0)


def compacted_session(window, fake, name):
    fake.respond = lambda request: Reply(f"## Goal\nThe summary of {name}.")
    fake.say(f"About {name}. " + "Every word of it counts. " * 300)
    window.converse(f"Tell me of {name}", f"About {name}.")
    window.send("/compact")
    expect(window.entries("summary")).to_have_count(1)
    expect(window.chat.locator("main")).to_have_attribute("data-running", "false")


def lose_the_edited_summary(window):
    """That is asked first, wherever the user is."""
    chat = window.chat
    window.act_on(window.entries("user").first, "Exclude")
    chat.locator(".question").get_by_role("button", name="No").click()
    expect(chat.locator(".notice.error")).to_be_visible()
    expect(window.entries("user").first).to_have_attribute("data-state", "compacted")

    window.command("View: Show Explorer")
    window.command("Tare: Open the Transcript as a Document")
    window.page.locator(".codelens-decoration a", has_text=re.compile("exclude")).first.click()
    expect(window.page.locator(".explorer-folders-view")).to_be_hidden()
    chat.locator(".question").get_by_role("button", name="No").click()

    window.command("View: Show Explorer")
    inspector = window.inspect()
    row = inspector.locator(".block", has_text="Tell me of apples")
    for answer, state in ("No", "compacted"), ("Yes", "excluded"):
        row.locator(".what .label").first.click()
        expect(inspector.locator(".question")).to_be_in_viewport()
        inspector.locator(".question").get_by_role("button", name=answer).click()
        expect(inspector.locator(".notice.error")).to_have_count(int(answer == "No"))
        expect(row).to_have_attribute("data-state", state)
    expect(window.page.locator(".explorer-folders-view")).to_be_visible()


def test_an_edit_stays_with_its_session_and_outlives_a_reload(vscode, fake, home, root):
    fake.configure(home)
    window = vscode().open(root)
    window.show_chat()
    compacted_session(window, fake, "apples")
    window.send("/summary")
    window.rewrite("The summary of apples.", "My own words on apples.")
    window.prompt.fill("And cider?")
    page, tabs = window.page, window.page.locator(".tab")

    window.command("Tare: New Session")
    expect(window.chat.locator(".welcome")).to_be_visible()
    expect(tabs).to_have_count(0)
    expect(window.prompt).to_have_value("")
    compacted_session(window, fake, "pears")
    window.command("Tare: Open a Session")
    window.pick("apples")
    window.rewrite("My own words on apples.", "Better words on apples.")

    chat = window.reload()
    expect(chat.locator("h1")).to_have_text("Tell me of apples")
    expect(window.prompt).to_have_value("And cider?")
    expect(window.editor).to_contain_text("Better words on apples.")
    page.locator(".codelens-decoration a", has_text="Accept").click()
    expect(tabs).to_have_count(0)
    expect(window.entries("event").filter(has_text="your summary")).to_have_count(1)
    fake.say("Noted.")
    window.converse("Go on", "Noted.")
    assert "Better words on apples." in fake.requests[-1].text

    brief = fake.say("## Goal\nA brief.", pause=True)
    window.send("/handoff plums")
    window.until(brief.paused.is_set)
    window.prompt.press_sequentially("still ")
    window.await_stored("still ")
    brief.release()
    expect(window.editor).to_contain_text("A brief")
    window.page.keyboard.type("typing")
    expect(window.prompt).to_have_value("still typing")
    chat.get_by_role("button", name="Drop").click()
    expect(tabs).to_have_count(0)

    window.command("Tare: Open a Session")
    window.pick("pears")
    expect(window.entries("user").first).to_contain_text("pears")
    fake.say("Untouched.")
    window.converse("Go on", "Untouched.")
    assert "The summary of pears." in fake.requests[-1].text

    window.command("Tare: Open a Session")
    window.pick("apples")
    expect(chat.locator("h1")).to_have_text("Tell me of apples")
    lose_the_edited_summary(window)


def test_the_errors_that_an_edit_causes_reach_the_model(vscode, fake, home, root):
    fake.configure(home, extra='[permissions]\nmode = "edits"')
    file = root / "pages.json"
    file.write_text('{"pages": 1}\n')
    window = vscode().open(root, file)
    window.show_chat()
    window.go_to_symbol("pages")  # The wait for a report is too short for JSON's server to start.
    fake.say(calls=[("edit", {"path": "pages.json", "old_text": "}", "new_text": "} oops"})])
    fake.say("Broken.")
    window.converse("Break it", "Broken.")
    assert "End of file expected" in fake.requests[-1].text
