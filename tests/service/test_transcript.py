"""What the transcript shows of calls, prices and errors."""

import asyncio
import difflib
import os
import shlex

import pytest

from tare.service.views.diffs import numbered, opening
from tests.client import REFUSED
from tests.importers.samples import Codex, Pi, write


def rows(tare):
    return [item["call"] for item in tare.items if item["call"]]


def bash(printed, code=0):
    return "bash", {"command": f"sh -c {shlex.quote(f'cat {printed}; exit {code}')}"}


async def run(tare, fake, *calls):
    fake.say(calls=list(calls))
    fake.say("Done.")
    await tare.send("Go")
    return rows(tare)


NOISE = "collecting\n" * 30
WARNINGS = "a.c:3:1: error: y\n".join(["a.c:{}:1: warning: unused\na.c:{}:1: note: here\n"] * 2)


@pytest.mark.parametrize(
    ("printed", "code", "verdict", "shown"),
    [
        ("FAILED t.py::a - boom\n=== 3 failed, 9 passed in 1s ===", 1, "3 failed", "t.py::a"),
        ("=== 9 passed in 1s ===", 0, "9 passed", ""),
        ("Test Suites: 1 failed\nTests: 2 failed, 7 passed\nTime: 1 s", 1, "2 failed", "Tests: 2"),
        ("test result: ok. 4 passed; 0 failed\ntest result: ok. 2 passed", 0, "6 passed", ""),
        ("FAILED (failures=2, errors=1)", 1, "2 failed, 1 error", "FAILED"),
        (
            "Traceback (most recent call last):\nKeyError: 'x'\n" + NOISE,
            1,
            "exit code 1",
            "KeyError",
        ),
        ("9 passed\nsomething odd", 3, "exit code 3", "something odd"),
        ("", 0, "30 lines", ""),
        ("Tests: 9 passed, 9 total\nSnapshots: 3 passed, 3 total", 0, "9 passed", ""),
        ("Test Suites: 1 failed, 1 passed\nTests: 9 passed, 9 total", 0, "32 lines", ""),
        ("abc123 Fix 3 errors\n71 errors are now typed", 0, "32 lines", ""),
        ("  1 failed\n    a.spec.ts\n  3 passed (5s)", 1, "1 failed", "a.spec.ts"),
        ("3 passing\n1 failing\n  AssertionError: x\n" + NOISE, 1, "1 failed", "AssertionError"),
        ("not ok 1 - adds\n# pass 1\n# fail 1\n# skipped 0", 1, "1 failed", "adds"),
        ("--- FAIL: TestA\n    a_test.go:6: got 1\nFAIL\nFAIL\tx", 1, "exit code 1", "got 1"),
        ("thread 'a' panicked at a.rs:1:1:\nboom\n" + NOISE, 101, "exit code 101", "boom"),
        (
            WARNINGS.format(1, 2, 4, 5),
            2,
            "exit code 2",
            "error: y",
        ),
    ],
)
async def test_a_command_is_one_row_that_shows_its_error(
    tare, fake, root, printed, code, verdict, shown
):
    (root / "out").write_text(NOISE + printed)
    (row,) = await run(tare, fake, bash("out", code))
    assert row["title"].endswith(f": {verdict}")
    assert row["status"] == ("failed" if code else "done")
    assert shown in row["excerpt"]
    assert bool(shown) == bool(row["excerpt"])
    (result,) = (it for it in tare.items if it["id"] == row["result"])
    assert result["text"].strip() == (NOISE + printed).strip()
    assert row["tokens"] == result["tokens"] + next(i["tokens"] for i in tare.items if i["call"])


async def test_reads_in_a_row_are_a_group_and_a_failure_stands_apart(tare, fake, root):
    (root / "core.py").write_text("x = 1\n" * 900)
    found = await run(
        tare,
        fake,
        ("read", {"path": "core.py", "limit": 400}),
        ("grep", {"pattern": "nowhere"}),
        ("read", {"path": str(root / "core.py"), "offset": 899}),
        ("read", {"path": "cor.py"}),
    )
    assert [it["title"] for it in found] == [
        "read core.py, lines 1–400",
        "grep nowhere: nothing found",
        "read core.py, lines 899–900",
        "read cor.py: failed",
    ]
    assert [bool(it["group"]) for it in found] == [True, True, True, False]
    assert found[0]["groupTitle"] == "read 1 file, searched once"
    assert found[3]["excerpt"] == "cor.py does not exist. Check the path. Did you mean core.py?"
    assert "Continue with offset" in fake.requests[-1].text
    assert "Continue with offset" not in str(tare.items)


