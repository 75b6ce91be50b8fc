"""What the inspector tells a newcomer."""

import json
import re
import threading

import pytest

from tare.lsp.inspections import SentInspections
from tare.models import tokenizers
from tare.schema.entries import Compaction, Note, Outcome, UserMessage
from tare.service import inspecting
from tare.service.views.actions import file_actions
from tare.service.views.files import weigh_file
from tare.service.views.naming import Name
from tare.service.wire.base import SessionRef
from tests.service.spending import read_files, write_files


async def imported(tare, folder, *calls):
    """A transcript of Claude Code from another machine, with one turn of these calls."""
    said = [("user", "Have a look")]
    for at, (name, arguments) in enumerate(calls):
        use = {"type": "tool_use", "id": f"t{at}", "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": f"t{at}", "content": "text"}
        said += [("assistant", [use]), ("user", [result])]
    records = (
        {
            "type": role,
            "uuid": f"u{at}",
            "parentUuid": f"u{at - 1}" if at else None,
            "sessionId": "s",
            "cwd": folder,
            "message": {"id": f"m{at}", "role": role, "model": "claude", "content": content},
        }
        for at, (role, content) in enumerate(said)
    )
    file = tare.root.parent / "transcript.jsonl"
    file.write_text("".join(f"{json.dumps(it)}\n" for it in records))
    await tare.open((await tare.request("tare/session/import", {"path": str(file)}))["sessionId"])


async def test_the_gauge_ends_where_tare_compacts(tare, fake, home):
    with (home / "config.toml").open("a") as config:
        config.write("\n[context]\nbudget = 100_000\n")
    await tare.send("Why is the sky blue?")
    seen = await tare.inspect()
    assert (seen["limit"], seen["title"]) == (95_000, "Why is the sky blue?")
    assert f"{seen['estimated']:,} / 95,000 tokens (" in seen["headline"]
    assert seen["limitText"].startswith("At 95,000 Tare compacts")


@pytest.mark.parametrize(
    ("folder", "slash"), [("/Users/me/my shop (old)", "/"), ("C:\\Users\\me\\shop", "\\")]
)
async def test_an_imports_paths_are_relative_to_its_own_folder(tare, folder, slash):
    file = slash.join([folder, "src", "cart.py"])
    await imported(
        tare,
        folder,
        ("Bash", {"command": f'cd "{folder}" && wc "{file}" "{folder}" "{folder}2"'}),
        ("Read", {"file_path": "/etc/hosts"}),
        ("Read", {"file_path": file, "offset": 10, "limit": 5}),
        ("Edit", {"file_path": file, "old_string": "a", "new_string": "b"}),
    )
    calls, results = await tare.blocks("toolCall"), await tare.blocks("toolResult")
    assert [it["label"] for it in calls] == [it["label"] for it in results]
    assert calls[0]["label"] == f'Bash wc "src{slash}cart.py" "." "{folder}2"'
    assert [(it["label"], it["path"], it["ending"]) for it in calls[2:]] == [
        ("Read src/cart.py:10-14", "src/cart.py", "cart.py:10-14"),
        ("Edit src/cart.py", "src/cart.py", "cart.py"),
    ]
    undo = (await tare.exclude(results[2]["id"]))["undo"]
    assert undo["label"] == "Undo the exclusion of cart.py:10-14"
    assert undo["send"] == "/undo"


async def test_a_command_of_codex_is_named_by_the_command_alone(tare):
    await imported(tare, "/shop", ("exec_command", {"cmd": "rg price src"}))
    assert [it["label"] for it in await tare.blocks("toolResult")] == ["rg price src"]


@pytest.mark.parametrize("depth", [0, 3, 60])
@pytest.mark.parametrize("limit", [20, 40, 120])
def test_a_label_that_is_cut_keeps_its_file_name(depth, limit):
    path = "folder/" * depth + "cart.py"
    label = Name(f"read {path}:1-9", path).within(limit)
    assert label.startswith("read ")
    assert label.endswith("cart.py:1-9")
    assert len(label) <= limit


async def test_blocks_add_up_by_file_and_by_turn_and_an_exclusion_moves_no_group(tare, fake):
    write_files(tare.root, 2)
    await read_files(tare, fake, [0, 1], "First")
    await read_files(tare, fake, [1], "Second")
    seen = await tare.inspect()
    assert [(it["id"], it["count"]) for it in seen["files"]] == [("f1.py", 4), ("f0.py", 2)]
    assert [it["label"] for it in seen["turns"]] == ["Turn 1: First", "Turn 2: Second"]
    assert sum(it["sentTokens"] for it in seen["turns"]) == seen["sections"][-1]["sentTokens"]

    sent, session = SentInspections(), SessionRef(session_id=tare.session)
    revision = sent.since(None, await inspecting.inspect(tare.app, session)).revision
    reads = await tare.blocks("toolResult", "f1.py")
    assert (reads[0]["status"], reads[0]["toggleLabel"]) == ("sent", "Exclude")
    after = await tare.exclude(*(it["id"] for it in reads))
    assert [it["id"] for it in after["files"]] == ["f1.py", "f0.py"]
    assert after["undo"]["label"] == "Undo the exclusion of 2 blocks"
    await tare.restart()  # What was amended equals what is made afresh.
    afresh = await tare.inspect()
    assert all(afresh[it] == after[it] for it in ("blocks", "sections", "files", "turns"))
    changed = sent.since(revision, await inspecting.inspect(tare.app, session))
    assert changed.partial
    assert [it.id for it in changed.files] == ["f1.py"]
    assert {(it.status, it.toggle_label) for it in changed.blocks if it.kind == "toolResult"} == {
        ("not sent", "Include")
    }


