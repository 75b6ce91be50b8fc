"""Keeping and undoing what the agent changed."""

import random

import pytest

from tests.client import REFUSED

LINES = [f"line {number}\n" for number in range(1, 41)]
TEXT = "".join(LINES)


def edit(path, old, new):
    return "edit", {"path": path, "old_text": old, "new_text": new}


async def turn(tare, fake, *calls):
    """Returns the id of the turn's review."""
    for call in calls:
        fake.say(calls=[call])
    fake.say("Done.")
    await tare.send("Go")
    return int(tare.items[-1]["actions"][0]["send"].removeprefix("/changes "))


async def two_hunks(tare, fake, root, text=TEXT):
    (root / "a.txt").write_bytes(text.encode())
    first, second = edit("a.txt", "line 5\n", "five\nfünf\n"), edit("a.txt", "line 30\n", "")
    return await turn(tare, fake, first, second)


async def hunks(tare, done, path="a.txt"):
    return (await tare.call("tare/review/file", turn=done, path=path))["hunks"]


async def states(tare, done):
    files = (await tare.call("tare/review/list", turn=done))["files"]
    return {it["path"]: it["state"] for it in files}


async def test_a_turn_ends_with_what_git_would_count(tare, fake, root):
    (root / "a.txt").write_text(TEXT)
    (root / "old.txt").write_text("one\ntwo\n")
    await turn(
        tare,
        fake,
        edit("a.txt", "line 5\n", "five\n"),
        edit("a.txt", "five\n", "V\nv\n"),
        ("bash", {"command": "rm old.txt; echo new > new.txt; printf '\\0' > data.bin"}),
    )
    assert tare.items[-1]["text"] == "4 files changed, +3 −3"
    opened = await tare.send(tare.items[-1]["actions"][0]["send"])
    assert opened["view"] == "review"
    assert [(it["label"], it["detail"]) for it in opened["menu"]["items"][:4]] == [
        ("a.txt", "+2 −1"),
        ("data.bin", "new, binary"),
        ("new.txt", "new, +1 −0"),
        ("old.txt", "deleted, +0 −2"),
    ]


async def test_a_turn_that_changes_nothing_has_no_such_line(tare, fake, root):
    fake.say(calls=[("bash", {"command": "touch x; rm x"})])
    fake.say("Done.")
    await tare.send("Go")
    assert tare.items[-1]["text"] == "Done."
    assert (await tare.send("/changes"))["message"] == "No file has changed."


@pytest.mark.parametrize("saved", [str, lambda it: "\ufeff" + it.replace("\n", "\r\n")])
async def test_one_hunk_is_undone_and_the_model_is_told(tare, fake, root, saved):
    done = await two_hunks(tare, fake, root, saved(TEXT))
    shown = await tare.call("tare/review/file", turn=done, path="a.txt")
    assert shown["before"] == saved(TEXT).removeprefix("\ufeff")
    assert [it["title"] for it in shown["hunks"]] == ["lines 5–6, +2 −1", "line 31, +0 −1"]
    after = await tare.call(
        "tare/review/undo", turn=done, path="a.txt", hunk=shown["hunks"][0]["id"]
    )
    assert (root / "a.txt").read_bytes() == saved(TEXT.replace("line 30\n", "")).encode()
    assert after["title"] == "1 file changed, +0 −1"
    assert [it["state"] for it in await hunks(tare, done)] == ["undone", "open"]
    fake.say("I see.")
    await tare.send("And?")
    assert "The user undid your change to a.txt (lines 5–6)." in fake.requests[-1].text


async def test_an_undo_keeps_what_the_user_has_typed_since(tare, fake, root):
    done = await two_hunks(tare, fake, root)
    file = root / "a.txt"
    file.write_text("mine\n" + file.read_text().replace("fünf", "cinq"))
    assert [it["state"] for it in await hunks(tare, done)] == ["overwritten", "open"]
    told = (await tare.call("tare/review/undo", turn=done, path="a.txt"))["message"]
    assert file.read_text() == "mine\n" + TEXT.replace("line 5\n", "five\ncinq\n")
    assert "some of its lines changed again since" in told


