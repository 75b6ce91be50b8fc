"""A real llama-server, through the real server process."""

import pytest


@pytest.mark.parametrize("api", ["messages", "responses", "chat"])
async def test_the_servers_own_count_falls_after_an_exclusion(connect, llama, home, api):
    llama.configure(home, api)
    tare = await connect()
    assert (await tare.inspect())["window"] == llama.window
    assert (await tare.send("Here is a list: " + "apple, pear, plum, " * 100))["text"]
    assert (await tare.send("Say hello."))["text"]
    before = await tare.inspect()
    assert "$" not in before["footer"]
    await tare.exclude((await tare.block("user", "Here is a list"))["id"])
    await tare.send("Say goodbye.")
    after = await tare.inspect()
    assert after["lastCall"]["reported"] < before["lastCall"]["reported"] - 400
