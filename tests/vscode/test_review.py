"""Going through a turn's changes in the diff editor."""

from playwright.sync_api import expect

from tests.vscode.window import SLOW

pytestmark = SLOW

PRICES = "".join(f"price_{n} = {n}\n" for n in range(1, 21))


def test_files_and_hunks_are_kept_or_undone_and_the_list_stays_current(vscode, fake, home, root):
    fake.configure(home, extra='[permissions]\nmode = "auto"')
    prices, new, old = root / "prices.py", root / "zones" / "new café.txt", root / "old.txt"
    prices.write_text(PRICES)
    old.write_text("Out of date\n")
    (root / "logo.png").write_bytes(b"\x89PNG\0")
    window = vscode(viewport={"width": 1440, "height": 900}).open(root)
    chat, page = window.show_chat(), window.page
    edits = [{"old_text": f"_{n} = {n}\n", "new_text": f"_{n} = {n}00\n"} for n in (2, 18)]
    fake.say(
        calls=[
            ("read", {"path": "prices.py"}),
            ("edit", {"path": "prices.py", "edits": edits}),
            ("write", {"path": "zones/new café.txt", "content": "North\n"}),
            ("bash", {"command": "rm old.txt logo.png; ln -s zones maps"}),
        ]
    )
    fake.say("Repriced.")
    window.converse("Reprice", "Repriced.")
    diff = window.entries("toolCall").locator(".diff").first
    expect(diff.locator(".added .number").first).to_have_text("2")
    expect(diff.locator(".added .hljs-number").first).to_have_text("200")
    expect(diff).not_to_contain_text("@@")

    chat.get_by_role("button", name="5 files changed, +4 −3").click()
    review, strips = chat.get_by_label("Review", exact=True), page.locator(".review-widget")
    left, right = (
        page.locator(f".editor.{side} .lines-content > .view-lines").first
        for side in ("original", "modified")
    )

    def file(name):
        return review.locator(".changed", has_text=name)

    # Neither a picture nor a link to a folder ends the walk, and the rows stay where they are.
    expect(strips).to_have_count(1)
    expect(right).to_contain_text("no lines to compare")
    place = file("old.txt").bounding_box()
    page.keyboard.press("Control+k")
    page.keyboard.press("n")
    expect(right).to_have_text("zones")
    assert (root / "logo.png").read_bytes() == b"\x89PNG\0"
    page.get_by_role("button", name="Keep the Changes to This File").click()

    expect(left).to_contain_text("Out of date")
    page.get_by_role("button", name="Undo the Changes to This File").click()
    expect(file("old.txt")).to_have_attribute("data-state", "undone")
    assert old.read_text() == "Out of date\n"

    expect(right).to_contain_text("price_2 = 200")
    expect(left).not_to_contain_text("price_2 = 200")
    expect(chat.locator(".chip")).to_contain_text("prices.py")
    assert file("old.txt").bounding_box() == place
    strips.filter(has_text="1 of 2").get_by_role("button", name="Undo This Change").click()
    expect(strips).to_have_count(1)
    expect(right).not_to_contain_text("price_2 = 200")
    assert prices.read_text() == PRICES.replace("= 18", "= 1800")

    # The user's own line is on both sides, and moves the hunk down.
    right.click(position={"x": 200, "y": 5})
    page.keyboard.press("Control+Home")
    page.keyboard.insert_text("# mine\n")
    expect(left).to_contain_text("# mine")
    expect(strips).to_contain_text("19")
    page.keyboard.press("Control+s")
    expect(page.locator(".tab.dirty")).to_have_count(0)
    strips.get_by_role("button", name="Keep This Change").click()
    expect(file("prices.py")).not_to_have_attribute("data-state", "open")
    assert prices.read_text() == "# mine\n" + PRICES.replace("= 18", "= 1800")

    expect(right).to_contain_text("North")
    review.get_by_role("button", name="Undo all").click()
    expect(page.locator(".tab", has_text="changed by Tare")).to_have_count(0)
    assert not new.exists()
    window.send("/undo")
    expect(file("new café.txt")).not_to_have_attribute("data-state", "undone")
    assert new.read_text() == "North\n"

    fake.say(calls=[("write", {"path": "later.txt", "content": "South\n"})])
    fake.say("Added.")
    window.converse("One more", "Added.")
    assert "old.txt" in fake.requests[-1].text.rpartition("Repriced.")[2]
    window.command("Tare: Review the Session's Changes")
    file("later.txt").locator(".name").click()
    expect(right).to_contain_text("South")
    window.act_on(window.entries("user").last, "Rewind")
    window.pick("and 1 file")
    expect(file("later.txt")).to_have_count(0)
    expect(page.locator(".tab", has_text="later.txt")).to_have_count(0)
    expect(file("prices.py")).to_be_visible()

    window.send("/new")
    expect(review).to_have_count(0)
    chat.locator(".session").click()
    expect(file("prices.py")).to_be_visible()


def test_long_files_are_shown_whole_for_approval_and_at_their_change_in_a_review(
    vscode, fake, home, root
):
    fake.configure(home)
    for name in "abc":
        (root / f"{name}.py").write_text("".join(f"{name}_{n} = 0\n" for n in range(1, 301)))
    window = vscode().open(root)
    chat, page = window.show_chat(), window.page
    content = "".join(f"new_{n} = 0\n" for n in range(1, 301))
    fake.say(calls=[("write", {"path": "new.py", "content": content})])
    fake.say(calls=[("bash", {"command": "sed -i '200s/0$/1/' ?.py"})])
    window.send("Change them")
    diff = chat.locator(".question .diff")
    expect(diff).to_contain_text("new_175 = 0")
    diff.evaluate("it => it.scrollTo(0, it.scrollHeight)")
    expect(diff.locator(".added", has_text="new_300").locator(".number")).to_have_text("300")
    chat.get_by_role("button", name="No", exact=True).click()
    expect(chat.locator(".question")).to_contain_text("sed")
    chat.get_by_role("button", name="Yes", exact=True).click()
    window.await_answer("OK.")

    window.send("/changes")
    for name in "abc":  # Each change is at the height of the one before.
        chat.locator(".changed .name", has_text=f"{name}.py").click()
        for side, value in ("original", 0), ("modified", 1):
            lines = page.locator(f".editor.{side} .lines-content > .view-lines").first
            expect(lines).to_contain_text(f"{name}_200 = {value}")