async def test_undoing_all_spares_what_is_kept_and_can_be_put_back(tare, fake, root):
    (root / "a.txt").write_text(TEXT)
    (root / "old.txt").write_text("old\n")
    script = "rm old.txt; mkdir -p d/e; echo new > d/e/new.txt; echo k > kept.txt; echo 41 >> a.txt"
    done = await turn(tare, fake, ("bash", {"command": script}))
    await tare.call("tare/review/keep", turn=done, path="kept.txt")
    await tare.restart()
    await tare.call("tare/review/undo", turn=done)
    assert sorted(it.name for it in root.iterdir()) == ["a.txt", "kept.txt", "old.txt"]
    assert (root / "a.txt").read_text() == TEXT
    undone = dict.fromkeys(["a.txt", "d/e/new.txt", "old.txt"], "undone")
    assert await states(tare, done) == await states(tare, None) == undone | {"kept.txt": "kept"}
    assert "Put back a.txt, d/e/new.txt, old.txt." in (await tare.send("/undo"))["message"]
    assert (root / "d/e/new.txt").read_text() == "new\n"
    assert not (root / "old.txt").exists()
    with pytest.raises(REFUSED, match="There is no rewind"):
        await tare.send("/undo")


async def test_a_new_file_that_the_user_has_changed_is_not_deleted(tare, fake, root):
    done = await turn(tare, fake, ("write", {"path": "n.txt", "content": "a\n"}))
    (root / "n.txt").write_text("a\nmine\n")
    told = (await tare.call("tare/review/undo", turn=done, path="n.txt"))["message"]
    assert told.startswith("Nothing was undone.\nLeft as it is: n.txt: it changed again since.")
    assert "+a\n" in (await tare.send(told.partition("by hand: ")[2].rstrip(".")))["message"]
    assert (root / "n.txt").read_text() == "a\nmine\n"


async def test_the_list_is_current_after_a_rewind(tare, fake, root):
    done = await two_hunks(tare, fake, root)
    first = next(it for it in tare.items if it["kind"] == "toolResult")
    await tare.send(f"/rewind {first['id']} --files")
    assert [it["state"] for it in await hunks(tare, done)] == ["open", "undone"]
    assert tare.items[-1]["text"] == "1 file changed, +2 −1"
    assert (await tare.call("tare/review/list"))["title"] == "1 file changed, +2 −1"


async def test_a_rewind_after_an_undo_restores_the_rest(tare, fake, root):
    done = await two_hunks(tare, fake, root)
    hunk = (await hunks(tare, done))[1]["id"]
    await tare.call("tare/review/undo", turn=done, path="a.txt", hunk=hunk)
    await tare.send(f"/rewind {tare.items[0]['id']} --files")
    assert (root / "a.txt").read_text() == TEXT


async def test_the_menus_alone_undo_a_hunk_of_a_file_with_an_odd_name(tare, fake, root):
    name = 'it\'s 100%25 "mine".txt'
    (root / name).write_text(TEXT)
    await turn(tare, fake, edit(name, "line 5\n", "V\n"), edit(name, "line 30\n", "XXX\n"))

    async def pick(sent, label):
        return await tare.send(
            next(i for i in sent["menu"]["items"] if label in i["label"])["send"]
        )

    shown = await pick(await tare.send("/changes"), name)
    assert "+XXX" in shown["message"]
    await pick(shown, "Undo line 30")
    assert (root / name).read_text() == TEXT.replace("line 5\n", "V\n")


async def test_an_edit_to_an_unsaved_buffer_is_undone_there(connect, fake, home, root):
    fake.configure(home)
    (root / "a.txt").write_text(TEXT)
    client = await connect()
    uri = client.edit_file("a.txt")
    client.type(uri, "typed\n" + TEXT)
    done = await turn(client, fake, edit("a.txt", "line 5\n", "five\n"))
    await client.call("tare/review/undo", turn=done, path="a.txt")
    assert client.buffers[uri] == "typed\n" + TEXT
    assert (root / "a.txt").read_text() == TEXT


@pytest.mark.parametrize(
    ("params", "words"),
    [({"turn": 1}, "No turn ends"), ({"path": "../b"}, "not among"), ({"hunk": "x"}, "Name the")],
)
async def test_what_is_not_there_is_named(tare, fake, root, params, words):
    await two_hunks(tare, fake, root)
    with pytest.raises(REFUSED, match=words):
        await tare.call("tare/review/undo", **params)


