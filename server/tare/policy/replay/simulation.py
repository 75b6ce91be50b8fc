"""Makes a log's calls again under a policy, with the cache model in the provider's place."""

import json
from collections.abc import Callable, Mapping, Sequence
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from tare.context.assembly import blank, extend
from tare.context.blocks import Block, LoggedBlock, Measure
from tare.context.breakpoints import call_of
from tare.context.context import Context
from tare.context.costs.cache import billed, cached_tokens
from tare.context.cutting import text_content
from tare.context.readable import sources_of
from tare.context.scale import Scale
from tare.policy.compacting import likely_compaction, summary_usage
from tare.policy.replay.misses import Uses
from tare.policy.replay.retelling import Retelling
from tare.policy.shortening import long_for, shortened
from tare.policy.split import limit_of
from tare.policy.suggestions import touched_paths
from tare.policy.warmth import REFRESH, better_lifetime, lasting, refresh_times
from tare.schema import entries as e
from tare.schema.models import Usage

Pruner = Callable[[Context, float], e.Prune | None]
Chooser = Callable[[Context, float], tuple[str, e.Route | None]]

_HEAD = LoggedBlock(
    "0.0", e.Entry(type="unlogged"), "unlogged", "unlogged", text_content("unlogged")
)
_RECALL_OUTPUT_TOKENS = 60


class Policy(Struct, frozen=True):
    scale_for: Callable[[str], Scale]
    prune: Pruner | None = None
    choose: Chooser | None = None
    """None keeps each call's own model."""
    budget: int | None = None
    """With one, a context that outgrows it is compacted."""
    compacts_early: Callable[[Context, float], bool] | None = None
    """Only for measuring: the default policy does not."""
    uses: Uses | None = None
    """With it, a call that misses first recalls what it needs."""
    refreshes: bool = False
    chooses_lifetime: bool = False
    shortens: bool = False
    """An imported command's output is shortened as Tare's own would have been."""


class Run(Struct):
    input_cost: float | None = 0
    """Dollars, with all that the policy spends; None if a model has no prices."""
    cost: float | None = 0
    """With the recorded output."""
    prunes: int = 0
    summaries: int = 0
    refreshes: int = 0
    switches: int = 0
    files_pruned: int = 0
    """Times that a prune took the last copy of a file."""
    files_needed: int = 0
    """Of those, the times that the file was later read or changed."""
    using: int = 0
    """Calls that used something from earlier in the session."""
    missed: int = 0
    """Of those, the calls for which it was gone."""


def simulate(entries: Sequence[e.Entry], policy: Policy, unlogged: Mapping[int, int]) -> Run:
    """`unlogged` gives, for each imported reply, the tokens that its agent sent but did not log."""
    simulation = _Simulation(policy, unlogged)
    for entry in entries:
        simulation.take(entry)
    simulation.wait(inf)  # Nothing tells a policy that the session is over.
    return simulation.run


def _with_head(context: Context, tokens: int) -> Context:
    """With the other agent's system prompt and tools where Tare's own would be."""
    head = Block(_HEAD, "system", "included", _HEAD.content, step=-1)
    head.tokens = head.sent_tokens = tokens
    head.measures = (Measure(tokens, reported=True),) * 2
    return replace(
        context,
        blocks=[head, *context.blocks],
        marks=[0, *context.marks],
        bonds=[(0, None), *context.bonds],
        ends=[tokens, *(end + tokens for end in context.ends)],
    )


