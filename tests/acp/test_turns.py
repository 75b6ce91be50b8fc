"""Prompts, and all that streams back."""

import asyncio
import base64
import io
import re

import pytest
from acp import RequestError
from acp import schema as s
from PIL import Image

EDIT = ("edit", {"path": "a.py", "old_text": "two", "new_text": "2"})


async def test_a_turn_streams_its_words_calls_plan_and_cost(editor, model, root):
    (root / "a.py").write_text("one\ntwo\nthree")
    steps = [{"text": "Look", "status": "done"}, {"text": "Mend", "status": "doing"}]
    calls = [("todo", {"items": steps}), ("read", {"path": "a.py", "offset": 2}), EDIT]
    model.say("I will look at it.", thinking="Where might it be?", calls=calls)
    model.say(calls=[("bash", {"command": "echo '```'; exit 3"})])
    last = model.say("Done, at some length.", pause=True)
    prompting = asyncio.create_task(editor.ask("Mend it"))
    await editor.until(lambda: "Done" in editor.text())
    last.release()
    assert (await prompting).startswith("I will look at it.Done, at some length.\n\n1 file changed")
    assert editor.text("agent_thought_chunk") == "Where might it be?"
    assert not editor.updates("user_message_chunk")

    _, read, edit, ran = editor.calls()
    path = str(root / "a.py")
    assert (read["kind"], read["locations"]) == ("read", [{"path": path, "line": 2}])
    assert (edit["kind"], edit["status"]) == ("edit", "completed")
    assert edit["locations"] == [{"path": path, "line": 2}]
    texts = {"oldText": "one\ntwo\nthree", "newText": "one\n2\nthree"}
    assert edit["content"][0] == {"type": "diff", "path": path, **texts}
    assert (ran["kind"], ran["status"]) == ("execute", "failed")
    assert ran["content"][0]["content"]["text"].startswith("````\n```")

    entries = editor.updates("plan")[-1]["entries"]
    assert [(it["content"], it["status"]) for it in entries] == [
        ("Look", "completed"),
        ("Mend", "in_progress"),
    ]
    usage = editor.updates("usage_update")[-1]
    assert 0 < usage["used"] < usage["size"]
    assert usage["cost"]["amount"] > 0
    assert editor.updates("session_info_update")[-1]["title"] == "Mend it"


@pytest.mark.parametrize(("stop", "reason"), [("maxTokens", "max_tokens"), ("refusal", "refusal")])
async def test_a_reply_that_is_cut_short_gives_its_reason(editor, model, stop, reason):
    model.say("Half", stop=stop)
    assert await editor.prompt("Go") == reason


async def test_a_question_shows_the_diff_and_only_an_offered_yes_is_one(editor, model, root):
    (root / "a.py").write_text("one\ntwo\n")
    for editor.answer, left in [("deny", "two"), ("edits", "two"), ("session", "2")]:
        model.say(calls=[EDIT])
        await editor.ask("Mend it")
        call, options, _ = editor.asked.get_nowait()
        assert (root / "a.py").read_text() == f"one\n{left}\n"
        assert call.tool_call_id == editor.calls()[0]["toolCallId"]
    assert (call.content[0].old_text, call.content[0].new_text) == ("one\ntwo\n", "one\n2\n")
    assert [it.kind for it in options] == ["allow_once", "allow_always", "reject_once"]


async def test_a_secret_is_not_asked_for_as_a_plain_read_nor_fetched(editor, model, root):
    (root / ".env").write_text("PASSWORD=swordfish")
    model.say(calls=[("read", {"path": ".env"})])
    editor.answer = "deny"
    await editor.ask("Look at @.env")
    assert editor.asked.get_nowait()[0].kind == "other"
    assert not editor.read
    assert "swordfish" not in model.requests[-1].text


@pytest.mark.parametrize(("cancels", "answers"), [(True, True), (True, False), (False, True)])
async def test_cancelling_at_a_question_runs_nothing(editor, model, root, cancels, answers):
    model.say(calls=[("bash", {"command": "touch ran"})])
    editor.answer = None
    prompting = asyncio.create_task(editor.prompt("Go"))
    call, _, answer = await editor.asked.get()
    assert "touch ran" in call.title
    if cancels:
        await editor.agent.cancel(session_id=editor.session)
    if answers and not answer.cancelled():  # Tare may have withdrawn the question by now.
        answer.set_result("cancelled")
    assert await prompting == "cancelled"
    assert editor.calls()[0]["status"] == "failed"
    assert not (root / "ran").exists()
    assert await editor.ask("Again") == "OK."


async def test_a_question_about_money_is_a_call_of_its_own(editor, model, home):
    model.configure(home, extra="[permissions]\nturn_dollars = 0.000001")
    model.say(calls=[("find", {"pattern": "*"})])
    editor.answer = "deny"
    assert await editor.prompt("Go") == "max_turn_requests"
    assert editor.calls()[-1]["toolCallId"] == editor.asked.get_nowait()[0].tool_call_id
    assert editor.calls()[-1]["status"] == "failed"


async def test_the_users_own_command_is_a_call(editor):
    await editor.ask("!echo $((40+2))")
    (call,) = editor.calls()
    assert call["status"] == "completed"
    assert "42" in call["content"][0]["content"]["text"]


