"""Each past call as Tare would have estimated it, without sight of its own or any later usage."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from tare.context.assembly import blank, extend
from tare.context.context import Context
from tare.context.history import History
from tare.context.scale import Scale
from tare.context.weights.weighing import turn_openings
from tare.policy.replay.unlogged import UnloggedSize
from tare.schema import entries as e
from tare.schema.models import Profile

_APPENDED = (e.UserMessage, e.Note, e.Reply, e.Result, e.Notice, e.Spend)


class CallEstimate(Struct, frozen=True, dict=True):
    reply: e.Reply
    estimated: int
    """The context's blocks and the unlogged one."""
    unlogged: int
    """What an imported agent sent and did not log; 0 for Tare's own calls."""
    sized: bool
    """This call's own usage sized the unlogged block, so its estimate proves nothing."""
    _assemble: Callable[[e.Reply], Context]

    @cached_property
    def context(self) -> Context:
        """The request, as far as the log holds it. Assembling every one is what takes the time."""
        return self._assemble(self.reply)


def estimate_calls(
    history: History, scale_for: Callable[[Profile], Scale]
) -> Iterator[CallEstimate]:
    """Every call that the provider accounted for, on every branch, in the order of the log.

    An imported call is assembled as recorded, whatever the scale says.
    """

    latest: dict[tuple[Profile, bool], Context] = {}

    def request(reply: e.Reply) -> Context:
        scale = scale_for(reply.call.profile)
        key = scale.facts.profile, reply.call.imported
        earlier = latest.get(key) or blank(scale, as_recorded=reply.call.imported)
        if earlier.seen <= reply.call.seen:
            between = (
                it for it in history.entries[len(earlier.entries) :] if it.id <= reply.call.seen
            )
            seen = earlier.history.plus(between)
        else:
            seen = history.up_to(reply.call.seen)
        latest[key] = extend(earlier, seen)
        return latest[key]

    sizes: dict[int, UnloggedSize] = {}
    for run in _runs(history.entries):
        last = request(run[-1])
        if not run[-1].call.imported:
            yield CallEstimate(run[-1], last.estimated, 0, False, _constant(last))
            continue
        logged = _weights_by_step(last)
        replies = [entry for entry in (*last.branch, run[-1]) if type(entry) is e.Reply]
        steps = {reply.id: step for step, reply in enumerate(replies)}
        since = last.compaction.id if last.compaction else 0
        for reply in run:
            assert reply.usage
            step = steps[reply.id]
            unexplained = reply.usage.input - logged[step]
            sized = since not in sizes
            size = sizes.setdefault(since, UnloggedSize(unexplained, step))
            yield CallEstimate(reply, logged[step] + size.at(step), size.at(step), sized, request)
            size.learn(step, unexplained)


def _constant(context: Context) -> Callable[[e.Reply], Context]:
    return lambda _: context


def _runs(entries: Sequence[e.Entry]) -> Iterator[list[e.Reply]]:
    """The calls, grouped so that each request in a group only extends the one before it."""
    run: list[e.Reply] = []
    previous = latest_reply = None
    for entry in entries:
        extends = entry.parent == previous and isinstance(entry, _APPENDED)
        if type(entry) is e.Result:
            extends = extends and e.entry_id(entry.call) == latest_reply
        call = entry if type(entry) is e.Reply and entry.usage and entry.usage.input else None
        if run and call:
            extends = extends and call.call.imported and call.call.profile == run[0].call.profile
        if run and not (extends and run[0].call.imported):
            yield run
            run = []
        if call:
            run.append(call)
        previous = entry.id
        latest_reply = entry.id if type(entry) is e.Reply else latest_reply
    if run:
        yield run


def _weights_by_step(context: Context) -> list[int]:
    """What the request weighed before each reply on the branch, and last what it weighs now."""
    sheds = context.facts.keeps_reasoning == "turn"
    openings = set(turn_openings(context.blocks, context.facts) if sheds else ())
    weights: list[int] = []
    total = reasoning = 0
    for at, block in enumerate(context.blocks):
        weights += [total + reasoning] * (block.step - len(weights))
        if at in openings:
            reasoning = 0
        if block.logged.kind == "reasoning" and block.sent is block.logged.content:
            reasoning += block.tokens
        else:
            total += block.sent_tokens
    steps = sum(type(entry) is e.Reply for entry in context.branch) + 1
    return weights + [total + reasoning] * (steps - len(weights))
