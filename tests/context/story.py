"""A log written step by step, with a clock, for the tests of what a session costs."""

import json

from msgspec.structs import replace

from tare.context.assembly import assemble
from tare.context.breakpoints import call_of
from tare.context.costs.cache import billed, cached_tokens
from tare.context.exclusion import exclusion_of
from tare.context.scale import Scale
from tare.schema import entries as e
from tare.schema.models import ModelFacts, Prices, Profile


class Words:
    """A word is a token."""

    name, exact = "words", True

    def count(self, text):
        return len(text.split())

    def count_all(self, texts, patience=None):
        return {digest: self.count(text) for digest, text in texts.items()}


def words(count, word="w"):
    return " ".join([word] * count)


def model(name="mid", price=3, window=1_000_000, keeps="all", **profile):
    settings = {"api": "messages", "cache": "breakpoints", **profile}
    prices = price and Prices(price, 5 * price, 0.1 * price, 1.25 * price)
    made = Profile(provider="p", name=name, **settings)
    return ModelFacts(made, window, prices=prices, keeps_reasoning=keeps)


class Story:
    def __init__(self, facts=None):
        self.entries, self.now = [], 1_000_000.0
        self.scale = Scale(facts or model(), Words())
        self.route = None
        tool = e.ToolSpec(name="read", description="Read.", parameters={"type": "object"})
        base = e.Source(key="base", kind="instruction", label="base", text=words(2000))
        read = e.Source(key="tool:read", kind="tool", label="read", tool=tool)
        self.add(e.Snapshot(sources=(base, read)))

    @property
    def context(self):
        return assemble(self.entries, self.scale)

    @property
    def cached(self):
        return cached_tokens(self.context, self.now)

    def add(self, entry):
        self.entries.append(
            e.following(entry, self.entries[-1] if self.entries else None, self.now)
        )
        return str(self.entries[-1].id)

    def use(self, facts):
        self.scale = replace(self.scale, facts=facts)

    def ask(self, text="Go on with the work that we agreed on."):
        return self.add(e.UserMessage(text=text))

    def answer(self, *parts, usage=None):
        """A call, billed as the cache model expects unless `usage` says otherwise."""
        context = self.context
        call = call_of(context, self.now, self.route)
        call = replace(call, request_hash="made by Tare")
        usage = usage or billed(context.estimated, self.cached, self.scale.facts)
        parts = parts or (e.Text(text="Done."),)
        stop = "toolUse" if isinstance(parts[-1], e.ToolCall) else "endTurn"
        self.now += 1
        return self.add(e.Reply(call=call, parts=parts, stop=stop, usage=usage))

    def run(self, size=10, tool="bash", arguments=None, thinking=False, **outcome):
        """A call of one tool, and its result of so many tokens. Returns the result's id."""
        serial = len(self.entries)
        written = json.dumps(arguments or {"command": f"make target{serial}"})
        parts = [e.ToolCall(call_id=f"call{serial}", name=tool, arguments=written)]
        if thinking:
            parts.insert(0, e.Reasoning(text=words(50), native={"signature": "s"}))
        call = e.part_id(int(self.answer(*parts)), len(parts) - 1)
        outcome.setdefault("text", words(size, f"r{serial}"))
        return self.add(e.Result(call=call, outcome=e.Outcome(**outcome)))

    def read(self, path, size=10, digest="v1", thinking=False, **lines):
        file = e.FileCopy(path=path, digest=digest, **lines)
        return self.run(size, "read", {"path": path}, thinking, file=file)

    def write(self, path, content="x"):
        change = e.FileChange(path=path, kind="modified")
        return self.run(2, "write", {"path": path, "content": content}, changes=(change,))

    def exclude(self, *ids):
        self.add(exclusion_of(self.context.by_id[name] for name in ids))
