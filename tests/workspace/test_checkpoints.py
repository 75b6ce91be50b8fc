import asyncio
import os
import random
import re
import shutil
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tare.disk import places
from tare.schema.errors import TareError
from tare.service.views import diffs
from tare.workspace.checkpoints import Checkpoints, scan
from tare.workspace.checkpoints.acts import PULSE_SECONDS
from tare.workspace.checkpoints.restore import carry_out
from tare.workspace.checkpoints.store import opened
from tests.workspace.saving import Buffers, numbered, save


@pytest.fixture
def checkpoints(root):
    return Checkpoints(root, Buffers())


def restore(root, spans, editor=None, **choices):
    editor = editor or Buffers()
    plan = Checkpoints(root, editor).plan(spans, **choices)
    promised = sorted(plan.steps)
    asyncio.run(carry_out(root, plan, editor))
    assert sorted(plan.steps) == promised
    return SimpleNamespace(restored=promised, kept=dict(sorted(plan.left.items())))


def take(checkpoints):
    return checkpoints.begin("command").before


@pytest.fixture
def turn(root, checkpoints):
    def run(files=None, remove=(), then=lambda: None):
        act = checkpoints.begin("command")
        for name in remove:
            is_folder = (root / name).is_dir() and not (root / name).is_symlink()
            (shutil.rmtree if is_folder else os.unlink)(root / name)
        save(root, files or {})
        then()
        return checkpoints.end(act)

    return run


