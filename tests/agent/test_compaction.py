import json
import re

import pytest
from msgspec.structs import replace

from tare.context.assembly import after
from tare.context.history import branch_of
from tare.context.prompt import prompt_of
from tare.importers.transcripts import read_transcript
from tare.providers.render import render
from tare.schema.entries import Compaction, Result, UserMessage
from tare.schema.errors import TareError
from tests.fakes.script import Reply

SMALL = '[models."local/small"]\ncontext_window = 8192\n'
SECTIONS = [
    "Goal",
    "Constraints",
    "Progress",
    "Key Decisions",
    "Architecture & Patterns",
    "Error History",
    "Next Steps",
    "Critical Context",
]


def is_summary(request):
    return not request.body.get("tools")


def summaries(fake):
    return [request for request in fake.requests if is_summary(request)]


def summarise_with(fake, summary):
    fake.respond = lambda request: summary if is_summary(request) else None


def bulk(root, name, lines):
    (root / name).write_text("".join(f"{name} line {n} of the file\n" for n in range(lines)))
    return "read", {"path": name}


async def test_the_summariser_sees_what_stays_and_is_withdrawn_with_it(tare, fake, root):
    fake.say(calls=[bulk(root, "log", 1000)])
    fake.say("Two fixes are still to be made.")
    await tare.send("Read the log")
    fake.say("Both fixes are made now.")
    await tare.send("Fix them")
    summarise_with(fake, "Summary.")
    await tare.send("/compact")
    kept = (await tare.blocks("assistant"))[-1]
    assert kept["state"] == "included"
    assert "Both fixes are made" in summaries(fake)[0].text.partition("keeps the history")[2]
    await tare.exclude(kept["id"])
    await tare.send("Go on")
    assert "Both fixes are made" not in summaries(fake)[1].text


async def test_the_summariser_gets_the_format_the_focus_and_both_ends_of_a_result(tare, fake, root):
    fake.say(calls=[bulk(root, "log", 1000)])
    await tare.send("Read the log")
    await tare.send("Thanks")
    summarise_with(fake, "First summary.")
    before = (await tare.inspect())["estimated"]
    await tare.send("/compact the export bug")
    asked = summaries(fake)[0].text
    assert re.findall("^## (.*)", asked, re.MULTILINE) == SECTIONS
    assert "the export bug" in asked
    assert "log line 0 " in asked
    assert "log line 999 " in asked
    assert "log line 500 " not in asked
    assert (await tare.inspect())["estimated"] < before - 5000
    assert (await tare.block("toolResult"))["state"] == "compacted"

    await tare.send("More")
    await tare.compact()
    assert "<previous_summary>\nFirst summary." in summaries(fake)[1].text
    assert [it["state"] for it in await tare.blocks("summary")] == ["compacted", "included"]


async def test_a_call_is_never_parted_from_its_result_at_any_boundary(tare, fake, root):
    for name in "abc":
        fake.say("Reading.", "Hm.", [bulk(root, name, 3), bulk(root, name * 2, 3)])
    await tare.send("Read three")
    agent = await tare.app.agent(tare.session)
    for model in ("anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol", "local/gemini-3-pro"):
        context = await agent.request.preview(model)
        for edge in context.entries:
            covers = tuple(entry.id for entry in context.entries if entry.id <= edge.id)
            cut = after(context, Compaction(summary="S", covers=covers, sources=()))
            cut = after(cut, UserMessage(text="next"))
            body = render(prompt_of(cut, "k"), cut.profile, agent.session.log.blobs)
            assert fake.check(cut.profile.api, json.loads(body)) > 0


async def test_a_result_that_comes_after_its_call_was_compacted_is_not_sent(tare, fake, root):
    fake.say(calls=[bulk(root, "a", 3)])
    await tare.send("Read")
    session = (await tare.app.agent(tare.session)).session
    result = next(entry for entry in session.log.entries if isinstance(entry, Result))
    await tare.send(f"/rewind {result.parent - 1} --keep-files")
    session.append(Result(call=result.call, outcome=result.outcome))
    await tare.send("One")
    await tare.compact()
    await tare.compact(focus="again")
    await tare.send("Two")
    assert "a line 0" not in fake.requests[-1].text