async def test_a_pin_keeps_its_name_and_says_how_to_remove_it(tare):
    path = f"{'deep/' * 30}my notes.md"
    (tare.root / path).parent.mkdir(parents=True)
    (tare.root / path).write_text("one\ntwo\n")
    await tare.send(f"/pin {path}:1-1")
    assert (await tare.block("pin"))["label"].endswith("…/my notes.md:1-1")
    assert (await tare.inspect())["undo"] is None
    await tare.send((await tare.block("pin"))["unpin"])
    assert not [it for it in await tare.blocks() if it["unpin"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "a.py"}, "because the model gets it with line numbers."),
        ({"path": "a.py", "content": 'x = "a"\n' * 200}, "as escaped JSON."),
        ({"path": "a.py", "limit": 10}, " in the context"),
    ],
)
async def test_hover_says_why_a_file_weighs_more_in_the_context(tare, fake, arguments, cause):
    if "content" not in arguments:
        (tare.root / "a.py").write_text("x = 1\n" * 200)
    fake.say(calls=[("write" if "content" in arguments else "read", arguments)])
    await tare.send("Go")
    weight = await weigh_file(await tare.app.agent(tare.session), tare.root / "a.py")
    assert weight.text.endswith(cause)


async def test_a_preview_says_what_goes_and_shows_the_ledger(tare, fake):
    write_files(tare.root, 6)
    await read_files(tare, fake, range(6), "Never touch the invoices")
    before = await tare.blocks()
    fake.say("The summary.")
    preview = (await tare.send("/compact --preview"))["editable"]
    await tare.send(f"{preview['submit']}\n{preview['text']}")
    ids = {it["id"] for it in await tare.blocks() if it["state"] == "compacted"}
    weight = sum(it["sentTokens"] for it in before if it["id"] in ids)
    assert preview["about"].startswith(f"What goes: {len(ids)} blocks of {weight:,} tokens.")
    assert "tool: read f0.py" in preview["about"]
    assert preview["about"].endswith((await tare.text_of(await tare.block("ledger")))["text"])
    assert (await tare.inspect())["undo"]["label"] == "Undo the compaction"


@pytest.fixture
def endless_count(monkeypatch):
    """A long text is not counted before the test is over."""
    over, count = threading.Event(), tokenizers._Counter.count
    monkeypatch.setattr(
        tokenizers._Counter,
        "count",
        lambda self, text: (len(text) < 100_000 or over.wait()) and count(self, text),
    )
    yield
    over.set()


async def test_a_change_does_not_wait_for_a_long_session_to_be_counted(tare, endless_count):
    log = tare.app.bench.archive.draft()
    log.save([UserMessage(id=n, parent=n - 1 or None, text=f"word{n} " * 30_000) for n in (1, 2)])
    await tare.open(log.id)
    for command in ("/exclude 1", "/include 1"):
        told = (await tare.send(command))["message"]
        assert "still weighing" in told
        assert "tokens" not in told


async def test_a_stub_names_no_guessed_weight(tare, endless_count):
    log, outcome = tare.app.bench.archive.draft(), Outcome(text="word " * 90_000)
    log.save([Note(id=1, kind="command", label="make", outcome=outcome)])
    await tare.open(log.id)
    await tare.exclude("1")
    assert tare.log.entries[-1].stubs["1"].text == "[command and output excluded by user]"


async def test_nothing_waits_for_the_count_of_what_is_no_longer_sent(tare, endless_count):
    log = tare.app.bench.archive.draft()
    summary = Compaction(id=2, parent=1, summary="Words.", covers=(1,), sources=("1",))
    log.save([UserMessage(id=1, text="word " * 90_000), summary])
    await tare.open(log.id)
    assert (await tare.send("And now? " * 500))["text"] == "OK."
    said = (await tare.blocks("user"))[-1]["id"]
    assert "frees" in (await tare.send(f"/forecast {said}"))["message"]
    assert "Nothing looks worth" in (await tare.send("/trim"))["message"]
    assert "The next request" in (await tare.send(f"/exclude {said}"))["message"]


async def test_code_actions_do_not_wait_for_the_count_and_say_so(tare, root, endless_count):
    (root / "a.py").write_text("one = 1\n" * 200)
    log = tare.app.bench.archive.draft()
    log.save([UserMessage(id=1, text="word " * 90_000)])
    await tare.open(log.id)
    await tare.send("/pin a.py")
    agent = await tare.app.agent(log.id)
    offered = await file_actions(agent, root / "a.py", (1, 1), selected=False)
    assert re.match(r"Tare: exclude .* \(~[\d,]+ tokens\)", offered[0].title)
