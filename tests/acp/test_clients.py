"""What Zed and CodeCompanion make of Tare's messages."""

import asyncio
import base64
import io

import pytest
from acp import RequestError
from acp import schema as s
from markdown_it import MarkdownIt
from PIL import Image

from tare.acp.labels import literal, prose
from tare.schema.models import Usage
from tare.service.commands import COMMANDS
from tests.acp.conftest import ZED

EDIT = ("edit", {"path": "a.py", "old_text": "two", "new_text": "2"})


def rendered(label):
    (inline,) = MarkdownIt("gfm-like", {"linkify": False}).parseInline(label)
    assert {it.type for it in inline.children} <= {"text", "code_inline"}
    return "".join(it.content for it in inline.children)


def screen(editor):
    """What has been written to the terminal since it was last reset."""
    extras = (it.get("_meta", {}) for it in editor.updates("tool_call_update"))
    data = "".join(it["terminal_output"]["data"] for it in extras if "terminal_output" in it)
    return data.rpartition("\x1bc")[2]


@pytest.mark.parametrize(
    "line",
    ["read pkg/__init__.py", "*a* and <b>", "![a](b)", "`a` b ``", "a\\*b &amp; ~~c~~", "a_b.py"],
)
def test_a_label_stays_text(line):
    assert rendered(literal(line)) == line
    assert rendered(prose(line)) == line.replace("`a`", "a")


async def test_a_code_span_holds_a_commands_whole_usage_and_no_prose(editor):
    for typed, spans in {
        "/changes what": ["/changes [show|keep|undo PATH]"],
        "/pin": ["/pin PATH[:FROM-TO]"],
        "/changes undo --anyway": ["--anyway", "/changes undo PATH --anyway"],
        "/rewind 1 --what": [
            "/rewind ID --files",
            "/rewind ID --keep-files",
            "--except PATH",
            "--also PATH",
        ],
    }.items():
        with pytest.raises(RequestError) as error:
            await editor.prompt(typed)
        assert str(error.value).split("`")[1::2] == spans


def test_no_commands_usage_is_cut():
    for it in COMMANDS.values():
        usage = f"/{it.name} {it.usage}"
        assert prose(f"Write it as {usage}").split("`")[1::2] in ([], [usage])


async def test_titles_steps_and_errors_stay_text(zed, model, root):
    (root / "__init__.py").write_text("one\n")
    steps = [{"text": "Mend `a` in __init__.py", "status": "doing"}]
    write = ("write", {"path": "__main__.py", "content": "two\n"})
    model.say(calls=[("todo", {"items": steps}), ("read", {"path": "__init__.py"}), write])
    model.say(status=404, error="No [such](thing) as __x__")
    with pytest.raises(RequestError) as error:
        await zed.prompt("Go")
    assert "No [such](thing) as __x__" in rendered(str(error.value))
    assert rendered(zed.calls()[1]["title"]) == "read __init__.py, 1 line"
    assert "__main__.py" in rendered(zed.asked.get_nowait()[0].title)
    assert rendered(zed.updates("plan")[-1]["entries"][0]["content"]) == "Mend a in __init__.py"


async def test_a_commands_output_goes_to_a_terminal_while_it_runs(zed, model, root):
    command = r"printf '\033]0;title\007*one*\n'; until [ -e go ]; do sleep 0.05; done; echo two"
    model.say(calls=[("bash", {"command": command})])
    asking = asyncio.create_task(zed.ask("Go"))
    await zed.until(lambda: screen(zed) == "*one*")
    (root / "go").touch()
    await asking
    assert screen(zed) == "*one*\r\ntwo"
    (start,), (call,) = zed.updates("tool_call"), zed.calls()
    name = start["_meta"]["terminal_info"]["terminal_id"]
    assert call["content"] == [{"type": "terminal", "terminalId": name}]
    assert call["_meta"]["terminal_exit"] == {"terminal_id": name}

    said = await zed.ask("!echo $((40+2))")
    # In a terminal only if it ran for long enough to be announced, as Zed would else fold that.
    assert "\n42\n" in said or zed.updates("tool_call")[0]["status"] == "in_progress"
    assert "\n42" in said + screen(zed)


async def test_a_running_commands_terminal_stays_small(zed, model, root):
    model.say(calls=[("bash", {"command": "seq 500; until [ -e go ]; do sleep 0.05; done"})])
    asking = asyncio.create_task(zed.ask("Go"))
    await zed.until(lambda: screen(zed).endswith("500"))
    assert len(screen(zed).splitlines()) <= 15
    (root / "go").touch()
    await asking
    assert screen(zed).startswith("1\r\n2\r\n")


async def test_a_loaded_thread_has_its_commands_and_makes_no_terminals(zed, connect, root):
    await zed.ask("!echo $((40+2))")
    other = await connect(name="zed", field_meta=ZED)
    await other.agent.load_session(cwd=str(root), session_id=zed.session, mcp_servers=[])
    (call,) = other.calls()
    assert call["kind"] == "other"
    assert "\n42\n" in call["content"][0]["content"]["text"]
    lost = await other.until(lambda: other.updates("available_commands_update"))
    other.heard.clear()
    await other.agent.list_sessions()
    assert await other.until(lambda: other.updates("available_commands_update")) == lost


async def test_zed_lists_only_the_sessions_that_it_can_load(zed, connect, root):
    (second := root.with_name("second")).mkdir()
    other = await connect()
    await other.new(second)
    await other.ask("There")
    await zed.ask("Here")
    for editor, titles in [(zed, {"Here"}), (other, {"Here", "There"})]:
        assert {it.title for it in (await editor.agent.list_sessions()).sessions} == titles