async def test_what_is_written_for_the_model_is_not_shown(tare, fake, root):
    (root / "long").write_text("".join(f"{'word ' * (n % 17)}{n}\n" for n in range(5000)))
    await run(tare, fake, bash("long"))
    tare.answer = lambda asked: {"decision": "deny", "reason": "Use uv."}
    found = await run(tare, fake, ("bash", {"command": "pip install x"}))
    assert (found[-1]["status"], found[-1]["excerpt"]) == ("refused", "Use uv.")
    await tare.send("/mode plan")
    await tare.send("!echo hi")
    await tare.send("/retry")
    await tare.send("/retry")
    for words in ("recall id", "The user denied", "[The user ran]", "[Go on.]", "[Today is"):
        assert words in fake.requests[-1].text
        assert words not in str(tare.items)


async def test_the_model_and_the_price_of_the_whole_turn_appear_once(tare, fake, root):
    fake.say("Looking.", calls=[("find", {"pattern": "*"})])
    fake.say("More.", calls=[("find", {"pattern": "*"})])
    fake.say("Done.")
    await tare.send("Go")
    (priced,) = (it for it in tare.items if "$" in it["detail"])
    assert priced["text"] == "Done."
    assert priced["detail"].endswith(f"${tare.status['cost']:.3f}")
    await tare.send("/handoff Go on")
    assert [it["detail"] for it in tare.items if "$" in it["detail"]] == [priced["detail"]]


async def test_an_error_has_buttons_until_it_is_mended(tare, fake):
    for _ in range(8):
        fake.say(status=529, headers={"retry-after": "0"})
    with pytest.raises(REFUSED, match="after 8 attempts"):
        await tare.send("Go")
    assert len(tare.texts("event")) == 1
    assert [it["label"] for it in tare.items[-1]["actions"]] == ["Retry", "Choose a model"]
    await tare.send(tare.items[-1]["actions"][0]["send"])
    assert not any(it["actions"] for it in tare.items)


async def test_a_replaced_key_comes_before_the_refused_one_in_the_environment(
    tare, fake, monkeypatch
):
    fake.say(status=401)
    with pytest.raises(REFUSED, match="refused the API key"):
        await tare.send("Go")
    error = tare.items[-1]
    assert "tare login" not in error["text"]
    assert error["actions"][0]["label"] == "Replace the key"
    asked = await tare.send(error["actions"][0]["send"])
    refused = tare.app.bench.catalogue().endpoint(asked["provider"])
    key = fake.keys["messages"] = "sk-another-key-0123456789"
    await tare.request("tare/login", {"provider": asked["provider"], "key": key})
    assert (await tare.send(asked["then"]))["stopReason"] == "endTurn"
    monkeypatch.setenv(refused.key_env, "sk-a-third-key-0123456789")
    assert tare.app.bench.catalogue().endpoint(asked["provider"]).key == "sk-a-third-key-0123456789"


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            "See @src/cor.py.",
            "@src/cor.py matches no file, so it is not attached. Did you mean src",
        ),
        ('See @"my notes":3', "@my notes matches no file"),
        ("See @READM.md:3-4, ok", "@READM.md matches no file"),
        ("See @src/core.py", None),
        ("Ask @anna, me@x.md, @types/node, @pytest.fixture, @app.get('/a.html'), `@a.py`", None),
    ],
)
async def test_a_mention_that_matches_no_file_is_pointed_out(tare, fake, root, text, told):
    (root / "src").mkdir()
    (root / "src/core.py").write_text("x\n")
    await tare.send(text)
    assert [it[: len(told)] for it in tare.texts("event")] == [told] * bool(told)
    assert "matches no file" not in fake.requests[-1].text


async def test_stepping_through_the_modes_leaves_one_line_and_never_reaches_auto(tare):
    modes = []
    for _ in range(4):
        await tare.send("/mode next")
        modes.append(tare.status["mode"])
    assert modes == ["edits", "plan", "ask", "edits"]
    assert tare.texts("event") == ["Mode: edits."]


async def test_undo_takes_back_exclusions_one_by_one(tare):
    await tare.send("One")
    await tare.send("Two")
    for block in await tare.blocks("user"):
        await tare.exclude(block["id"])
    assert "exclusion of Two" in (await tare.send("/undo"))["message"]
    assert [it["state"] for it in await tare.blocks("user")] == ["excluded", "included"]
    await tare.send("Three")
    with pytest.raises(REFUSED, match="/undo exclusion takes back"):
        await tare.send("/undo")
    assert "exclusion of One" in (await tare.send("/undo exclusion"))["message"]