def on_disk(root):
    return {
        path.relative_to(root).as_posix(): path.readlink()
        if path.is_symlink()
        else (path.read_bytes(), path.stat().st_mode)
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def test_a_turn_is_listed_shown_and_taken_back_byte_for_byte(root, checkpoints, turn):
    save(root, {".gitattributes": "* text eol=lf\n", "dos é": b"\xef\xbb\xbfa\r\n\xe9\r\n"})
    save(root, {"inner/.git/HEAD": "x", "inner/run": "go\n", "logo": b"\0\1"})
    (root / "inner/run").chmod(0o750)
    original = on_disk(root)
    span = turn({"dos é": "b", "new/deep/file": "hi\n", "logo": b"\0"}, remove=["inner/run"])
    assert [(change.path, change.kind) for change in checkpoints.changes(span)] == [
        ("dos é", "modified"),
        ("inner/run", "deleted"),
        ("logo", "modified"),
        ("new/deep/file", "created"),
    ]
    diff = checkpoints.diff([span])
    assert "--- /dev/null\n+++ b/new/deep/file\n@@ -0,0 +1,1 @@\n+hi\n" in diff
    assert "Binary files a/logo and b/logo differ" in diff
    result = restore(root, [span])
    assert (len(result.restored), result.kept) == (4, {})
    assert on_disk(root) == original
    assert take(checkpoints) == span[0]
    assert restore(root, [span]).restored == []


def test_the_users_edits_stay_and_are_not_in_the_diff(root, checkpoints, turn):
    def edited(old, new):
        return {"a": (root / "a").read_text().replace(f"line {old}\n", f"{new}\n")}

    save(root, {"a": numbered(30)})
    spans = [turn(edited(2, "first"))]
    save(root, edited(15, "mine") | {"own": "mine"})
    spans.append(turn(edited(28, "second")))
    save(root, edited(3, "mine too"))
    diff = checkpoints.diff(spans)
    assert [line for line in diff.splitlines() if line.startswith("+t")] == [
        "+this is first",
        "+this is second",
    ]
    assert "mine" not in diff
    assert restore(root, spans).restored == ["a"]
    expected = numbered(30).replace("line 15\n", "mine\n").replace("line 3\n", "mine too\n")
    assert (root / "a").read_text() == expected


def test_turns_that_the_user_came_between_are_shown_apart(root, checkpoints, turn):
    save(root, {"a": "0\n"})
    first = turn({"a": "1\n"})
    save(root, {"a": "mine\n"})
    diff = checkpoints.diff([first, turn({"a": "2\n"})])
    assert diff.index("-0\n+1\n") < diff.index("-mine\n+2\n")


def test_what_cannot_be_taken_back_is_left_with_its_reason(root, checkpoints, turn, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 50)
    names = ["clash", "open", "gone", ".env", "a.log"]
    save(root, dict.fromkeys(names, "TOPSECRET\n") | {".gitignore": "*.log", "big": "x" * 99})
    span = turn(dict.fromkeys([*names, "big", "made"], "agent\n"))
    save(root, {"clash": "mine\n", "made": "agent\nmine\n"})
    (root / "gone").unlink()
    present = on_disk(root)
    kept = restore(root, [span], Buffers({root / "open": "typing"})).kept
    assert on_disk(root) == present
    reasons = {"clash": "conflicts", "made": "conflicts", "open": "unsaved", "gone": "deleted"}
    reasons |= {".env": "secrets", "a.log": "ignored", "big": "too large"}
    assert kept.keys() == reasons.keys()
    assert all(word in kept[name] for name, word in reasons.items())
    assert "File .env changed; it may hold secrets" in checkpoints.diff([span])


@pytest.mark.parametrize("count", [2, 300])
def test_a_change_of_ignore_rules_neither_makes_nor_deletes_files(root, checkpoints, turn, count):
    save(root, {f"{folder}/{n}": "mine" for folder in ("hid", "shown") for n in range(count)})
    save(root, {".gitignore": "hid/\nnotes\n", "notes": "mine"})
    original = on_disk(root)
    span = turn({".gitignore": "shown/\n"})
    assert [change.path for change in checkpoints.changes(span)] == [".gitignore"]
    assert restore(root, [span]).restored == [".gitignore"]
    assert on_disk(root) == original


@pytest.mark.parametrize("bulk", ["web/modules/{}.o", "web/{}.o"])
def test_sources_deleted_beside_many_ignored_files_come_back(root, checkpoints, turn, bulk):
    save(root, {bulk.format(n): "" for n in range(300)} | {".gitignore": "*.o", "web/a/b": "b"})
    span = turn(remove=["web/a"])
    assert restore(root, [span]).restored == ["web/a/b"]


@pytest.mark.parametrize("source", ["big", ".env", "data/a", "data/deep/a", "many/deep/a"])
@pytest.mark.parametrize("how", ["at once", "deleted later", "emptied", "renamed after"])
def test_what_may_be_made_from_a_file_that_is_gone_stays(root, turn, monkeypatch, source, how):
    if (source, how) == ("many/deep/a", "emptied"):
        source = "data/a"  # Among so many, only names are counted.
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 50)
    save(root, {f"many/{n}": "" for n in range(300)} | {".gitignore": "data/\nmany/"})
    save(root, {source: "x" * 99})
    packed, name = {"packed": b"\0"}, "packed"
    spans = {
        "deleted later": lambda: [turn(packed), turn(remove=[source])],
        "emptied": lambda: [turn(packed | {source: ""})],
    }.get(how, lambda: [turn(packed, remove=[source])])()
    if how == "renamed after":
        name = "moved"
        spans.append(turn({name: b"\0"}, remove=["packed"]))
    spans.append(turn({"unrelated": "text"}))
    assert "all that is left" in restore(root, spans).kept[name]
    assert ((root / name).exists(), (root / "unrelated").exists()) == (True, False)
    assert name in restore(root, spans, insist=[name]).restored


def test_an_archive_of_a_deleted_repository_stays(root, turn):
    save(root, {".git/HEAD": "x"})
    assert restore(root, [turn({"history.tgz": b"\0"}, remove=[".git"])]).restored == []


def test_caches_and_the_agents_own_ignored_files_are_no_loss(root, turn):
    save(root, {".gitignore": "__pycache__/\n*.log", "__pycache__/a.pyc": "x", "old.log": "x"})
    spans = [turn({"made": "x", "new.log": "x", "old.log": "xx"})]
    spans.append(turn(remove=["__pycache__", "new.log"]))
    assert restore(root, spans).restored == ["made"]


