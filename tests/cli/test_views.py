import json
import random
import re

import pytest
from rich.cells import cell_len
from rich.console import Group

from tare.cli.chat.foot import Foot
from tare.cli.chat.scroll import Scroll
from tare.cli.harmless import as_output, harmless
from tare.cli.views import items, listings
from tare.cli.views.diffs import Diff, rows
from tare.cli.views.inspector import Inspector
from tare.cli.views.markdown import Markdown, Stream
from tare.cli.views.screen import Screen
from tare.service.views.diffs import numbered
from tare.service.wire.context import Inspection, Row, Suggestion, Total
from tare.service.wire.sessions import SessionRow, Sessions
from tare.service.wire.transcript import CallRow, Item, Placed, TranscriptChanged
from tests.client import status_with

ODD = "[bold]a[/x] :smile: \x1b]0;title\x07 \x9b2J \rb \x08 \u202e \ud83d &#13;&#27;[2J&#x202e;"
DOCUMENT = """\
# Title

A paragraph of *two*
lines.

1. one

2. two
   ```
   nested
   ```

```python
def f():

    return 1
```

| a | b |
| - | - |
| 1 | 2 |

> quoted

End."""


@pytest.fixture
def draw(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return Screen().render


def inspection(count):
    rows = [
        Row(
            id=str(number),
            section="conversation",
            kind="toolResult",
            label=f"read 日本語/{'long/' * 30}",
            tokens=number * 10,
            sent_tokens=5 if number == 7 else number * 10,
            state="excluded" if number == 7 else "included",
            role="claude-sonnet-5-6",
            time="09:15",
            tag="",
            heavy=number == count,
        )
        for number in range(1, count + 1)
    ]
    total = sum(row.sent_tokens for row in rows)
    return Inspection(
        estimated=total,
        window=total * 2,
        last_call=None,
        blocks=rows,
        session_id="s",
        model="a/b",
        approximate=False,
        headline=f"{total:,} / {total * 2:,} est.",
        last_call_text="last call: 94,870 est., 95,102 reported",
        footer="in 1.2M",
        sections=[Total(id="conversation", label="CONVERSATION", count=count, sent_tokens=total)],
        servers=[],
        suggestions=[Suggestion(block_id="9", reason="a duplicate")],
        kept_out=0,
        compacted=False,
        notices=[],
    )


@pytest.mark.parametrize(
    "kind", ["user", "assistant", "reasoning", "command", "event", "summary", "note"]
)
def test_no_part_of_an_item_acts_on_the_terminal(draw, kind):
    texts = dict.fromkeys(["text", "label", "detail", "tag", "diff", "role"], ODD)
    shown = draw(items.item_view(Item(id="1", kind=kind, state="pruned", **texts)))
    assert shown.replace("\n", "").isprintable()
    assert "[bold]a[/x] :smile:" in shown


def test_a_title_stays_text(draw):
    row = SessionRow(session_id="s", title="[red]\x1b[2J\nx", updated="", messages=1, origin="new")
    assert draw(listings.sessions(Sessions(sessions=[row]))).endswith("[red]␛[2J x\n")


def test_harmless_json_means_the_same():
    value = {"text": "\x1b\x7f\x9b\u202e\u2028é"}
    assert json.loads(harmless(json.dumps(value, ensure_ascii=False))) == value


def test_output_loses_its_colours_and_the_past_of_a_progress_bar():
    assert as_output("\x1b[31mred\x1b[0m\r\n10%\r99%\n\x1b[2J") == "red\n99%\n␛[2J"


@pytest.mark.parametrize("whole", [False, True])
def test_no_part_of_a_call_acts_on_the_terminal(draw, whole):
    texts = dict.fromkeys(["text", "label", "detail", "tag", "role"], ODD)
    row = CallRow(status="failed", title=ODD, work="run", tokens=5, excerpt=ODD)
    call = Item(id="1.1", kind="toolCall", call=row, **texts)
    diff = f"--- a/{ODD}.py\n+++ b/{ODD}.py\n@@ -1 +1 @@\n-{ODD}\n+{ODD}\n{ODD}"
    result = Item(id="2", kind="toolResult", diff=diff, **texts)
    shown = draw(items.call_view(call, result, whole=whole))
    assert shown.replace("\n", "").isprintable()
    assert "[bold]a[/x] :smile:" in shown


def test_a_diff_is_numbered_and_breaks_no_word(draw):
    words = [f"word{number}" for number in range(40)]
    call = f"f({','.join(words)})"
    diff = f"--- a/a.py\n+++ b/a.py\n@@ -9,2 +9,2 @@\n same\n-{' '.join(words)}\n+{call}\n"
    lines = draw(Diff(diff + "@@ -70 +70 @@\n-old\n+new\n")).splitlines()
    assert lines[0] == "   9   same"
    assert lines[-3:] == ["   ⋮", "  70 - old", "  70 + new"]
    assert max(map(cell_len, lines)) <= 80
    assert re.findall(r"word\w*", "\n".join(lines)) == words * 2


def test_two_columns_line_up_whatever_the_characters(draw):
    diff = "@@ -1,2 +1,3 @@\n-\t日本語 " + "長" * 40 + "\n+short\n+more\n same\n"
    lines = draw(Group(*rows(numbered(diff), 80, path="a.py", two=True))).splitlines()
    assert {cell_len(line.partition("│")[0]) for line in lines} == {40}
    assert lines[-1].split() == ["2", "same", "│", "3", "same"]
    assert "".join(lines).count("長") == 40


@pytest.mark.parametrize(
    "text", ["Use List<String> here", "<div>kept</div>", "[1]: http://a.example", "one\ntwo"]
)
def test_markdown_drops_no_words(draw, text):
    assert draw(Markdown(text)) == text + "\n"


def test_a_table_folds_a_long_cell(draw):
    shown = draw(Markdown(f"| a | b |\n|-|-|\n| {'x' * 150} | y |"))
    assert shown.count("x") == 150


@pytest.mark.parametrize("seed", range(8))
def test_streamed_markdown_looks_the_same_wherever_it_is_cut(draw, seed):
    chance, stream, blocks = random.Random(seed), Stream(), []
    left = DOCUMENT.replace("\n", "\r\n") if seed % 2 else DOCUMENT
    while left:
        size = chance.randint(1, 12)
        stream.rest, left = stream.rest + left[:size], left[size:]
        blocks.append(stream.settled())
    blocks = [block for block in [*blocks, stream.take()] if block]
    assert len(blocks) > 4
    shown = draw(Group(*map(Markdown, blocks)))
    assert list(filter(None, shown.split("\n"))) == list(
        filter(None, draw(Markdown(DOCUMENT)).split("\n"))
    )


def test_a_thousand_blocks_fit_one_screen_with_the_heaviest_first(draw):
    lines = draw(Inspector(inspection(1000), everything=False, more="--all")).splitlines()
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= 80
    assert lines[0].count("█") == lines[0].count("░") == 22
    assert lines[3].split()[0] == "1000"
    assert lines[3].endswith("10,000  ▲ heavy")
    assert any(line.split()[:1] == ["7"] and line.endswith("excluded") for line in lines)
    assert any("◀ a duplicate" in line for line in lines)
    assert any("986 more: --all" in line for line in lines)


def test_every_block_is_listed_on_request(draw):
    lines = draw(Inspector(inspection(1000), everything=True, more="")).splitlines()
    assert [int(line.split()[0]) for line in lines if "09:15" in line] == list(range(1, 1001))


def test_rows_wait_for_the_calls_before_them_and_notices_do_not_scroll(draw):
    def call(name, status):
        row = CallRow(status=status, title=f"call {name}", work="fetch", tokens=1)
        return Placed(after=None, item=Item(id=name, kind="toolCall", role="tool", call=row))

    def hear(*placed, warnings=()):
        status = status_with(
            title="",
            running=True,
            mode="ask",
            warnings=warnings,
        )
        news = TranscriptChanged(session_id="s", placed=placed, status=status)
        scroll.change(news)
        above = Group(*foot.above(typing=False, asking=False))
        return draw(Group(*scroll.take())), draw(above)

    scroll = Scroll()
    foot = Foot(scroll)
    printed, above = hear(call("a", "running"), call("b", "done"), warnings=["Not trusted."])
    assert not printed
    assert "Not trusted." in above
    printed, above = hear(call("a", "failed"))
    assert re.findall(r". call \w", printed) == ["✗ call a", "✓ call b"]
    assert "Not trusted." not in printed + above


def test_the_timer_counts_only_the_activity_beside_it(draw, monkeypatch):
    scroll = Scroll()
    foot = Foot(scroll)
    foot.awaited[""] = 1

    def shown(now, activity):
        monkeypatch.setattr("time.monotonic", lambda: now)
        scroll.status = status_with(activity=activity, running=True, title="", warnings=())
        return draw(Group(*foot.above(typing=False, asking=False))).splitlines()[0][2:]

    assert shown(100, "thinking") == "thinking  Esc stops"
    assert shown(140, "thinking") == "thinking  40s · Esc stops"
    assert shown(141, "bash make") == "bash make  Esc stops"
    assert shown(144, "bash make") == "bash make  3s · Esc stops"


def test_a_long_view_is_laid_out_piece_by_piece_and_loses_no_line(draw):
    def lines():
        for number in range(1000):
            made.append(number)
            yield str(number)

    class Lazy:
        def __rich_console__(self, console, options):
            return lines()

    made = []
    pieces = Screen().pieces(Lazy())
    first = next(pieces)
    assert len(made) < 200
    assert (first + "".join(pieces)).split() == [str(number) for number in range(1000)]


def test_a_last_line_without_its_end_stands_beside_the_one_that_replaces_it():
    lines = numbered("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n")
    (row,) = rows(lines, 100, two=True)
    assert re.fullmatch(r" +1 - a +\(no newline at the end\) +│ +1 \+ b", row.plain)
