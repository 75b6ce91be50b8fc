import json
import os
import stat
import subprocess
import sys

import pytest

from tare.context.history import branch_of
from tare.schema.entries import Entry, Rewind, Snapshot, Source, ToolSpec, UserMessage
from tare.schema.errors import TareError
from tare.store.archive import Archive
from tare.store.log import Log

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and modes")
OPEN = """
import sys
from pathlib import Path
from tare.schema.entries import UserMessage
from tare.store.log import Log
log = Log.open(Path(sys.argv[1]))
"""


@pytest.fixture
def log(tmp_path, root):
    log = Archive(tmp_path / "data" / "sessions", root).draft()
    for text in ("one", "two", "three"):
        log.append(UserMessage(text=text))
    return log


def said(log):
    branch = branch_of(Log.open(log.path).entries)
    return [entry.text for entry in branch if isinstance(entry, UserMessage)]


def child(log, code, **options):
    command = [sys.executable, "-c", OPEN + code, log.path]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def test_appending_and_rewinding_never_change_a_stored_byte(log):
    before = log.path.read_bytes()
    log.append(Rewind(parent=1))
    log.append(UserMessage(text="other"))
    assert log.path.read_bytes().startswith(before)
    assert said(log) == ["one", "other"]
    assert [entry.id for entry in log.entries] == [1, 2, 3, 4, 5]


def test_odd_text_comes_back_as_it_was(log):
    text = "\u2028\u2029\x85\x0c\0\r\n👩‍👧 <|endoftext|>"
    log.append(UserMessage(text=text))
    assert said(log)[-1] == text


@pytest.mark.parametrize("cut", [2, 10, 40])
def test_a_torn_last_line_costs_only_itself(log, cut):
    log.path.write_bytes(log.path.read_bytes()[:-cut])
    assert said(log) == ["one", "two"]
    Log.open(log.path).append(UserMessage(text="four"))
    assert said(log) == ["one", "two", "four"]
    assert Log.open(log.path).warnings == ["Line 4 of the session file is damaged; skipped."]


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.rstrip(b"\n"),
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data + b"\n\n",
    ],
)
def test_a_file_that_an_editor_saved_reads_the_same(log, saved):
    log.path.write_bytes(saved(log.path.read_bytes()))
    again = Log.open(log.path)
    again.append(UserMessage(text="four"))
    assert said(log) == ["one", "two", "three", "four"]
    assert again.warnings == []


@pytest.mark.parametrize(
    "damage", [b"\0\xff{", b"[]", b"7", b'{"id": 2, "parent": 1, "type": "user"}', b'{"id": 2}']
)
def test_the_entries_around_a_damaged_line_stay_connected(log, damage):
    lines = log.path.read_bytes().split(b"\n")
    lines[2] = damage
    log.path.write_bytes(b"\n".join(lines))
    assert said(log) == ["one", "three"]
    assert "damaged" in Log.open(log.path).warnings[0]


def test_a_damaged_header_loses_no_entry(log):
    log.path.write_bytes(b"#" + log.path.read_bytes())
    assert said(log) == ["one", "two", "three"]


def test_unknown_types_and_fields_are_kept(log):
    with log.path.open("a") as file:
        file.write('{"id": 4, "parent": 3, "time": 1, "type": "later", "news": [1]}\n')
        file.write('{"id": 5, "parent": 4, "time": 1, "type": "user", "text": "x", "mood": 2}\n')
    again = Log.open(log.path)
    assert type(again.entries[3]) is Entry
    later, known = again.chained([4, 5])
    assert (later["news"], known["mood"]) == ([1], 2)
    assert again.warnings == []


def test_a_number_that_json_lacks_does_not_damage_its_entry(log):
    tool = ToolSpec(name="t", description="", parameters={"maximum": float("inf"), "const": None})
    log.append(Snapshot(sources=(Source(key="tool:t", kind="tool", label="t", tool=tool),)))
    assert b"Infinity" in log.path.read_bytes()
    assert Log.open(log.path).entries[-1].sources[0].tool == tool


def test_an_entry_that_could_not_be_read_again_is_not_written(log):
    before = log.path.read_bytes()
    with pytest.raises(ValueError, match="text"):
        log.append(UserMessage(text=7))
    assert log.path.read_bytes() == before


def test_a_newer_format_is_refused_and_left_untouched(log):
    newer = log.path.read_bytes().replace(b'"format":1', b'"format":2')
    log.path.write_bytes(newer)
    with pytest.raises(TareError, match=r"format 2.*Upgrade Tare"):
        Log.open(log.path)
    assert log.path.read_bytes() == newer


def test_a_key_is_never_written(log):
    log.secrets = frozenset({"sk-0123456789abcdef", "text"})
    assert log.append(UserMessage(text="use sk-0123456789abcdef")).text == "use [redacted key]"
    assert b"sk-0123" not in log.path.read_bytes()


def test_four_processes_append_to_one_chain(log):
    writers = [
        child(log, f"for n in range(40): log.append(UserMessage(text=f'{name}{{n}}'))")
        for name in "abcd"
    ]
    assert [writer.communicate() and writer.returncode for writer in writers] == [0] * 4
    lines = [json.loads(line) for line in log.path.read_bytes().splitlines()[1:]]
    assert [line["id"] for line in lines] == list(range(1, 164))
    for name in "abcd":
        assert [it for it in said(log) if it[0] == name] == [f"{name}{n}" for n in range(40)]


def test_a_lock_dies_with_its_holder(log):
    holding = (
        "from tare.disk.locks import held\n"
        "with log.turn(), held(log.path.with_suffix('.lock'), 1, ''): print(flush=True); input()"
    )
    with child(log, holding, stdin=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(TareError, match="Another Tare process"), log.turn():
            pass
        holder.kill()
    with log.turn():
        log.append(UserMessage(text="four"))
    assert said(log)[-1] == "four"


@posix
@pytest.mark.parametrize(
    "hardship",
    [
        "import resource; size = log.path.stat().st_size + 50\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))",
        "import os, filelock; os.chdir(log.path.parent); log.path = Path(log.path.name)\n"
        "os.chmod('.', 0o555); log.path.chmod(0o444); os.geteuid() or os.setuid(65534)",
    ],
    ids=["full disk", "read-only"],
)
def test_a_write_that_fails_says_why_and_loses_nothing(log, hardship):
    attempt = "\ntry: log.append(UserMessage(text='x' * 99))\nexcept Exception as e: print(repr(e))"
    told = child(log, hardship + attempt).communicate()[0]
    assert "TareError" in told
    assert "Free some space or make the folder writable" in told
    log.path.parent.chmod(0o700)
    log.path.chmod(0o600)
    log.append(UserMessage(text="four"))
    assert said(log) == ["one", "two", "three", "four"]


@posix
def test_every_file_is_for_its_owner_alone(log, tmp_path):
    log.blobs.put(b"payload")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "data").rglob("*")}
    assert modes == {0o600, 0o700}
