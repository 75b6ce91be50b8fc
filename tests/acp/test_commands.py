"""Slash commands and their menus, from a prompt box."""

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