async def test_a_result_larger_than_the_window_is_cut_and_the_turn_goes_on(tare, fake, home, root):
    fake.configure(home, "local/small", SMALL)
    fake.windows["small"] = 8192
    fake.say(calls=[bulk(root, name, 1500) for name in "abcd"])
    assert (await tare.send("Read them all"))["text"] == "OK."
    last = fake.requests[-1].text
    assert "Read them all" in last
    assert last.count("recall id") == 4


async def test_a_history_larger_than_the_window_is_summarised_in_parts(tare, fake, home, root):
    fake.configure(home, extra=SMALL)
    fake.windows["small"] = 8192
    for n in range(12):
        fake.say(calls=[bulk(root, f"f{n}", 300)])
    await tare.send("Read them all. " + "Mind this. " * 4000)
    await tare.send("/model local/small")
    fake.respond = lambda request: f"Part {len(summaries(fake))}." if is_summary(request) else None
    assert (await tare.send("Now?"))["text"] == "OK."
    parts = summaries(fake)
    assert len(parts) > 2
    assert f"Part {len(parts) - 1}." in parts[-1].text
    assert all(any(f"f{n} line 0" in part.text for part in parts) for n in range(11))


@pytest.mark.parametrize(
    "model", ["anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol", "local/small"]
)
async def test_an_overflow_error_is_mended_by_compacting(tare, fake, home, root, model):
    fake.configure(home, model)
    for name in "abc":
        fake.say(calls=[bulk(root, name, 500)])
    await tare.send("Read")
    fake.window = 12_000
    fake.tolerate("overflow")
    assert (await tare.send("Next"))["text"] == "OK."
    assert await tare.blocks("summary")


async def test_a_head_over_the_budget_does_not_compact_for_ever(tare, fake, home, root):
    fake.configure(home, extra="[context]\nbudget = 3000")
    (root / "AGENTS.md").write_text("A long rule about things. " * 2000)
    for _ in range(3):
        fake.say(calls=[("find", {"pattern": "*"})])
    await tare.send("Go")
    assert len(fake.requests) == 4
    assert any("alone weigh" in text for text in tare.texts("event"))

    fake.configure(home, "local/small", SMALL)
    with pytest.raises(TareError, match="instructions, tools and pins alone weigh"):
        await tare.send("Go")
    assert len(fake.requests) == 4


async def test_a_final_answer_that_crosses_the_budget_restarts_nothing(tare, fake, home):
    fake.configure(home, extra="[context]\nbudget = 6000")
    fake.say("The long answer. " * 2000)
    await tare.send("Answer")
    assert len(fake.requests) == 1
    await tare.send("Next")
    assert [is_summary(request) for request in fake.requests] == [False, True, False]
    assert fake.requests[-1].usage.input < 6000


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(status=401), "key"),
        (Reply("## Goal\nHalf a", stop="maxTokens"), "cut off"),
        (Reply(" \n"), "empty"),
    ],
)
async def test_a_failed_summary_is_one_error_and_changes_nothing(tare, fake, reply, words):
    await tare.send("One")
    before = await tare.blocks()
    summarise_with(fake, reply)
    with pytest.raises(TareError, match=words):
        await tare.compact()
    assert len(summaries(fake)) == 1
    assert await tare.blocks() == before


