"""Reading and editing through the client's files."""

import asyncio
import subprocess

import pytest

from tare.acp import buffers
from tare.acp.lagging import lacking


def edit(old, new):
    return "edit", {"path": "a.txt", "old_text": old, "new_text": new}


READ = ("read", {"path": "a.txt"})


@pytest.mark.parametrize("saves", [True, False])
async def test_unsaved_text_is_read_edited_and_brought_back(editor, model, root, saves):
    (file := root / "a.txt").write_text("saved\n")
    editor.typed[file], editor.saves = "saved\ntyped\n", saves
    model.say(calls=[READ, edit("saved", "mended")])
    await editor.ask("Mend it")
    assert "2\ttyped" in model.requests[-1].text
    assert editor.written == [(file, "mended\ntyped\n")]
    assert ("Not saved" in model.requests[-1].text) is not saves
    assert file.read_text() == ("mended\ntyped\n" if saves else "saved\n")
    await editor.ask("/rewind")
    await editor.ask("1")
    await editor.ask("1")
    assert editor.typed.get(file, file.read_text()) == "saved\ntyped\n"


async def test_undoing_a_change_keeps_what_was_typed_since(editor, model, root):
    (file := root / "a.txt").write_text("one\n" + "same\n" * 9)
    model.say(calls=[READ, edit("one", "1")])
    await editor.ask("Mend it")
    editor.typed[file] = file.read_text() + "typed\n"
    await editor.ask("/changes undo")
    assert file.read_text() == "one\n" + "same\n" * 9 + "typed\n"


async def test_a_mention_sees_unsaved_text(editor, model, root):
    (root / "a.txt").write_text("saved\n")
    editor.typed[root / "a.txt"] = "only typed\n"
    await editor.ask("See @a.txt")
    assert "only typed" in model.requests[-1].text


@pytest.mark.parametrize(
    ("saved", "by_client"),
    [
        (b"\xef\xbb\xbfone\r\ntwo\r\n", True),
        (b"one\r\nmixed\ntwo", True),
        (b"one\ncaf\xe9\ntwo\n", False),
    ],
)
async def test_an_edit_changes_no_other_byte(editor, model, root, saved, by_client):
    (root / "a.txt").write_bytes(saved)
    model.say(calls=[READ, edit("two", "2")])
    await editor.ask("Mend it")
    assert (root / "a.txt").read_bytes() == saved.replace(b"two", b"2")
    assert bool(editor.written) is by_client
    assert "unsaved" not in model.requests[-1].text.rpartition("Mend it")[2]


@pytest.mark.parametrize("first", [[READ], []])
async def test_a_buffer_that_lags_behind_a_command_does_not_undo_it(editor, model, root, first):
    (file := root / "a.txt").write_text("one\n")
    editor.typed[file] = "one\n"
    model.say(calls=[*first, ("bash", {"command": "echo two >> a.txt"}), READ, edit("one", "1")])
    await editor.ask("Go")
    assert file.read_text() == "1\ntwo\n"


async def test_typing_in_a_buffer_that_lags_undoes_nothing_on_disk(editor, model, root):
    (file := root / "a.txt").write_text("one\n")
    editor.typed[file] = "one\ntyped\n"
    model.say(calls=[READ, ("bash", {"command": "echo two >> a.txt"}), READ, edit("one", "1")])
    await editor.ask("Go")
    editor.typed[file] += "more\n"
    model.say(calls=[READ, edit("two", "2")])
    await editor.ask("Go on")
    assert (file.read_text(), editor.typed[file]) == ("1\n2\n", "one\ntyped\nmore\n")

    editor.typed[file] = "1\n2\nreloaded\n"
    model.say(calls=[READ, edit("1", "one")])
    await editor.ask("Once more")
    assert file.read_text() == "one\n2\nreloaded\n"


async def test_a_buffer_from_before_a_pull_does_not_undo_it(editor, model, root):
    (file := root / "a.txt").write_text("one\n")
    for command in (["init", "-q"], ["add", "a.txt"]):
        await asyncio.to_thread(subprocess.run, ["git", *command], cwd=root, check=True)
    file.write_text("one\npulled\n")
    editor.typed[file] = "one\n"
    model.say(calls=[READ, edit("one", "1")])
    await editor.ask("Go")
    assert file.read_text() == "1\npulled\n"


@pytest.mark.parametrize("seen_saved", [True, False])
async def test_lines_that_a_buffer_may_never_have_had_are_kept(
    editor, model, root, home, seen_saved
):
    (file := root / "a.txt").write_text("one\ntwo\n")
    if seen_saved:
        await editor.ask("See @a.txt")
    editor.typed[file] = "one\n"
    model.say(calls=[READ, edit("one", "1")])
    told = await editor.ask("Go")
    assert file.read_text() == "1\n"
    copies = [it.read_text() for it in home.rglob("a.txt") if str(it) in told.replace("\\", "")]
    assert copies == ([] if seen_saved else ["one\ntwo\n"])


async def test_typing_during_a_question_is_kept_and_is_not_the_agents(editor, model, root):
    (file := root / "a.txt").write_text("one\n")
    editor.answer = None
    model.say(calls=[READ, edit("one", "1")])
    asking = asyncio.create_task(editor.ask("Go"))
    *_, answer = await editor.asked.get()
    editor.typed[file] = "one\ntyped\n"
    answer.set_result("once")
    assert "file changed" not in await asking
    assert not editor.written


async def test_a_refused_edit_is_not_made_on_disk(editor, model, root):
    (root / "a.txt").write_text("one\n")
    editor.saves = None
    model.say(calls=[READ, edit("one", "1")])
    await editor.ask("Go")
    assert "The buffer is locked" in model.requests[-1].text
    assert (root / "a.txt").read_text() == "one\n"


@pytest.mark.parametrize("files", [True, False])
async def test_a_new_file_goes_to_a_client_that_offers_files(model, connect, root, files):
    (link := root.with_name("link")).symlink_to(root)
    editor = await connect(files=files)
    await editor.new(link)
    model.say(calls=[("write", {"path": "new/a.txt", "content": "one\n"})])
    await editor.ask("Go")
    assert (root / "new/a.txt").read_text() == "one\n"
    assert editor.written == [(link / "new/a.txt", "one\n")] * files
    assert bool(editor.read) is files
    diff = {"type": "diff", "path": str(link / "new/a.txt"), "newText": "one\n"}
    assert editor.calls()[0]["content"][0] == diff


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
async def test_a_last_line_that_is_being_typed_is_ended_as_the_editor_likes(
    editor, model, root, end
):
    (file := root / "a.txt").write_bytes(b"one" + end)
    editor.typed[file], editor.formats = "one\ntyped", lambda text: text + "\n"
    model.say(calls=[READ, edit("one", "1")])
    assert "lacks" not in await editor.ask("Go")
    assert file.read_bytes() == b"1" + end + b"typed" + end


async def test_the_user_is_told_when_a_busy_editor_is_passed_over(editor, model, root, monkeypatch):
    monkeypatch.setattr(buffers, "_READ_SECONDS", 0)
    (root / "a.txt").write_text("saved words\n")
    model.say(calls=[READ])
    assert (await editor.ask("Go")).count("a.txt in time, so Tare used the saved file") == 1
    assert "saved words" in model.requests[-1].text


def test_a_byte_order_mark_is_no_line_that_a_buffer_lacks():
    assert lacking("one\ntwo\ntyped\n", "\ufeffone\ntwo\n") == 0
