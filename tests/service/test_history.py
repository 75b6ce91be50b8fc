"""Rewinding, forking, handing off, and the archive."""

import shutil
from pathlib import Path

import pytest

from tare.schema.errors import TareError
from tare.service.commands import COMMANDS

FIXTURE = Path(__file__).parent.parent / "store" / "format-1"


async def pick(tare, sent, words):
    (item,) = (it for it in sent["menu"]["items"] if words in it["label"])
    return await tare.send(item["send"])


async def test_rewinding_takes_back_edits_and_commands_but_not_the_users_own(tare, fake, root):
    lines = [f"line {n}\n" for n in range(20)]
    (root / "a.txt").write_text("".join(lines))
    (root / ".gitignore").write_text("build.log\n")
    await tare.send("Hello")

    def edit_meanwhile(approval):
        (root / "mine.txt").write_text(f"typed during approval {len(tare.approvals)}\n")
        return "once"

    tare.answer = edit_meanwhile
    fake.say(calls=[("read", {"path": "a.txt"})])
    fake.say(calls=[("edit", {"path": "a.txt", "old_text": "line 2\n", "new_text": "agent\n"})])
    fake.say(calls=[("bash", {"command": "echo made > b.txt"})])
    fake.say(calls=[("write", {"path": "build.log", "content": "ignored\n"})])
    await tare.send("Change things")
    (root / "a.txt").write_text((root / "a.txt").read_text().replace("line 17", "user"))
    diff = (await tare.send("/diff"))["message"]
    assert "+agent" in diff
    assert "+made" in diff
    assert "typed" not in diff

    choice = await pick(tare, await tare.send("/rewind"), "Change things")
    done = await pick(tare, choice, "files")
    assert done["draft"] == "Change things"
    assert not (root / "build.log").exists()
    assert (root / "a.txt").read_text() == "".join(lines).replace("line 17", "user")
    assert not (root / "b.txt").exists()
    assert (root / "mine.txt").read_text() == "typed during approval 3\n"
    assert tare.texts("user") == ["Hello"]


async def test_a_rewind_never_brings_an_excluded_block_back_and_the_tree_shows_all(tare, fake):
    for text in ("hunter2", "second", "third"):
        await tare.send(text)
    first, second, _ = await tare.blocks("user")
    await tare.exclude(first["id"])
    await tare.send(f"/rewind {second['id']}")
    await tare.send("instead")
    assert not any(word in fake.requests[-1].text for word in ("hunter2", "third"))
    nodes = (await tare.call("tare/session/tree"))["nodes"]
    depths = {node["label"]: node["depth"] for node in nodes}
    assert (depths["instead"], depths["third"], depths[f"excluded {first['id']}"]) == (0, 1, 1)


async def test_a_fork_keeps_exclusions_and_reasoning_and_leaves_its_source_alone(tare, fake):
    fake.say("One.", "Hm.", [("bash", {"command": "seq 100000 200000"})])
    for text in ("first", "hunter2", "later"):
        await tare.send(text)
    await tare.exclude((await tare.block("user", "hunter2"))["id"])
    source, stored = tare.log, tare.log.path.read_bytes()
    sent = await tare.send(f"/fork {(await tare.blocks('assistant'))[-2]['id']}")
    assert source.path.read_bytes() == stored
    await tare.request("tare/session/delete", {"sessionId": source.id})
    await tare.open(sent["switchTo"])
    await tare.send("forked")
    assert tare.texts("user") == ["first", "hunter2", "forked"]
    assert "hunter2" not in fake.requests[-1].text
    assert "Hm." in fake.requests[-1].text
    assert "150000" in (await tare.text_of(await tare.block("toolResult")))["whole"]


async def test_a_handoff_starts_afresh_from_the_edited_brief(tare, fake, root):
    (root / "AGENTS.md").write_text("Use tabs.\n")
    (root / "pinned.py").write_text("pinned = 1\n")
    await tare.send("/pin pinned.py:1")
    await tare.send("old talk")
    await tare.send("hunter2")
    await tare.exclude((await tare.block("user"))["id"], "file:AGENTS.md")
    fake.say("The brief.")
    editable = (await tare.send("/handoff add tests"))["editable"]
    assert "old talk" in fake.requests[-1].text
    assert "add tests" in fake.requests[-1].text
    assert "hunter2" not in fake.requests[-1].text
    sent = await tare.send(f"{editable['submit']}\n{editable['text']} Edited.")
    await tare.open(sent["switchTo"])
    await tare.send(sent["draft"])
    request = fake.requests[-1].text
    assert "The brief. Edited." in request
    assert "pinned = 1" in request
    assert not any(words in request for words in ("old talk", "Use tabs"))
    assert tare.status["title"] == "add tests"


async def test_refining_branches_only_once_the_rewrite_is_accepted(tare, fake):
    for text in ("Write a parser", "No, in Rust", "hunter2"):
        await tare.send(text)
    await tare.exclude((await tare.block("user"))["id"])
    fake.say("Write a parser in Rust")
    editable = (await pick(tare, await tare.send("/refine"), "Write a parser"))["editable"]
    assert "No, in Rust" in fake.requests[-1].text
    assert "hunter2" not in fake.requests[-1].text
    assert len(tare.texts("user")) == 3
    await tare.send(f"{editable['submit']}\n{editable['text']}")
    assert tare.texts("user", "assistant") == ["Write a parser in Rust", "OK."]