async def test_a_refusal_after_a_call_does_not_have_the_turn_erased(zed, model):
    model.say(calls=[("write", {"path": "a.py", "content": "one\n"})])
    model.say("No", stop="refusal")
    assert "declined" in await zed.ask("Go")


async def test_a_question_about_a_crlf_file_marks_only_the_changed_lines(zed, model, root):
    (root / "a.py").write_bytes(b"one\r\ntwo\r\n")
    model.say(calls=[EDIT])
    await zed.ask("Go")
    call = zed.asked.get_nowait()[0]
    assert (call.content[0].old_text, call.content[0].new_text) == ("one\ntwo\n", "one\n2\n")
    assert call.locations[0].path == str(root / "a.py")


async def test_a_sub_agents_progress_does_not_replace_its_question(zed, model, root):
    (root / ".env").write_text("PASSWORD=swordfish")
    (root / "a.py").write_text("one\n")
    model.say(calls=[("delegate", {"task": "Look"})])
    model.say(calls=[("read", {"path": name}) for name in [".env", *["a.py"] * 30]])
    zed.answer = None
    asking = asyncio.create_task(zed.prompt("Go"))
    *_, answer = await zed.asked.get()
    await zed.until(lambda: [it.get("method") for it in zed.heard].count("fs/read_text_file") == 30)
    await zed.agent.set_session_title(zed.session, "Named")
    await zed.until(lambda: zed.updates("session_info_update")[-1]["title"] == "Named")
    del zed.heard[: [it.get("method") for it in zed.heard].index("session/request_permission")]
    assert not zed.updates("tool_call_update")
    answer.set_result("cancelled")
    assert await asking == "cancelled"
    assert zed.updates("tool_call_update")[-1]["status"] == "failed"


async def test_always_is_the_narrowest_answer_where_names_are_not_shown(model, connect):
    offered = {}
    for name in ("zed", "CodeCompanion.nvim"):
        editor = await connect(name=name)
        await editor.new()
        editor.answer = "deny"
        model.say(calls=[("bash", {"command": "make all"})])
        await editor.ask("Go")
        offered[name] = [it.option_id for it in editor.asked.get_nowait()[1]]
    assert offered["zed"] == ["once", "session", "always", "deny"]
    assert offered["CodeCompanion.nvim"] == ["once", "session", "deny"]


async def test_a_mention_keeps_its_place_at_the_start_and_begins_no_command(zed, model, root):
    Image.new("RGB", (4, 3)).save(data := io.BytesIO(), "PNG")
    encoded, uri = base64.b64encode(data.getvalue()).decode(), (root / "b.png").as_uri()
    image = s.ImageContentBlock(data=encoded, mime_type="image/png", uri=uri)

    def held(path):
        resource = s.TextResourceContents(uri=path.as_uri(), text="words")
        return s.EmbeddedResourceContentBlock(resource=resource)

    await zed.ask(held(root / "a.py"), " ", held(root / "c.py"), " should draw ", image, " now")
    assert "a.py c.py should draw b.png now" in model.requests[-1].text
    await zed.ask(held(outside := root.with_name("outside.py")), " is wrong")
    assert f"'{outside}' is wrong" in model.requests[-1].text
    assert "| id |" in await zed.ask(held(root / "a.py"), " /context")


@pytest.mark.parametrize("name", ["C#/a.cs", "a%20b/c.txt"])
async def test_a_path_that_is_not_encoded_is_found(editor, model, root, name):
    (root / name).parent.mkdir()
    (root / name).write_text("its own words")
    await editor.ask("See", s.ResourceContentBlock(name="it", uri=f"file://{root / name}"))
    assert "its own words" in model.requests[-1].text


async def test_zed_is_told_each_error_in_the_thread(zed, editor):
    for client, told in ((zed, True), (editor, False)):
        with pytest.raises(RequestError, match="9999"):
            await client.prompt("/exclude 9999")
        assert ("9999" in client.text()) == told


async def test_calls_that_wait_do_not_push_zeds_question_away(zed, model):
    model.say(calls=[("bash", {"command": f"touch {n}"}) for n in range(3)])
    zed.answer = None
    asking = asyncio.create_task(zed.ask("Go"))
    for number in (1, 2, 3):
        *_, answer = await zed.asked.get()
        assert len(zed.calls()) == number
        answer.set_result("once")
    await asking
    assert [it["status"] for it in zed.calls()] == ["completed"] * 3


async def test_a_sub_agents_question_says_whose_it_is(editor, model):
    model.say(calls=[("delegate", {"task": "Write it", "write": True})])
    model.say(calls=[("write", {"path": "a.py", "content": "one\n"})])
    await editor.ask("Go")
    assert editor.asked.get_nowait()[0].title.startswith("A sub-agent asks: ")


@pytest.mark.parametrize(
    ("name", "version", "told"),
    [("zed", "0.226.4+stable.1bb4", True), ("zed", "1.10.0", False), ("acpx", "0.1", False)],
)
async def test_a_turn_ends_with_the_usage_where_that_is_not_drawn(
    model, connect, name, version, told
):
    editor = await connect(name=name, version=version)
    await editor.new()
    model.say("Done.", usage=Usage(input=2_000, output=300))
    said, usage = await editor.ask("Go"), editor.updates("usage_update")[-1]
    assert set(usage) == {"sessionUpdate", "used", "size", "cost"}
    assert usage["cost"]["currency"] == "USD"
    line = f"*in 2.0k · out 300 · ${usage['cost']['amount']:.3f} · "
    assert said.startswith(f"Done.\n\n{line}") if told else said == "Done."
    assert await editor.ask("/mode plan") == "Mode: plan."