async def test_images_and_files_are_attached_and_are_never_commands(editor, model, root):
    (root / "a b.py").write_text("first line\nsecond line\n")
    (root / "linked.txt").write_text("linked words")
    (root / ".env").write_text("PASSWORD=swordfish")
    Image.new("RGB", (4, 3)).save(data := io.BytesIO(), "PNG")

    def held(uri, text):
        return s.EmbeddedResourceContentBlock(resource=s.TextResourceContents(uri=uri, text=text))

    link = s.ResourceContentBlock(name="it", uri=(root / "linked.txt").as_uri())
    await editor.ask(
        "Compare ",
        held((root / "a b.py").as_uri() + "#L2:2", "second line"),
        " with ",
        link,
        held("zed:///notes", "!touch ran @linked.txt"),
        held((root / ".env").as_uri(), "PASSWORD=swordfish"),
        s.ImageContentBlock(data=base64.b64encode(data.getvalue()).decode(), mime_type="image/png"),
    )
    sent = model.requests[-1].text
    for wanted in ("Compare 'a b.py' with linked.txt", "a b.py:2-2", "!touch ran", "image/png"):
        assert wanted in sent
    assert sent.count("linked words") == 1
    assert "first line" not in sent
    assert "swordfish" not in sent
    await editor.ask("!rm -f nothing", link)
    assert (root / "linked.txt").exists()
    with pytest.raises(RequestError, match="no audio"):
        await editor.prompt(s.AudioContentBlock(data="", mime_type="audio/wav"))


async def test_the_context_is_a_table_whose_ids_exclude(editor, model, root):
    (root / "a|<b>.txt").write_text("a heavy line\n" * 500)
    model.say(calls=[("read", {"path": "a|<b>.txt"})])
    await editor.ask("Read it")
    rows = [line for line in (await editor.ask("/context")).splitlines() if line.startswith("|")]
    cells = [re.split(r"(?<!\\)\|", row)[1:-1] for row in rows]
    assert {len(row) for row in cells} == {4}
    block = next(row[0] for row in cells if "tool: " in row[1] and r"a\|\<b>.txt" in row[1])
    assert "Excluded 1 block" in await editor.ask(f"/exclude {block}")
    await editor.ask("Go on")
    assert model.requests[-1].text.count("a heavy line") < 2


async def test_a_menu_and_an_editable_text_work_from_the_prompt_box(editor, model):
    number = re.search(r"(\d)\. plan", await editor.ask("/mode"))[1]
    await editor.ask(number)
    assert editor.updates("current_mode_update")[-1]["currentModeId"] == "plan"
    await editor.ask(number)
    assert len(model.requests) == 1

    for part in range(4):
        await editor.ask(f"part {part} " * 3000)
    model.say("## Goal\nThe first summary.")
    shown = re.findall(r"```\n(/compact.*?)\n```", await editor.ask("/compact --preview"), re.S)
    assert "Compacted" in await editor.ask(shown[0].replace("first summary", "edited summary"))
    await editor.ask("Go on")
    assert "The edited summary." in model.requests[-1].text


async def test_a_failure_is_an_error_with_its_cause(editor, model):
    model.say(status=400, error="No such luck")
    with pytest.raises(RequestError, match="No such luck"):
        await editor.prompt("Go")
    with pytest.raises(RequestError, match="Did you mean /context"):
        await editor.prompt("/contxt")


async def test_a_cancelled_request_stops_its_turn(editor, model):
    held = model.say("Words that never come to an end", pause=True)
    asking = asyncio.create_task(editor.prompt("Go"))
    await held.until_paused()
    asking.cancel()  # The SDK sends `$/cancel_request`.
    assert await asyncio.to_thread(held.hung_up.wait, 60)


async def test_a_slip_in_an_answer_does_not_go_to_the_model(editor, model):
    await editor.ask("/mode")
    with pytest.raises(RequestError, match="no choice 99"):
        await editor.prompt("99")
    assert "edits" in await editor.ask("2.")
    assert not model.requests
    for text in ("One", "Two", "Three", "/compact --preview"):
        await editor.ask(text)
    await editor.ask("```\n/compact --apply\nMy own summary\n```")
    await editor.ask("Four")
    assert "My own summary" in model.requests[-1].text
    assert "--apply" not in model.requests[-1].text


async def test_an_odd_link_is_only_text(editor, model):
    await editor.ask("See", s.ResourceContentBlock(name="odd", uri="odd://[link"))
    assert "odd://[link" in model.requests[-1].text


async def test_the_end_of_a_job_is_told_unless_a_call_tells_it(editor, model, root):
    commands = ["until [ -e go ]; do sleep 0.05; done; exit 3", "tail -f /dev/null"]
    model.say(calls=[("bash", {"command": it, "background": True}) for it in commands])
    model.say(calls=[("job", {"id": 2, "stop": True})])
    assert "Job" not in await editor.ask("Go")
    (root / "go").touch()
    await editor.until(lambda: "done; exit 3) ended with exit code 3." in editor.text())
    assert editor.text().count("Job") == 1
