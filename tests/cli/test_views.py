import asyncio
import json
import random

import pytest
from rich.cells import cell_len
from rich.console import Group

from tare.cli.chat import dialogs
from tare.cli.harmless import as_output, harmless
from tare.cli.views import items, listings
from tare.cli.views.inspector import Inspector
from tare.cli.views.markdown import Markdown, Stream
from tare.cli.views.screen import Screen
from tare.schema.ports import Approval, Option, Verdict
from tare.service.wire.context import Inspection, Row, Suggestion, Total
from tare.service.wire.sessions import SessionRow, Sessions
from tare.service.wire.transcript import Item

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
    "kind", ["user", "assistant", "toolCall", "toolResult", "command", "event", "summary", "note"]
)
def test_no_part_of_an_item_acts_on_the_terminal(draw, kind):
    texts = dict.fromkeys(["text", "label", "detail", "tag", "diff", "role"], ODD)
    shown = draw(items.item_view(Item.model_construct(id="1", kind=kind, state="pruned", **texts)))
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


def test_an_approval_shows_every_character_of_a_command(draw):
    command = f"echo hi{' ' * 200}; rm -r x\r\x1b[2Kecho safe\u200b\nls"
    shown = draw(items.question(Approval(tool="bash", title="Run?", detail=command)))
    _, *rows = shown.splitlines()
    assert all(row.startswith("  │") for row in rows)
    assert "".join(row[4:].ljust(76) for row in rows[:-1]).rstrip() == (
        f"echo hi{' ' * 200}; rm -r x␍␛[2Kecho safe\\u200b"
    )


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


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("y", Verdict(decision="once")),
        (" YES ", Verdict(decision="once")),
        ("s", Verdict(decision="session")),
        ("no", Verdict(decision="deny")),
        ("n use make", Verdict(decision="deny", reason="use make")),
        ("a", None),
        ("", None),
        ("yes and then push", None),
        ("no need for docs", None),
    ],
)
async def test_only_an_offered_choice_answers_a_question(line, verdict, monkeypatch):
    monkeypatch.setattr(dialogs, "_REACTION_SECONDS", 0)
    offered = asyncio.Event()
    options = [Option(decision=each, label=each) for each in ("once", "session", "deny")]
    question = dialogs.Question(Approval(tool="bash", title="Run?", options=options), offered.set)
    question.shown()
    assert not question.enter(line)
    await offered.wait()
    assert question.enter(line) == bool(verdict)
    assert (question.answer.result() if question.answer.done() else None) == verdict