async def test_keeping_a_change_does_not_keep_its_like(tare, fake, root):
    (root / "a.txt").write_text(TEXT.replace("line 5\n", "old\n").replace("line 30\n", "old\n"))
    lower = edit("a.txt", "29\nold", "29\nnew")
    await tare.call("tare/review/keep", turn=await turn(tare, fake, lower))
    done = await turn(tare, fake, edit("a.txt", "4\nold", "4\nnew"))
    assert await states(tare, done) == {"a.txt": "open"}
    assert [it["state"] for it in await hunks(tare, None)] == ["open", "kept"]
    await tare.send("/changes undo a.txt")
    assert await states(tare, await turn(tare, fake, lower)) == {"a.txt": "open"}


async def test_the_sessions_list_follows_the_undo_of_one_turn(tare, fake, root):
    (root / "a.txt").write_text(TEXT)
    new = "write", {"path": "new.txt", "content": "1\n"}
    await turn(tare, fake, edit("a.txt", "line 5\n", "five\n"), new)
    done = await turn(tare, fake, edit("a.txt", "five", "V"), edit("new.txt", "1", "2"))
    await tare.call("tare/review/undo", turn=done)
    assert await states(tare, None) == {"a.txt": "open", "new.txt": "open"}
    assert "+five" in (await hunks(tare, None))[0]["diff"]
    assert "Left" not in (await tare.call("tare/review/undo"))["message"]
    assert {it.name: it.read_text() for it in root.iterdir()} == {"a.txt": TEXT}

    (root / "a.txt").write_text(TEXT.replace("line 5\n", "mine\n"))
    assert (await tare.call("tare/review/list"))["title"] == "Every change is undone"
    await turn(tare, fake, edit("a.txt", "mine", "cinq"))
    assert (await tare.call("tare/review/list"))["title"] == "1 file changed, +1 −1 · 1 undone"


async def test_what_lines_do_not_show_is_said_and_a_move_is_undone_whole(tare, fake, root):
    for name in ("ends", "latin", "mode", "moved", "space"):
        (root / name).write_text(f"{name} x\n")
    (root / "mode").chmod(0o644)
    script = r"""printf 'ends x\r\n' > ends; printf 'caf\xe9\n' > latin; chmod 755 mode
        mv moved there; printf 'space\tx\n' > space; ln -s ends link"""
    done = await turn(tare, fake, ("bash", {"command": script}))
    details = {it["path"]: it["detail"] for it in (await tare.call("tare/review/list"))["files"]}
    assert details["mode"] == "mode 644 → mode 755, during a command"
    assert details["link"] == "new, symlink, +1 −0"
    assert (details["moved"], details["there"]) == ("moved to there", "moved from moved")
    assert (await hunks(tare, done, "ends"))[0]["title"].endswith("only line ends")
    assert (await hunks(tare, done, "space"))[0]["title"].endswith("only white space")
    assert r"+caf\xe9" in (await hunks(tare, done, "latin"))[0]["diff"]
    await tare.send("/changes undo there")
    assert (root / "moved").read_text() == "moved x\n"
    assert not (root / "there").exists()


@pytest.mark.parametrize("typed", ["'a%20b c'", "./a%20b\\ c", "'{root}/a%20b c'"])
async def test_a_path_is_taken_as_it_is_typed(tare, fake, root, typed):
    await turn(tare, fake, ("write", {"path": "a%20b c", "content": "x"}))
    await tare.send(f"/changes undo {typed.format(root=root)}")
    assert not (root / "a%20b c").exists()


async def test_a_saved_edit_stays_undone_in_a_buffer_that_was_typed_in(connect, fake, home, root):
    fake.configure(home)
    client = await connect()
    done = await two_hunks(client, fake, root)
    uri = client.edit_file("a.txt")
    client.type(uri, "typed\n" + client.buffers[uri])
    for hunk in await hunks(client, done):
        await client.call("tare/review/undo", turn=done, path="a.txt", hunk=hunk["id"])
    assert client.buffers[uri] == "typed\n" + TEXT
    assert await states(client, done) == {"a.txt": "undone"}


@pytest.mark.parametrize("at_once", [True, False])
async def test_folders_that_were_made_for_undone_files_go_with_them(tare, fake, root, at_once):
    (root / "old").mkdir()
    write = "write", {"path": "pkg/deep/a.py", "content": "a\n"}
    made = "bash", {"command": "mkdir -p lib/x; echo b > lib/x/b; echo c > lib/c; echo d > old/d"}
    done = await turn(tare, fake, write, made)
    for path in [None] if at_once else ["lib/x/b", "pkg/deep/a.py", "lib/c", "old/d"]:
        await tare.call("tare/review/undo", turn=done, path=path)
    assert [it.name for it in root.rglob("*")] == ["old"]


