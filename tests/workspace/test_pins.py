import pytest

from tare.schema.errors import TareError
from tare.store.blobs import BlobFolder
from tare.workspace.pins import follow, pin
from tests.workspace.saving import Buffers, numbered, save

TEXT = numbered(40)
LINES = TEXT.splitlines(keepends=True)


@pytest.fixture
def place(root, tmp_path):
    save(root, {"a.py": TEXT})
    return root, Buffers(), BlobFolder(tmp_path / "blobs")


def test_a_pin_follows_the_unsaved_buffer_by_a_short_diff(root, place):
    pinned = pin(*place, "./a.py", None, None)
    assert (pinned.key, pinned.kind, pinned.file.path) == ("pin:a.py", "pin", "a.py")
    save(root, {"a.py": "\ufeff" + TEXT.replace("\n", "\r\n")})
    assert follow(*place, pinned) is None
    place[1].texts[root / "a.py"] = edited = TEXT.replace("line 20\n", "new\n")
    new = follow(*place, pinned)
    assert edited in new.text
    assert new.note == (
        "The pin a.py changed:\n@@ -19,3 +19,3 @@\n"
        " this is line 19\n-this is line 20\n+this is new\n this is line 21"
    )
    place[1].texts[root / "a.py"] = "short"
    rewritten = follow(*place, new)
    assert rewritten.note == rewritten.text


@pytest.mark.parametrize(
    ("lines", "label"),
    [
        (["x\n", "y\n", *LINES], "a.py:12-14"),
        ([*LINES[:10], "x\n", *LINES[10:]], "a.py:10-13"),
        ([*LINES[:9], "x\n", *LINES[10:]], "a.py:10-12"),
        ([*LINES[:11], "x\n", "y\n", *LINES[12:]], "a.py:10-13"),
        ([*LINES[:5], *LINES[10:]], "a.py:6-7"),
        ([*LINES[:11], *LINES[20:]], "a.py:10-11"),
        ([*LINES[:9], *LINES[12:], *LINES[9:12]], "a.py:38-40"),
        ([line.upper() for line in LINES], "a.py:10-12"),
    ],
)
def test_a_range_follows_its_lines(root, place, lines, label):
    pinned = pin(*place, "a.py", 10, 12)
    save(root, {"a.py": "".join(lines)})
    new = follow(*place, pinned)
    assert (new.key, new.label) == ("pin:a.py:10-12", label)
    assert follow(*place, new) is None


def test_an_edit_below_a_range_is_no_news(root, place):
    pinned = pin(*place, "a.py", 10, 12)
    save(root, {"a.py": TEXT + "more\n"})
    assert follow(*place, pinned) is None


@pytest.mark.parametrize("lines", [(None, None), (10, 12)])
def test_a_deleted_file_says_so_once_and_comes_back(root, place, lines):
    pinned = pin(*place, "a.py", *lines)
    (root / "a.py").unlink()
    absent = follow(*place, pinned)
    assert "was deleted" in absent.text
    assert follow(*place, absent) is None
    save(root, {"a.py": TEXT})
    assert follow(*place, absent).note == pinned.text


@pytest.mark.parametrize("target", [".env", "../outside"])
def test_a_new_symlink_to_a_secret_or_the_outside_is_not_followed(root, place, target):
    pinned = pin(*place, "a.py", None, None)
    save(root, {target: "PRIVATE"})
    (root / "a.py").unlink()
    (root / "a.py").symlink_to(target)
    assert "PRIVATE" not in repr(follow(*place, pinned))
    with pytest.raises(TareError, match="cannot be pinned"):
        pin(*place, "a.py", None, None)


@pytest.mark.parametrize(
    ("path", "start", "end", "cause"),
    [
        ("a.py", 0, 2, "not a range"),
        ("a.py", 5, 4, "not a range"),
        ("a.py", 41, 50, "40 lines"),
        ("binary", None, None, "binary"),
        ("missing", None, None, "does not exist"),
    ],
)
def test_a_bad_pin_names_the_cause(root, place, path, start, end, cause):
    save(root, {"binary": b"\0"})
    with pytest.raises(TareError, match=cause):
        pin(*place, path, start, end)
