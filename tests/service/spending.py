"""Real turns that are large enough for the cache to matter."""

import time


def write_files(root, count, lines=150):
    for number in range(count):
        text = "".join(
            f"value_{number}_{line} = compute({line}, 'item')\n" for line in range(lines)
        )
        (root / f"f{number}.py").write_text(text, encoding="utf-8")


async def read_files(client, fake, numbers, message="Look through these files.", thinking=None):
    """One turn, with a call for each file."""
    for number in numbers:
        fake.say(thinking=thinking, calls=[("read", {"path": f"f{number}.py"})])
    fake.say("I have read them.")
    await client.send(message)


def wait(monkeypatch, seconds):
    """Move the clock of Tare and of the fake."""
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)