def test_leaving_out_the_old_name_of_a_file_keeps_the_new(root, turn):
    save(root, {"old": numbered(5)})
    span = turn({"new": numbered(5)}, remove=["old"])
    assert restore(root, [span], leave=["old"]).restored == []


def test_a_file_that_was_moved_over_another_stays_if_its_old_name_is_taken(root, turn):
    save(root, {"old": numbered(5), "new": "replaced"})
    span = turn({"new": numbered(5)}, remove=["old"])
    save(root, {"old": "another file"})
    assert list(restore(root, [span]).kept) == ["new", "old"]


def shell(root, command):
    return lambda: subprocess.run(command, shell=True, cwd=root, check=True)


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize("ignored", ["by a command", "in between", "at once"])
def test_what_was_ignored_and_then_deleted_comes_back(root, checkpoints, turn, count, ignored):
    save(root, {f"data/{n}": "mine\n" for n in range(count)} | {".gitignore": ""})
    original, rule = on_disk(root), {".gitignore": "data/"}
    spans = [turn(rule if ignored == "by a command" else {})]
    if ignored == "in between":
        save(root, rule)
    spans.append(turn(rule, remove=["data"]))
    assert checkpoints.diff(spans).count("\n-mine\n") == count
    kept = restore(root, spans).kept
    assert on_disk(root).keys() == original.keys()
    assert (root / "data/0").read_text() == "mine\n"
    assert count > 1 or not kept


@pytest.mark.parametrize("later", [{"a": "x" * 99}, {"a": "gone", ".gitignore": "a"}])
@pytest.mark.parametrize("since", ["nothing", "the agent", "the user", "deleted"])
def test_a_version_without_a_copy_gives_way_to_the_last_copy(
    root, checkpoints, turn, monkeypatch, later, since
):
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 50)
    save(root, {"a": "mine\n"})
    spans, more = [turn(later)], {"a": later["a"] + "more"}
    if since == "the user":
        save(root, more)
        assert "changed since" in restore(root, spans).kept["a"]
        assert (root / "a").read_text() == more["a"]
    elif since != "nothing":
        spans.append(turn(remove=["a"]) if since == "deleted" else turn(more))
    assert "\n-mine\n" in checkpoints.diff(spans)
    assert restore(root, spans, insist=["a"] * (since == "the user")).kept == {}
    assert (root / "a").read_text() == "mine\n"


def test_what_grew_from_a_file_that_is_gone_stays(root, turn, monkeypatch):
    monkeypatch.setattr(scan, "MAX_FILE_BYTES", 50)
    save(root, {"a": "mine", "big": "x" * 99})
    assert "all that is left" in restore(root, [turn({"a": "x" * 99}, remove=["big"])]).kept["a"]


@pytest.mark.parametrize(
    "command",
    [
        "rm -r private empty",
        "chmod 755 private; mkdir -p new/deep",
        "mv private public; rmdir empty/deep; touch empty/deep",
        "echo more >> private/a",
        "ln private/a c; rm private/b",
    ],
)
def test_folders_modes_and_hard_links_come_back(root, turn, command):
    def everything():
        return {it: (it.stat().st_mode, it.is_file() and it.read_text()) for it in root.rglob("*")}

    save(root, {"private/a": "a"})
    shell(root, "mkdir -p empty/deep; chmod 700 private empty; ln private/a private/b")()
    original = everything()
    assert restore(root, [turn(then=shell(root, command))]).kept == {}
    assert everything() == original
    assert ">>" not in command or (root / "private/a").samefile(root / "private/b")