async def test_code_keeps_what_the_summariser_loses(tare, fake, root):
    (root / "AGENTS.md").write_text("Never push.\n")
    (root / "old.py").write_text("x = 1\n")
    summarise_with(fake, "Nothing useful.")
    failing = "(echo 'main.go:4:2: undefined: total'; exit 1) | head"
    fake.say(calls=[("todo", {"items": [{"text": "Mend totals", "status": "doing"}]})])
    fake.say(calls=[("write", {"path": "new.py", "content": "y\n"}), bulk(root, "seen.txt", 2)])
    fake.say(calls=[("bash", {"command": "rm old.py"}), ("bash", {"command": failing})])
    await tare.send("Never commit without asking.")
    for _ in range(2):
        await tare.send("Filler. " * 500)
        await tare.send("Go on")
        await tare.compact()
    await tare.send("Now")
    ledger = (await tare.text_of(await tare.block("ledger")))["text"]
    assert ledger in fake.requests[-1].text
    assert "Never push." in fake.requests[-1].text
    for fact in (
        "Never commit without asking.",
        "new.py (created)",
        "old.py (deleted)",
        "seen.txt",
        "    main.go:4:2: undefined: total",
        "Mend totals",
    ):
        assert fact in ledger
    assert "Mend totals" in tare.status["checklist"]


async def test_a_preview_changes_nothing_until_it_is_accepted_and_can_be_undone(tare, fake):
    await tare.send("One")
    await tare.send("Two")
    before = await tare.blocks()
    summarise_with(fake, "As written.")
    preview = (await tare.send("/compact --preview"))["editable"]
    assert preview["text"] == "As written."
    assert await tare.blocks() == before
    await tare.send(f"{preview['submit']}\nAs edited.")
    editable = (await tare.send("/summary"))["editable"]
    same = await tare.send(f"{editable['submit']}\n{editable['text']}")
    assert same["message"] == "The summary stays as it was."
    await tare.send(f"{editable['submit']}\n{editable['text']} Twice.")
    await tare.send("Three")
    assert "As edited. Twice." in fake.requests[-1].text
    assert len(summaries(fake)) == 1
    await tare.send("/undo")
    states = [(block["id"], block["state"]) for block in await tare.blocks()]
    assert states[: len(before)] == [(block["id"], block["state"]) for block in before]
    assert not await tare.blocks("summary")
    assert sum("gets your summary" in it for it in tare.texts("event")) == 1
    assert tare.texts("event")[-1] == "Undid the compaction. Its blocks are back."


async def test_excluding_a_summarised_block_withdraws_the_summary_without_a_call(tare, fake):
    fake.respond = lambda request: f"Knows: {'hunter2' in request.text}"
    await tare.send("The password is hunter2")
    for text in ("Two", "Three"):
        await tare.send(text)
        await tare.compact()
    calls = len(fake.requests)
    await tare.exclude((await tare.block("user", "password"))["id"])
    assert len(fake.requests) == calls
    assert [it["sentTokens"] for it in await tare.blocks("summary")] == [0, 0]
    fake.say("Made anew.")
    fake.say(calls=[("recall", {"query": "password"}), ("recall", {"id": "2"})])
    await tare.send("Four")
    assert is_summary(fake.requests[calls])
    assert "Made anew." in fake.requests[-1].text
    assert not any("hunter2" in request.text for request in fake.requests[calls:])


async def test_recall_reaches_compacted_and_cut_text_until_it_is_excluded(tare, fake):
    fake.say(calls=[("bash", {"command": "seq 100000 200000"})])
    await tare.send("Count")
    assert "150000" not in fake.requests[-1].text
    source = await tare.block("toolResult")
    await tare.compact()
    fake.say(calls=[("recall", {"query": "150000"})])
    fake.say(calls=[("recall", {"id": int(source["id"]), "offset": 7 * 50_100})])
    await tare.send("Find it")
    found, fetched = [(await tare.text_of(it))["text"] for it in await tare.blocks("toolResult")][
        1:
    ]
    assert found.startswith(f"id {source['id']} (bash) at 349900: ")
    assert fetched.startswith("150100\n150101\n")
    await tare.exclude(source["id"])
    await tare.send("Again")
    assert "15010" not in json.dumps(fake.requests[-1].body)