@pytest.mark.parametrize(
    "written", ['"my notes.md"', "'my notes.md'", "my\\ notes.md", "my notes.md"]
)
async def test_an_export_takes_a_quoted_path_and_overwrites_nothing(tare, fake, root, written):
    (root / "out").write_text("the whole output\n" * 400)
    await run(tare, fake, bash("out" + " /dev/null" * 20))
    await tare.send("A title: \x1b]0;x\x07")
    await tare.send("Private words")
    await tare.exclude((await tare.block("user"))["id"])
    await tare.send(f"/export {written}")
    text = (root / "my notes.md").read_text()
    assert text.count("the whole output") == 400
    assert f"\nsh -c 'cat out{' /dev/null' * 20}; exit 0'\n" in text
    assert "\x1b" not in text
    assert "Private words" not in text
    with pytest.raises(REFUSED, match="exists, so nothing was written"):
        await tare.send(f"/export {written}")
    completed = await tare.request("tare/chat/complete", {"text": '/pin "my n'})
    assert (completed["replaces"], completed["items"][0]["text"]) == ('"my n', '"my notes.md"')
    assert (await tare.send(f"/pin {written}:1-2"))["message"] == "Pinned my notes.md:1-2."
    assert "Unpinned" in (await tare.send(f"/unpin {written}"))["message"]


@pytest.mark.parametrize("then", ["/compact", "/fork"])
async def test_an_export_holds_nothing_that_is_kept_from_the_model(tare, fake, root, then):
    (root / ".env").write_text("TOKEN=Zq8vK2mPx7Lw9Rt4Yb6N\n")
    (root / "private").write_text("for my eyes\n")
    for typed in ("My password is hunter2", "!!cat private", "Use Zq8vK2mPx7Lw9Rt4Yb6N", "Go on"):
        await tare.send(typed)
    first = next(it for it in tare.items if it["kind"] == "user")
    fake.say("The password is hunter2.")
    if other := (await tare.send(then)).get("switchTo"):
        await tare.open(other)
    await tare.exclude(first["id"])
    await tare.send("/export out.md")
    text = (root / "out.md").read_text()
    assert "Use [redacted]" in text
    assert not [it for it in ("hunter2", "my eyes", "Zq8v") if it in text]


async def test_an_exports_heading_does_not_break_off_within_a_secret(tare, root):
    (root / ".env").write_text("DB_PASSWORD=correct-horse-battery-staple\n")
    await tare.send("Please connect to the staging database using correct-horse-battery-staple")
    await tare.send("/export out.md")
    assert "correct" not in (root / "out.md").read_text()


async def test_an_export_keeps_words_that_only_look_like_the_start_of_a_secret(tare, root, fake):
    (root / ".env").write_text("DB_PASSWORD=correct-horse-battery-staple\n")
    command = f"echo {'x' * 60} correct-horse-battery-staple"
    fake.say("That is correct… and so is the music…", calls=[("bash", {"command": command})])
    await tare.send("Is the magic… correct…?")
    await tare.send("/export out.md")
    text = (root / "out.md").read_text()
    assert "\nIs the magic… correct…?\n" in text
    assert "That is correct… and so is the music…" in text
    assert "correct-" not in text


async def test_a_long_outputs_lines_are_counted_before_it_is_cut(tare, fake):
    fake.say(calls=[("bash", {"command": "seq 30000"})])
    await tare.send("Count")
    assert [it["call"]["title"] for it in tare.items if it["call"]] == ["seq 30000: 30,000 lines"]


async def test_copy_clear_and_resume(tare, fake):
    fake.say("The answer.")
    await tare.send("Ask")
    first = tare.session
    assert (await tare.send("/copy"))["clipboard"] == "The answer."
    await tare.open((await tare.send("/clear"))["switchTo"])
    assert not tare.items
    assert (await tare.send(f"/resume {first}"))["switchTo"] == first
    assert [it["label"] for it in (await tare.send("/resume"))["menu"]["items"]] == ["Ask"]


async def test_a_client_hears_of_another_ones_rename_and_deletion(tare, connect):
    await tare.send("Hello")
    other = await connect()
    for typed in ("/rename Better", "/delete --yes"):
        await other.request("tare/session/list", {})
        other.news.clear()
        await tare.send(typed)
        await other.until(lambda: "tare/session/listChanged" in dict(other.news))