class _Simulation:
    def __init__(self, policy: Policy, unlogged: Mapping[int, int]) -> None:
        self.policy, self.unlogged = policy, unlogged
        self.run, self.log = Run(), Retelling()
        self.waiting: list[e.Entry] = []
        """Entries that no call has seen yet."""
        self.contexts: dict[tuple[str, bool], Context] = {}
        self.model: str | None = None
        self.latest: tuple[e.Reply, Context] | None = None
        """The last call, until the pause after it is over."""
        self.lifetime: int | None = None
        self.wholes: dict[str, str] = {}
        """For each output that was shortened: all of it."""
        self.lost_files: set[str] = set()

    def take(self, entry: e.Entry) -> None:
        if type(entry) is e.Prune:  # The policy makes its own.
            entry = e.Entry(id=entry.id, parent=entry.parent, time=entry.time, type="ignored")
        elif type(entry) is e.Reply:
            entry = replace(entry, call=self._call(entry))
        elif type(entry) is e.Result:
            outcome = entry.outcome
            needed = {it.path for it in (outcome.file, *outcome.changes) if it} & self.lost_files
            self.run.files_needed += len(needed)
            self.lost_files -= needed
            limit = long_for(outcome.text)
            long = len(outcome.text) > limit and not (outcome.file or outcome.quotes)
            if long and self.policy.shortens and not (outcome.whole or outcome.keep):
                text = shortened(outcome.text, limit, str(entry.id))
                self.wholes[text] = outcome.text
                entry = replace(entry, outcome=replace(outcome, text=text))
        self.waiting.append(entry)

    def _call(self, reply: e.Reply) -> e.Call:
        call, policy = reply.call, self.policy
        now = call.started or reply.time
        model, route = call.profile.model, None
        if not (reply.usage or reply.parts):
            self._show(call.seen)
            return replace(call, seen=len(self.log.history.entries))
        self.wait(now)
        self._show(call.seen)
        if policy.choose:
            model, route = policy.choose(self._context(self.model or model, reply), now)
        self.run.switches += self.model not in (None, model)
        self.model = model
        context = self._prepared(model, reply, now)
        if policy.uses:
            sent = [block.sent.text for block in context.blocks if block.sent]
            used, needed = policy.uses.check(reply, sent, self._gone(context))
            self.run.using += used
            if needed:
                self._recall(needed, context, self._record(reply, context, now, route))
                context = self._context(model, reply)
        self._bill(context, now, reply.usage.output if reply.usage else 0)
        made = self._record(reply, context, now, route)
        self.latest = replace(reply, call=made), context
        return made

    def wait(self, until: float) -> None:
        """Send the refreshes that fall due before then."""
        latest, self.latest = self.latest, None
        if not (latest and self.policy.refreshes):
            return
        reply, context = latest
        times = refresh_times(reply, [*context.entries, reply], context.facts)
        for time in (it for it in times if it < until):
            self._show(reply.id)
            usage = billed(context.estimated, context.estimated, context.facts)
            self._spend(context, usage)
            self.run.refreshes += 1
            renews, model = self.log.id_of(reply.id), context.profile.model
            self.log.add(e.Spend(purpose=REFRESH, model=model, usage=usage, renews=renews), time)

    def _show(self, seen: int) -> None:
        self.log.copy(it for it in self.waiting if it.id <= seen)
        self.waiting = [it for it in self.waiting if it.id > seen]

    def _record(
        self, reply: e.Reply, context: Context, now: float, route: e.Route | None
    ) -> e.Call:
        made = call_of(context, now, route)
        recorded = {"imported": reply.call.imported, "counted": reply.call.counted}
        return replace(made, **recorded)

    def _prepared(self, model: str, reply: e.Reply, now: float) -> Context:
        policy, context = self.policy, self._context(model, reply)
        if policy.chooses_lifetime and (lifetime := better_lifetime(context, now)):
            self.lifetime, self.contexts = lifetime, {}
            context = self._context(model, reply)
        if policy.prune and context.entries and (prune := policy.prune(context, now)):
            self.log.add(prune, now)
            context = self._context(model, reply)
            self._note_lost_files(prune, context)
        budget = policy.budget
        over = budget and context.estimated > limit_of(context, budget)
        over = over or (policy.compacts_early and policy.compacts_early(context, now))
        # There is no model to write the summary, so only the ledger holds anything.
        if budget and over and (compaction := likely_compaction(context, budget, asked=False)):
            self._spend(context, summary_usage(context, compaction, context.scale))
            self.log.add(compaction, now)
            self.run.summaries += 1
            context = self._context(model, reply)
        return context

    def _context(self, model: str, reply: e.Reply) -> Context:
        key = model, reply.call.imported
        if (earlier := self.contexts.get(key)) is None:
            scale = lasting(self.policy.scale_for(model), self.lifetime)
            earlier = blank(scale, as_recorded=key[1])
        context = self.contexts[key] = extend(earlier, self.log.history)
        return _with_head(context, self.unlogged.get(reply.id, 0)) if key[1] else context

    def _gone(self, context: Context) -> dict[str, Block]:
        """The texts that the full history would have sent in this request, and it does not."""
        own, compactions = self.log.own, context.history.standing.compactions
        recorded = next((it for it in reversed(compactions) if it.id not in own), None)
        covered = {*(recorded.covers if recorded else ())}
        covered.update(it.id for it in compactions if it is not recorded)
        return {
            self._whole(block): block
            for block in context.blocks
            if block.state in ("pruned", "compacted")
            or (block.state == "included" and block.logged.content.text in self.wholes)
            if (entry := (block.logged.call or block.logged).entry.id) not in covered
            if entry not in own
        }

    def _whole(self, block: Block) -> str:
        return self.wholes.get(block.logged.content.text, block.logged.content.text)

    def _recall(self, blocks: list[Block], context: Context, call: e.Call) -> None:
        """One more call asks for the blocks, which then stay until they are pruned again."""
        now = call.started or 0
        self.run.missed += 1
        usage = billed(context.estimated, cached_tokens(context, now), context.facts)
        self._spend(context, replace(usage, output=_RECALL_OUTPUT_TOKENS))
        asks = tuple(
            e.ToolCall(call_id="", name="recall", arguments=json.dumps({"id": block.id}))
            for block in blocks
        )
        reply = self.log.add(e.Reply(call=call, parts=asks, stop="toolUse"), now)
        for index, block in enumerate(blocks):
            quotes = tuple(sorted(sources_of([block])))
            outcome = e.Outcome(text=self._whole(block), quotes=quotes, effect="read")
            self.log.add(e.Result(call=e.part_id(reply.id, index), outcome=outcome), now)

    def _bill(self, context: Context, now: float, output: int) -> None:
        usage = billed(context.estimated, cached_tokens(context, now), context.facts)
        self._spend(context, usage)
        if (prices := context.facts.prices) and self.run.cost is not None:
            self.run.cost += output * prices.at(usage.input).output / 1e6

    def _spend(self, context: Context, usage: Usage) -> None:
        run, prices = self.run, context.facts.prices
        if prices is None or run.cost is None or run.input_cost is None:
            run.cost = run.input_cost = None
        else:
            run.input_cost += prices.cost(usage)
            run.cost += prices.cost(usage)

    def _note_lost_files(self, prune: e.Prune, context: Context) -> None:
        copies = [block for block in context.blocks if block.logged.file]
        taken = {path for it in copies if it.id in prune.stubs for path in touched_paths(it)}
        left = {path for it in copies if it.state == "included" for path in touched_paths(it)}
        self.run.prunes += 1
        self.run.files_pruned += len(taken - left - self.lost_files)
        self.lost_files |= taken - left
