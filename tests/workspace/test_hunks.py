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


def test_removed_lines_come_back_beside_a_line_that_was_edited_since():
    old = ["import os\n", "import re\n", "LIMIT = 10\n"]
    new, now = [old[0], old[2]], [old[0], "LIMIT = 25\n"]
    assert reverted(now, hunks_in("a", old, new, now)) == [*old[:2], now[1]]