async def test_a_call_is_open_in_each_client_until_its_process_is_killed(tare, connect, fake, root):
    os.mkfifo(root / "gate")
    other = await connect()
    await other.open(await tare.new())
    fake.say(calls=[("bash", {"command": "echo begun; cat gate"}), ("bash", {"command": "id"})])
    sent = await other.start("Go")
    await other.until(lambda: "begun\n" in other.texts("output"))
    await tare.until(lambda: len(rows(tare)) == 2)
    assert [row["title"] for row in rows(tare)][1:] == ["id: in another window"]
    assert not tare.texts("toolResult")
    sent.cancel()
    other.process.kill()
    await tare.until(lambda: [row["status"] for row in rows(tare)] == ["stopped"] * 2)

    asked = asyncio.Event()
    tare.answer = lambda _: asked.wait()
    fake.say(calls=[("write", {"path": "a.txt", "content": "a"})])
    heard = len(tare.news)
    sent = await tare.start("/retry")
    await tare.until(lambda: rows(tare)[-1]["status"] == "asking")
    assert [row["status"] for row in rows(tare)] == ["stopped", "stopped", "asking"]
    assert "gate'" not in str([it.get("placed") for _, it in tare.news[heard:]])
    await tare.cancel()
    await sent


def test_a_diffs_lines_have_the_numbers_that_they_have_in_the_files():
    old = [f"{n}\n" for n in range(60)] + ["-- a/comment\n", "@@ odd\n"]
    new = ["++ b/first\n", *old[:20], *old[23:60], "@@ odd\n"]
    diff = "".join(difflib.unified_diff(old, new, "a/x.sql", "b/x.sql"))
    for lines in (numbered(diff), numbered(opening(diff, 120))):
        assert [it.text for it in lines if it.kind == "file"] == ["x.sql"]
        for line in (it for it in lines if it.kind in ("same", "added", "removed")):
            assert line.old or line.new
            assert not line.old or old[line.old - 1] == f"{line.text}\n"
            assert not line.new or new[line.new - 1] == f"{line.text}\n"


def codex(printed, command="ls"):
    return (
        *Codex.opening(),
        Codex.says("user", "Go"),
        Codex.runs("c", command),
        Codex.output("c", printed),
    )


def pi(printed, **fields):
    call = Pi.reply(Pi.call("c", "read", path="a"), stop="toolUse")
    result = Pi.result("c", printed)
    result["message"] |= fields
    return Pi.header(), Pi.user("Go"), call, result


HEAD = "Chunk ID: 1a\nWall time: 0.1 seconds\nProcess {}\nOriginal token count: 1\nOutput:\na"
REFUSAL = "The user doesn't want to proceed with this tool use. To go on, the user said:\nNot now"


@pytest.mark.parametrize(
    ("records", "title", "text"),
    [
        (codex(HEAD.format("exited with code 0")), "ls: 1 line", "a"),
        (codex(HEAD.format("running with session ID 7")), "ls: in the background", "a"),
        (codex(HEAD.format("exited with code 0"), "cat a"), "cat a: 1 line", "a"),
        (codex('{"output":"a","metadata":{"exit_code":0}}'), "ls: 1 line", "a"),
        (pi("[tool]\na\n\n[9 more lines. Use offset=3]"), "read a, lines 1–2", "[tool]\na"),
        (pi(REFUSAL, isError=True), "read a: you said no", "You denied this. Not now"),
    ],
)
async def test_an_import_is_told_without_its_agents_frames(tare, tmp_path, records, title, text):
    path = write(tmp_path / "in.jsonl", records)
    await tare.open((await tare.send(f"/import {path}"))["switchTo"])
    (row,) = rows(tare)
    assert row["title"] == title
    assert [it["text"] for it in tare.items if it["within"]] == [text]


async def test_with_no_key_a_chat_is_told_once_how_to_add_one(tare, home, monkeypatch):
    (home / "config.toml").unlink()
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    with pytest.raises(REFUSED, match="No model is set up"):
        await tare.send("Hello")
    assert tare.texts("error")[0].count("login") == 1
    assert tare.items[-1]["actions"][0]["label"] == "Add a key"
    assert [it["send"] for it in tare.status["welcome"]["actions"]] == [
        "/login",
        "/local",
        "/report",
    ]


async def test_every_job_says_that_it_is_in_the_background(tare, fake, root):
    os.mkfifo(root / "gate")
    fake.say(calls=[("bash", {"command": "cat gate", "background": True})] * 10)
    await tare.send("Go")
    assert rows(tare)[-1]["title"] == "cat gate: job 10, in the background"