async def test_five_useless_summaries_lose_no_changed_path_or_short_message(
    tare, fake, home, recordings
):
    fake.configure(home, "local/small", '[models."local/small"]\ncontext_window = 1000000\n')
    fake.windows["small"] = 1_000_000
    summarise_with(fake, "Nothing useful.")
    for path in sorted((recordings / "sessions").glob("*.jsonl")):
        session = tare.app.adopt(tare.app.bench.archive.draft()).session
        history = branch_of(read_transcript(path, tare.root, session.log.blobs).entries)
        history = [entry for entry in history if not isinstance(entry, Compaction)]
        await tare.open(session.id)
        await _compact_five_times(tare, session, history)
        await tare.send("Now")
        sent = fake.requests[-1].text
        wanted = [it.text for it in history if isinstance(it, UserMessage) and len(it.text) < 500]
        results = (entry for entry in history if isinstance(entry, Result))
        wanted += [change.path for result in results for change in result.outcome.changes]
        assert [fact for fact in wanted if fact not in sent] == [], path.name
        assert len(await tare.blocks("summary")) == 5
        assert (await tare.block("ledger"))["tokens"] < 11_000


async def _compact_five_times(tare, session, history):
    """Plays the history into the session, compacting after each fifth of it."""
    ids = {}
    for fifth in range(5):
        for entry in history[len(history) * fifth // 5 : len(history) * (fifth + 1) // 5]:
            if isinstance(entry, Result):
                reply, _, part = entry.call.partition(".")
                entry = replace(entry, call=f"{ids.get(int(reply))}.{part}")
            elif entry.type == "reply":
                seen = {"seen": session.log.entries[-1].id if session.log.entries else 0}
                entry = replace(entry, call=replace(entry.call, **seen))
            if entry.type in ("user", "reply", "result", "note"):
                ids[entry.id] = session.log.append(entry).id
        await tare.compact()


async def ledger_after_compacting(tare):
    await tare.send("Filler. " * 3000)
    await tare.send("Go on")
    await tare.compact()
    return (await tare.text_of(await tare.block("ledger")))["text"]


async def test_the_ledger_holds_only_what_happened_and_is_not_excluded(tare, fake, root):
    tare.answer = lambda asked: "deny" if "Drop" in asked["detail"] else "once"
    decisions = [("remember", {"kind": "decision", "text": it}) for it in ("Drop it", "Keep it")]
    written = "write", {"path": "kept.py", "content": "bulk"}
    piped = "bash", {"command": "cat nofile 2>&1 | tail -1"}
    fake.say(calls=[*decisions, bulk(root, "payroll", 1), written, piped])
    request = "A long request. " * 500
    await tare.send(request)
    await tare.send("!echo hunter2")
    wanted = [("toolCall", "payroll"), ("toolCall", "write"), ("command", "")]
    await tare.exclude(*[(await tare.block(*it))["id"] for it in wanted])
    ledger = await ledger_after_compacting(tare)
    assert all(it in ledger for it in ("Keep it", "kept.py (created)", "No such file", request))
    assert not any(it in ledger for it in ("Drop it", "payroll"))
    assert not any("hunter2" in it.text for it in fake.requests)


async def test_a_long_winded_summary_is_shortened_once_and_else_not_applied(tare, fake, home):
    fake.configure(home, "local/small", SMALL)
    summarise_with(fake, "Long. " * 3500)
    for _ in range(2):
        await tare.send("word " * 2700)
    assert "Shorten it" in summaries(fake)[-1].text
    assert "no shorter" in tare.texts("error")[0]
    assert not await tare.blocks("summary")


async def test_excluding_a_covered_block_is_forecast_as_the_cost_of_a_new_summary(tare, fake, root):
    fake.say(calls=[bulk(root, name, 200) for name in "abc"])
    await tare.send("Read")
    await ledger_after_compacting(tare)
    await tare.send("On")
    covered = (await tare.block("toolResult"))["id"]
    forecast = await tare.call("tare/context/forecast", exclude=[covered])
    assert abs(forecast["tokensFreed"]) < 5
    await tare.exclude(covered)
    await tare.send("Again")
    fee = [entry.cost for entry in tare.log.entries if entry.type == "spend"][-1]
    assert fee < forecast["rewriteCost"] < fee * 3
