import random

import pytest

from tare.workspace.line_changes import follow_range, line_changes, merge


def lines(letters):
    return [f"{letter}\n" for letter in letters]


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ("Xbcd", "aYcd", "XYcd"),
        ("aXcd", "aXcd", "aXcd"),
        ("abc", "abcdY", "abcY"),
        ("aXcd", "aYcd", None),
        ("aXbcd", "aYbcd", None),
        ("Xabcd", "Yabcd", None),
        ("ad", "abYcd", None),
    ],
)
def test_changes_merge_unless_they_meet(ours, theirs, merged):
    assert merge(lines("abcd"), lines(ours), lines(theirs)) == (merged and lines(merged))


def test_a_followed_range_keeps_every_line_that_survives():
    chance = random.Random(1)
    for _ in range(500):
        old = [f"{n}\n" for n in range(12)]
        new = [
            line
            for each in old
            for line in chance.choice([[each], [each], [], [f"x{each}"], [each, f"y{each}"]])
        ]
        start, end = sorted(chance.sample(range(13), 2))
        followed = new[slice(*(follow_range(old, new, start, end) or (0, 0)))]
        assert set(followed) & set(old) == set(old[start:end]) & set(new)


def test_scattered_changes_in_a_long_file_are_each_found():
    old = [f"{n}\n" for n in range(30_000)]
    new = [f"x{line}" if n % 10 == 5 else line for n, line in enumerate(old)]
    assert line_changes(old, new) == [(n, n + 1, n, n + 1) for n in range(5, 30_000, 10)]