@pytest.mark.parametrize(
    "command",
    ["tar xf t.tgz", "tar xf t.tgz; rm t.tgz", "gzip old", "gzip old; cp old.gz c; gunzip old.gz"],
)
def test_what_was_unpacked_or_compressed_here_is_no_only_copy(root, turn, command):
    save(root, {"../t/x": "packed", "old": "old", "broken.zip": "no archive"})
    for name in ("../t/x", "old"):
        os.utime(root / name, (1e9, 1e9))
    with tarfile.open(root / "t.tgz", "w:gz") as archive:
        archive.add(root / "../t", "t")
    original = on_disk(root)
    assert restore(root, [turn(then=shell(root, step)) for step in command.split(";")]).kept == {}
    assert on_disk(root) == original


@pytest.mark.parametrize("then", ["gzip x", "tar cf x.tar x", "tar cf x.tar x && mv x y"])
def test_packing_what_was_moved_in_does_not_make_it_safe_to_delete(root, turn, then):
    save(root, {"../x": "the only copy"})
    os.utime(root / "../x", (1e9, 1e9))
    restore(root, [turn(then=shell(root, step)) for step in ("mv ../x x", then)])
    assert on_disk(root).keys() & {"x", "y", "x.gz"}


@pytest.mark.parametrize("since", ["rm d/a", "mv d/a d/b", "mv d e", "rm -r d"])
def test_what_was_deleted_or_moved_after_a_kill_stays_so(root, checkpoints, since):
    save(root, {"d/a": "a", "own/gone": "gone"})
    act = checkpoints.begin("command")
    (root / "own/gone").unlink()
    died = (root / "own").stat().st_ctime + 0.001
    while (root / "..").stat().st_ctime <= died:
        os.utime(root / "..")
    shell(root, since)()
    present = set(root.rglob("*"))
    restore(root, [checkpoints.end_killed(act._replace(ended=died - 3 * PULSE_SECONDS))])
    assert set(root.rglob("*")) == present | {root / "own/gone"}


def test_the_first_copy_is_made_ahead_but_only_of_a_project(root, checkpoints, monkeypatch):
    def copies():
        with opened(next(places.workspace_folder(root).rglob("*.sqlite"))) as store:
            return store.sql("SELECT count(*) FROM objects").fetchone()[0]

    save(root, {"a": "two"})
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(root))
        checkpoints.warm()
    with monkeypatch.context() as patch:
        patch.setattr("tare.workspace.checkpoints._MOST_BYTES_UNASKED", 1)
        checkpoints.warm()
    assert copies() == 0
    checkpoints.warm()
    assert copies() == 2


@pytest.mark.parametrize("source", [".env", "drafts/plan", "../outside"])
def test_a_file_moved_in_from_where_there_is_no_copy_stays(root, checkpoints, turn, source):
    save(root, {".gitignore": "drafts/", source: "the only copy"})
    os.utime(root / source, (1e9, 1e9))
    span = turn(then=lambda: (root / source).rename(root / "here"))
    assert re.search("moved in|all that is left", restore(root, [span]).kept["here"])
    spans = [span, turn({"here": "edited"})]
    spans.append(turn(then=lambda: (root / "here").rename(root / "there")))
    assert list(restore(root, spans).restored) == []
    assert (root / "there").read_text() == "edited"


def test_an_ignored_file_moved_and_edited_at_once_stays(root, checkpoints, turn):
    save(root, {".gitignore": "drafts/", "drafts/plan": "mine"})
    span = turn({"plan": "mine, edited"}, remove=["drafts"])
    assert list(restore(root, [span]).kept) == ["drafts/plan", "plan"]


def test_a_rename_is_undone_whole_or_not_at_all(root, checkpoints, turn):
    save(root, {"old": numbered(5)})
    os.utime(root / "old", (1e9, 1e9))
    span = turn(then=lambda: (root / "old").rename(root / "new"))
    save(root, {"old": "another file"})
    assert list(restore(root, [span]).kept) == ["new", "old"]
    (root / "old").unlink()
    assert restore(root, [span]).restored == ["new", "old"]
    assert list(on_disk(root)) == ["old"]


