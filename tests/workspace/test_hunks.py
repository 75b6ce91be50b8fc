import random
from string import ascii_letters

import pytest

from tare.workspace.hunks import hunks_in, reverted


@pytest.mark.parametrize("seed", range(300))
def test_hunks_are_undone_in_any_order_around_the_users_lines(seed):
    """The changes are made apart and by hand, so the text without any of them is known."""
    chance = random.Random(seed)
    filler = ["\n", "}\n", "pass\n"]

    def lines(name):
        return [chance.choice([f"{name} {n}\n", *filler]) for n in range(chance.randrange(4))]

    pairs = [(lines(f"old {n}"), lines(f"new {n}")) for n in range(chance.randint(1, 4))]

    def text(sides, mine=()):
        parts = (
            [*pair[side], *(f"fixed {at}.{n}\n" for n in range(6))]
            for at, (pair, side) in enumerate(zip(pairs, sides, strict=True))
        )
        return [*mine, "top\n", "of it\n", *(line for part in parts for line in part)]

    old, new = text([0] * len(pairs)), text([1] * len(pairs))
    now = text([1] * len(pairs), ["mine\n"])
    order = [it.id for it in hunks_in("a", old, new, now)]
    chance.shuffle(order)
    for done, name in enumerate(order):
        found = hunks_in("a", old, new, now)
        assert {it.id for it in found if it.standing == "undone"} == set(order[:done])
        now = reverted(now, [it for it in found if it.id == name])
    assert now == text([0] * len(pairs), ["mine\n"])


def test_a_last_line_without_its_end_does_not_run_into_a_later_one():
    old, new = ["a\n", "b"], ["a\n", "c\n"]
    now = [*new, "mine\n"]
    assert reverted(now, hunks_in("a", old, new, now)) == ["a\n", "b\n", "mine\n"]


@pytest.mark.parametrize("seed", range(300))
def test_undoing_turns_in_any_order_never_repeats_or_reorders_lines(seed):
    chance = random.Random(seed)

    def fresh(number):
        return ["".join(chance.choices(ascii_letters, k=12)) + "\n" for _ in range(number)]

    now, turns = (first := fresh(chance.randint(3, 7))), []
    for _ in range(10):
        if turns and chance.random() < 0.6:
            now = reverted(now, hunks_in("a", *chance.choice(turns), now))
        else:
            at = chance.randint(0, len(now))
            rest = now[at + chance.randint(1, 2) :]
            turns.append((now, now := [*now[:at], *fresh(chance.choice([0, 0, 1, 2])), *rest]))
        assert [it for it in now if it in first] == [it for it in first if it in now]


def undone(text, removed, edit, edited):
    """The agent removes a line, the user edits, and the removal is undone."""
    old, new = text.splitlines(True), text.replace(removed, "").splitlines(True)
    now = "".join(new).replace(edit, edited).splitlines(True)
    assert old != new != now
    return "".join(reverted(now, hunks_in("a", old, new, now)))


@pytest.mark.parametrize(
    ("edit", "edited"),
    [
        ("LIMIT = 10", "LIMIT = 25"),
        ("LIMIT = 10", 'LIMIT = int(os.environ.get("MOST_REQUESTS_AT_ONCE", 10))'),
        ("setup(name, port)", "setup(name, port)  # Before anything else, as it reads the keys."),
        ("setup(name, port)", "setup(\n    name,\n    port,\n)"),
    ],
)
def test_removed_lines_come_back_beside_a_line_that_was_edited_since(edit, edited):
    text = "setup(name, port)\nimport re\nLIMIT = 10\n"
    assert undone(text, "import re\n", edit, edited) == text.replace(edit, edited)


LOAD = "def load():\n    data = read()\n    check(data)\n    return data\n"
SAVE = "def save():\n    write()\n"


@pytest.mark.parametrize(
    ("text", "removed", "edit", "edited"),
    [
        (f"{LOAD}\n{SAVE}    log()\n", "    log()\n", f"{LOAD}\n{SAVE}", f"{SAVE}\n{LOAD}"),
        (
            "a = 1\n[server]\nport = 1\ndebug = true\n[b]\n",
            "debug = true\n",
            "[server]\nport = 1\n",
            "",
        ),
        (
            "[a]\ntimeout = 30\ntimein = 2\n",
            "timeout = 30\n",
            "timein = 2",
            "timeout = 60\ntimein = 3",
        ),
    ],
    ids=["moved", "deleted", "back with another value"],
)
def test_removed_lines_stay_out_once_their_place_is_gone(text, removed, edit, edited):
    assert removed not in undone(text, removed, edit, edited)


@pytest.mark.parametrize(
    ("text", "removed", "edit", "edited", "comes_back"),
    [
        ("HOST=localhost\nDEBUG=1\n", "DEBUG=1\n", "localhost", "db.internal.example.com", True),
        ("copies: 3\nimage: nginx:1.25\n", "copies: 3\n", "nginx:1.25", "acme/web:2", True),
        ("a: 1\nb: 2\ndb:\n", "b: 2\n", "db:", "database:", True),
        ("import json\nimport sys\nx = 1\n", "import sys\n", "import json\n", "", True),
        ("import sys\nimport a\nimport b\n", "import sys\n", "b\n", "b\nimport sys\n", False),
        ("@admin\ndef drop(id):\n", "@admin\n", "drop(id)", "get(id): ...\ndef drop(i, j)", False),
        ("[dev]\ndebug = 1\n", "debug = 1\n", "[dev]", "[devel]\nport = 1\n\n[prod]", False),
        ("restart: yes\nroot: 1\n", "root: 1\n", "yes", "never\ncache:\nrestart: no", False),
    ],
)
def test_a_reworded_neighbour_keeps_the_place_and_one_that_grew_does_not(
    text, removed, edit, edited, comes_back
):
    expected = text if comes_back else text.replace(removed, "")
    assert undone(text, removed, edit, edited) == expected.replace(edit, edited)
