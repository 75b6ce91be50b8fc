"""`/cost` and `tare report`, against sums worked out by hand."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.policy.bill import bill_of
from tare.schema import entries as e
from tare.schema.models import ModelFacts, Prices, Profile, Usage
from tare.service.reporting import Reporting, transcripts

PROFILE = Profile(provider="p", name="m", api="messages", cache="breakpoints")
# A dollar for each thousand tokens of input.
FACTS = ModelFacts(PROFILE, 10**6, prices=Prices(1000, 5000, cache_read=100, cache_write=1250))


def reply(time, size, read, **more):
    usage = Usage(input=size, cache_read=read, cache_write=size - read, output=1000)
    call = e.Call(seen=0, profile=PROFILE, request_hash="h", started=time)
    return e.Reply(call=call, usage=usage, stop="endTurn", **more)


def billed(*entries):
    placed = [replace(it, id=n + 1, parent=n or None) for n, it in enumerate(entries)]
    return bill_of(placed, lambda _: FACTS)


def test_a_pause_is_a_rewrite_and_tare_claims_no_saving():
    bill = billed(reply(1, 10_000, 0), reply(2, 12_000, 10_000), reply(900, 14_000, 0))
    assert (bill.new_input, bill.cached_input, bill.output) == pytest.approx((17.5, 1, 15))
    assert bill.rewrites == pytest.approx({"the cache expired in a pause": 15})
    assert bill.saved == pytest.approx(0)


def test_a_prune_costs_a_rewrite_and_saves_on_each_later_call():
    prune = e.Prune(stubs={}, reason="", freed=6000)
    start = reply(1, 10_000, 0), prune, reply(2, 4000, 0)
    assert billed(*start).rewrites == pytest.approx({"pruning": 5})
    assert billed(*start).saved == pytest.approx(1 - 5)
    assert billed(*start, *[reply(3, 4000, 4000)] * 10).saved == pytest.approx(1 - 5 + 10 * 0.6)


def test_a_refresh_saves_the_rewrite_less_its_own_cost():
    read = Usage(input=10_000, cache_read=10_000)
    refresh = e.Spend(purpose="cache refresh", model="p/m", usage=read, renews=1, started=250)
    bill = billed(reply(1, 10_000, 0), refresh, reply(500, 10_000, 10_000))
    assert (bill.refreshes, bill.saved) == pytest.approx((1, 12.5 - 1 - 1))


def test_a_reported_cost_is_the_total():
    assert billed(reply(1, 10_000, 0, cost=2), reply(900, 9000, 0, cost=3)).total == pytest.approx(
        5
    )


async def test_cost_and_the_inspector_give_the_logs_total(tare):
    assert "Nothing has been spent" in (await tare.send("/cost"))["message"]
    for text in ("word " * 4000, "two"):
        await tare.send(text)
    await tare.exclude((await tare.blocks("date"))[0]["id"])
    await tare.send("three")
    total = sum(it.cost for it in tare.log.entries if isinstance(it, e.Reply))
    told = (await tare.send("/cost"))["message"]
    assert told.startswith(f"${total:.3f} for 3 calls")
    assert "an exclusion" in told
    assert "rewrites $" in (await tare.inspect())["footer"]


def claude_transcript(calls):
    for n in range(calls):
        usage = {"input_tokens": 100_000 + n, "output_tokens": 0}
        said = {"id": f"m{n}", "model": "claude-sonnet-4-5", "content": f"a{n}", "usage": usage}
        common = {"sessionId": "s", "cwd": "/p", "timestamp": f"2026-01-01T00:00:0{n}Z"}
        parent = f"a{n - 1}" if n else None
        user = {"type": "user", "uuid": f"u{n}", "parentUuid": parent, "message": {"content": "q"}}
        answer = {"type": "assistant", "uuid": f"a{n}", "parentUuid": f"u{n}", "message": said}
        yield from (json.dumps(it | common) + "\n" for it in (user, answer))


async def test_the_report_counts_a_repeated_call_once_and_names_what_it_skips(tare, home):
    folder = Path.home() / ".claude/projects/p"
    folder.mkdir(parents=True)
    (folder / "first.jsonl").write_text("".join(claude_transcript(2)))
    (folder / "resumed.jsonl").write_text("".join(claude_transcript(3)))
    (folder / "odd.jsonl").write_text("not JSON")
    (folder / "empty.jsonl").touch()
    reporting = Reporting(tare.app.bench.setup(), replay_all=False)
    assert reporting.text().startswith("No transcript")
    for found in transcripts():
        reporting.take(*found)
    report = reporting.result()
    assert (report.calls, report.cost.total) == (3, pytest.approx(0.9, rel=0.001))  # $3 a million.
    assert ["odd.jsonl" in it for it in report.skipped] == [True]
    assert report.tare.full > 0
    assert "with Tare" in reporting.text()
    assert list(home.rglob("*.jsonl")) == []


async def test_the_report_says_when_it_names_only_some_skipped_files(tare):
    folder = Path.home() / ".claude/projects/p"
    folder.mkdir(parents=True)
    reporting = Reporting(tare.app.bench.setup(), replay_all=False)
    for number in range(4):
        assert "--json" not in reporting.text()
        (path := folder / f"{number}.jsonl").write_text("not JSON")
        reporting.take(path, 8)
    assert "`tare report --json` names them all" in reporting.text()