def test_nothing_is_written_through_a_symlink(root, tmp_path, checkpoints, turn):
    save(root, {"folder/a": "a", "b": "b", "../elsewhere/b": "agent"})
    span = turn({"b": "agent"}, remove=["folder"])
    (root / "folder").symlink_to(tmp_path / "elsewhere")
    (root / "b").unlink()
    (root / "b").symlink_to(tmp_path / "elsewhere/b")
    assert list(restore(root, [span]).kept) == ["b", "folder/a"]
    assert [path.read_text() for path in (tmp_path / "elsewhere").iterdir()] == ["agent"]


@pytest.mark.parametrize("seed", range(12))
def test_any_turns_are_taken_back_exactly(root, checkpoints, turn, seed):
    chance = random.Random(seed)

    def meddle():
        for _ in range(5):
            path = root.joinpath(*chance.choices("ab", k=chance.randint(1, 3)))
            for step in reversed([path, *path.parents]):
                if step.is_relative_to(root) and (step.is_symlink() or step.is_file()):
                    step.unlink()
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            if (roll := chance.random()) < 0.2:
                path.symlink_to(chance.choice(["a", "..", "nowhere"]))
            elif roll < 0.9:
                path.write_text("\n".join(chance.choices("xyz", k=4)))
                path.chmod(chance.choice([0o644, 0o755]))

    meddle()
    original = on_disk(root)
    spans = [turn(then=meddle) for _ in range(3)]
    assert restore(root, spans).kept == {}
    assert on_disk(root) == original


@pytest.mark.parametrize("name", ["d", "a b", "é", "a\tb", "a\nb", 'a"\\b', "\udce9"])
def test_git_can_apply_the_diff(root, checkpoints, turn, name):
    save(root, {"a": numbered(40), "b": "no end", "c": "gone\n"})
    text = numbered(40).replace("line 1\n", "one\n").replace("this is line 20\n", "") + "more"
    span = turn({"a": text, "b": "no end\n", name: "new\n"}, remove=["c"])
    after, diff = on_disk(root), checkpoints.diff([span])
    restore(root, [span])
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=root, check=True)
    assert on_disk(root) == after


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_TOTAL_BYTES"])
def test_too_much_is_refused(root, checkpoints, monkeypatch, limit):
    monkeypatch.setattr(scan, limit, 2)
    save(root, dict.fromkeys("abc", "x"))
    with pytest.raises(TareError, match="too much to checkpoint"):
        take(checkpoints)


def test_the_store_is_private_shared_and_never_copies_itself(root, monkeypatch):
    monkeypatch.setenv("TARE_HOME", str(root / "tare"))
    save(root, {"a": "a"})
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: take(Checkpoints(root, Buffers())), range(4)))) == 1
    stored = places.workspace_folder(root).rglob("*")
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in stored)


def test_old_checkpoints_expire_and_newer_ones_stay_whole(root, checkpoints, turn):
    save(root, {"a": "0", "same": "same"})
    old, recent = turn({"a": "1"}), turn(remove=["same"])
    with opened(next(places.workspace_folder(root).rglob("*.sqlite"))) as store:
        long_ago = time.time_ns() - 40 * 86_400 * 10**9
        store.write("UPDATE trees SET taken = ? WHERE id = ?", long_ago, old.before)
    take(checkpoints)
    with pytest.raises(TareError, match="30 days"):
        restore(root, [old, recent])
    assert restore(root, [recent]).restored == ["same"]


def test_a_copy_that_is_made_later_shows_in_an_earlier_turns_diff(root, checkpoints, turn):
    save(root, {".gitignore": "*.log\n"})
    span = turn({"new.log": "n\n"})
    assert "not copied" in checkpoints.diff([span])
    for rules in ("", "*.log\n"):
        save(root, {".gitignore": rules})
        turn()
    assert "+n\n" in checkpoints.diff([span])


def test_a_quoted_name_is_shown_as_it_is(root, checkpoints, turn):
    diff = checkpoints.diff([turn({'é "a\\b".txt': "new\n"})])
    assert [it.text for it in diffs.numbered(diff) if it.kind == "file"] == ['é "a\\b".txt']
