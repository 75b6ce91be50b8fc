import asyncio
import time

import pytest

from tare.agent import refreshing
from tare.schema.entries import Spend
from tare.schema.ports import Verdict
from tests.service.spending import wait

LONG = "Keep these in mind. " + "Some words to fill the cache. " * 600


class Clock:
    """The refresher's sleeps end only when a test lets time pass."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self._sleeps = monkeypatch, asyncio.Queue()
        monkeypatch.setattr(refreshing, "sleep", self._sleep)

    async def _sleep(self, seconds):
        woken = asyncio.Event()
        self._sleeps.put_nowait((time.time() + seconds, woken, asyncio.current_task()))
        await woken.wait()

    async def run(self, seconds):
        end = time.time() + seconds
        await asyncio.sleep(0)
        while not self._sleeps.empty():
            due, woken, task = self._sleeps.get_nowait()
            if task.done() or task.cancelling() or due > end:
                continue
            wait(self._monkeypatch, max(0, due - time.time()))
            woken.set()
            while not task.done() and self._sleeps.empty():
                await asyncio.wait([task], timeout=0.005)
        wait(self._monkeypatch, end - time.time())


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def refreshes(fake):
    return [it for it in fake.requests if it.body.get("max_tokens") == 0]


async def after_a_pause(tare, fake, home, clock, extra="", **configured):
    """The user has shown that they come back after ten minutes."""
    fake.configure(home, extra=extra, **configured)
    await tare.send(LONG)
    await clock.run(600)
    assert not refreshes(fake)
    await tare.send("Back again.")


async def test_a_pause_like_the_users_last_is_bridged_and_billed(tare, fake, home, clock):
    await after_a_pause(tare, fake, home, clock)
    last = fake.requests[-1]
    await clock.run(700)
    await tare.send("And again.")

    unstreamed = {name: value for name, value in last.body.items() if name != "stream"}
    assert [it.body for it in refreshes(fake)] == [unstreamed | {"max_tokens": 0}] * 2
    assert fake.requests[-1].usage.cache_read == last.usage.input
    prices = tare.app.bench.catalogue().facts("anthropic/claude-sonnet-5-6").prices
    billed = sum(prices.cost(it.usage) for it in fake.requests)
    assert sum(getattr(it, "cost", 0) for it in tare.log.entries) == pytest.approx(billed)
    assert "cache refresh" in {it.purpose for it in tare.log.entries if type(it) is Spend}
    assert "cached" not in getattr(tare.log.entries[-1], "text", "")


async def test_a_turn_that_waits_for_approval_is_kept_warm_for_half_an_hour(
    tare, fake, home, clock, monkeypatch
):
    fake.configure(home)

    async def slowly(approval):
        await clock.run(3 * 3600)
        return Verdict(decision="deny")

    monkeypatch.setattr(tare, "approve", slowly)
    fake.say(calls=[("write", {"path": "a", "content": "x"})])
    await tare.send(LONG)
    assert len(refreshes(fake)) == 6
    assert all(it.usage.cache_write == 0 for it in refreshes(fake))


@pytest.mark.parametrize("what", ["exclude", "close", "stop", "exit", "sleep", "model"])
async def test_no_refresh_follows(tare, fake, home, clock, monkeypatch, what):
    await after_a_pause(tare, fake, home, clock)
    match what:
        case "exclude":
            await tare.exclude((await tare.blocks("user"))[0]["id"])
        case "close":
            await tare.call("tare/session/close")
        case "stop":
            await tare.cancel()
        case "exit":
            await tare.restart()
        case "sleep":
            wait(monkeypatch, 400)
        case "model":
            await tare.send("/model openai/gpt-6.2-sol")
    await clock.run(1800)
    assert not refreshes(fake)


@pytest.mark.parametrize(
    "configured",
    [
        {"extra": '[context]\nrefresh = false\ncache = "5m"'},
        {"extra": '[context]\ncache = "1h"'},
        {"extra": "[permissions]\nturn_dollars = 0.001"},
        {"extra": 'effort = "high"', "model": "anthropic/claude-haiku-4-5"},
        {"model": "openai/gpt-6.2-sol"},
    ],
)
async def test_none_is_sent_where_it_is_off_over_the_limit_or_not_offered(
    tare, fake, home, clock, configured
):
    await after_a_pause(tare, fake, home, clock, **configured)
    await clock.run(1800)
    assert len(fake.requests) == 2


@pytest.mark.parametrize(("cache", "ttl"), [("auto", "1h"), ("5m", None)])
async def test_long_breaks_choose_the_hour_unless_the_config_has_chosen(
    tare, fake, home, clock, cache, ttl
):
    fake.configure(home, extra=f'[context]\ncache = "{cache}"')
    await tare.send(LONG)
    for _ in range(6):
        await clock.run(50 * 60)
        await tare.send("Back again.")
    last = fake.requests[-1]
    assert last.body["system"][-1]["cache_control"].get("ttl") == ttl
    assert bool(last.usage.cache_read) == bool(ttl)
