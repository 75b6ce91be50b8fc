"""The main job, against the real server process."""

import asyncio
import json

import psutil
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

MODELS = ["anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol", "local/small"]


@pytest.mark.parametrize("model", MODELS)
async def test_an_excluded_result_becomes_its_stub_across_a_restart(
    connect, fake, home, root, model
):
    fake.configure(home, model)
    (root / "routes.txt").write_text("GET /orders/index\n" * 400)
    tare = await connect()
    fake.say("Looking.", thinking="Hm.", calls=[("bash", {"command": "sort routes.txt; true"})])
    fake.say("There are 400.")
    assert (await tare.send("How many routes?"))["stopReason"] == "endTurn"
    assert tare.texts("assistant") == ["Looking.", "There are 400."]

    before = await tare.inspect()
    result = await tare.block("toolResult")
    after = await tare.exclude(result["id"])
    assert after["estimated"] == sum(block["sentTokens"] for block in after["blocks"])
    assert after["estimated"] < before["estimated"] - result["tokens"] * 0.9
    assert before["lastCall"]["reported"] == fake.requests[-1].usage.input

    again = await connect()
    await again.open(tare.session)
    assert next(it for it in again.items if it["id"] == result["id"])["state"] == "excluded"
    await again.send("And now?")
    stub = f"[tool result excluded by user — {result['tokens']:,} tokens, sort routes.txt; true]"
    assert stub in fake.requests[-1].text.split("\n")
    assert "GET /orders" not in fake.requests[-1].text

    await again.include(result["id"])
    await again.send("And now?")
    assert "GET /orders" in fake.requests[-1].text


async def test_text_streams_before_the_turn_ends_and_a_cancelled_request_keeps_it(
    connect, fake, home
):
    fake.configure(home)
    tare = await connect()
    fake.say("One two three four five six.", pause=True)
    params = {"sessionId": await tare.new(), "text": "Count"}
    turn = asyncio.wrap_future(
        tare.lsp.protocol.send_request("tare/chat/send", params, None, "turn")
    )
    await tare.until(lambda: any(item["live"] for item in tare.items))
    (arrived,) = tare.texts("assistant")
    tare.lsp.protocol.notify("$/cancelRequest", types.CancelParams("turn"))
    assert (await turn)["stopReason"] == "cancelled"
    assert tare.texts("assistant") == [arrived]
    assert not tare.status["running"]
    await tare.send("Go on")
    assert arrived in fake.requests[-1].text


async def test_two_processes_share_a_session_but_not_a_turn(connect, fake, home):
    fake.configure(home)
    first, second = await connect(), await connect()
    reply = fake.say("Slowly.", pause=True)
    turn = await first.start("From the first")
    await reply.until_paused()
    await second.open(first.session)
    with pytest.raises(JsonRpcException, match="Another Tare process is running a turn") as refusal:
        await second.send("From the second")
    assert refusal.value.data == {"stored": False}
    await second.exclude((await second.block("user"))["id"])
    reply.release()
    await turn
    await second.until(lambda: second.texts("assistant") == ["Slowly."])
    await first.until(lambda: first.items[0]["state"] == "excluded")
    await second.send("From the second")
    assert "From the first" not in fake.requests[-1].text


async def test_stopping_withdraws_a_waiting_approval(connect, fake, home, root):
    fake.configure(home)
    tare = await connect()
    tare.answer = lambda approval: asyncio.Future()
    fake.say(calls=[("write", {"path": "a.txt", "content": "a"})])
    turn = await tare.start("Write it")
    await tare.until(lambda: tare.approvals)
    assert tare.approvals[0]["sessionId"] == tare.session
    assert tare.approvals[0]["tool"] == "write"
    await tare.cancel()
    assert (await turn)["stopReason"] == "cancelled"
    assert ("tare/approval/withdrawn", {"id": tare.approvals[0]["id"]}) in tare.news
    assert not (root / "a.txt").exists()


async def test_an_editor_that_vanishes_in_an_approval_leaves_no_process(connect, fake, home):
    fake.configure(home)
    tare = await connect()
    tare.answer = lambda asked: "once" if len(tare.approvals) == 1 else asyncio.Future()
    fake.say(calls=[("bash", {"command": "sleep 600", "background": True})])
    fake.say(calls=[("bash", {"command": "touch marker"})])
    turn = await tare.start("Serve")
    await tare.until(lambda: len(tare.approvals) == 2)
    children = psutil.Process(tare.process.pid).children(recursive=True)
    assert children
    tare.lsp.protocol._request_futures.clear()
    tare.process.stdin.close()
    await tare.process.wait()
    turn.cancel()
    _, alive = await asyncio.to_thread(psutil.wait_procs, children, 20)
    assert [it for it in alive if it.status() != psutil.STATUS_ZOMBIE] == []

    again = await connect()
    await again.open(tare.session)
    assert (await again.send("Still there?"))["text"] == "OK."


