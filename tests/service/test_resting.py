"""A session that the user has left leaves the memory too, and comes back as it was."""

import asyncio
import gc
import os

import pytest

from tare.context.blocks import Content
from tests.client import REFUSED


async def leave(tare):
    left = tare.session
    await tare.call("tare/session/close")
    await tare.new()
    tare.app.sweep()
    return left


@pytest.fixture
def no_chance_sweeps():
    gc.disable()
    yield
    gc.enable()


def holding(said):
    gc.unfreeze()  # The list leaves out what is frozen.
    return [it for it in gc.get_objects() if type(it) is Content and said in it.text]


async def test_none_of_it_stays_in_memory(tare, fake, no_chance_sweeps):
    said = "A message that no other test sends"
    fake.say(calls=[("bash", {"command": f"echo {said}; echo 3 passed"})])
    await tare.send(said)
    await tare.call("tare/context/inspect")
    await tare.send("/cost")
    await asyncio.gather(*tare.app.bench.warming.values())
    tare.app.sweep()
    cycle = holding(said)
    assert cycle
    cycle.append(cycle)
    gc.freeze()
    del cycle
    await leave(tare)
    async with asyncio.timeout(60):  # A thread that was drawing the transcript may still hold it.
        while holding(said):
            await asyncio.sleep(0)


async def test_reading_one_drops_all_that_were_left_but_the_last(tare):
    await tare.new()
    first, agents = await leave(tare), []
    for _ in range(2):
        agents.append(await tare.app.agent(await tare.new()))
        await tare.call("tare/session/close")
    await tare.open(first)
    assert [it.session.resting for it in agents] == [True, False]


async def test_it_goes_on_with_its_grants_and_the_same_prefix(tare, fake, root):
    tare.answer = "session"
    write = "write", {"path": "a.txt", "content": "a"}
    fake.say(calls=[write])
    await tare.send("One")
    items, before = tare.items, fake.requests[-1]
    await tare.open(await leave(tare))
    assert tare.items[: len(items)] == items
    tare.answer = "deny"
    fake.say(calls=[("write", {"path": "b.txt", "content": "b"})])
    await tare.send("Two")
    assert (root / "b.txt").exists()
    assert fake.requests[-2].usage.cache_read == before.usage.input


async def test_one_with_a_job_stays_since_the_jobs_end_is_logged(tare, fake, root):
    os.mkfifo(root / "gate")
    fake.say(calls=[("bash", {"command": "cat gate", "background": True})])
    await tare.send("Go")
    agent = await tare.app.agent(tare.session)
    await leave(tare)
    assert not agent.session.resting


async def test_what_another_process_did_meanwhile_holds(tare, connect, fake, root):
    tare.answer = "session"
    fake.say(calls=[("write", {"path": "a.txt", "content": "a"})])
    await tare.send("A secret")
    block = (await tare.blocks("user"))[0]["id"]
    other = await connect()
    await other.open(left := await leave(tare))
    await other.exclude(block)
    await other.send("/mode ask")
    await tare.open(left)
    assert tare.status["grants"] == ""
    await tare.send("Go on")
    assert "A secret" not in fake.requests[-1].text


async def test_one_that_was_deleted_meanwhile_says_so(tare):
    await tare.send("Hello")
    tare.app.bench.archive.delete(left := await leave(tare))
    with pytest.raises(REFUSED, match="was deleted"):
        await tare.open(left)


async def test_a_file_that_was_shortened_meanwhile_ends_its_grants(tare, fake):
    tare.answer = "session"
    fake.say(calls=[("write", {"path": "a.txt", "content": "a"})])
    await tare.send("Go")
    file, left = tare.log.path, await leave(tare)
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:3]))
    await tare.open(left)
    assert tare.status["grants"] == ""