async def test_search_covers_excluded_compacted_and_cut_text_in_every_session(tare, fake):
    fake.say(calls=[("bash", {"command": "seq 100000 200000"})])
    await tare.send("Die STRASSE\nist naß")
    first, message = tare.session, await tare.block("user")
    await tare.compact()
    await tare.exclude(message["id"])
    await tare.new()

    async def search(text):
        hits = (await tare.request("tare/session/search", {"text": text}))["hits"]
        return [(hit["sessionId"], hit["role"]) for hit in hits]

    assert await search("straße ist") == [(first, "you")]
    assert await search("150000") == [(first, "tool")]
    await tare.send("Another Straße ist here")
    assert await search("straße ist") == [(tare.session, "you"), (first, "you")]
    found = await pick(tare, await tare.send("/search naß"), "STRASSE")
    assert (found["switchTo"], found["reveal"]) == (first, message["id"])


async def test_sessions_are_listed_renamed_and_deleted_with_all_their_files(tare, fake):
    draft = await tare.request("tare/session/new", {"draft": True})
    fake.say(calls=[("delegate", {"task": "Look"}), ("bash", {"command": "seq 100000 200000"})])
    await tare.send("The first words")

    async def titles():
        return [row["title"] for row in (await tare.request("tare/session/list", {}))["sessions"]]

    assert await titles() == ["The first words"]
    await tare.send("/rename Better")
    await tare.request("tare/session/rename", {**draft, "title": "No longer a draft"})
    assert sorted(await titles()) == ["Better", "No longer a draft"]
    folder, doomed = tare.log.path.parent, tare.session
    gone = await pick(tare, await tare.send("/delete"), "for good")
    assert gone["switchTo"] != doomed
    assert await titles() == ["No longer a draft"]
    assert list(folder.glob(f"{doomed}*")) == []


@pytest.mark.parametrize("argument", ["", "nonsense 12", "9999"])
async def test_every_command_answers_or_says_what_is_wrong(tare, argument):
    await tare.send("Hello")
    for name in COMMANDS:
        try:
            assert (await tare.send(f"/{name} {argument}"))["stopReason"] == "endTurn"
        except TareError as error:
            assert "fault of its own" not in str(error)


async def test_commands_are_completed_and_a_path_is_no_command(tare, fake, root):
    (root / "read me.md").write_text("")

    async def complete(text):
        return [
            it["text"] for it in (await tare.request("tare/chat/complete", {"text": text}))["items"]
        ]

    assert await complete("/co") == ["/context", "/compact", "/cost", "/copy"]
    assert await complete("/mode pl") == ["plan"]
    assert await complete("see @rea") == ['@"read me.md"']
    with pytest.raises(TareError, match="Did you mean /compact"):
        await tare.send("/compcat")
    await tare.send("/usr/bin/env is missing")
    assert "/usr/bin/env is missing" in fake.requests[-1].text


async def test_an_unknown_id_excludes_nothing(tare):
    await tare.send("Hello")
    with pytest.raises(TareError, match="no block “99”"):
        await tare.exclude((await tare.block("user"))["id"], "99")
    assert (await tare.block("user"))["state"] == "included"


async def test_a_session_of_format_1_opens_whole_and_takes_a_turn(tare, fake):
    shutil.copytree(FIXTURE, tare.app.bench.archive.folder)
    await tare.open("format1")
    assert tare.log.warnings == []
    assert len({entry.type for entry in tare.log.entries}) == 18
    states = {block["state"] for block in await tare.blocks()}
    assert states == {"included", "excluded", "pruned", "compacted", "dropped"}
    assert (await tare.text_of(await tare.block("toolResult", "seq")))["whole"].endswith("\n2500\n")
    assert (await tare.send("Still here?"))["text"] == "OK."


async def test_recall_and_diff_reach_across_a_handoff(tare, fake, root):
    fake.say(calls=[("write", {"path": "a.txt", "content": "first\n"})])
    await tare.send("the port is 4711")
    await tare.send("the port was hunter2")
    kept, gone = [it["id"] for it in await tare.blocks("user")]
    await tare.exclude(gone)
    await tare.open((await tare.send("/handoff --start more\nA brief."))["switchTo"])
    calls = [{"query": "the port"}, {"id": f"^{kept}"}, {"id": f"^{gone}"}, {"id": "^^1"}]
    fake.say(calls=[("recall", arguments) for arguments in calls])
    fake.say(calls=[("write", {"path": "b.txt", "content": "second\n"})])
    await tare.send("Go")
    results = [(await tare.text_of(it))["text"] for it in await tare.blocks("toolResult", "recall")]
    assert results[:2] == [f"id ^{kept} (user) at 0: the port is 4711", "the port is 4711"]
    assert "excluded" in results[2]
    assert "There is no id" in results[3]
    assert "hunter2" not in fake.requests[-1].text
    diff = (await tare.send("/diff"))["message"]
    assert "+first" in diff
    assert "+second" in diff


async def test_a_fork_keeps_what_a_later_release_wrote(tare):
    await tare.send("Hello")
    last = tare.log.entries[-1].id
    with tare.log.path.open("a") as file:
        for n, rest in enumerate(['"later", "news": [1]', '"user", "text": "x", "mood": 2'], last):
            file.write(f'{{"id": {n + 1}, "parent": {n}, "time": 1, "type": {rest}}}\n')
    await tare.open((await tare.send("/fork"))["switchTo"])
    later, known = tare.log.chained([last + 1, last + 2])
    assert (later["news"], known["mood"], known["parent"]) == ([1], 2, last + 1)
