"""Slash commands and their menus, from a prompt box."""

import pytest
from acp import RequestError

MEND = [("read", {"path": "a.py"}), ("edit", {"path": "a.py", "old_text": "two", "new_text": "2"})]


async def test_an_undo_is_told_once_here_and_once_elsewhere(editor, model, connect, root):
    (root / "a.py").write_text("one\ntwo\n")
    model.say(calls=MEND)
    await editor.ask("Mend it")
    other = await connect()
    await other.agent.resume_session(cwd=str(root), session_id=editor.session)
    assert await editor.ask("/changes undo") == "Undid a.py. /undo puts that back."
    await other.until(lambda: "You undid a.py." in other.text())
    assert await editor.ask("/undo") == "Put back a.py."
    for choice, rewound in [("1", "Restored 1 file"), ("2", "Went back")]:
        await editor.ask("/rewind")
        await editor.ask("1")
        told = await editor.ask(choice)
        assert rewound in told
        assert told.count("/undo") == 1
        assert (await editor.ask("/undo")).lower().count("undid") == 1


@pytest.mark.parametrize(
    ("command", "choice", "told"),
    [
        ("/delete", "1", "still in this session"),
        ("/delete", "2", "Deleted “Some odd words”"),
        ("/sessions", "1", "still in this session"),
        ("/search odd", "1", "Some odd words"),
        ("/mode", "1", "Mode: ask"),
    ],
)
async def test_a_choice_gets_a_reply(editor, command, choice, told):
    await editor.ask("Some odd words")
    await editor.ask(command)
    assert told in await editor.ask(choice)


async def test_a_no_to_a_commands_question_gets_a_reply(zed):
    for text in ("One", "Two", "Three", "/compact --preview", "/compact --apply\nMy own summary"):
        await zed.ask(text)
    zed.answer = "deny"
    with pytest.raises(RequestError):
        await zed.prompt("/undo")
    assert "your summary stays" in zed.text()


async def test_what_works_only_during_a_turn_is_not_offered(editor):
    (offered,) = await editor.until(lambda: editor.updates("available_commands_update"))
    assert "background" not in {it["name"] for it in offered["availableCommands"]}
    listed = await editor.ask("/help")
    assert "/context" in listed
    assert "/background" not in listed