def bash(command):
    return "bash", {"command": command}


def on_disk(root):
    return {it.name: it.read_bytes() for it in root.rglob("*") if it.is_file()}


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "commands",
    [
        ["gzip -c notes/a > out; rm notes/a"],
        ["gzip -c notes/a > out", "rm notes/a"],
        ["mv notes/a out"],
        ["cat notes/a >> old; rm notes/a"],
    ],
)
async def test_an_only_copy_is_undone_only_anyway(tare, fake, root, commands, named):
    (root / "notes").mkdir()
    for name, text in {".gitignore": "notes/\n", "notes/a": TEXT, "old": "first\n"}.items():
        (root / name).write_text(text)
    done = await turn(tare, fake, bash(commands[0]))
    for command in commands[1:]:
        fake.say(calls=[bash(command)])
        await tare.send("Clean up")
    (file,), before = (await tare.call("tare/review/list", turn=done))["files"], on_disk(root)
    assert "all that is left of notes/a" in file["detail"]
    told = (await tare.send(f"/changes {done} undo {file['path'] * named}"))["message"]
    assert on_disk(root) == before
    await tare.send(told.rpartition(": ")[2])
    assert on_disk(root) == {".gitignore": b"notes/\n", "old": b"first\n"}


@pytest.mark.parametrize("seed", range(6))
async def test_undoing_all_goes_back_to_what_was_last_kept(tare, fake, root, seed):
    draw = random.Random(seed)
    (root / "a").write_text(TEXT)
    kept = on_disk(root)
    for step in range(8):
        name, line = draw.choice("ab"), draw.choice([1, 2, 3, 20])
        change = f"sed -i '{line}s/.*/step {step}\\nmore {step}/' {name}"
        other = draw.choice([change] * 4 + [f"rm {name}"])
        done = await turn(tare, fake, bash(other if name in on_disk(root) else f"seq 30 > {name}"))
        if step in (1, 4) or (step == 2 and seed % 2):
            await tare.send(f"/changes {done} keep" if step == 2 else "/changes keep")
            kept = on_disk(root)
    await tare.send("/changes undo")
    assert on_disk(root) == kept


async def test_a_kept_hunk_outlives_a_later_change_and_its_neighbour_does_not(tare, fake, root):
    done = await two_hunks(tare, fake, root)
    first, _ = await hunks(tare, done)
    await tare.call("tare/review/keep", turn=done, path="a.txt", hunk=first["id"])
    await turn(tare, fake, edit("a.txt", "fünf\n", "cinq\n"), edit("a.txt", "line 31\n", "x\n"))
    await tare.send("/changes undo")
    assert (root / "a.txt").read_text() == TEXT.replace("line 5\n", "five\nfünf\n")


async def test_a_file_that_was_moved_and_edited_is_undone_as_one(tare, fake, root):
    (root / "a").write_text(TEXT)
    await turn(tare, fake, bash("mv a b"), bash("sed -i 3d b"))
    await tare.send("/changes undo b")
    assert on_disk(root) == {"a": TEXT.encode()}


@pytest.mark.parametrize("command", ["mv a b", "sed 3d a > b; rm a"])
async def test_half_a_move_is_not_undone(tare, fake, root, command):
    (root / "a").write_text(TEXT)
    await turn(tare, fake, bash(command))
    (root / "a").write_text("mine\n")
    assert "it holds what a held" in (await tare.send("/changes undo b"))["message"]
    assert "b" in on_disk(root)


async def test_what_changed_during_a_command_is_marked(tare, fake, root):
    for name in "ab":
        (root / name).write_text(TEXT)
    await turn(tare, fake, edit("a", "line 5\n", ""), bash("echo more >> b"))
    files = (await tare.call("tare/review/list"))["files"]
    assert [it["detail"] for it in files] == ["+0 −1", "+1 −0, during a command"]
    assert "so maybe yours: b." in (await tare.send("/changes undo"))["message"]


async def test_what_could_not_be_put_back_can_be_tried_again(tare, fake, root):
    await turn(tare, fake, bash("seq 9 > a"))
    made = on_disk(root)
    await tare.send("/changes undo")
    (root / "a").write_text("in the way\n")
    assert "conflicts" in (await tare.send("/undo"))["message"]
    (root / "a").unlink()
    await tare.send("/undo")
    assert on_disk(root) == made


