"""What goes wrong in a turn, and the button or key that mends it."""

from playwright.sync_api import expect

from tests.fakes.script import Reply
from tests.vscode.window import SLOW

pytestmark = SLOW


def test_failures_offer_their_remedy_and_what_was_queued_comes_back(vscode, fake, home, root):
    fake.configure(home)
    (root / "a.txt").write_text("apples\n")
    (root / "b.txt").write_text("pears\n")
    window = vscode().open(root)
    chat, page, prompt = window.show_chat(), window.page, window.prompt
    error, queued = window.entries("error").last, window.entries("queued")

    fake.respond = lambda request: Reply(status=503, headers={"retry-after": "0"})
    window.send("Count them")
    expect(error).to_contain_text("attempts")
    assert len(fake.requests) > 2
    fake.respond = None
    fake.keys["messages"] = "sk-rotated"
    fake.tolerate("key")
    error.get_by_role("button", name="Retry").click()
    expect(error).not_to_contain_text("attempts")
    expect(chat.locator("main")).to_have_attribute("data-running", "false")
    expect(chat.locator("main")).not_to_contain_text("tare login")
    fake.say(calls=[("read", {"path": "a.txt"}), ("read", {"path": "b.txt"})])
    failing = "seq 40; echo 'Error: no basket' >&2; exit 3"
    asking = fake.say("I will count.", calls=[("bash", {"command": failing})], pause=True)
    fake.say(calls=[("write", {"path": "c.txt", "content": "plums\n"})])
    error.get_by_role("button", name="Replace the key").click()
    window.picker.locator("input[type=password]").fill("sk-rotated")
    page.keyboard.press("Enter")

    window.until(asking.paused.is_set)
    window.command("View: Show Explorer")
    expect(page.locator(".explorer-folders-view")).to_be_visible()
    asking.release()
    window.toasts.get_by_role("link", name="Show", exact=True).click()
    expect(page.locator(".notification-toast", has_text="waiting for you")).to_have_count(0)
    chat.locator('.question [data-decision="once"]').click()
    expect(window.entries("failed").locator(".excerpt")).to_contain_text("Error: no basket")
    expect(chat.get_by_role("button", name="Replace the key")).to_have_count(0)
    expect(window.entries("nested")).to_have_count(0)
    window.entries("group").get_by_role("button", name="read 2 files").click()
    expect(window.entries("nested")).to_contain_text(["a.txt", "b.txt"])

    expect(chat.locator(".question")).to_contain_text("c.txt")
    window.send("/new")
    expect(chat.locator(".welcome")).to_be_visible()
    chat.locator(".question").get_by_role("button", name="Count them").click()
    expect(chat.locator("h1")).to_have_text("Count them")
    chat.get_by_label("Say no, with a reason").fill("No plums")
    slow = fake.say("Then I will think again.", pause=True)
    page.get_by_role("button", name="Reject the Proposed Edit").click()
    window.until(slow.paused.is_set)
    assert "No plums" in fake.requests[-1].text

    window.paste_image()
    for count, text in enumerate(("Look at this", "Never mind", "And figs"), 1):
        window.send(text)
        expect(queued).to_have_count(count)
    queued.filter(has_text="Never mind").get_by_role("button", name="Remove").click()
    expect(queued).to_have_count(2)
    queued.filter(has_text="And figs").get_by_role("button", name="Edit").click()
    expect(prompt).to_have_value("And figs")
    window.send("And dates")
    expect(queued.locator(".said")).to_have_text(["Look at this", "And dates"])
    expect(chat.locator(".entry").last).to_contain_text("And dates")
    chat.get_by_label("Stop").click()
    expect(prompt).to_have_value("Look at this\nAnd dates")
    expect(chat.locator(".chip img")).to_have_count(1)
    expect(queued).to_have_count(0)

    fake.say("Fine.")
    window.converse("Only this", "Fine.")
    assert "And dates" not in fake.requests[-1].text
    assert "image/png" in fake.requests[-1].text
    window.send("/copy")
    window.until(lambda: page.evaluate("navigator.clipboard.readText()") == "Fine.")
    window.command("Tare: Export")
    (exported,) = window.until(lambda: list(root.glob("*.md")))
    expect(chat.locator(".notice").get_by_role("link")).to_have_text(exported.name)
    prompt.fill("Count the figs")
    window.command("Tare: Hand Off")
    expect(prompt).to_have_value("/handoff Count the figs")