@pytest.mark.parametrize(
    ("method", "params", "words"),
    [
        ("tare/session/open", {"sessionId": "../../etc"}, "no session"),
        ("tare/session/open", {}, "missing required field `sessionId`"),
        ("tare/session/open", None, "missing required field `sessionId`"),
        ("tare/session/open", [1], "Wrong params"),
        ("tare/session/open", {"sessionId": {"jsonrpc": "2.0", "id": 1}}, "sessionId"),
        ("tare/context/exclude", {"sessionId": "x", "blockIds": "17"}, "blockIds"),
        ("tare/nothing", {}, "Method Not Found"),
    ],
)
async def test_bad_params_get_an_error_that_names_the_cause(connect, method, params, words):
    with pytest.raises(JsonRpcException, match=words) as refusal:
        await (await connect()).request(method, params)
    assert "Traceback" not in json.dumps([refusal.value.message, refusal.value.data])


async def test_a_malformed_standard_request_is_answered(connect):
    tare = await connect()
    answer = asyncio.get_running_loop().create_future()
    tare.lsp.protocol._request_futures["odd"] = answer
    tare.lsp.protocol._send_data(
        {"jsonrpc": "2.0", "id": "odd", "method": "textDocument/hover", "params": {"position": 3}}
    )
    with pytest.raises(JsonRpcException, match="does not fit textDocument/hover"):
        await answer


async def test_with_no_key_the_inspector_works_and_a_message_gets_a_how_to(connect):
    tare = await connect()
    assert (await tare.inspect())["estimated"] > 0
    assert "tare login" in tare.status["setup"]
    with pytest.raises(JsonRpcException, match="tare login") as refusal:
        await tare.send("Hello")
    assert refusal.value.data == {"stored": True}
    assert tare.texts("user") == ["Hello"]


async def test_an_escaped_lone_surrogate_from_the_editor_breaks_nothing(connect, fake, home):
    fake.configure(home)
    tare = await connect()
    await tare.send("half an emoji \ud83d, NUL \0 and \u2028")
    assert "half an emoji \ufffd, NUL \0 and \u2028" in fake.requests[-1].text
    await tare.call("tare/session/rename", title="\ud83d title")
    listed = await tare.request("tare/session/list", {})
    assert [row["title"] for row in listed["sessions"]] == ["\ufffd title"]


def _leave(approval):
    raise JsonRpcException("The window is closing.", types.ErrorCodes.InternalError)


@pytest.mark.parametrize(
    ("answer", "calls"),
    [
        (_leave, [("bash", {"command": "touch made"}), ("write", {"path": "made", "content": ""})]),
        (_leave, [("read", {"path": ".env"}), ("read", {"path": "../outside.txt"})]),
        ({"decision": "perhaps"}, [("write", {"path": "made", "content": "a"})]),
    ],
    ids=["a change", "reads side by side", "nonsense"],
)
async def test_a_question_that_the_editor_cannot_answer_interrupts_the_turn(
    connect, fake, home, root, answer, calls
):
    fake.configure(home)
    (root / ".env").write_text("TOKEN=abcdefgh12345678\n")
    tare = await connect()
    tare.answer = answer
    fake.say(calls=calls)
    assert (await tare.send("Go"))["stopReason"] == "cancelled"
    assert len(fake.requests) == 1
    assert not (root / "made").exists()
    assert any("unanswered" in text for text in tare.texts("event"))
    assert (await tare.send("Go on"))["text"] == "OK."
    assert "denied" not in fake.requests[-1].text


async def test_an_editor_gets_only_the_rows_that_it_lacks(connect, fake, home):
    fake.configure(home)
    tare = await connect()
    await tare.send("Hello")
    held, block = await tare.inspect(), await tare.block("user")
    assert (held["partial"], block["toggle"]) == (False, "exclude")

    part = await tare.call("tare/context/exclude", blockIds=[block["id"]], since=held["revision"])
    changed = {row["id"]: row for row in part["blocks"]}
    assert part["partial"]
    assert len(changed) < len(held["blocks"])
    assert changed[block["id"]]["toggle"] == "include"
    assert [changed.get(row["id"], row) for row in held["blocks"]] == await tare.blocks()

    await tare.send("More")
    for since in (part["revision"], "of another server"):
        whole = await tare.call("tare/context/inspect", since=since)
        assert not whole["partial"]
        assert whole["blocks"] == await tare.blocks()