async def test_a_name_that_begins_with_an_at_sign_is_taken_literally_first(tare, fake, root):
    await turn(tare, fake, bash("echo 1 > @a; echo 2 > a"))
    await tare.send("/changes undo @a")
    assert list(on_disk(root)) == ["a"]


async def test_a_change_to_an_ignored_file_is_not_denied(tare, fake, root):
    (root / ".gitignore").write_text("a\n")
    (root / "a").write_text(TEXT)
    fake.say(calls=[bash("echo oops > a")])
    await tare.send("Go")
    assert "/diff lists" in (await tare.send("/changes"))["message"]


async def test_undoing_all_again_does_not_undo_the_undo(tare, fake, root):
    await two_hunks(tare, fake, root)
    mine = (root / "a.txt").read_text().replace("fünf", "mine")
    (root / "a.txt").write_text(mine)
    for _ in range(2):
        await tare.send("/changes undo")
        assert (root / "a.txt").read_text() == TEXT.replace("line 5\n", "five\nmine\n")


@pytest.mark.parametrize("back", [["/rewind {} --files"], ["/rewind {} --files", "/undo"]])
async def test_a_rewind_of_something_else_leaves_a_keep_in_force(tare, fake, root, back):
    (root / "a").write_text(TEXT)
    await turn(tare, fake, bash("sed -i '5a kept' a"))
    await tare.send("/changes keep")
    kept = on_disk(root)
    await turn(tare, fake, bash("sed -i '6,7c second' a"))
    await turn(tare, fake, bash("sed -i 30d a"))
    message = [it["id"] for it in tare.items if it["kind"] == "user"][-1]
    for typed in (*back, "/changes undo"):
        await tare.send(typed.format(message))
    assert on_disk(root) == kept


async def test_what_the_sessions_list_has_kept_is_kept_in_each_turns(tare, fake, root):
    turns = [await turn(tare, fake, bash(it)) for it in ("seq 9 > a", "sed -i 3d a")]
    await tare.send("/changes keep")
    assert [await states(tare, it) for it in turns] == [{"a": "kept"}] * 2


async def test_a_second_move_is_undone_as_far_as_the_kept_one(tare, fake, root):
    (root / "a").write_text(TEXT)
    await turn(tare, fake, bash("mv a b"))
    await tare.send("/changes keep")
    await turn(tare, fake, bash("mv b c"))
    await tare.send("/changes undo")
    assert on_disk(root) == {"b": TEXT.encode()}


async def test_undoing_all_after_one_turns_undo_gives_the_original(tare, fake, root):
    (root / "a").write_text(TEXT)
    await turn(tare, fake, bash(r"sed -i '2c one\ntwo' a"))
    done = await turn(tare, fake, bash("sed -i 1,2d a"))
    for typed in (f"/changes {done} undo", "/changes undo"):
        await tare.send(typed)
    assert (root / "a").read_text() == TEXT


@pytest.mark.parametrize("changed", [slice(9, 11), slice(12, 14)])
async def test_a_deletion_that_is_partly_back_is_not_undone_again(tare, fake, root, changed):
    (file := root / "a.txt").write_text(TEXT)
    first = await turn(tare, fake, edit("a.txt", "".join(LINES[9:13]), LINES[9]))
    await tare.call("tare/review/undo", turn=first)
    await turn(tare, fake, edit("a.txt", "".join(LINES[changed]), "new\n"))
    before = file.read_text()
    await tare.call("tare/review/undo", turn=first)
    assert file.read_text() == before


@pytest.mark.parametrize("old", ["    return None\n", "    log(x)\n    return None\n"])
async def test_a_replacement_is_undone_though_the_user_typed_its_old_line_below(
    tare, fake, root, old
):
    (file := root / "a.py").write_text(f"def f(x):\n{old}")
    await turn(tare, fake, edit("a.py", old, "    raise ValueError(x)\n"))
    typed = "    if x is None:\n    return None\n"
    file.write_text(file.read_text() + typed)
    await tare.send("/changes undo a.py")
    assert file.read_text() == f"def f(x):\n{old}{typed}"


async def test_a_name_with_spaces_needs_no_quotes(tare, fake, root):
    await turn(tare, fake, ("write", {"path": "my old notes.txt", "content": "a\n"}))
    await tare.send("/changes undo my old notes.txt")
    assert not (root / "my old notes.txt").exists()
