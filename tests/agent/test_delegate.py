import asyncio
import json
import threading

import pytest

from tare.schema.models import Usage
from tests.fakes.script import Reply


def is_child(request):
    return "You are a sub-agent" in request.text


def delegate(task, **arguments):
    return "delegate", {"task": task, **arguments}


def gave_up(kind):
    return "give_up", {"kind": kind, "tried": "the index", "known": "it is not there"}


async def test_a_child_sees_only_its_brief_and_returns_only_its_artifact(tare, fake, root):
    (root / "AGENTS.md").write_text("Use tabs.\n")
    (root / "given.py").write_text("given = 1\n")
    (root / "big.py").write_text("trace_text = 1\n" * 500)
    claims = [{"claim": "It is set here", "file": "big.py", "line": 3}]
    fake.say(calls=[delegate("Find it", returns="claims", files=["given.py"])])
    fake.say(calls=[("read", {"path": "big.py"})])
    fake.say(calls=[("finish", {"claims": [{"claim": "No place"}]})])
    fake.say(calls=[("finish", {"claims": claims})])
    await tare.send("Private talk")

    child, parent = fake.requests[1], fake.requests[-1]
    assert is_child(child)
    assert "Private talk" not in child.text
    assert all(words in child.text for words in ("Use tabs.", "given = 1", "Find it"))
    assert not {"edit", "write", "delegate"} & {tool["name"] for tool in child.body["tools"]}
    assert "field `file` - at `claims[0]`" in fake.requests[3].text
    assert "trace_text" not in parent.text
    assert tare.texts("toolResult") == ["- big.py:3: It is set here"]
    assert (await tare.inspect())["keptOut"] > 2000
    paid = sum(request.usage.input for request in fake.requests)
    assert f"in {paid / 1000:.0f}k" in tare.status["footer"]

    sessions = (await tare.request("tare/session/list", {}))["sessions"]
    assert [row["sessionId"] for row in sessions] == [tare.session]
    await tare.open(next(item["child"] for item in tare.items if item["child"]))
    assert "trace_text" in (await tare.text_of(await tare.block("toolResult", "read")))["text"]


async def test_what_the_user_excluded_does_not_reach_a_child(tare, fake, root):
    (root / "AGENTS.md").write_text("Use tabs.\n")
    (root / ".env").write_text("TOKEN=hunter2\n")
    await tare.exclude((await tare.block(label="AGENTS.md"))["id"])
    fake.say(calls=[delegate("Look", files=[".env"])])
    await tare.send("Go")
    assert is_child(fake.requests[1])
    assert not any("Use tabs" in it.text or "hunter2" in it.text for it in fake.requests)


async def test_read_only_children_run_in_parallel_and_change_nothing(tare, fake, root):
    together = threading.Barrier(2, timeout=60)

    def respond(request):
        if is_child(request) and len(request.body["messages"]) == 1:
            together.wait()
            return Reply(calls=[("bash", {"command": "touch marker"})])
        return "Said plainly."

    fake.respond = respond
    await tare.send("/mode auto")
    fake.say(calls=[delegate("One"), delegate("Two", returns="status")])
    await tare.send("Go")
    assert tare.texts("toolResult") == ["Said plainly."] * 2
    assert not (root / "marker").exists()


async def test_an_oversized_answer_is_a_failure_and_the_retry_gets_only_the_artifact(tare, fake):
    fake.say(calls=[delegate("Sum up", returns="status")])
    fake.say("trace thought " * 200, calls=[("find", {"pattern": "*.nothing"})])
    fake.say("x" * 400, times=2)
    fake.say("Short.")
    await tare.send("Go")
    retry = fake.requests[4]
    assert len(retry.body["messages"]) == 1
    assert "Failure: invalid\nTried: find *.nothing" in retry.text
    assert "trace thought" not in retry.text
    assert tare.texts("toolResult") == ["Short."]


async def test_a_hard_task_escalates_and_a_failed_childs_edits_are_unwound(tare, fake, home, root):
    fake.configure(home, "auto")
    fake.say(calls=[delegate("Change it", write=True)])
    for kind in ("too_hard", "blocked"):
        fake.say(calls=[("write", {"path": "half.py", "content": "half\n"})])
        fake.say(calls=[gave_up(kind)])
    await tare.send("Please have the helper change the thing that we talked about")
    models = [request.model for request in fake.requests if is_child(request)]
    assert ["opus" in model for model in models] == [False, False, True, True]
    assert [asked["sessionId"] for asked in tare.approvals] == [tare.session] * 2
    assert not (root / "half.py").exists()
    assert tare.texts("toolResult") == [
        "Failure: blocked\nTried: the index\nKnown: it is not there\n\nIts edits were undone."
    ]


async def test_a_childs_edits_are_the_sessions_to_diff(tare, fake):
    fake.say(calls=[delegate("Write it", write=True, returns="episode")])
    fake.say(calls=[("write", {"path": "made.py", "content": "made\n"})])
    fake.say(calls=[("finish", {"episode": "Wrote it."})])
    await tare.send("Go")
    assert tare.texts("toolResult") == ["Wrote it.\n\nFiles changed: made.py"]
    assert "+made" in (await tare.send("/diff"))["message"]


async def test_a_child_cancels_with_its_parent(tare, fake):
    fake.say(calls=[delegate("Slow")])
    slow = fake.say("Working on it", pause=True)
    turn = await tare.start("Go")
    await slow.until_paused()
    await tare.cancel()
    assert (await turn)["stopReason"] == "cancelled"
    assert await asyncio.to_thread(slow.hung_up.wait, 60)
    assert (await tare.send("Again"))["text"] == "OK."
    await tare.open(next(item["child"] for item in tare.items if item["child"]))
    assert tare.texts("user") == ["Slow"]


@pytest.mark.parametrize("usage", [None, Usage(input=10, output=900_000)])
async def test_a_child_that_never_ends_hits_a_limit(tare, fake, home, usage):
    fake.configure(home, extra="[permissions]\nturn_calls = 3")
    tare.answer = "deny"
    looping = Reply(calls=[("find", {"pattern": "*"})], usage=usage)
    fake.respond = lambda request: looping if is_child(request) else None
    fake.say(calls=[delegate("Loop")])
    sent = await tare.send("Go")
    assert sum(map(is_child, fake.requests)) == (1 if usage else 6)
    assert sent["stopReason"] == ("limit" if usage else "endTurn")
    assert "Failure: limit" in json.dumps(tare.texts("toolResult"))


async def test_a_passing_remark_is_not_taken_for_the_answer(tare, fake):
    fake.say(calls=[delegate("Look")])
    fake.say("Let me look first.", calls=[("find", {"pattern": "*"})])
    fake.say("")
    fake.say("Found it.")
    await tare.send("Go")
    assert tare.texts("toolResult") == ["Found it."]


async def test_an_edit_that_could_not_be_undone_is_told_to_the_retry_and_the_caller(
    tare, fake, root
):
    fake.say(calls=[delegate("Build", write=True)])
    fake.say(calls=[("write", {"path": "built.pem", "content": "half"})])
    fake.say(status=400)
    fake.say("Done.")
    await tare.send("Go")
    assert "Files changed: built.pem" in fake.requests[3].text
    assert tare.texts("toolResult") == ["Done.\n\nFiles changed: built.pem"]
