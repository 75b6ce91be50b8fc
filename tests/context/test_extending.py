"""A Context grown entry by entry is the one built from the whole log, and so are its bytes."""

import json
import random
from math import inf

import pytest
from msgspec.structs import replace

from tare.context.assembly import after, assemble, blank, extend
from tare.context.breakpoints import call_of
from tare.context.exclusion import exclusion_of, inclusion_of
from tare.context.history import History
from tare.context.prompt import Grouping, prompt_of
from tare.context.scale import Scale
from tare.providers.render import Renderer, render
from tare.schema import entries as e
from tare.schema.models import Usage
from tests.context.story import model, words

MODELS = [
    model("binding", binds=True),
    replace(model("shedding", keeps="turn"), tool_prompt=300),
    model("tying", api="responses", keeps="turn", images=True),
    model("merging", api="chat", cache="prefix", alternates=True),
    model("toolless", api="chat", tools=False),
]
IMAGE = e.Image(blob="b", media_type="image/png", width=100, height=100)
BLOBS = {"b": b"png"}


class Slow:
    """A word is a token, but only with patience."""

    name = "words"

    def __init__(self, exact):
        self.exact = exact

    def guess(self, text):
        return 1

    def count_all(self, texts, patience):
        return {key: len(text.split()) for key, text in texts.items() if len(text) <= patience}


class Writer:
    """Writes any entry at any time, including what no working Tare would."""

    def __init__(self, seed):
        self.dice, self.history = random.Random(seed), History()
        self.scales = [Scale(it, Slow(at % 2 == 0)) for at, it in enumerate(MODELS)]

    def text(self):
        return words(self.dice.choice([0, 1, 3, 3, 60]), f"w{self.dice.randrange(999)}")

    def some(self, things):
        return self.dice.sample(things, min(len(things), self.dice.randint(1, 3)))

    def context(self, history=None):
        return extend(blank(self.dice.choice(self.scales)), history or self.history)

    def snapshot(self):
        kind = self.dice.choice(["instruction", "instruction", "tool", "pin", "date"])
        key, text = f"{kind}:{self.dice.randrange(2)}", self.text()
        tool = e.ToolSpec(name=key[-1], description=text, parameters={}) if kind == "tool" else None
        note, gone = self.dice.choice([None, self.text()]), self.dice.random() < 0.15
        source = e.Source(key=key, kind=kind, label=key, text=text, note=note, tool=tool, gone=gone)
        return e.Snapshot(sources=(source,))

    def message(self):
        image = e.Attachment(kind="image", label="picture", image=IMAGE)
        return e.UserMessage(text=self.text(), attachments=(image,) * self.dice.randrange(2))

    def reply(self):
        dice, branch = self.dice, self.history.branch
        seen = dice.choice([*[branch[-1]] * 8, *branch[-3:]]).id if branch else 0
        call = call_of(self.context(self.history.up_to(seen)), 0, None)
        call = replace(call, imported=dice.random() < 0.1)
        parts = [e.Reasoning(text=self.text(), native={"s": "s"})] * dice.choice([0, 1, 1, 2])
        parts += [e.Text(text=self.text())] * dice.randrange(2)
        for _ in range(dice.choice([0, 1, 1, 3])):
            arguments = json.dumps({"command": self.text()})
            parts.append(e.ToolCall(call_id=f"c{dice.randrange(9)}", name="0", arguments=arguments))
        usage = Usage(input=round(call.counted * dice.choice([1, 1.3])), output=dice.randrange(99))
        return e.Reply(call=call, parts=tuple(parts), usage=usage)

    def result(self):
        call = self.dice.choice([*[*self.history.trail.unanswered] * 5, "1.1"])
        quotes = [it.id for it in self.blocks()] if self.dice.random() < 0.2 else []
        image = self.dice.choice([None, None, IMAGE])
        return e.Result(call=call, outcome=e.Outcome(text=self.text(), quotes=quotes, image=image))

    def blocks(self, *states):
        return self.some([it for it in self.context().blocks if not states or it.state in states])

    def compaction(self):
        covers = [it.id for it in self.history.branch[: self.dice.randrange(40)]]
        sources = [it.id for it in self.blocks()]
        return e.Compaction(summary=self.text(), ledger=self.text(), covers=covers, sources=sources)

    def fold(self):
        return e.Prune(stubs={}, folds=({it.id: e.Stub(text="{}") for it in self.blocks()},))

    def ids(self):
        return [it.id for it in self.some(self.history.entries)] or [None]

    def entry(self):
        acts = {
            self.snapshot: 3,
            self.message: 4,
            self.reply: 7,
            self.result: 8,
            lambda: exclusion_of(self.blocks()): 3,
            lambda: inclusion_of(self.blocks("excluded", "pruned")): 2,
            lambda: e.Prune(stubs={it.id: e.Stub(text="{}") for it in self.blocks()}): 1,
            self.fold: 1,
            self.compaction: 0.5,
            lambda: e.Undo(targets=[it or 0 for it in self.ids()]): 0.5,
            lambda: e.Rewind(parent=self.ids()[0]): 0.3,
            lambda: e.Unlogged(tokens=9): 0.1,
            e.ReasoningRefused: 0.1,
            e.Fold: 0.5,
        }
        return self.dice.choices([*acts], [*acts.values()])[0]() or e.Notice(text="nothing")


def described(context):
    blocks = [
        (it.id, it.section, it.state, it.why, it.step, it.restored, it.tokens, it.sent_tokens)
        for it in context.blocks
    ]
    assert context.by_id == {block.id: block for block in context.blocks}
    assert context.explained == sum(block.sent_tokens for block in context.blocks)
    pieces = [it.sent and it.sent.piece for it in context.blocks]
    return blocks, pieces, context.marks, context.bonds, context.ends, context.estimated


@pytest.mark.parametrize("seed", range(25))
def test_extending_equals_rebuilding(seed):
    writer = Writer(seed)
    dice, scale = writer.dice, writer.scales[seed % len(MODELS)]
    grown, grouping, renderer = blank(scale), Grouping(), Renderer(scale.facts.profile, BLOBS)
    for _ in range(70):
        earlier, as_it_was = grown, described(grown)
        if dice.random() < 0.1:  # A look ahead, at an entry that is then not logged.
            grown = after(grown, writer.entry())
        for _ in range(dice.choice([1, 1, 1, 3])):
            writer.history = writer.history.after(writer.entry())
        grown = extend(grown, writer.history, dice.choice([inf, inf, 20]))
        assert described(earlier) == as_it_was
        whole = assemble(writer.history.entries, scale)
        assert described(extend(grown, writer.history)) == described(whole)
        sent = renderer.render(grouping.prompt(grown, "key"))
        assert sent == render(prompt_of(whole, "key"), whole.profile, BLOBS)


def test_an_entry_that_only_adds_leaves_every_earlier_block_the_same_object():
    writer = Writer(1)
    for _ in range(60):
        writer.history = writer.history.after(writer.entry())
    before = extend(blank(writer.scales[0]), writer.history)
    longer = after(before, e.UserMessage(text="One more"))
    assert [block for block in longer.blocks if block not in before.blocks] == longer.blocks[-1:]
